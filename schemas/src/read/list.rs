//! What the files that list resources have in common: where they are, their top level, and the
//! names of their entries.

use std::collections::HashMap;

use serde::de::DeserializeOwned;

use super::check::{Check, error_if, meant, owned, suggestion_or};
use super::document::Document;
use super::found::{Collector, Name};
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{history, limits, paths};
use crate::{About, Body, CheckName, Group, Kind, Problem, Resource, Severity, TreeFile};

/// Each entry is a change in the configs of many tools.
const MOST_ENTRIES: usize = 2000;

/// One sort of list file, such as `hooks/[<ns>/]hooks.yaml`.
pub(super) struct ListFile {
    pub(super) kind: Kind,
    pub(super) folder: &'static str,
    pub(super) file_name: &'static str,
    /// The known top-level keys. The first holds the entries.
    pub(super) keys: fn() -> &'static [&'static str],
}

/// How the entries of a list are named.
pub(super) struct NameRule {
    pub(super) key: &'static str,
    pub(super) is_valid: fn(&str) -> bool,
    /// What a valid name is made of.
    pub(super) alphabet: &'static str,
}

impl ListFile {
    /// `T` is the form of its top level.
    pub(super) const fn of<T: DeserializeOwned>(
        kind: Kind,
        folder: &'static str,
        file_name: &'static str,
    ) -> Self {
        Self { kind, folder, file_name, keys: crate::forms::keys::<T> }
    }
    /// Calls `read` with the root and namespace of each such file that has a sound top level.
    pub(super) fn each(
        &self,
        repo: &Repo<'_>,
        found: &mut Collector,
        mut read: impl FnMut(&mut Check<'_>, &Node, Option<&str>) -> Vec<Resource>,
    ) {
        for (path, file) in repo.under(self.folder) {
            let (namespace, name) = paths::split_namespace(path);
            let about = || About::list(self.kind, namespace);
            if name != self.file_name {
                if !matches!(self.kind, Kind::Secret | Kind::Model) {
                    // These share their folder with variables or aliases, and once is enough.
                    found.pass_over(repo, file, about());
                }
                continue;
            }
            let document = match self.document(repo, file) {
                Ok(document) => document,
                Err(problem) => {
                    found.problems.push(problem.about(about()));
                    continue;
                }
            };
            let (check, root) =
                (&mut Check::new(&document, about(), &mut found.problems), &document.root);
            if !root.is_bare() {
                history::bare_keys(repo, check, root, is_limit);
            }
            if matches!(self.kind, Kind::Hook | Kind::Mcp) {
                limits::of_list(check, root);
            }
            if top_level(check, root, (self.keys)()) && is_short(check, root) {
                found.resources.extend(read(check, root, namespace));
            }
        }
    }

    /// Fails too for a file that says nothing now, and did in an earlier commit.
    fn document(&self, repo: &Repo<'_>, file: &TreeFile) -> Result<Document, Box<Problem>> {
        let document = repo.yaml(file)?;
        let empty = if self.kind == Kind::Alias { "{}" } else { "[]" };
        let none = format!("{}: {empty}", (self.keys)()[0]);
        let lost = document.root.is_bare().then(|| history::lost(repo, &file.path, "empty", &none));
        lost.flatten().map_or(Ok(document), |lost| Err(lost.into()))
    }

    /// Reads the entries under the first key. One whose `read` reports an error is unusable.
    pub(super) fn entries(
        &self,
        check: &mut Check<'_>,
        root: &Node,
        namespace: Option<&str>,
        naming: &NameRule,
        mut read: impl FnMut(&mut Check<'_>, &Node) -> Option<Body>,
    ) -> Vec<Resource> {
        let mut resources: Vec<Resource> = Vec::new();
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let items = check.list(root, (self.keys)()[0]);
        for entry in check.maps(items, &format!("start it with `- {}: `", naming.key)) {
            let Some((text, node)) = self.name_of(check, entry, naming) else {
                // Its other faults are worth hearing of in the same run.
                read(check, entry);
                continue;
            };
            let name = Name::new(self.kind, text, namespace);
            let mut part = check.part(name.about());
            if !(naming.is_valid)(text) {
                let message = format!("{} is not a valid `{}`", quoted(text), naming.key);
                part.error(node, message, format!("use only {}", naming.alphabet))
                    .under(CheckName::Naming);
            }
            let body = read(&mut part, entry).filter(|_| !part.failed()).unwrap_or(Body::Unusable);
            if let Some(&first) = seen.get(text) {
                listed_twice(check, node, text, resources[first].source.line);
                resources[first].body = Body::Unusable;
            } else {
                seen.insert(text, resources.len());
                resources.push(name.resource(check.source(entry), body));
            }
        }
        resources
    }

    fn name_of<'n>(
        &self,
        check: &mut Check<'_>,
        entry: &'n Node,
        naming: &NameRule,
    ) -> Option<(&'n str, &'n Node)> {
        let (text, node) = check.located(entry, naming.key)?;
        // An address is shown everywhere, and `key: TOKEN=abc` holds a value.
        let may_hold_value = matches!(self.kind, Kind::Env | Kind::Secret);
        if (may_hold_value || text.contains(char::is_control)) && !(naming.is_valid)(text) {
            let message = format!("this is not a valid `{}`", naming.key);
            check.error(node, message, format!("use only {}", naming.alphabet));
            return None;
        }
        Some((text, node))
    }
}

/// Whether a member is less limited without the value that these keys lead to.
fn is_limit(keys: &[&str]) -> bool {
    matches!(
        keys,
        ["deny" | "ask" | "maxMode" | "hooks"] | ["agent", ..] | ["servers", _, "blocked_tools"]
    )
}

fn is_short(check: &mut Check<'_>, root: &Node) -> bool {
    let length = |node: &Node| node.items().unwrap_or(node.entries()).len();
    let Some(long) = root.entries().iter().find(|node| length(node) > MOST_ENTRIES) else {
        return true;
    };
    let message =
        format!("{} has more than the limit of {MOST_ENTRIES} entries", quoted(&long.key));
    check.error(long.at_key(), message, "keep fewer, or split them among namespaces");
    false
}

pub(super) fn listed_twice(check: &mut Check<'_>, node: &Node, name: &str, first: Option<usize>) {
    let message = format!("{} is listed twice, first on line {}", quoted(name), first.unwrap_or(1));
    check.error(node, message, "rename or remove one of the two").under(CheckName::Duplicates);
}

/// Checks that a file is empty or has one of its `known` keys. A slip for an absent key is an
/// error even beside a known one, since the list would otherwise read as empty.
pub(super) fn top_level(check: &mut Check<'_>, root: &Node, known: &[&str]) -> bool {
    if !root.is_null() {
        check.is_map(root, &format!("start the file with `{}:`", known[0]));
    }
    for entry in root.entries() {
        if let Some(key) = meant(&entry.key, known) {
            check.unknown_key(error_if(root.entry(key).is_none()), entry, known);
        }
    }
    if let Some(first) = root.entries().first()
        && !check.failed()
        && known.iter().all(|key| root.entry(key).is_none())
    {
        let key = known[0];
        let help = format!("put the entries under `{key}:`");
        check.error(first.at_key(), format!("the file has no `{key}` key"), help);
    }
    root.is_null() || known.iter().any(|key| root.entry(key).is_some())
}

/// The `roles:` of an entry. `severity` is that of a role which the team lacks.
pub(super) fn role_limit(
    check: &mut Check<'_>,
    entry: &Node,
    roles: &[Group],
    severity: Severity,
) -> Option<Vec<String>> {
    check.limit(entry, "roles").map(|ids| role_ids(check, severity, ids, roles))
}

/// The same ids, after reporting those that the team lacks.
pub(super) fn role_ids(
    check: &mut Check<'_>,
    severity: Severity,
    ids: Vec<(&str, &Node)>,
    roles: &[Group],
) -> Vec<String> {
    // With no roles to compare, the manifest is absent or has a problem of its own.
    let unknown = |id: &str| !roles.is_empty() && roles.iter().all(|role| role.id != id);
    for &(id, node) in ids.iter().filter(|(id, _)| unknown(id)) {
        let known: Vec<&str> = roles.iter().map(|role| role.id.as_str()).collect();
        let help = suggestion_or(id, &known, "add it to manifest/roles.yaml");
        let message = format!("unknown role {}", quoted(id));
        check.report(severity, node, message, help).failing(CheckName::Spelling);
    }
    owned(ids)
}
