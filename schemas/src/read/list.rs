//! What the files that list resources have in common: where they are, their top level, and the
//! names of their entries.

use std::collections::HashMap;

use serde::de::DeserializeOwned;

use super::check::{Field, Located, error_if, meant, owned, suggestion_or};
use super::page::quoted;
use super::repo::Repo;
use super::{history, limits, paths};
use crate::{About, Address, Body, CheckName, Group, Kind, Resource, Severity};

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
    pub(super) fn each(&self, repo: &Repo<'_>, mut read: impl FnMut(Field<'_>, Option<&str>)) {
        for (path, file) in repo.under(self.folder) {
            let (namespace, name) = paths::split_namespace(path);
            let about = About::list(self.kind, namespace);
            if name == self.file_name {
                repo.found.concerning(about, || {
                    let document = repo.open(&file.path)?;
                    self.is_sound(repo, document.root()).then(|| read(document.root(), namespace))
                });
            } else if !matches!(self.kind, Kind::Secret | Kind::Model) {
                // Those share their folder with variables or aliases, and once is enough.
                repo.pass_over(file, about);
            }
        }
    }

    /// Checks the top level. A file that says nothing now, and did in an earlier commit, fails.
    fn is_sound(&self, repo: &Repo<'_>, root: Field<'_>) -> bool {
        let empty = if self.kind == Kind::Alias { "{}" } else { "[]" };
        let none = format!("{}: {empty}", (self.keys)()[0]);
        if !root.is_bare() {
            history::bare_keys(repo, root, is_limit);
        } else if history::is_lost(repo, root.path(), "empty", &none) {
            return false;
        }
        if matches!(self.kind, Kind::Hook | Kind::Mcp) {
            limits::of_list(root);
        }
        top_level(root, (self.keys)()) && is_short(root)
    }

    /// Reads the entries under the first key. One whose `read` reports an error is unusable.
    pub(super) fn entries(
        &self,
        root: Field<'_>,
        namespace: Option<&str>,
        naming: &NameRule,
        mut read: impl FnMut(Field<'_>) -> Option<Body>,
    ) {
        let (mut seen, start) = (HashMap::new(), format!("start it with `- {}: `", naming.key));
        for entry in root.list((self.keys)()[0]).filter_map(|entry| entry.must_be_map(&start)) {
            let Some((text, node)) = self.name_of(entry, naming) else {
                // Its other faults are worth hearing of in the same run.
                read(entry);
                continue;
            };
            let resource = Resource::unread(self.kind, text, namespace, entry.source());
            let resource = root.found().fill(resource, || {
                if !(naming.is_valid)(text) {
                    let message = format!("{} is not a valid `{}`", quoted(text), naming.key);
                    let help = format!("use only {}", naming.alphabet);
                    node.error(message, help).under(CheckName::Naming);
                }
                read(entry)
            });
            add_once(&mut seen, resource, (text, node));
        }
    }

    fn name_of<'n>(&self, entry: Field<'n>, naming: &NameRule) -> Option<Located<'n>> {
        let (text, node) = entry.located(naming.key)?;
        // An address is shown everywhere, and `key: TOKEN=abc` holds a value.
        let may_hold_value = matches!(self.kind, Kind::Env | Kind::Secret);
        if (may_hold_value || text.contains(char::is_control)) && !(naming.is_valid)(text) {
            let message = format!("this is not a valid `{}`", naming.key);
            return node.refuse(message, format!("use only {}", naming.alphabet));
        }
        Some((text, node))
    }
}

/// Where each resource of a file is among all that were collected.
pub(super) type Seen = HashMap<Address, usize>;

/// Adds a resource, unless it was `seen` before. Then neither of the two is usable.
pub(super) fn add_once(seen: &mut Seen, resource: Resource, (text, node): Located<'_>) {
    let mut resources = node.found().resources.borrow_mut();
    let index = *seen.entry(resource.address.clone()).or_insert(resources.len());
    let Some(first) = resources.get_mut(index) else { return resources.push(resource) };
    first.body = Body::Unusable;
    listed_twice(node, text, first.source.line);
}

/// Whether a member is less limited without the value that these keys lead to.
fn is_limit(keys: &[&str]) -> bool {
    matches!(
        keys,
        ["deny" | "ask" | "maxMode" | "hooks"] | ["agent", ..] | ["servers", _, "blocked_tools"]
    )
}

fn is_short(root: Field<'_>) -> bool {
    let Some(long) = root.entries().find(|node| node.children().len() > MOST_ENTRIES) else {
        return true;
    };
    let message = format!("{} has more than the limit of {MOST_ENTRIES} entries", quoted(long.key));
    long.at_key().error(message, "keep fewer, or split them among namespaces");
    false
}

pub(super) fn listed_twice(node: Field<'_>, name: &str, first: Option<usize>) {
    let message = format!("{} is listed twice, first on line {}", quoted(name), first.unwrap_or(1));
    node.error(message, "rename or remove one of the two").under(CheckName::Duplicates);
}

/// Checks that a file is empty or has one of its `known` keys. A slip for an absent key is an
/// error even beside a known one, since the list would otherwise read as empty.
pub(super) fn top_level(root: Field<'_>, known: &[&str]) -> bool {
    if !root.is_null() {
        root.must_be_map(&format!("start the file with `{}:`", known[0]));
    }
    for entry in root.entries() {
        if let Some(key) = meant(entry.key, known) {
            entry.unknown_key(error_if(root.entry(key).is_none()), known);
        }
    }
    if let Some(first) = root.entries().next()
        && !root.has_failed()
        && known.iter().all(|key| root.entry(key).is_none())
    {
        let key = known[0];
        let help = format!("put the entries under `{key}:`");
        first.at_key().error(format!("the file has no `{key}` key"), help);
    }
    root.is_null() || known.iter().any(|key| root.entry(key).is_some())
}

/// The ids of some roles. `severity` is that of one which the team lacks.
pub(super) fn role_ids(severity: Severity, ids: Vec<Located<'_>>, roles: &[Group]) -> Vec<String> {
    // With no roles to compare, the manifest is absent or has a problem of its own.
    let unknown = |id: &str| !roles.is_empty() && roles.iter().all(|role| role.id != id);
    for &(id, node) in ids.iter().filter(|(id, _)| unknown(id)) {
        let known: Vec<&str> = roles.iter().map(|role| role.id.as_str()).collect();
        let help = suggestion_or(id, &known, "add it to manifest/roles.yaml");
        node.unknown(severity, "role", id, &help);
    }
    owned(ids)
}
