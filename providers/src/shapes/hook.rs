//! Hooks. A tool's own config gets one unchanging entry for each event, which calls the dispatcher.
//! The hooks themselves go to the applied state, where the dispatcher finds them.
//!
//! The entries are in the tool's home for every scope. That way a hook runs once, a new worktree
//! needs no set-up, and no project has to be trusted first.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use teamai_documents::{Entry, Format, Select};
use teamai_plans::{Content, Document};
use teamai_schemas::{Address, Body, Builtin, Event, Hook, Permission};

use crate::applied::{self, Job};
use crate::layout::Layout;
use crate::output::{Shared, item, keys};
use crate::provider::is_for;
use crate::{Delivery, Facts, Output, Provider, Support};

/// How long a tool waits for the dispatcher, in seconds. It outlasts the slowest hook, or one that
/// hangs would cost the answers of the others.
pub(crate) const TIMEOUT: u64 = Hook::LONGEST + 10;

pub(crate) fn claim(
    provider: &dyn Provider,
    layout: &Layout,
    delivery: &Delivery<'_>,
    denies: &[(&Address, &Permission)],
    facts: &Facts<'_>,
    out: &mut Output,
) {
    let document =
        Document::new(Format::Json).requiring("format_version", applied::FORMAT_VERSION).private();
    let state = Shared::new(applied::hooks_file(facts.data, provider.id()), document);
    let mut events = BTreeSet::new();

    for (address, body) in delivery.bodies() {
        let Body::Hook(hook) = body else { continue };
        if !is_for(&hook.tools, provider) {
            continue;
        }
        if let Err(why) = layout.hooks {
            out.lack(address, why);
            continue;
        }
        if !provider.events().contains(&hook.event) {
            out.skip(address, format!("no {} hook there", hook.event));
            continue;
        }
        if let Some(loss) = provider.hook_loss(hook.event) {
            out.note(address, loss);
        }
        if hook.timeout.is_some_and(|seconds| seconds > Hook::LONGEST) {
            out.note(
                address,
                format!("a hook is stopped after {} s, whatever its timeout", Hook::LONGEST),
            );
        }
        if !delivery.waiting.contains(address) {
            events.insert(hook.event);
        }
        out.entry(address, &state, Entry::Key(keys(&["hooks", address.name()])), json!(hook));
    }

    if layout.hooks.is_err() {
        return;
    }

    for (address, rule) in denies {
        events.insert(Event::PRE_TOOL_USE);
        let text = rule.listed();
        out.entry(address, &state, item(&["deny"], Select::Equals(text.clone())), json!(text));
    }

    let mut jobs = Map::new();
    for builtin in Builtin::ALL {
        let setting = delivery.builtins.get(builtin.key).copied().unwrap_or_default();
        // Only Copilot needs its own event to notice that a session ended.
        let needed = builtin.event != Event::SESSION_END || provider.id() == "copilot";
        if needed && !setting.disabled && provider.events().contains(&builtin.event) {
            events.insert(builtin.event);
            jobs.insert(builtin.key.to_owned(), json!(Job { timeout: setting.timeout }));
        }
    }
    let own = Support::Hooks.address();
    out.entry(&own, &state, Entry::Key(keys(&["builtin"])), Value::Object(jobs));
    if let Some(url) = &delivery.releases {
        out.entry(&own, &state, Entry::Key(keys(&["releases"])), json!(url));
    }
    if delivery.reminder != applied::Reminder::default() {
        out.entry(&own, &state, Entry::Key(keys(&["reminder"])), json!(delivery.reminder));
    }
    if delivery.sessions.attended.is_some() {
        out.entry(&own, &state, Entry::Key(keys(&["sessions"])), json!(delivery.sessions));
    }

    let context = applied::context_file(facts.data, provider.id());
    if out.claims.iter().any(|claim| claim.place.entry.is_some() && claim.place.path == context) {
        events.insert(Event::SESSION_START);
    }
    let events: Vec<Event> =
        provider.events().iter().copied().filter(|event| events.contains(event)).collect();
    provider.dispatch(&events, facts, out);
}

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

/// The shell command of an entry. It succeeds when teamai is gone, since some tools take any
/// failure of a hook as a refusal. It has no single quote, so that `sh -c '…'` can hold it.
pub(crate) fn command(event: Event, tool: &str) -> String {
    let program = format!("\"$HOME\"{PROGRAM}");
    let call = format!("exec {program} {}", arguments(event, tool));
    match gone(event, tool).map(|reply| reply.replace('"', "\\\"")) {
        Some(reply) => format!("[ -x {program} ] || {{ echo \"{reply}\"; exit 0; }}; {call}"),
        None => format!("[ ! -x {program} ] || {call}"),
    }
}

/// The same, for a tool that takes a separate command for Windows.
pub(crate) fn powershell(event: Event, tool: &str) -> String {
    let (program, arguments) = (format!("\"$HOME{PROGRAM}.exe\""), arguments(event, tool));
    let otherwise = gone(event, tool).map(|reply| format!(" else {{ '{reply}' }}"));
    let otherwise = otherwise.unwrap_or_default();
    format!("if (Test-Path {program}) {{ & {program} {arguments} }}{otherwise}")
}

/// Names the entry in `hooks.<name>`, which is `grouped` in Claude Code's shape and flat elsewhere.
pub(crate) fn entry(name: &str, event: Event, tool: &str, grouped: bool) -> Entry {
    let array = ["hooks", name];
    if grouped { self::grouped(&array, event, tool) } else { item(&array, mention(event, tool)) }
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
pub(crate) fn claim_usual(tool: &dyn Provider, file: &Shared, events: &[Event], out: &mut Output) {
    for &event in events {
        out.dispatcher(
            file,
            entry(event.name(), event, tool.id(), true),
            handler(event, tool.id()),
        );
    }
}

/// A whole file that the tool loads in place of hooks, if any event is needed.
pub(crate) fn claim_bridge(path: PathBuf, text: &str, events: &[Event], out: &mut Output) {
    if let (Some(folder), Some(name), [_, ..]) = (path.parent(), path.file_name(), events) {
        let name = name.to_string_lossy();
        out.file(&Support::Hooks.address(), &folder.into(), &name, Content::text(text));
    }
}

/// Whether the event needs an entry, in a tool that gets the start's context with the first prompt.
pub(crate) fn is_needed_with_late_start(event: Event, events: &[Event]) -> bool {
    events.contains(&event)
        || (event == Event::PROMPT_SUBMIT && events.contains(&Event::SESSION_START))
}

/// What is lost in a tool whose hooks cannot add to the context.
pub(crate) fn without_context(event: Event) -> Option<&'static str> {
    [Event::SESSION_START, Event::PROMPT_SUBMIT]
        .contains(&event)
        .then_some("runs the hook, but does not show its output to the agent")
}

/// A handler in Claude Code's shape.
pub(crate) fn handler(event: Event, tool: &str) -> Value {
    json!({"type": "command", "command": command(event, tool), "timeout": TIMEOUT})
}
