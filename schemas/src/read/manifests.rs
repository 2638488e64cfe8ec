//! Reads the files of `manifest/`, and `tags.yaml`.

use std::collections::{BTreeMap, HashMap};

use super::check::{Check, choices, error_if, meant, owned};
use super::document::Document;
use super::found::Collector;
use super::list::{listed_twice, role_ids, top_level};
use super::namespaces::LIMITS;
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{history, paths};
use crate::forms::{keys, manifests};
use crate::{About, Axis, CheckName, Group, Members, Problem, Severity, Source, Tags};

/// The first spelling of each namespace, by axis and lowercase name.
type Spellings = HashMap<(Axis, String), String>;

/// The roles, and the projects.
pub(super) fn groups(repo: &Repo<'_>, found: &mut Collector) -> (Vec<Group>, Vec<Group>) {
    let mut spellings = Spellings::new();
    let mut read = |key: &str| {
        let Some(document) = manifest(repo, key, found) else { return Vec::new() };
        let mut check = Check::new(&document, About::Team, &mut found.problems);
        top_level(&mut check, &document.root, &[key]);
        history::bare_keys(repo, &mut check, &document.root, |keys| match keys {
            [_, _, "resources"] => true,
            [_, _, "resources", key] => LIMITS.iter().any(|(axis, _)| axis.key() == *key),
            _ => false,
        });
        list(repo, &mut check, &document.root, key, &mut spellings)
    };
    (read("roles"), read("projects"))
}

/// `manifest/<name>.yaml`, if it exists and has content.
fn manifest(repo: &Repo<'_>, name: &str, found: &mut Collector) -> Option<Document> {
    let path = format!("manifest/{name}.yaml");
    match repo.yaml(repo.file(&path)?) {
        Ok(document) if document.root.is_blank() => {
            let help = format!("list the {name} under `{name}:`, or delete the file");
            found.problems.push(Problem::error(Source::file(path), "the manifest is empty", help));
        }
        Ok(document) => return Some(document),
        Err(problem) => found.problems.push(*problem),
    }
    None
}

