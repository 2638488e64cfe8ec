//! Reads `hooks/[<ns>/]hooks.yaml`.

use std::collections::BTreeMap;

use super::check::{Check, choices, meant};
use super::found::Collector;
use super::history;
use super::list::{ListFile, NameRule, role_limit};
use super::node::{Node, Spot};
use super::page::quoted;
use super::repo::Repo;
use crate::forms::{keys, lists};
use crate::tool::CLAUDE_TOOLS;
use crate::{
    Body, Builtin, BuiltinSetting, CheckName, Event, Group, Hook, Kind, Matcher, Severity,
};

pub(super) const FILE: ListFile = ListFile::of::<lists::Hooks>(Kind::Hook, "hooks", "hooks.yaml");

const NAMING: NameRule = NameRule {
    key: "id",
    is_valid: |id| id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')),
    alphabet: "lowercase letters, digits and `-`",
};

type Builtins = BTreeMap<&'static str, BuiltinSetting>;

pub(super) fn read(repo: &Repo<'_>, roles: &[Group], found: &mut Collector) -> Builtins {
    let mut settings = Builtins::new();
    FILE.each(repo, found, |check, root, namespace| {
        match (root.get("builtin"), namespace) {
            (Some(node), None) => settings = builtins(check, node),
            (Some(node), Some(_)) => {
                let message = "`builtin` is ignored in a namespace";
                check.warn(node.at_key(), message, "move it to hooks/hooks.yaml");
            }
            (None, _) => {}
        }
        FILE.entries(check, root, namespace, &NAMING, |check, entry| {
            hook(repo, check, entry, roles)
        })
    });
    settings
}

fn hook(repo: &Repo<'_>, check: &mut Check<'_>, entry: &Node, roles: &[Group]) -> Option<Body> {
    check.only_keys_of::<lists::Hook>(entry);
    let description = check.optional(entry, "description").unwrap_or_default();
    let event = event(check, entry);
    let matcher = entry.get("matcher").and_then(|node| matcher(check, node));
    if event.is_some_and(|event| event.matched_fields() == ["tool_name"]) {
        missed_tools(repo, check, entry);
    }
    let command = check.required(entry, "command");
    let timeout = timeout(check, entry);
    let tools = check.tool_ids(entry, "tools");
    // The role that was meant would go without this guard.
    let roles = role_limit(check, entry, roles, Severity::Error);
    let (event, command) = (event?, command?.to_owned());
    Some(Body::Hook(Hook { description, event, matcher, command, timeout, tools, roles }))
}

fn event(check: &mut Check<'_>, entry: &Node) -> Option<Event> {
    let (name, node) = check.located(entry, "event")?;
    let event = Event::from_name(name);
    if event.is_none() {
        let known: Vec<&str> = Event::ALL.iter().map(|event| event.name()).collect();
        let message = format!("unknown event {}", quoted(name));
        check.error(node, message, choices(name, &known)).under(CheckName::Spelling);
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

/// Reports a matcher that misses a tool which it was meant for. A name that is only close to a known
/// one, as `Ask` is to `Task`, may be a real tool's, so it counts only if the hook had the known one.
fn missed_tools(repo: &Repo<'_>, check: &mut Check<'_>, entry: &Node) {
    let Some(node) = entry.get("matcher") else { return };
    let text = node.text().unwrap_or_default();
    let misses = |tool: &str| Matcher::new(Some(text)).is_ok_and(|it| !it.matches(tool));
    let ran_for = |tool: &str| {
        history::had(repo, check.path(), |root| {
            let own = |old: &&Node| old.text_of("id") == entry.text_of("id");
            let old = root.items_of("hooks").iter().filter(own);
            old.filter_map(|hook| hook.text_of("matcher")).flat_map(names).any(|name| name == tool)
        })
    };
    let letters = |name: &str| {
        let mut letters: Vec<char> = name.chars().collect();
        letters.sort_unstable();
        letters
    };
    let misspelt = names(text).find_map(|name| {
        let tool = meant(name, CLAUDE_TOOLS).filter(|tool| misses(tool))?;
        (letters(name) == letters(tool) || ran_for(tool)).then(|| {
            (format!("Claude Code has no tool {}", quoted(name)), format!("did you mean `{tool}`?"))
        })
    });
    // As in `Edit Write`, or in `Bash(git push *)`, which is how a permission is written.
    let malformed = text.split('|').find_map(|part| {
        let (tool, rest) = part.trim().split_once([' ', '('])?;
        let is_longer_name =
            part.contains('(') && rest.starts_with(|c: char| c.is_uppercase() || c == '?');
        (CLAUDE_TOOLS.contains(&tool) && misses(tool) && !is_longer_name).then(|| {
            let help = "write tool names alone, with `|` between them, as in `Edit|Write`";
            (format!("the matcher never matches `{tool}`"), help.to_owned())
        })
    });
    if let Some((message, help)) = misspelt.or(malformed) {
        check.error(node, message, help).under(CheckName::Spelling);
    }
}

/// The words of a matcher.
fn names(matcher: &str) -> impl Iterator<Item = &str> {
    matcher.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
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
    for entry in check.entries(node, "overrides") {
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
        let message = format!("unknown built-in hook {}", quoted(name));
        check.warn(spot, message, choices(name, &known)).failing(CheckName::Spelling);
    }
    key
}
