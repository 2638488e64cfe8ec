//! Reads the files of `manifest/`, and `tags.yaml`.

use std::collections::{BTreeMap, HashMap};

use super::check::{Field, choices, error_if, meant, owned};
use super::document::Document;
use super::list::{listed_twice, role_ids, top_level};
use super::namespaces::LIMITS;
use super::page::quoted;
use super::repo::Repo;
use super::{history, paths};
use crate::forms::{keys, manifests};
use crate::{Axis, CheckName, Group, Members, Problem, Severity, Tags};

/// The first spelling of each namespace, by axis and lowercase name.
type Spellings = HashMap<(Axis, String), String>;

/// The roles, and the projects.
pub(super) fn groups(repo: &Repo<'_>) -> (Vec<Group>, Vec<Group>) {
    let mut spellings = Spellings::new();
    let mut read = |key: &str| {
        let Some(document) = manifest(repo, key) else { return Vec::new() };
        let root = document.root();
        top_level(root, &[key]);
        history::bare_keys(repo, root, |keys| match keys {
            [_, _, "resources"] => true,
            [_, _, "resources", key] => LIMITS.iter().any(|(axis, _)| axis.key() == *key),
            _ => false,
        });
        list(repo, root, key, &mut spellings)
    };
    (read("roles"), read("projects"))
}

/// `manifest/<name>.yaml`, if it exists and has content.
fn manifest(repo: &Repo<'_>, name: &str) -> Option<Document> {
    let path = format!("manifest/{name}.yaml");
    let document = repo.open(&path)?;
    if document.root().is_blank() {
        let help = format!("list the {name} under `{name}:`, or delete the file");
        repo.found.report(Problem::in_file(&path, "the manifest is empty", help));
        return None;
    }
    Some(document)
}

fn list(repo: &Repo<'_>, root: Field<'_>, key: &str, spellings: &mut Spellings) -> Vec<Group> {
    let is_role = key == "roles";
    let known = keys::<manifests::Group>();
    let mut groups = Vec::new();
    let mut lines = HashMap::new();
    for entry in root.list(key).filter_map(|entry| entry.must_be_map("start it with `- id: `")) {
        for node in entry.entries() {
            // Without its `resources`, a group would take its members' files away.
            match meant(node.key, known) {
                Some(key @ ("id" | "resources")) if entry.entry(key).is_none() => {
                    node.unknown_key(Severity::Error, known);
                }
                Some(_) => node.unknown_key(Severity::Warning, known),
                None if Axis::KEYS.contains(&node.key) => {
                    let message = format!("`{}` is not read here", node.key);
                    node.at_key().error(message, "indent it under `resources:`");
                }
                None if known.contains(&node.key) => {}
                None if LIMITS.iter().any(|(axis, _)| node.get(axis.key()).is_some())
                    || entry.get("resources").is_none()
                        && node.is_list()
                        && names_limits(repo, node, entry) =>
                {
                    let message = format!("{} is not read", quoted(node.key));
                    let help =
                        "list namespaces by type under `resources:`, as in `permissions: [a]`";
                    node.at_key().error(message, help).under(CheckName::Spelling);
                }
                None => {}
            }
        }
        let name = entry.optional("name").unwrap_or_default();
        let description = entry.optional("description").unwrap_or_default();
        let resources = entry.get("resources");
        let mut namespaces = resources.map_or(Vec::new(), |it| namespaces(repo, it, spellings));
        // Learnings belong to projects alone.
        namespaces.retain(|&(axis, _)| !(is_role && axis == Axis::Learnings));
        let Some((id, node)) = entry.located("id") else { continue };
        let source = entry.source();
        if !is_valid_id(id, is_role) {
            let help = "use letters, digits, `.`, `_` and `-`";
            node.error(format!("{} is not a valid id", quoted(id)), help);
        } else if let Some(&first) = lines.get(id) {
            listed_twice(node, id, first);
        } else {
            lines.insert(id, source.line);
            groups.push(Group { id: id.to_owned(), name, description, namespaces, source });
        }
    }
    groups
}

fn is_valid_id(id: &str, is_role: bool) -> bool {
    let fits = |c: char| {
        if is_role { !c.is_control() } else { c.is_ascii_alphanumeric() || "._-".contains(c) }
    };
    id.chars().all(fits) && id != "." && id != ".."
}

