//! Reads `permissions/[<ns>/]permissions.yaml`.
//!
//! A rule is its own name, so a slip in one would read as the removal of the rule that was meant.
//! Each fault is therefore the whole file's, and holds what was delivered.

use std::collections::{BTreeMap, HashSet};

use super::check::{Check, error_if, meant, split_commas};
use super::found::{Collector, Name};
use super::list::ListFile;
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use crate::forms::lists;
use crate::tool::CLAUDE_TOOLS;
use crate::{Address, Body, Effect, Kind, Limit, Mode, Permission, Severity, Subject, redact};

pub(super) const FILE: ListFile =
    ListFile::of::<lists::Permissions>(Kind::Permission, "permissions", "permissions.yaml");

/// Gives the rules' messages.
pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) -> BTreeMap<Address, String> {
    let mut messages = BTreeMap::new();
    FILE.each(repo, found, |check, root, namespace| {
        // Rules under any other key would protect nobody. Slips were reported with the top level.
        let known = (FILE.keys)();
        for entry in root.others(known).filter(|entry| meant(&entry.key, known).is_none()) {
            check.unknown_key(Severity::Error, entry, known);
        }
        let mut bodies = Vec::new();
        for effect in Effect::ALL {
            for node in check.list(root, effect.key()) {
                let explained = node.get("rule").is_some() && effect != Effect::Allow;
                if explained {
                    check.only_keys_of::<lists::RuleWithMessage>(node);
                }
                let written = if explained { node.get("rule") } else { Some(node) };
                let rule = written.and_then(|written| rule(check, effect, written));
                if let Some((rule, message)) = rule.as_ref().zip(check.optional(node, "message")) {
                    messages.insert(Address::new(Kind::Permission, &rule.name()), message);
                }
                bodies.extend(rule.map(|rule| (rule.name(), node, Body::Permission(rule))));
            }
        }
        if let Some(node) = root.get("maxMode") {
            let name = check.choice(Severity::Error, node, &Mode::NAMES);
            let mode = name.and_then(Mode::from_name);
            bodies.extend(mode.map(|mode| ("maxMode".to_owned(), node, Body::MaxMode(mode))));
        }
        if let Some(agent) = root.get("agent") {
            check.only_keys_of::<lists::Limits>(agent);
            for limit in Limit::ALL {
                let Some(node) = agent.get(limit.key()) else { continue };
                let value = value_of(check, agent, limit).map(|value| Body::Limit(limit, value));
                bodies.extend(value.map(|body| (format!("agent.{}", limit.key()), node, body)));
            }
        }
        let mut seen = HashSet::new();
        let once = bodies.into_iter().filter(|(name, ..)| seen.insert(name.clone()));
        once.map(|(name, node, body)| {
            Name::new(Kind::Permission, &name, namespace).resource(check.source(node), body)
        })
        .collect()
    });
    messages
}

fn value_of(check: &mut Check<'_>, agent: &Node, limit: Limit) -> Option<u64> {
    if limit.is_switch() {
        return check.flag(agent, limit.key()).map(u64::from);
    }
    let node = agent.get(limit.key())?;
    let number = node.text().and_then(|text| text.parse().ok());
    if number.is_none() {
        check.mismatch(node, "a whole number", "write digits only, with no unit");
    }
    number
}

fn rule(check: &mut Check<'_>, effect: Effect, node: &Node) -> Option<Permission> {
    let text = check.text(node)?;
    let tool = text.split('(').next().unwrap_or_default().trim();
    let (reason, help) = match (Permission::parse(effect, text), meant(tool, CLAUDE_TOOLS)) {
        (_, Some(meant)) => ("its tool is unknown", format!("did you mean `{meant}`?")),
        // Its address would show the credential in every plan.
        _ if redact(text) != text => ("it holds a credential", "put `*` in its place".to_owned()),
        _ if holds_two_rules(text) => (
            "it holds more than one rule",
            "give each rule a line of its own that starts with `- `, all indented alike".to_owned(),
        ),
        (Err((reason, help)), _) => (reason, help.to_owned()),
        (Ok(rule), _) => {
            if let Some((reason, help)) = never_matches(&rule, text) {
                // An allow that matches nothing loosens nothing.
                let message = format!("{} would match nothing: {reason}", quoted(text));
                check.report(error_if(effect != Effect::Allow), node, message, help);
            }
            if !CLAUDE_TOOLS.contains(&tool) && !tool.starts_with("mcp__") {
                let help = "use Claude Code's name for the tool, such as `Bash` or `Edit`";
                check.warn(node, format!("the tool {} is unknown", quoted(tool)), help);
            }
            return Some(rule);
        }
    };
    check.error(node, format!("{} is not a valid rule: {reason}", quoted(text)), help);
    None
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