fn list(
    repo: &Repo<'_>,
    check: &mut Check<'_>,
    root: &Node,
    key: &str,
    spellings: &mut Spellings,
) -> Vec<Group> {
    let is_role = key == "roles";
    let known = keys::<manifests::Group>();
    let mut groups = Vec::new();
    let mut lines = HashMap::new();
    let items = check.list(root, key);
    for entry in check.maps(items, "start it with `- id: `") {
        for node in entry.entries() {
            // Without its `resources`, a group would take its members' files away.
            match meant(&node.key, known) {
                Some(key @ ("id" | "resources")) if entry.entry(key).is_none() => {
                    check.unknown_key(Severity::Error, node, known);
                }
                Some(_) => check.unknown_key(Severity::Warning, node, known),
                None if Axis::ALL.iter().any(|axis| axis.key() == node.key) => {
                    let message = format!("`{}` is not read here", node.key);
                    check.error(node.at_key(), message, "indent it under `resources:`");
                }
                None if known.contains(&node.key.as_str()) => {}
                None if LIMITS.iter().any(|(axis, _)| node.get(axis.key()).is_some())
                    || entry.get("resources").is_none()
                        && node.items().is_some()
                        && names_limits(repo, node, entry) =>
                {
                    let message = format!("{} is not read", quoted(&node.key));
                    let help =
                        "list namespaces by type under `resources:`, as in `permissions: [a]`";
                    check.error(node.at_key(), message, help).under(CheckName::Spelling);
                }
                None => {}
            }
        }
        let name = check.optional(entry, "name").unwrap_or_default();
        let description = check.optional(entry, "description").unwrap_or_default();
        let resources = entry.get("resources");
        let mut namespaces =
            resources.map_or(Vec::new(), |it| namespaces(repo, check, it, spellings));
        // Learnings belong to projects alone.
        namespaces.retain(|&(axis, _)| !(is_role && axis == Axis::Learnings));
        let Some((id, node)) = check.located(entry, "id") else { continue };
        let source = check.source(entry);
        if !is_valid_id(id, is_role) {
            let help = "use letters, digits, `.`, `_` and `-`";
            check.error(node, format!("{} is not a valid id", quoted(id)), help);
        } else if let Some(&first) = lines.get(id) {
            listed_twice(check, node, id, first);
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
fn names_limits(repo: &Repo<'_>, unknown: &Node, resources: &Node) -> bool {
    unknown.one_or_more().iter().filter_map(Node::text).any(|name| {
        LIMITS.iter().map(|(axis, _)| axis.key()).any(|folder| {
            repo.under(&format!("{folder}/{name}")).next().is_some()
                && resources.items_of(folder).iter().all(|item| item.text() != Some(name))
        })
    })
}

fn namespaces(
    repo: &Repo<'_>,
    check: &mut Check<'_>,
    node: &Node,
    spellings: &mut Spellings,
) -> Vec<(Axis, String)> {
    let mut found = Vec::new();
    for entry in check.map(node) {
        let Some(&axis) = Axis::ALL.iter().find(|axis| axis.key() == entry.key) else {
            let known: Vec<&str> = Axis::ALL.iter().map(|axis| axis.key()).collect();
            let is_knowledge = matches!(entry.key.as_str(), "rules" | "claudemd");
            let help = choices(&entry.key, &known);
            let help = if is_knowledge { "did you mean `knowledge`?" } else { &help };
            // Without these, a group would lose its limits, or the overrides that carry them.
            let is_limit = match meant(&entry.key, &known) {
                Some(key) => LIMITS.iter().any(|(axis, _)| axis.key() == key),
                None => !is_knowledge && names_limits(repo, entry, node),
            };
            let message = format!("unknown resource type {}", quoted(&entry.key));
            check
                .report(error_if(is_limit), entry.at_key(), message, help)
                .failing(CheckName::Spelling);
            continue;
        };
        for item in check.items(entry) {
            let Some(name) = check.text(item) else { continue };
            let reserved = axis == Axis::Docs && name.eq_ignore_ascii_case("team-codebase");
            let refusal =
                paths::namespace_refusal(name).or(reserved.then_some("the name is reserved"));
            let first = spellings.entry((axis, name.to_lowercase())).or_insert(name.to_owned());
            if let Some(reason) = refusal {
                let message = format!("{} cannot be a namespace: {reason}", quoted(name));
                check
                    .error(item, message, "use a plain folder name, such as `backend`")
                    .under(CheckName::Naming);
            } else if first != name {
                let (name, first) = (quoted(name), quoted(first));
                let message = format!("the namespace {name} differs only by case from {first}");
                check.error(item, message, "spell it the same way everywhere");
            } else {
                found.push((axis, name.to_owned()));
            }
        }
    }
    found
}

/// `Some` whenever the file exists, since a broken one must not read as "members choose".
pub(super) fn members(repo: &Repo<'_>, roles: &[Group], found: &mut Collector) -> Option<Members> {
    let Some(document) = manifest(repo, "members", found) else {
        return repo.file("manifest/members.yaml").map(|_| Members::default());
    };
    let root = &document.root;
    let mut check = Check::new(&document, About::Team, &mut found.problems);
    top_level(&mut check, root, &["members", "default"]);
    history::bare_keys(repo, &mut check, root, |keys| matches!(keys, ["default" | "members", ..]));
    let entries = check.entries(root, "members");
    let mut roles_of = |node: &Node| {
        let ids = check.names(node);
        role_ids(&mut check, Severity::Warning, ids, roles)
    };
    Some(Members {
        roles: entries.iter().map(|entry| (entry.key.clone(), roles_of(entry))).collect(),
        default: root.get("default").map(roles_of).unwrap_or_default(),
    })
}

pub(super) fn tags(repo: &Repo<'_>, found: &mut Collector) -> Tags {
    let Some(file) = repo.file("tags.yaml") else { return Tags::default() };
    let document = repo.yaml(file).and_then(|document| {
        let lost = || history::lost(repo, "tags.yaml", "empty", "rules: {}");
        let lost = document.root.is_blank().then(lost).flatten();
        lost.map_or(Ok(document), |lost| Err(lost.into()))
    });
    let document = document.map_err(|problem| found.problems.push(problem.about(About::Tags)));
    let Ok(document) = document else { return Tags::default() };
    let root = &document.root;
    let mut check = Check::new(&document, About::Tags, &mut found.problems);
    top_level(&mut check, root, keys::<manifests::Tags>());
    Tags { skills: tagged(&mut check, root, "skills"), rules: tagged(&mut check, root, "rules") }
}

fn tagged(check: &mut Check<'_>, root: &Node, key: &str) -> BTreeMap<String, Vec<String>> {
    let mut tagged = BTreeMap::new();
    for entry in check.entries(root, key) {
        if entry.items().is_some() {
            let name =
                entry.key.strip_suffix(".md").filter(|_| key == "rules").unwrap_or(&entry.key);
            tagged.insert(name.to_owned(), owned(check.names(entry)));
        } else {
            let message =
                format!("the tags of {} are ignored: they are not a list", quoted(&entry.key));
            check.warn(entry, message, "write them as `[a, b]`").failing(CheckName::Format);
        }
    }
    tagged
}
