//! Reads model aliases: the team's `models/[<ns>/]aliases.yaml`, and a member's own.

use std::collections::BTreeMap;

use super::check::Check;
use super::found::{Collector, Name};
use super::list::{ListFile, top_level};
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use crate::forms::{keys, models};
use crate::{About, Alias, Body, Kind, Model, Problem, Resource, Severity, TOOL_IDS};

pub(super) const FILE: ListFile =
    ListFile::of::<models::Aliases>(Kind::Alias, "models", "aliases.yaml");

/// Tools give these names a meaning of their own.
const RESERVED: &[&str] =
    &["opus", "sonnet", "haiku", "fable", "inherit", "default", "auto", "lite"];

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Team,
    /// May ask for no model.
    Member,
}

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    FILE.each(repo, found, |check, root, namespace| aliases(check, root, namespace, Author::Team));
}

/// Reads the member's own `aliases.yaml`, where `~` or `default` means "no model".
pub fn read_member_aliases(path: &str, bytes: &[u8]) -> (BTreeMap<String, Alias>, Vec<Problem>) {
    super::read_alone(path, bytes, About::list(Kind::Alias, None), |check, root| {
        top_level(check, root, (FILE.keys)());
        let resources = aliases(check, root, None, Author::Member).into_iter();
        let usable = resources.filter_map(|resource| match resource.body {
            Body::Alias(alias) => Some((resource.identity, alias)),
            _ => None,
        });
        usable.collect()
    })
}

fn aliases(
    check: &mut Check<'_>,
    root: &Node,
    namespace: Option<&str>,
    author: Author,
) -> Vec<Resource> {
    let mut resources = Vec::new();
    for entry in check.entries(root, "aliases") {
        let key = entry.key.as_str();
        let is_valid = key.starts_with(|c: char| c.is_ascii_lowercase())
            && key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_valid {
            let help = "use lowercase letters, digits and `-`, with a letter first";
            check.error(entry.at_key(), format!("{} is not a valid alias name", quoted(key)), help);
        } else if RESERVED.contains(&key) {
            let message =
                format!("the alias `{key}` is ignored: tools have their own model of that name");
            check.warn(entry.at_key(), message, "rename it");
        } else {
            let name = Name::new(Kind::Alias, key, namespace);
            let mut part = check.part(name.about());
            let alias = alias(&mut part, entry, author);
            let body = if part.failed() { Body::Unusable } else { Body::Alias(alias) };
            resources.push(name.resource(check.source(entry.at_key()), body));
        }
    }
    resources
}

fn alias(check: &mut Check<'_>, node: &Node, author: Author) -> Alias {
    check.is_map(node, "give a model for each tool, as in `claude: haiku`");
    let mut alias = Alias::new();
    for entry in node.entries() {
        if TOOL_IDS.contains(&entry.key.as_str()) {
            let first = entry.items().and_then(<[Node]>::first).unwrap_or(entry);
            alias.insert(entry.key.clone(), model(check, first, author));
        } else {
            check.unknown_tool(Severity::Warning, entry.at_key(), &entry.key);
        }
    }
    alias
}

fn model(check: &mut Check<'_>, node: &Node, author: Author) -> Option<Model> {
    let (id, effort) = if node.is_map() {
        check.unknown_keys(Severity::Warning, node, keys::<models::Model>());
        let effort = check.optional(node, "effort");
        (check.present(node, "model")?, effort)
    } else {
        (node, None)
    };
    if author == Author::Member && (id.is_null() || id.text() == Some("default")) {
        return None;
    }
    let text = id.text().map(str::trim).filter(|text| !text.is_empty());
    if text.is_none() {
        let help = "write a model id, or `{ model: <id>, effort: high }`";
        check.error(id, "this names no model", help);
    }
    Some(Model { id: text?.to_owned(), effort })
}
