//! Permission rules, from Claude Code's lists and OpenCode's map.

use std::fmt::Display;

use serde_json::Value;
use teamai_documents::{Entry, Select};
use teamai_schemas::{Kind, Permission, RuleEffect, redact};

use super::hook::sections;
use super::{Imported, Item, label};
use crate::Facts;
use crate::output::{item, keys};
use crate::shapes::permission::effect;
use crate::tools::grammars::opencode::TOOLS;

/// One of these is in any file of another grammar that has rules.
const SIGNS: &[&str] = &["permission", "allow", "deny", "denied", "approval", "decision", "_rule"];

fn rule(effect: RuleEffect, text: &str, entry: Entry, tool: &'static str) -> Imported {
    let named = |rule: &dyn Display| format!("{}.{rule}", effect.key());
    let left = |name: &str, why: String| {
        Imported::Left(label(Kind::Permission, name), why, Some(entry.clone()))
    };
    match Permission::parse(effect, text) {
        _ if redact(text) != text => left(effect.key(), "a rule holds a credential".to_owned()),
        Err((why, fix)) => left(&named(&text), format!("{why}; {fix}")),
        Ok(rule) => Imported::Item(Item::new(Kind::Permission, &named(&rule), tool), Some(entry)),
    }
}

/// Leaves behind what one member allowed in their own home. It would stop everyone's tools asking.
pub(super) fn shared(found: Vec<Imported>, tool: &str, facts: &Facts<'_>) -> Vec<Imported> {
    let is_personal = facts.project().is_none() && !super::PEERS.contains(&tool);
    let why = "you allowed this for yourself; if nobody should be asked, add it to permissions/permissions.yaml";
    let one = |found| match found {
        Imported::Item(item, entry) if is_personal && item.name.starts_with("allow.") => {
            Imported::Left(label(Kind::Permission, &item.name), why.to_owned(), entry)
        }
        other => other,
    };
    found.into_iter().map(one).collect()
}

/// The same for each spelling of a rule.
pub(super) fn meaning(item: &Item) -> String {
    let rule = Permission::at(&teamai_schemas::Address::new(Kind::Permission, &item.name));
    rule.map_or(item.name.clone(), |rule| format!("{:?} {:?}", rule.effect, rule.subject))
}

pub(super) fn lists(document: &Value, tool: &'static str) -> Vec<Imported> {
    let mut found = Vec::new();
    for (key, value) in document["permissions"].as_object().into_iter().flatten() {
        let Some(effect) = RuleEffect::ALL.into_iter().find(|effect| effect.key() == key) else {
            let why = match key.starts_with("disable") {
                true => format!("`permissions.{key}` is no rule; `maxMode` does that for a team"),
                false => format!("`permissions.{key}` is no rule, and stays each member's own"),
            };
            let entry = Entry::Key(keys(&["permissions", key]));
            found.push(Imported::Left(String::new(), why, Some(entry)));
            continue;
        };
        for text in value.as_array().into_iter().flatten().filter_map(Value::as_str) {
            let entry = item(&["permissions", key], Select::Equals(text.to_owned()));
            found.push(rule(effect, text, entry, tool));
        }
    }
    found
}

pub(super) fn map(document: &Value, tool: &'static str) -> Vec<Imported> {
    let mut found = sections(document, "permission", tool);
    let mut left = |why: String, path: &[&str]| {
        found.push(Imported::Left(String::new(), why, Some(Entry::Key(keys(path)))));
    };
    if document["permission"].is_string() {
        left("a team has no permission for all tools at once".to_owned(), &["permission"]);
    }
    let mut rules = Vec::new();
    for (key, value) in document["permission"].as_object().into_iter().flatten() {
        let name = match (TOOLS.iter().find(|(_, own, _)| own == key), key.split_once('_')) {
            (Some((name, ..)), _) => (*name).to_owned(),
            _ if key == "write" => "Write".to_owned(),
            _ if key.starts_with("mcp__") => key.clone(),
            (_, Some((server, own))) if !["external_directory", "doom_loop"].contains(&&**key) => {
                format!("mcp__{server}__{own}")
            }
            _ => {
                left(format!("a team has no permission like `{key}`"), &["permission", key]);
                continue;
            }
        };
        let Value::Object(patterns) = value else {
            let entry = Entry::Key(keys(&["permission", key]));
            rules.extend(effect(value).map(|effect| rule(effect, &name, entry, tool)));
            continue;
        };
        for (pattern, word) in patterns {
            let (Some(own), path) = (effect(word), ["permission", key, pattern]) else { continue };
            // There the last match wins, and in a team the strictest.
            if pattern == "*" && patterns.values().filter_map(effect).any(|other| other < own) {
                let why =
                    format!("`{key}: {{\"*\": {}}}` would override its exceptions", own.key());
                left(why, &path);
                continue;
            }
            rules.push(rule(own, &format!("{name}({pattern})"), Entry::Key(keys(&path)), tool));
        }
    }
    found.extend(rules);
    found
}

pub(super) fn other(file: &str, bytes: &[u8], tool: &str) -> Vec<Imported> {
    let text = teamai_secrets::decode(bytes).0.to_lowercase();
    let has_rules = SIGNS.iter().any(|sign| text.contains(sign)) && !file.starts_with("teamai.");
    let why = format!("permissions in {tool}'s own grammar are not read; write yours by hand");
    Vec::from_iter(has_rules.then_some(Imported::left(why)))
}
