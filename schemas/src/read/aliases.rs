//! Reads model aliases: the team's `models/[<ns>/]aliases.yaml`, and a member's own.

use std::collections::BTreeMap;

use super::check::Field;
use super::list::{ListFile, top_level};
use super::page::quoted;
use super::repo::Repo;
use crate::forms::models;
use crate::{About, Alias, Body, Kind, Model, Problem, Resource, Severity};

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

pub(super) fn read(repo: &Repo<'_>) {
    FILE.each(repo, |root, namespace| aliases(root, namespace, Author::Team));
}

/// Reads the member's own `aliases.yaml`, where `~` or `default` means "no model".
pub fn read_member_aliases(path: &str, bytes: &[u8]) -> (BTreeMap<String, Alias>, Vec<Problem>) {
    super::read_alone(path, bytes, About::list(Kind::Alias, None), |root| {
        top_level(root, (FILE.keys)());
        aliases(root, None, Author::Member);
        let resources = root.found().resources.take().into_iter();
        let usable = resources.filter_map(|resource| match resource.body {
            Body::Alias(alias) => Some((resource.identity, alias)),
            _ => None,
        });
        usable.collect()
    })
}

fn aliases(root: Field<'_>, namespace: Option<&str>, author: Author) {
    for entry in root.mapping("aliases") {
        let key = entry.key;
        let is_valid = key.starts_with(|c: char| c.is_ascii_lowercase())
            && key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_valid {
            let help = "use lowercase letters, digits and `-`, with a letter first";
            entry.at_key().error(format!("{} is not a valid alias name", quoted(key)), help);
        } else if RESERVED.contains(&key) {
            let message =
                format!("the alias `{key}` is ignored: tools have their own model of that name");
            entry.at_key().warn(message, "rename it");
        } else {
            let resource = Resource::unread(Kind::Alias, key, namespace, entry.at_key().source());
            root.found().add(resource, || Ok(Body::Alias(alias(entry, author))));
        }
    }
}

fn alias(node: Field<'_>, author: Author) -> Alias {
    node.must_be_map("give a model for each tool, as in `claude: haiku`");
    let tools = node.entries().filter(|it| it.at_key().must_be_tool(Severity::Warning, it.key));
    tools.map(|it| (it.key.to_owned(), model(it.items().next().unwrap_or(it), author))).collect()
}

fn model(node: Field<'_>, author: Author) -> Option<Model> {
    let (id, effort) = if node.is_map() {
        node.only_keys_of::<models::Model>(Severity::Warning);
        let effort = node.optional("effort");
        (node.present("model")?, effort)
    } else {
        (node, None)
    };
    if author == Author::Member && (id.is_null() || id.text() == Some("default")) {
        return None;
    }
    let text = id.text().map(str::trim).filter(|text| !text.is_empty());
    let help = "write a model id, or `{ model: <id>, effort: high }`";
    Some(Model { id: text.or_else(|| id.refuse("this names no model", help))?.to_owned(), effort })
}
