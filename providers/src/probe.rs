//! Speaks for a tool, so that `doctor` can try its installed hook: what the tool runs, what it sends
//! for a call, and what it takes as a refusal.
//!
//! These facts are kept apart from the dispatcher's own tables, so that each checks the other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value, json};
use teamai_documents::Entry;
use teamai_plans::{Claim, Content, Place};
use teamai_schemas::{Event, RuleEffect};

use crate::facts::family;
use crate::gates::managed::{Policy, is_plain};
use crate::gates::{hooks_switched_off, without_consent};
use crate::shapes::hook::{lines, open_lines};
use crate::{Facts, Output, Provider};

/// Loads a plugin as its tool would, and makes the calls on its stdin. It prints their reasons.
pub const PLUGIN_HOST: &str = include_str!("probe.mjs");

/// What a tool starts before each call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runner {
    /// A command for `sh -c`.
    Line(String),
    PowerShell(String),
    /// A program and its arguments, as any shell would start them.
    Words(Vec<String>),
    Script(PathBuf),
    /// A JavaScript module, for [`PLUGIN_HOST`].
    Plugin(PathBuf),
    /// A managed hook that does more than call teamai, and so is not tried.
    Wrapped,
}

impl Runner {
    /// What runs one of teamai's own hook lines as the tool does.
    pub fn of(line: &str, tool: &str, is_windows: bool) -> Self {
        let words = shlex::split(line).filter(|_| ["kiro", "hermes"].contains(&tool));
        match words {
            _ if !is_windows || line.starts_with('[') => Self::Line(line.to_owned()),
            Some(words) => Self::Words(words),
            None => Self::PowerShell(line.to_owned()),
        }
    }
}

/// Why the tool does not call the dispatcher, and the fix.
pub type Off = (String, String);

/// A hook's deny or ask, and the reason that it gives.
pub type Objection = (RuleEffect, String);

/// One thing that an agent does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    Run(String),
    Read(PathBuf),
    Write(PathBuf),
    Fetch(String),
    Mcp {
        server: String,
        tool: String,
    },
    /// Any other of Claude Code's tools, with its input.
    Other(String, Value),
}

/// The installed hook that the tool runs before each call in `directory`.
pub fn runner(
    tool: &Provider,
    policy: &Policy,
    directory: &Path,
    facts: &Facts<'_>,
) -> Result<Runner, Off> {
    if let Some(gate) = hooks_switched_off(policy, &[Event::PRE_TOOL_USE], directory, facts) {
        return Err((gate.message, gate.fix.unwrap_or_default()));
    }
    if let Some(line) = policy.hook_line(Event::PRE_TOOL_USE) {
        let is_plain = is_plain(line, tool.id());
        return Ok(if is_plain {
            Runner::of(line, tool.id, facts.is_windows())
        } else {
            Runner::Wrapped
        });
    }
    if let Some(cause) = policy.stops(Event::PRE_TOOL_USE) {
        let fix = "Send IT the lines that the check of its managed policy gives.";
        return Err((format!("runs no hook of teamai's under {cause}"), fix.to_owned()));
    }
    let mut out = Output::default();
    tool.dispatch(&[Event::PRE_TOOL_USE], facts, &mut out);
    if let Some(notice) = out.notices.iter().find(|notice| notice.skipped) {
        return Err((notice.message.clone(), "Change that in the tool's config.".to_owned()));
    }
    let pull =
        "Run `teamai pull`, or if you changed that file, `teamai apply --replace builtin.hooks`.";
    let claims: Vec<&Claim> = out.claims.iter().collect();
    if let Some((claim, _)) = claims.iter().zip(in_place(&claims, facts)).find(|(_, is)| !is) {
        let what = without_consent(&claim.place)
            .map_or("has no hook entry as teamai wrote it", |why| why.trim_start_matches("it "));
        return Err((format!("{what} in {}", claim.place.path.display()), pull.to_owned()));
    }
    for Claim { place: Place { path, .. }, content, .. } in &out.claims {
        let is_module = path.extension().is_some_and(|it| it == "js" || it == "mjs" || it == "ts");
        match content {
            Content::Entry { value, document } => {
                let Some(line) = lines(value).into_iter().next() else { continue };
                let file = facts.parse(path, document.format);
                // Its matcher may stand beside the entry, in its group.
                if open_lines(value).contains(&line) && !open_lines(&file).contains(&line) {
                    let path = path.display();
                    let why =
                        format!("calls teamai only for the tools that a `matcher` in {path} names");
                    return Err((why, "Remove the matcher from teamai's entry.".to_owned()));
                }
                let own = value["powershell"].as_str().filter(|_| facts.is_windows());
                return Ok(Runner::of(own.unwrap_or(line), tool.id, facts.is_windows()));
            }
            Content::Bytes { executable: true, .. } => return Ok(Runner::Script(path.clone())),
            _ if is_module => return Ok(Runner::Plugin(path.clone())),
            _ => {}
        }
    }
    Err(("has no hooks".to_owned(), pull.to_owned()))
}

