//! Sends a tool's installed hook a call that a rule forbids. The call itself is never made.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use teamai_base::{Machine, real_path};
use teamai_providers::probe::{self, Act, PLUGIN_HOST, Runner};
use teamai_schemas::{Anchor, Effect, PathPattern, Permission, Subject, ToolCall};

/// For one call.
const PATIENCE: Duration = Duration::from_secs(20);

/// Left over from a session around `doctor`, these would make the call seem another tool's.
const SESSION_VARIABLES: [&str; 7] = [
    "CLAUDE_PROJECT_DIR",
    "COPILOT_PROJECT_DIR",
    "CURSOR_PROJECT_DIR",
    "CURSOR_VERSION",
    "DEVIN_PROJECT_DIR",
    "TERMINAL_CWD",
    "TRAE_PROJECT_DIR",
];

/// What the tool would do with one call: refuse or ask, with the reason, or else make it.
pub(super) type Answer = Option<(Effect, String)>;

/// A session that starts in `directory`.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub(super) machine: &'a Machine,
    pub(super) directory: &'a Path,
}

impl Trial<'_> {
    /// An act that the rule covers. `project` is where its `/x` starts.
    pub(super) fn example(&self, rule: &Permission, project: &Path) -> Option<Act> {
        let (directory, home) = (self.directory, &*self.machine.home);
        let any = |pattern: &str| pattern.replace('*', "x");
        let path = |pattern: &PathPattern| {
            let base = match pattern.anchor {
                Anchor::Root => directory.ancestors().last().unwrap_or(directory),
                Anchor::Home => home,
                Anchor::Project => project,
                Anchor::Directory => directory,
            };
            base.join(instance(&pattern.glob))
        };
        let act = match &rule.subject {
            Subject::Command(pattern) => Act::Run(any(pattern)),
            Subject::Read(pattern) => Act::Read(path(pattern)),
            Subject::Edit(pattern) => Act::Write(path(pattern)),
            Subject::Domain(host) => Act::Fetch(format!("https://{}/", any(host))),
            Subject::Mcp { server, tool } => Act::Mcp { server: any(server), tool: any(tool) },
            Subject::Named { tool, name } => {
                let key = if tool == "Skill" { "skill" } else { "subagent_type" };
                Act::Other(tool.clone(), json!({key: any(name)}))
            }
            _ => match rule.tool() {
                "Bash" => Act::Run("true".to_owned()),
                "Read" => Act::Read(directory.join("x")),
                "Edit" | "Write" => Act::Write(directory.join("x")),
                "WebFetch" => Act::Fetch("https://x.invalid/".to_owned()),
                other => Act::Other(other.to_owned(), json!({})),
            },
        };
        let call = probe::payload("claude", &act, directory)?;
        let (tool, input) = (call["tool_name"].as_str()?, &call["tool_input"]);
        let call = ToolCall { tool, input, directory, project, home, real: &real_path };
        call.judge(std::slice::from_ref(rule)).map(|_| act)
    }

    /// The program that this runner needs, if the machine lacks it.
    pub(super) fn lacks(&self, runner: &Runner) -> Option<&'static str> {
        match runner {
            Runner::Plugin(_) => Some("node").filter(|name| !self.machine.has_program(name)),
            _ => Some("sh").filter(|name| !cfg!(unix) && !self.machine.has_program(name)),
        }
    }

    /// The answer to each payload, or why the hook gave none.
    pub(super) fn run(
        &self,
        id: &str,
        runner: &Runner,
        payloads: &[Value],
    ) -> io::Result<Vec<Answer>> {
        let shell = if cfg!(unix) { "/bin/sh" } else { "sh" };
        let mut command = match runner {
            Runner::Script(path) if cfg!(unix) => Command::new(path),
            Runner::Plugin(_) => Command::new("node"),
            _ => Command::new(shell),
        };
        match runner {
            Runner::Line(line) => command.args(["-c", line]),
            Runner::Script(path) => command.args(Some(path).filter(|_| !cfg!(unix))),
            Runner::Plugin(path) => {
                command.args(["--input-type=module", "-e", PLUGIN_HOST, id]).arg(path)
            }
            Runner::Wrapped => return Err(io::ErrorKind::Unsupported.into()),
        };
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        if id.contains("claude") {
            command.env("CLAUDE_PROJECT_DIR", self.directory);
        }
        // Rules hold all the same, and a call that gets past them starts no hook of the team's.
        command.env("TEAMAI_HOOKS_DISABLED", "1").current_dir(self.directory);
        if let Runner::Plugin(_) = runner {
            let patience = PATIENCE + Duration::from_secs(payloads.len() as u64);
            let (_, stdout, _) = self.exchange(&mut command, &json!(payloads), patience)?;
            let reasons: Vec<Option<String>> = serde_json::from_str(&stdout)
                .map_err(|_| io::Error::other("node could not load the plugin"))?;
            return Ok(reasons.into_iter().map(|reason| Some(Effect::Deny).zip(reason)).collect());
        }
        let answer = |payload: &Value| {
            let (code, stdout, stderr) = self.exchange(&mut command, payload, PATIENCE)?;
            Ok(probe::answer(id, code, &stdout, &stderr))
        };
        payloads.iter().map(answer).collect()
    }

    /// The exit code, stdout and stderr.
    fn exchange(
        &self,
        command: &mut Command,
        input: &Value,
        patience: Duration,
    ) -> io::Result<(Option<i32>, String, String)> {
        // A file, unlike a pipe, cannot be held open by something that the program leaves behind.
        let file = || tempfile::tempfile_in(self.machine.data());
        let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
        stdin.write_all(format!("{input}\n").as_bytes()).and_then(|()| stdin.rewind())?;
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let (mut child, deadline) = (command.spawn()?, Instant::now() + patience);
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
                None => {
                    _ = child.kill().and_then(|()| child.wait());
                    return Err(io::Error::other(format!("no answer in {} s", patience.as_secs())));
                }
            }
        };
        let text = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.take(1 << 24).read_to_end(&mut bytes))?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok((status.code(), text(stdout)?, text(stderr)?))
    }
}

/// A path that the glob is likely to match.
fn instance(glob: &str) -> String {
    let (mut path, mut letters) = (String::new(), glob.chars());
    while let Some(letter) = letters.next() {
        let mut until = |end| letters.by_ref().take_while(|own| *own != end).collect::<String>();
        match letter {
            '*' | '?' => path.push('x'),
            '[' => path.extend(until(']').replace(['!', '^'], "_").chars().next()),
            '{' => path += &instance(until('}').split(',').next().unwrap_or_default()),
            '\\' => path.extend(letters.next()),
            other => path.push(other),
        }
    }
    path
}
