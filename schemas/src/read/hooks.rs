//! Reads `hooks/[<ns>/]hooks.yaml`.

use std::collections::BTreeMap;

use super::check::{Check, choices};
use super::found::Found;
use super::list::{ListFile, Naming, role_limit};
use super::node::{Node, Spot};
use super::page::quoted;
use super::repo::Repo;
use crate::forms::{keys, lists};
use crate::{
    Body, Builtin, BuiltinSetting, CheckName, Event, Group, Hook, Kind, Matcher, Severity,
};

pub(super) const FILE: ListFile = ListFile {
    kind: Kind::Hook,
    folder: "hooks",
    file_name: "hooks.yaml",
    keys: keys::<lists::Hooks>,
};

const NAMING: Naming = Naming {
    key: "id",
    is_valid: |id| id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')),
    alphabet: "lowercase letters, digits and `-`",
};

type Builtins = BTreeMap<&'static str, BuiltinSetting>;

pub(super) fn read(repo: &Repo<'_>, roles: &[Group], found: &mut Found) -> Builtins {
    let mut settings = Builtins::new();
    FILE.each(repo, found, |check, root, namespace| {
        match (root.get("builtin"), namespace) {
            (Some(node), None) => settings = builtins(check, node),
            (Some(node), Some(_)) => {
                check.warn(
                    node.at_key(),
                    "`builtin` is ignored in a namespace",
                    "move it to hooks/hooks.yaml",
                );
            }
            (None, _) => {}
        }
        FILE.entries(check, root, namespace, &NAMING, |check, entry| hook(check, entry, roles))
    });
    settings
}

fn hook(check: &mut Check<'_>, entry: &Node, roles: &[Group]) -> Option<Body> {
    check.unknown_keys(Severity::Error, entry, keys::<lists::Hook>());
    let description = check.optional(entry, "description").unwrap_or_default();
    let event = event(check, entry);
    let matcher = entry.get("matcher").and_then(|node| matcher(check, node));
    let command = check.required(entry, "command");
    let timeout = timeout(check, entry);
    let tools = check.tool_ids(entry, "tools");
    // The role that was meant would go without this guard.
    let roles = role_limit(check, entry, roles, Severity::Error);
    let (event, command) = (event?, command?.to_owned());
    Some(Body::Hook(Hook { description, event, matcher, command, timeout, tools, roles }))
}

fn event(check: &mut Check<'_>, entry: &Node) -> Option<Event> {
    let name = check.required(entry, "event")?;
    let event = Event::from_name(name);
    if event.is_none() {
        let known: Vec<&str> = Event::ALL.iter().map(|event| event.name()).collect();
        check.error(
            entry.entry("event")?,
            format!("unknown event {}", quoted(name)),
            choices(name, &known),
        );
        check.name_last(CheckName::Spelling, true);
    }
    event
}

fn matcher(check: &mut Check<'_>, node: &Node) -> Option<String> {
    let help = "write tool names, as in `matcher: Edit|Write`, or a regex";
    let Some(text) = node.text() else {
        check.mismatch(node, "text", help);
        return None;
    };
    if let Err(reason) = Matcher::new(Some(text)) {
        check.error(node, format!("`matcher` is not a valid regex: {reason}"), help);
    }
    Some(text.to_owned())
}

fn timeout(check: &mut Check<'_>, map: &Node) -> Option<u64> {
    let seconds = check.timeout(map, "seconds")?;
    if seconds > Hook::LONGEST {
        let message = format!("no tool waits for a hook longer than {} seconds", Hook::LONGEST);
        check.warn(map.entry("timeout")?, message, "lower it: `timeout` is in seconds");
    }
    Some(seconds)
}

fn builtins(check: &mut Check<'_>, node: &Node) -> Builtins {
    let mut settings = Builtins::new();
    check.map(node);
    check.unknown_keys(Severity::Warning, node, keys::<lists::Builtins>());
    for item in check.list(node, "disabled") {
        if let Some(key) = check.text(item).and_then(|name| builtin(check, item.into(), name)) {
            settings.entry(key).or_default().disabled = true;
        }
    }
    for entry in node.get("overrides").map_or(&[][..], |overrides| check.map(overrides)) {
        let Some(key) = builtin(check, entry.at_key(), &entry.key) else { continue };
        check.map(entry);
        check.unknown_keys(Severity::Warning, entry, keys::<lists::Override>());
        if let Some(seconds) = timeout(check, entry) {
            settings.entry(key).or_default().timeout = Some(seconds);
        }
    }
    settings
}

fn builtin(check: &mut Check<'_>, spot: Spot, name: &str) -> Option<&'static str> {
    let known: Vec<&'static str> = Builtin::ALL.iter().map(|builtin| builtin.key).collect();
    let key = known.iter().copied().find(|&key| key == name);
    if key.is_none() {
        check.fail(
            CheckName::Spelling,
            spot,
            format!("unknown built-in hook {}", quoted(name)),
            choices(name, &known),
        );
    }
    key
}