/// Whether each place holds what is claimed. Each file is read once.
pub(crate) fn in_place(claims: &[&Claim], facts: &Facts<'_>) -> Vec<bool> {
    let mut found = vec![false; claims.len()];
    for (path, all) in (0..claims.len()).into_group_map_by(|&at| &claims[at].place.path) {
        let Some(own) = facts.files.read(path) else { continue };
        match &claims[all[0]].content {
            Content::Entry { document, .. } => {
                let entries: Vec<&Entry> =
                    all.iter().filter_map(|&at| claims[at].place.entry.as_ref()).collect();
                let values = teamai_documents::read(document.format, &own, &entries);
                for (&at, own) in all.iter().zip(values.unwrap_or_default()) {
                    let Content::Entry { value, .. } = &claims[at].content else { continue };
                    found[at] = match (own.as_ref().and_then(Value::as_str), value.as_str()) {
                        (Some(own), Some(text)) => own.trim().lines().eq(text.trim().lines()),
                        _ => own.as_ref() == Some(value),
                    };
                }
            }
            Content::Bytes { bytes, .. } => found[all[0]] = own == **bytes,
            _ => {}
        }
    }
    found
}

/// Families of tools; their names and arguments for a command, a read, a write and a fetch, as `name argument`
/// (empty where none is known); and their name for the tool `T` of the MCP server `S`.
type Names = (&'static [&'static str], [&'static str; 4], &'static str);

const USUAL: [&str; 4] = ["Bash command", "Read file_path", "Write file_path", "WebFetch url"];

#[rustfmt::skip]
const NAMES: &[Names] = &[
    (&["claude", "qoder", "codebuddy", "workbuddy", "zcode"], USUAL, "mcp__S__T"),
    (&["junie", "muse"], ["Bash command", "", "", ""], ""),
    (&["codex"], ["Bash command", "", "", ""], "mcp__S__T"),
    (&["copilot"], ["Bash command", "Read path", "Write path", "WebFetch url"], "S-T"),
    (&["cursor"], ["Shell command", "Read file_path", "Write file_path", "Fetch url"], "T"),
    (&["gemini"], ["run_shell_command command", "read_file file_path", "write_file file_path", "web_fetch prompt"], "mcp_S_T"),
    (&["qwen"], ["run_shell_command command", "read_file file_path", "write_file file_path", "web_fetch url"], "mcp__S__T"),
    (&["opencode", "kilo"], ["bash command", "read filePath", "write filePath", "webfetch url"], "S_T"),
    (&["pi", "omp"], ["bash command", "read path", "write path", ""], ""),
    (&["openclaw"], ["exec command", "read path", "write path", "web_fetch url"], "S__T"),
    (&["amp"], ["Bash cmd", "Read path", "create_file path", "read_web_page url"], "mcp__S__T"),
    (&["hermes"], ["terminal command", "read_file path", "write_file path", ""], "mcp__S__T"),
    (&["cline"], ["run_commands commands", "read_files files", "editor path", "fetch_web_content requests"], "S__T"),
    (&["agy"], ["run_command CommandLine", "view_file AbsolutePath", "write_to_file TargetFile", "read_url_content Url"], "call_mcp_tool"),
    (&["kiro"], ["execute_bash command", "read_file path", "fs_write path", "web_fetch url"], "@S/T"),
    (&["goose"], ["developer__shell command", "", "developer__write path", ""], "S__T"),
    (&["trae"], ["RunCommand command", "Read file_path", "Write file_path", ""], "mcp__S__T"),
    (&["windsurf"], ["exec command", "read file_path", "write file_path", ""], "mcp__S__T"),
    (&["dsh"], ["bash command", "read file_path", "write file_path", ""], "mcp__S__T"),
];

