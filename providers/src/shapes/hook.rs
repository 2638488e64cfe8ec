//! Hooks. A tool's own config gets one unchanging entry for each event, which calls the dispatcher.
//! The hooks themselves go to the applied state, where the dispatcher finds them.
//!
//! The entries are in the tool's home for every scope. That way a hook runs once, a new worktree
//! needs no set-up, and no project has to be trusted first.

use std::path::PathBuf;

use serde_json::{Value, json};
use teamai_documents::{Entry, Select};
use teamai_plans::Content;
use teamai_schemas::{Event, Hook};

use crate::facts::family;
use crate::output::{SharedFile, item, keys};
use crate::{Facts, Output, Support};

/// How long a tool waits for the dispatcher, in seconds. It outlasts the slowest hook, or one that
/// hangs would cost the answers of the others.
pub(crate) const TIMEOUT: u64 = Hook::LONGEST + 10;

/// teamai's own copy of itself, from the home.
const PROGRAM: &str = "/.teamai/bin/hooks/teamai";

/// What a session start says in place of the dispatcher. No shell quotes any of its characters.
const GONE: &str = "teamai: ~/.teamai/bin/hooks/teamai is gone, so team hooks and denies are off. \
                    To mend that, run: teamai pull";

fn arguments(event: Event, tool: &str) -> String {
    format!("hook-dispatch {} --tool {tool}", event.argument())
}

/// The reply that says [`GONE`] in the tool's own form, if the event starts its sessions.
fn gone(event: Event, tool: &str) -> Option<String> {
    let start = if tool == "hermes" { Event::PROMPT_SUBMIT } else { Event::SESSION_START };
    let reply = match tool {
        _ if event != start => return None,
        "kiro" => return Some(GONE.to_owned()),
        "copilot" => json!({"additionalContext": GONE}),
        "cursor" => json!({"additional_context": GONE}),
        "cline" => json!({"cancel": false, "contextModification": GONE}),
        "hermes" => json!({"context": GONE}),
        "agy" => json!({"injectSteps": [{"systemMessage": {"systemMessage": GONE}}]}),
        _ => json!({"systemMessage": GONE}),
    };
    Some(reply.to_string())
}

/// The command of an entry, for the shell in which the tool runs hooks on this machine.
pub(crate) fn command(event: Event, tool: &str, facts: &Facts<'_>) -> String {
    if !facts.is_windows() {
        return posix(event, tool);
    }
    let (home, arguments) =
        (facts.home.to_string_lossy().replace('\\', "/"), arguments(event, tool));
    let is_one_word = home.chars().all(|c| c.is_ascii_alphanumeric() || "/:._-".contains(c));
    match family(tool) {
        // It starts `sh` everywhere.
        "goose" => posix(event, tool),
        "gemini" => powershell(event, tool),
        // Git Bash and PowerShell both take this, and Cursor puts it at the end of a pipeline.
        "claude" | "cursor" => format!("~{PROGRAM} {arguments}"),
        // Codex has PowerShell or cmd, Antigravity cmd, and of the others it is not known. All
        // three shells take a bare path, but no two quote one alike.
        _ if is_one_word => format!("{home}{PROGRAM} {arguments}"),
        // Kiro needs the exit code, which PowerShell would lose. Hermes starts no shell.
        "kiro" | "hermes" => format!("\"{home}\"{PROGRAM} {arguments}"),
        _ => format!("powershell -NoProfile -Command FileSystem::~{PROGRAM} {arguments}"),
    }
}

/// The command for `sh`. It succeeds when teamai is gone, since some tools take any failure of a
/// hook as a refusal. It has no single quote, so that `sh -c '…'` can hold it.
pub(crate) fn posix(event: Event, tool: &str) -> String {
    let program = format!("\"$HOME\"{PROGRAM}");
    let call = format!("exec {program} {}", arguments(event, tool));
    match gone(event, tool).map(|reply| reply.replace('"', "\\\"")) {
        Some(reply) => format!("[ -x {program} ] || {{ echo \"{reply}\"; exit 0; }}; {call}"),
        None => format!("[ ! -x {program} ] || {call}"),
    }
}

