//! Reads `permissions/[<ns>/]permissions.yaml`.
//!
//! A rule is its own name, so a slip in one would read as the removal of the rule that was meant.
//! Each fault is therefore the whole file's, and holds what was delivered.

use std::collections::{BTreeMap, HashSet};

use strum::IntoEnumIterator;

use super::check::{Field, error_if, meant, split_commas};
use super::list::ListFile;
use super::page::quoted;
use super::repo::Repo;
use crate::forms::lists;
use crate::tool::CLAUDE_TOOLS;
use crate::{
    Address, Body, Kind, Limit, Mode, Permission, Resource, RuleEffect, Severity, Subject, redact,
};

pub(super) const FILE: ListFile =
    ListFile::of::<lists::Permissions>(Kind::Permission, "permissions", "permissions.yaml");

/// Gives the rules' messages.
pub(super) fn read(repo: &Repo<'_>) -> BTreeMap<Address, String> {
    let mut messages = BTreeMap::new();
    FILE.each(repo, |root, namespace| {
        // Rules under any other key would protect nobody. Slips were reported with the top level.
        let known = (FILE.keys)();
        for entry in root.others(known).filter(|entry| meant(entry.key, known).is_none()) {
            entry.unknown_key(Severity::Error, known);
        }
        let mut seen = HashSet::new();
        let mut add = |name: &str, node: Field<'_>, body| {
            if seen.insert(name.to_owned()) {
                let resource = Resource::unread(Kind::Permission, name, namespace, node.source());
                repo.found.add(resource, || Ok(body));
            }
        };
        for effect in RuleEffect::ALL {
            for node in root.list(effect.key()) {
                let explained = node.get("rule").filter(|_| effect != RuleEffect::Allow);
                if explained.is_some() {
                    node.only_keys_of::<lists::RuleWithMessage>(Severity::Error);
                }
                let message = node.optional("message");
                let Some(rule) = rule(effect, explained.unwrap_or(node)) else { continue };
                let address = Address::new(Kind::Permission, &rule.name());
                messages.extend(message.map(|message| (address, message)));
                add(&rule.name(), node, Body::Permission(rule));
            }
        }
        if let Some(node) = root.get("maxMode")
            && let Some(mode) = node.choice(Severity::Error, &Mode::NAMES).and_then(Mode::from_name)
        {
            add("maxMode", node, Body::MaxMode(mode));
        }
        let Some(agent) = root.get("agent") else { return };
        agent.only_keys_of::<lists::Limits>(Severity::Error);
        for limit in Limit::iter() {
            if let Some((node, value)) = agent.get(limit.key()).zip(value_of(agent, limit)) {
                add(&format!("agent.{}", limit.key()), node, Body::Limit(limit, value));
            }
        }
    });
    messages
}

fn value_of(agent: Field<'_>, limit: Limit) -> Option<u64> {
    if limit.is_switch() {
        return agent.flag(limit.key()).map(u64::from);
    }
    let node = agent.get(limit.key())?;
    let number = node.text().and_then(|text| text.parse().ok());
    number.or_else(|| node.misfit("a whole number", "write digits only, with no unit"))
}

fn rule(effect: RuleEffect, node: Field<'_>) -> Option<Permission> {
    let text = node.expect_text()?;
    let tool = text.split('(').next().unwrap_or_default().trim();
    let rename = match tool {
        "Shell" | "Run" | "Terminal" => Some("write `Bash`, which is Claude Code's name for it"),
        "Fetch" => Some("write `WebFetch`, which is Claude Code's name for it"),
        _ => None,
    };
    let (reason, help) = match (Permission::parse(effect, text), meant(tool, CLAUDE_TOOLS)) {
        (_, Some(meant)) => ("its tool is unknown", format!("did you mean `{meant}`?")),
        // Its address would show the credential in every plan.
        _ if redact(text) != text => ("it holds a credential", "put `*` in its place".to_owned()),
        _ if holds_two_rules(text) => (
            "it holds more than one rule",
            "give each rule a line of its own that starts with `- `, all indented alike".to_owned(),
        ),
        (Err(_), _) if let Some(help) = rename => ("its tool is unknown", help.to_owned()),
        (Err((reason, help)), _) => (reason, help.to_owned()),
        (Ok(rule), _) => {
            if let Some((reason, help)) = never_matches(&rule, text) {
                // An allow that matches nothing loosens nothing.
                let message = format!("{} would match nothing: {reason}", quoted(text));
                node.report(error_if(effect != RuleEffect::Allow), &message, help);
            }
            if !CLAUDE_TOOLS.contains(&tool) && !tool.starts_with("mcp__") {
                let help = "use Claude Code's name for the tool, such as `Bash` or `Edit`";
                node.warn(format!("the tool {} is unknown", quoted(tool)), rename.unwrap_or(help));
            }
            return Some(rule);
        }
    };
    node.refuse(format!("{} is not a valid rule: {reason}", quoted(text)), help)
}

/// Whether a second rule starts inside the first, as YAML makes of a line that is indented too far.
fn holds_two_rules(text: &str) -> bool {
    let Some((_, rest)) = text.split_once('(') else { return false };
    let is_unclosed = text.matches('(').count() > text.matches(')').count();
    rest.match_indices('(').any(|(at, _)| {
        let before = rest[..at].trim_end_matches(char::is_alphanumeric);
        let gap = before.trim_end_matches(|c: char| c.is_whitespace() || "-,;|&".contains(c));
        let is_closed = gap.ends_with(')') && gap.matches(')').count() > gap.matches('(').count();
        CLAUDE_TOOLS.contains(&&rest[before.len()..at])
            && (is_closed || is_unclosed && gap.len() < before.len())
    })
}

/// Why a pattern that parses is not the one that was meant, and the fix.
fn never_matches(rule: &Permission, text: &str) -> Option<(&'static str, &'static str)> {
    const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
    let pattern = text.trim().split_once('(')?.1.strip_suffix(')')?.trim();
    let is_command = matches!(rule.subject, Subject::Command(_));
    let quoted = pattern.trim_end_matches(['*', ' ', ':']).strip_prefix(QUOTES);
    let quoted =
        quoted.and_then(|rest| rest.strip_suffix(QUOTES)).filter(|it| !it.contains(QUOTES));
    // A command may start with the quoted path of its program.
    let is_program = |inside: &str| {
        let first = inside.split(' ').next().unwrap_or_default();
        is_command && first.contains(['/', '\\', '$']) && !inside.contains('*')
    };
    if quoted.is_some_and(|inside| !is_program(inside)) {
        return Some(("its pattern is in quotes", "remove the quotes inside the parentheses"));
    }
    if pattern.contains(QUOTES) || pattern.contains('\\') {
        return None;
    }
    if is_command && pattern.contains("  ") {
        return Some(("it has two spaces in a row", "write one space between words"));
    }
    let mut depth = 0;
    let closes_early = pattern.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    });
    if closes_early {
        return Some(("a `)` ends it too early", "write one `Tool(pattern)` on each line"));
    }
    let commas: &[&str] = if is_command { &["*, "] } else { &[", ", ",.", ",~", ",/", "*,"] };
    let is_list = split_commas(pattern).len() > 1 && commas.iter().any(|it| pattern.contains(it));
    let help = "write one rule for each item, or `*` for a comma that is part of it";
    is_list.then_some(("its pattern is a list", help))
}
