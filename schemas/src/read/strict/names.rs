//! Names that must name something: enforced rules, tag targets, Claude Code's tools, variables.

use crate::read::check::{Field, split_commas, suggestion};
use crate::read::page::quoted;
use crate::tool::CLAUDE_TOOLS;
use crate::{CheckName, Event, Kind, Team, is_reserved_variable};

pub(super) fn settings(root: Field<'_>, team: &Team) {
    let mut rules = names_of(team, Kind::Rule);
    rules.extend(rules.clone().into_iter().filter_map(|name| Some(name.rsplit_once('/')?.1)));
    let sharing = root.get("sharing").and_then(|sharing| sharing.get("rules"));
    for node in sharing.into_iter().flat_map(|rules| rules.items_of("enforced")) {
        let Some(name) = node.text() else { continue };
        must_exist(node, "rule", name.strip_suffix(".md").unwrap_or(name), &rules);
    }
    let skills = names_of(team, Kind::Skill);
    for node in root.items_of("publicSkills") {
        let Some(name) = node.text() else { continue };
        must_exist(node, "skill", name, &skills);
    }
}

pub(super) fn tags(root: Field<'_>, team: &Team) {
    for (key, kind) in [("skills", Kind::Skill), ("rules", Kind::Rule)] {
        let known = names_of(team, kind);
        for entry in root.get(key).into_iter().flat_map(Field::entries) {
            let stem = entry.key.strip_suffix(".md").filter(|_| kind == Kind::Rule);
            must_exist(entry.at_key(), kind.prefix(), stem.unwrap_or(entry.key), &known);
        }
    }
}

fn names_of(team: &Team, kind: Kind) -> Vec<&str> {
    let addresses = team.resources.iter().map(|resource| &resource.address);
    addresses.filter(|address| address.kind() == kind).map(|address| address.name()).collect()
}

fn must_exist(node: Field<'_>, noun: &str, name: &str, known: &[&str]) {
    if known.contains(&name) {
        return;
    }
    // A rule's name holds its folder, and a skill's does not.
    let last = |name: &str| name.rsplit('/').next().map(str::to_owned);
    let elsewhere = known.iter().find(|other| last(other) == last(name));
    let help = (elsewhere.map(|other| format!("did you mean {}?", quoted(other))))
        .or_else(|| suggestion(name, known))
        .unwrap_or_else(|| format!("add the {noun}, or remove this name"));
    let message = format!("the team has no {noun} {}", quoted(name));
    node.warn(message, help).failing(CheckName::References);
}

/// A hook whose matcher has a slip never runs, and nothing else would say so.
pub(super) fn matchers(root: Field<'_>) {
    for hook in root.items_of("hooks") {
        let event = hook.text_of("event").and_then(Event::from_name);
        if let Some(node) = hook.get("matcher")
            && event.is_some_and(|event| event.matched_fields() == ["tool_name"])
        {
            for name in node.text().unwrap_or_default().split(['|', ',']) {
                tool_name(node, name.trim());
            }
        }
    }
}

pub(super) fn agent_tools(root: Field<'_>) {
    let Some(tools) = root.get("tools") else { return };
    for node in tools.one_or_more() {
        for name in split_commas(node.text().unwrap_or_default()) {
            tool_name(node, name.split('(').next().unwrap_or(name));
        }
    }
}

fn tool_name(node: Field<'_>, name: &str) {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric());
    if let Some(help) = suggestion(name, CLAUDE_TOOLS).filter(|_| is_word) {
        let message = format!("Claude Code has no tool {}", quoted(name));
        node.warn(message, help).failing(CheckName::Spelling);
    }
}

pub(super) fn variables(root: Field<'_>, list: &str) {
    for node in root.items_of(list).filter_map(|entry| entry.get("key")) {
        let key = node.text().unwrap_or_default();
        if is_reserved_variable(key) {
            let message =
                format!("{} is reserved: it controls the shell, or teamai's loader", quoted(key));
            node.warn(message, "choose another name").failing(CheckName::Env);
        }
    }
}
