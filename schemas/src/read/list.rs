//! What the files that list resources have in common: where they are, their top level, and the
//! names of their entries.

use std::collections::HashMap;

use super::check::{Check, meant, owned, suggestion};
use super::found::{Found, Name, about_list};
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{history, limits};
use crate::{Body, CheckName, Group, Kind, Resource, Severity};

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
pub(super) struct Naming {
    pub(super) key: &'static str,
    pub(super) is_valid: fn(&str) -> bool,
    /// What a valid name is made of.
    pub(super) alphabet: &'static str,
}

impl ListFile {
    /// Calls `read` with the root and namespace of each such file that has a sound top level.
    pub(super) fn each(
        &self,
        repo: &Repo<'_>,
        found: &mut Found,
        mut read: impl FnMut(&mut Check<'_>, &Node, Option<&str>) -> Vec<Resource>,
    ) {
        for (path, file) in repo.under(self.folder) {
            let (namespace, name) =
                path.split_once('/').map_or((None, path), |(ns, name)| (Some(ns), name));
            let about = || about_list(self.kind, namespace);
            if name != self.file_name {
                if !matches!(self.kind, Kind::Secret | Kind::Model) {
                    // These share their folder with variables or aliases, and once is enough.
                    found.pass_over(repo, file, about);
                }
                continue;
            }
            match repo.yaml(file) {
                Err(problem) => found.problems.push(problem.about(about())),
                Ok(document) => {
                    let empty = if self.kind == Kind::Alias { "{}" } else { "[]" };
                    let none = format!("{}: {empty}", (self.keys)()[0]);
                    if document.root.is_bare()
                        && let Some(lost) = history::lost(repo, &file.path, "empty", &none)
                    {
                        found.problems.push(lost.about(about()));
                        continue;
                    }
                    let mut check = Check::new(&document, about(), &mut found.problems);
                    if !document.root.is_bare() {
                        history::bare_keys(repo, &mut check, &document.root, is_limit);
                    }
                    if matches!(self.kind, Kind::Hook | Kind::Mcp) {
                        limits::of_list(&mut check, &document.root);
                    }
                    if top_level(&mut check, &document.root, (self.keys)())
                        && is_short(&mut check, &document.root)
                    {
                        found.resources.extend(read(&mut check, &document.root, namespace));
                    }
                }
            }
        }
    }

    /// Reads the entries under the first key. One whose `read` reports an error is unusable.
    pub(super) fn entries(
        &self,
        check: &mut Check<'_>,
        root: &Node,
        namespace: Option<&str>,
        naming: &Naming,
        mut read: impl FnMut(&mut Check<'_>, &Node) -> Option<Body>,
    ) -> Vec<Resource> {
        let mut resources: Vec<Resource> = Vec::new();
        let mut seen: HashMap<&str, usize> = HashMap::new();
        for entry in check.list(root, (self.keys)()[0]) {
            if !entry.is_map() {
                check.mismatch(entry, "a mapping", &format!("start it with `- {}: `", naming.key));
                continue;
            }
            let Some((text, node)) = self.name_of(check, entry, naming) else {
                // Its other faults are worth hearing of in the same run.
                read(check, entry);
                continue;
            };
            let name = Name::new(self.kind, text, namespace);
            let mut part = check.part(name.about());
            if !(naming.is_valid)(text) {
                let message = format!("{} is not a valid `{}`", quoted(text), naming.key);
                part.error(node, message, format!("use only {}", naming.alphabet));
                part.name_last(CheckName::Naming, true);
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
        naming: &Naming,
    ) -> Option<(&'n str, &'n Node)> {
        let text = check.required(entry, naming.key)?;
        let node = entry.entry(naming.key)?;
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
    check.error(node, message, "rename or remove one of the two");
    check.name_last(CheckName::Duplicates, true);
}

/// Checks that a file is empty or has one of its `known` keys. A slip for an absent key is an
/// error even beside a known one, since the list would otherwise read as empty.
pub(super) fn top_level(check: &mut Check<'_>, root: &Node, known: &[&str]) -> bool {
    if !root.is_map() && !root.is_null() {
        check.mismatch(root, "a mapping", &format!("start the file with `{}:`", known[0]));
    }
    for entry in root.entries() {
        if let Some(key) = meant(&entry.key, known) {
            let severity =
                if root.entry(key).is_some() { Severity::Warning } else { Severity::Error };
            check.unknown_key(severity, entry, known);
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
    let ids = check.limit(entry, "roles")?;
    unknown_roles(check, severity, &ids, roles);
    Some(owned(ids))
}

pub(super) fn unknown_roles(
    check: &mut Check<'_>,
    severity: Severity,
    ids: &[(&str, &Node)],
    roles: &[Group],
) {
    // With no roles to compare, the manifest is absent or has a problem of its own.
    let unknown = |id: &str| !roles.is_empty() && roles.iter().all(|role| role.id != id);
    for &(id, node) in ids.iter().filter(|(id, _)| unknown(id)) {
        let known: Vec<&str> = roles.iter().map(|role| role.id.as_str()).collect();
        let help = suggestion(id, &known).unwrap_or("add it to manifest/roles.yaml".to_owned());
        check.report(severity, node, format!("unknown role {}", quoted(id)), help);
        check.name_last(CheckName::Spelling, true);
    }
}