/// Whether the value of an unknown key names a folder of limits that `resources` does not.
fn names_limits(repo: &Repo<'_>, unknown: Field<'_>, resources: Field<'_>) -> bool {
    unknown.one_or_more().filter_map(Field::text).any(|name| {
        LIMITS.iter().map(|(axis, _)| axis.key()).any(|folder| {
            repo.under(&format!("{folder}/{name}")).next().is_some()
                && resources.items_of(folder).all(|item| item.text() != Some(name))
        })
    })
}

fn namespaces(repo: &Repo<'_>, node: Field<'_>, spellings: &mut Spellings) -> Vec<(Axis, String)> {
    let mut found = Vec::new();
    for entry in node.expect_map() {
        let Ok(axis) = entry.key.parse::<Axis>() else {
            let is_knowledge = matches!(entry.key, "rules" | "claudemd");
            let help = choices(entry.key, Axis::KEYS);
            let help = if is_knowledge { "did you mean `knowledge`?" } else { &help };
            // Without these, a group would lose its limits, or the overrides that carry them.
            let is_limit = match meant(entry.key, Axis::KEYS) {
                Some(key) => LIMITS.iter().any(|(axis, _)| axis.key() == key),
                None => !is_knowledge && names_limits(repo, entry, node),
            };
            entry.at_key().unknown(error_if(is_limit), "resource type", entry.key, help);
            continue;
        };
        for item in entry.expect_list() {
            let Some(name) = item.expect_text() else { continue };
            let reserved = axis == Axis::Docs && name.eq_ignore_ascii_case("team-codebase");
            let refusal =
                paths::namespace_refusal(name).or(reserved.then_some("the name is reserved"));
            let first = spellings.entry((axis, name.to_lowercase())).or_insert(name.to_owned());
            if let Some(reason) = refusal {
                let message = format!("{} cannot be a namespace: {reason}", quoted(name));
                item.error(message, "use a plain folder name, such as `backend`")
                    .under(CheckName::Naming);
            } else if first != name {
                let (name, first) = (quoted(name), quoted(first));
                let message = format!("the namespace {name} differs only by case from {first}");
                item.error(message, "spell it the same way everywhere");
            } else {
                found.push((axis, name.to_owned()));
            }
        }
    }
    found
}

/// `Some` whenever the file exists, since a broken one must not read as "members choose".
pub(super) fn members(repo: &Repo<'_>, roles: &[Group]) -> Option<Members> {
    let Some(document) = manifest(repo, "members") else {
        return repo.file("manifest/members.yaml").map(|_| Members::default());
    };
    let root = document.root();
    top_level(root, &["members", "default"]);
    history::bare_keys(repo, root, |keys| matches!(keys, ["default" | "members", ..]));
    let roles_of = |node: Field<'_>| role_ids(Severity::Warning, node.names(), roles);
    Some(Members {
        roles: root.mapping("members").map(|it| (it.key.to_owned(), roles_of(it))).collect(),
        default: root.get("default").map(roles_of).unwrap_or_default(),
    })
}

pub(super) fn tags(repo: &Repo<'_>) -> Option<Tags> {
    let document = repo.open("tags.yaml")?;
    let root = document.root();
    if root.is_blank() && history::is_lost(repo, root.path(), "empty", "rules: {}") {
        return None;
    }
    top_level(root, keys::<manifests::Tags>());
    Some(Tags { skills: tagged(root, "skills"), rules: tagged(root, "rules") })
}

fn tagged(root: Field<'_>, key: &str) -> BTreeMap<String, Vec<String>> {
    let mut tagged = BTreeMap::new();
    for entry in root.mapping(key) {
        if entry.is_list() {
            let stem = entry.key.strip_suffix(".md").filter(|_| key == "rules");
            tagged.insert(stem.unwrap_or(entry.key).to_owned(), owned(entry.names()));
        } else {
            let message =
                format!("the tags of {} are ignored: they are not a list", quoted(entry.key));
            entry.warn(message, "write them as `[a, b]`").failing(CheckName::Format);
        }
    }
    tagged
}
