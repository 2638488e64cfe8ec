//! Reads `permissions/[<ns>/]permissions.yaml`.
//!
//! A rule is its own name, so a slip in one would read as the removal of the rule that was meant.
//! Each fault is therefore the whole file's, and holds what was delivered.

use std::collections::{BTreeMap, HashSet};

use super::check::{Check, meant};
use super::found::{Found, Name};
use super::list::ListFile;
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use crate::forms::{keys, lists};
use crate::tool::CLAUDE_TOOLS;
use crate::{Address, Body, CheckName, Effect, Kind, Limit, Mode, Permission, Severity, redact};

pub(super) const FILE: ListFile = ListFile {
    kind: Kind::Permission,
    folder: "permissions",
    file_name: "permissions.yaml",
    keys: keys::<lists::Permissions>,
};

/// Gives the rules' messages.
pub(super) fn read(repo: &Repo<'_>, found: &mut Found) -> BTreeMap<Address, String> {
    let mut messages = BTreeMap::new();
    FILE.each(repo, found, |check, root, namespace| {
        // Rules under any other key would protect nobody. Slips were reported with the top level.
        let known = (FILE.keys)();
        let is_other = |key: &str| !known.contains(&key) && meant(key, known).is_none();
        for entry in root.entries().iter().filter(|entry| is_other(&entry.key)) {
            check.unknown_key(Severity::Error, entry, known);
        }
        let mut bodies = Vec::new();
        for effect in Effect::ALL {
            for node in check.list(root, effect.key()) {
                let explained = node.get("rule").is_some() && effect != Effect::Allow;
                if explained {
                    check.unknown_keys(Severity::Error, node, keys::<lists::RuleWithMessage>());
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
            let name = check.choice(CheckName::Spelling, Severity::Error, node, &Mode::NAMES);
            let mode = name.and_then(Mode::from_name);
            bodies.extend(mode.map(|mode| ("maxMode".to_owned(), node, Body::MaxMode(mode))));
        }
        if let Some(agent) = root.get("agent") {
            check.map(agent);
            check.unknown_keys(Severity::Error, agent, keys::<lists::Limits>());
            for (limit, node) in
                Limit::ALL.iter().filter_map(|it| Some((*it, agent.get(it.key())?)))
            {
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
        (Err((reason, help)), _) => (reason, help.to_owned()),
        // Its address would show the credential in every plan.
        _ if redact(text) != text => ("it holds a credential", "put `*` in its place".to_owned()),
        (Ok(rule), _) => {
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