/// The tool's own name and input for the act, if they are known.
fn call(id: &str, act: &Act) -> Option<(String, Value)> {
    let (_, names, mcp) = NAMES.iter().find(|(ids, ..)| ids.contains(&family(id)))?;
    let (kind, text) = match act {
        Act::Run(command) => (0, command.clone()),
        Act::Read(path) if family(id) == "codex" => {
            (0, format!("cat {}", shlex::try_quote(path.to_str()?).ok()?))
        }
        Act::Write(path) if family(id) == "codex" => {
            let patch =
                format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n", path.display());
            return Some(("apply_patch".to_owned(), json!({"command": patch})));
        }
        Act::Read(path) => (1, path.to_str()?.to_owned()),
        Act::Write(path) => (2, path.to_str()?.to_owned()),
        Act::Fetch(url) => (3, url.clone()),
        Act::Mcp { server, tool } => {
            let part = |letter| match letter {
                'S' => server.clone(),
                'T' => tool.clone(),
                other => other.to_string(),
            };
            let named = json!({"ServerName": server, "ToolName": tool});
            let input = if id == "agy" { named } else { json!({}) };
            return (!mcp.is_empty()).then(|| (mcp.chars().map(part).collect(), input));
        }
        Act::Other(..) if family(id) != "claude" => return None,
        Act::Other(name, input) => return Some((name.clone(), input.clone())),
    };
    let (name, key) = names[kind].split_once(' ')?;
    let value = match key {
        "commands" => json!([text]),
        "files" => json!([{"path": text}]),
        "requests" => json!([{"url": text}]),
        _ => json!(text),
    };
    Some((name.to_owned(), json!({key: value})))
}

/// What the tool sends its hook before the act, in a session that started in `directory`.
pub fn payload(id: &str, act: &Act, directory: &Path) -> Option<Value> {
    let ((name, input), cwd, session) = (call(id, act)?, directory.to_str()?, "teamai-doctor");
    Some(match (id, act) {
        ("cline", _) => {
            // It sends every argument as text.
            let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let fields = input.as_object()?.iter().map(|(key, value)| (key, text(value)));
            let call = json!({"toolName": name, "parameters": fields.collect::<BTreeMap<_, _>>()});
            json!({"hookName": "PreToolUse", "taskId": session, "workspaceRoots": [cwd], "preToolUse": call})
        }
        ("agy", _) => {
            let call = json!({"name": name, "args": input});
            json!({"conversationId": session, "workspacePaths": [cwd], "toolCall": call})
        }
        ("cursor", Act::Mcp { server, .. }) => json!({
            "hook_event_name": "beforeMCPExecution", "conversation_id": session,
            "workspace_roots": [cwd], "mcp_server_name": server,
            "tool_name": name, "tool_input": input.to_string(),
        }),
        ("cursor", _) => json!({
            "hook_event_name": "preToolUse", "conversation_id": session,
            "workspace_roots": [cwd], "tool_name": name, "tool_input": input,
        }),
        ("goose", _) => json!({
            "event": "PreToolUse", "session_id": session, "working_dir": cwd,
            "tool_name": name, "tool_input": input,
        }),
        _ => {
            let event = match id {
                "gemini" => "BeforeTool",
                "hermes" => "pre_tool_call",
                _ => "PreToolUse",
            };
            json!({
                "hook_event_name": event, "session_id": session, "cwd": cwd,
                "tool_name": name, "tool_input": input,
            })
        }
    })
}

/// How the tool takes its hook's answer: as a refusal or as a question, with the reason. With
/// neither, it makes the call.
pub fn answer(id: &str, code: Option<i32>, stdout: &str, stderr: &str) -> Option<Objection> {
    if code == Some(2) && !["cline", "agy", "hermes"].contains(&id) {
        return Some((RuleEffect::Deny, stderr.to_owned()));
    }
    let reply: Value = serde_json::from_str(stdout).ok().filter(|_| code == Some(0))?;
    let (inner, usual) = (&reply["hookSpecificOutput"], "permissionDecision");
    let (fields, decision, refusal, reason) = match id {
        // The CLI reads the top level. VS Code's agent runs the same entry, and reads the other.
        "copilot" if reply[usual] != inner[usual] => return None,
        "copilot" => (&reply, usual, json!("deny"), "permissionDecisionReason"),
        "cursor" => (&reply, "permission", json!("deny"), "agent_message"),
        "gemini" | "agy" => (&reply, "decision", json!("deny"), "reason"),
        "hermes" => (&reply, "decision", json!("block"), "reason"),
        "cline" => (&reply, "cancel", json!(true), "errorMessage"),
        "kiro" | "goose" => return None,
        _ => (inner, usual, json!("deny"), "permissionDecisionReason"),
    };
    // Codex makes a call that its hook wants asked.
    let asks = (fields[decision] == "ask" && family(id) != "codex").then_some(RuleEffect::Ask);
    let effect = if fields[decision] == refusal { RuleEffect::Deny } else { asks? };
    Some((effect, fields[reason].as_str().unwrap_or_default().to_owned()))
}