/// The same for PowerShell. It has no variable, which Gemini CLI would fill in unquoted.
pub(crate) fn powershell(event: Event, tool: &str) -> String {
    let arguments = arguments(event, tool);
    let otherwise = gone(event, tool).map(|reply| format!(" else {{ '{reply}' }}"));
    let otherwise = otherwise.unwrap_or_default();
    format!("if (Test-Path ~{PROGRAM}.exe) {{ ~{PROGRAM} {arguments} }}{otherwise}")
}

/// Names the entry in `hooks.<name>`, for a tool whose handlers are in no groups.
pub(crate) fn flat(name: &str, event: Event, tool: &str) -> Entry {
    item(&["hooks", name], mention(event, tool))
}

/// Names a handler in a group of its own, in the array at these keys.
pub(crate) fn grouped(array: &[&str], event: Event, tool: &str) -> Entry {
    let (group, select) = (Some("hooks".to_owned()), mention(event, tool));
    Entry::Item { array: keys(array), group, select, front: false }
}

/// An entry is recognised by its arguments, wherever the program was when it was written.
pub(crate) fn mention(event: Event, tool: &str) -> Select {
    Select::Mentions(format!("/teamai {}", arguments(event, tool)))
}

/// The entries of a tool whose hook file has Claude Code's shape and event names.
pub(crate) fn claim_usual(
    tool: &str,
    file: &SharedFile,
    events: &[Event],
    facts: &Facts<'_>,
    out: &mut Output,
) {
    for &event in events {
        out.dispatcher(
            file,
            grouped(&["hooks", event.name()], event, tool),
            handler(event, tool, facts),
        );
    }
}

/// A whole file that the tool loads in place of hooks.
pub(crate) fn claim_bridge(path: PathBuf, text: &str, out: &mut Output) {
    if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
        let name = name.to_string_lossy();
        out.file(&Support::Hooks.address(), &folder.into(), &name, Content::text(text));
    }
}

/// A tool's own name for each of [`Event::PORTABLE`], in that order. Empty for one that it lacks.
pub(crate) type EventNames = [&'static str; 5];

/// Each of `events`, with the tool's name for it.
pub(crate) fn named(events: &[Event], names: EventNames) -> Vec<(Event, &'static str)> {
    let all = Event::PORTABLE.iter().copied().zip(names);
    all.filter(|(event, name)| events.contains(event) && !name.is_empty()).collect()
}

/// The events that need an entry, in a tool that gets the start's context with the first prompt.
pub(crate) fn with_late_start(events: &[Event]) -> Vec<Event> {
    let prompt = events.contains(&Event::SESSION_START).then_some(Event::PROMPT_SUBMIT);
    events.iter().copied().chain(prompt).collect()
}

/// What is lost in a tool whose hooks cannot add to the context.
pub(crate) const WITHOUT_CONTEXT: &[(Event, &str)] =
    &[(Event::SESSION_START, UNSHOWN), (Event::PROMPT_SUBMIT, UNSHOWN)];
const UNSHOWN: &str = "runs the hook, but does not show its output to the agent";

/// A handler in Claude Code's shape.
pub(crate) fn handler(event: Event, tool: &str, facts: &Facts<'_>) -> Value {
    json!({"type": "command", "command": command(event, tool, facts), "timeout": TIMEOUT})
}

/// The calls of the dispatcher in a part of a hook file, but for those that only Windows runs.
pub(crate) fn lines(value: &Value) -> Vec<&str> {
    lines_where(value, &|_| true)
}

/// Those of them that no matcher narrows.
pub(crate) fn open_lines(value: &Value) -> Vec<&str> {
    lines_where(value, &|group| matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*")))
}

fn lines_where<'v>(value: &'v Value, counts: &dyn Fn(&Value) -> bool) -> Vec<&'v str> {
    match value {
        Value::String(line) if line.contains(" hook-dispatch ") => vec![line],
        Value::Array(items) => items.iter().flat_map(|item| lines_where(item, counts)).collect(),
        Value::Object(map) if counts(value) => {
            let fields = map.iter().filter(|(key, _)| *key != "powershell");
            fields.flat_map(|(_, value)| lines_where(value, counts)).collect()
        }
        _ => Vec::new(),
    }
}
