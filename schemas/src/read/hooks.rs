//! Reads `hooks/[<ns>/]hooks.yaml`.

use std::collections::BTreeMap;

use super::check::{Field, choices, meant};
use super::history;
use super::list::{ListFile, NameRule, role_ids};
use super::page::quoted;
use super::repo::Repo;
use crate::forms::lists;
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

pub(super) fn read(repo: &Repo<'_>, roles: &[Group]) -> Builtins {
    let mut settings = Builtins::new();
    FILE.each(repo, |root, namespace| {
        match (root.get("builtin"), namespace) {
            (Some(node), None) => settings = builtins(node),
            (Some(node), Some(_)) => {
                let message = "`builtin` is ignored in a namespace";
                node.at_key().warn(message, "move it to hooks/hooks.yaml");
            }
            (None, _) => {}
        }
        FILE.entries(root, namespace, &NAMING, |entry| hook(repo, entry, roles));
    });
    settings
}

fn hook(repo: &Repo<'_>, entry: Field<'_>, roles: &[Group]) -> Option<Body> {
    entry.only_keys_of::<lists::Hook>(Severity::Error);
    let description = entry.optional("description").unwrap_or_default();
    let events: Vec<&str> = Event::ALL.iter().map(|event| event.name()).collect();
    let event = entry.required_of("event", &events).and_then(Event::from_name);
    let matcher = entry.get("matcher").and_then(matcher);
    if event.is_some_and(|event| event.matched_fields() == ["tool_name"]) {
        missed_tools(repo, entry);
    }
    let command = entry.required("command");
    let timeout = timeout(entry);
    let tools = entry.tool_ids("tools");
    // The role that was meant would go without this guard.
    let roles = entry.limit("roles").map(|ids| role_ids(Severity::Error, ids, roles));
    let (event, command) = (event?, command?.to_owned());
    Some(Body::Hook(Hook { description, event, matcher, command, timeout, tools, roles }))
}

fn matcher(node: Field<'_>) -> Option<String> {
    let help = "write tool names, as in `matcher: Edit|Write`, or a regex";
    let Some(text) = node.text() else { return node.misfit("text", help) };
    if let Err(reason) = Matcher::new(Some(text)) {
        node.error(format!("`matcher` is not a valid regex: {reason}"), help);
    }
    Some(text.to_owned())
}

/// Reports a matcher that misses a tool which it was meant for. A name that is only close to a known
/// one, as `Ask` is to `Task`, may be a real tool's, so it counts only if the hook had the known one.
fn missed_tools(repo: &Repo<'_>, entry: Field<'_>) {
    let Some(node) = entry.get("matcher") else { return };
    let text = node.text().unwrap_or_default();
    let misses = |tool: &str| Matcher::new(Some(text)).is_ok_and(|it| !it.matches(tool));
    let ran_for = |tool: &str| {
        history::had(repo, entry.path(), |root| {
            let own = |old: &Field<'_>| old.text_of("id") == entry.text_of("id");
            let old = root.items_of("hooks").filter(own);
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
        node.error(message, help).under(CheckName::Spelling);
    }
}

/// The words of a matcher.
fn names(matcher: &str) -> impl Iterator<Item = &str> {
    matcher.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
}

fn timeout(map: Field<'_>) -> Option<u64> {
    let seconds = map.timeout("seconds")?;
    if seconds > Hook::LONGEST {
        let message = format!("no tool waits for a hook longer than {} seconds", Hook::LONGEST);
        map.entry("timeout")?.warn(message, "lower it: `timeout` is in seconds");
    }
    Some(seconds)
}

fn builtins(node: Field<'_>) -> Builtins {
    let mut settings = Builtins::new();
    node.only_keys_of::<lists::Builtins>(Severity::Warning);
    for item in node.list("disabled") {
        if let Some(key) = item.expect_text().and_then(|name| builtin(item, name)) {
            settings.entry(key).or_default().disabled = true;
        }
    }
    for entry in node.mapping("overrides") {
        let Some(key) = builtin(entry.at_key(), entry.key) else { continue };
        entry.only_keys_of::<lists::Override>(Severity::Warning);
        if let Some(seconds) = timeout(entry) {
            settings.entry(key).or_default().timeout = Some(seconds);
        }
    }
    settings
}

fn builtin(node: Field<'_>, name: &str) -> Option<&'static str> {
    let known: Vec<&'static str> = Builtin::ALL.iter().map(|builtin| builtin.key).collect();
    let key = known.iter().copied().find(|&key| key == name);
    if key.is_none() {
        node.unknown(Severity::Warning, "built-in hook", name, &choices(name, &known));
    }
    key
}
