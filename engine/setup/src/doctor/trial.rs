//! Sends a tool's installed hook a call that a rule forbids. The call itself is never made.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use teamai_base::system::{self, POWERSHELL};
use teamai_base::{Machine, process, real_path};
use teamai_providers::probe::{self, Act, PLUGIN_HOST, Runner};
use teamai_schemas::{Anchor, PathPattern, Permission, RuleEffect, Subject, ToolCall};

/// For one call.
const TIME_LIMIT: Duration = Duration::from_secs(20);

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
pub(super) type Answer = Option<(RuleEffect, String)>;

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
        let path =
            |pattern: &PathPattern| self.base(pattern, project).join(instance(&pattern.glob));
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

    /// The folder where a pattern starts.
    pub(super) fn base<'p>(&'p self, pattern: &PathPattern, project: &'p Path) -> &'p Path {
        match pattern.anchor {
            Anchor::Root => self.directory.ancestors().last().unwrap_or(self.directory),
            Anchor::Home => &self.machine.home,
            Anchor::Project => project,
            Anchor::Directory => self.directory,
        }
    }

    /// The program that this runner needs, if the machine lacks it.
    pub(super) fn lacks(&self, runner: &Runner) -> Option<&'static str> {
        match runner {
            Runner::Plugin(_) => Some("node").filter(|name| !self.machine.has_program(name)),
            _ if !self.machine.is_windows() => None,
            Runner::Line(_) => system::shell(self.machine, "sh").is_err().then_some("git"),
            _ => Some(POWERSHELL[0]).filter(|name| !self.machine.has_program(name)),
        }
    }

    /// The answer to each payload, or why the hook gave none.
    pub(super) fn run(
        &self,
        id: &str,
        runner: &Runner,
        payloads: &[Value],
    ) -> io::Result<Vec<Answer>> {
        let mut command = command(self.machine, id, runner)?;
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        if id.contains("claude") {
            command.env("CLAUDE_PROJECT_DIR", self.directory);
        }
        // Rules hold all the same, and a call that gets past them starts no hook of the team's.
        command.env("TEAMAI_HOOKS_DISABLED", "1").current_dir(self.directory);
        if let Runner::Plugin(_) = runner {
            let limit = TIME_LIMIT + Duration::from_secs(payloads.len() as u64);
            let (_, stdout, _) = exchange(&mut command, &json!(payloads), limit)?;
            let reasons: Vec<Option<String>> = serde_json::from_str(&stdout)
                .map_err(|_| io::Error::other("node could not load the plugin"))?;
            let refusal = |reason| Some(RuleEffect::Deny).zip(reason);
            return Ok(reasons.into_iter().map(refusal).collect());
        }
        let answer = |payload: &Value| {
            let (code, stdout, stderr) = exchange(&mut command, payload, TIME_LIMIT)?;
            Ok(probe::answer(id, code, &stdout, &stderr))
        };
        payloads.iter().map(answer).collect()
    }
}

/// What starts the hook of the tool `id`, as that tool does.
pub(super) fn command(machine: &Machine, id: &str, runner: &Runner) -> io::Result<Command> {
    let with = |program: &dyn AsRef<OsStr>, words: &[&str], last: &dyn AsRef<OsStr>| {
        let mut command = Command::new(program);
        command.args(words).arg(last);
        command
    };
    Ok(match runner {
        Runner::Line(line) if machine.is_windows() => {
            with(&system::shell(machine, "sh")?, &["-c"], line)
        }
        Runner::Line(line) => with(&"/bin/sh", &["-c"], line),
        Runner::PowerShell(line) => with(&POWERSHELL[0], &POWERSHELL[1..], line),
        Runner::Script(path) if machine.is_windows() => {
            with(&POWERSHELL[0], &["-NoProfile", "-ExecutionPolicy", "Bypass", "-File"], path)
        }
        Runner::Script(path) => Command::new(path),
        Runner::Words(words) if let [program, words @ ..] = &words[..] => {
            let mut command = Command::new(program);
            command.args(words);
            command
        }
        Runner::Plugin(path) => {
            with(&"node", &["--input-type=module", "-e", PLUGIN_HOST, id], path)
        }
        Runner::Words(_) | Runner::Wrapped => return Err(io::ErrorKind::Unsupported.into()),
    })
}

/// Gives the command one line of JSON, and returns its exit code, stdout and stderr.
fn exchange(
    command: &mut Command,
    input: &Value,
    limit: Duration,
) -> io::Result<(Option<i32>, String, String)> {
    let output = process::finish(command, format!("{input}\n").as_bytes(), limit)?;
    let output = output.ok_or(io::Error::other(format!("no answer in {} s", limit.as_secs())))?;
    let text = |bytes| teamai_secrets::decode(bytes).0.into_owned();
    Ok((output.status.code(), text(&output.stdout), text(&output.stderr)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_gives_a_path_that_it_matches() {
        assert_eq!(instance("**/[ab]?.{pem,key}"), "xx/ax.pem");
        assert_eq!(instance("[!a]\\*"), "_*");
    }
}
