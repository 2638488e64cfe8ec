//! Finds the roles and projects that have lost a folder of limits, since one of the two names changed.
//!
//! A namespace with no folder is a placeholder, unless a folder that the group lacks was meant.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::check::meant;
use super::history::{had, keyed, was_moved};
use super::page::quoted;
use super::paths;
use super::repo::Repo;
use crate::{About, Axis, CheckName, Group, Kind, Problem};

/// The kinds that limit a member, or whose overrides do. Each folder has the name of its axis.
pub(super) const LIMITS: [(Axis, Kind); 4] = [
    (Axis::Permissions, Kind::Permission),
    (Axis::Hooks, Kind::Hook),
    (Axis::Agents, Kind::Agent),
    (Axis::Mcp, Kind::Mcp),
];

pub(super) fn check(repo: &Repo<'_>, roles: &[Group], projects: &[Group]) {
    let groups = || roles.iter().chain(projects);
    let past = &Past::default();
    for (axis, kind) in LIMITS {
        let folder = axis.key();
        let files = repo.under(folder).filter(|(path, _)| !paths::is_hidden(path));
        let present: BTreeSet<&str> =
            files.filter_map(|(path, _)| Some(path.split_once('/')?.0)).collect();
        let is_unclaimed = |name: &str| groups().all(|group| !has(group, axis, name));
        // The likeliest come first, since the searches of the history are counted.
        let mut folders: Vec<_> = present.iter().map(|name| (!is_unclaimed(name), *name)).collect();
        folders.sort_unstable();
        let mut told = BTreeSet::new();
        for (is_claimed, other) in folders {
            for group in groups().filter(|group| !has(group, axis, other)) {
                for (_, name) in group.namespaces.iter().filter(|it| it.0 == axis) {
                    let wanted = format!("{folder}/{name}");
                    let is_there = repo.file(&wanted).or(repo.under(&wanted).next().map(|it| it.1));
                    if is_there.is_some() || told.contains(name) {
                        continue;
                    }
                    let pair = Pair { repo, past, group, axis, name, other, is_claimed };
                    let problem = if pair.is_mistyped() {
                        pair.mistyped()
                    } else if pair.is_misspelt() || pair.is_renamed() {
                        pair.misnamed()
                    } else {
                        continue;
                    };
                    told.insert(name);
                    repo.found.report(problem.about(About::list(kind, Some(name))));
                }
            }
            if !is_claimed && matches!(kind, Kind::Permission | Kind::Hook) {
                let declared = groups().flat_map(|group| &group.namespaces);
                let untold = declared.filter(|it| it.0 == axis && !told.contains(&it.1));
                let places: BTreeSet<_> = untold.map(|it| Some(&*it.1)).chain([None]).collect();
                places.into_iter().find_map(|from| stranded(repo, folder, kind, from, other));
            }
        }
    }
}

/// Reports a list of limits that was moved `from` the root or a namespace `to` one that nobody has.
fn stranded(repo: &Repo<'_>, folder: &str, kind: Kind, from: Option<&str>, to: &str) -> Option<()> {
    let file = repo.file(&format!("{folder}/{to}/{folder}.yaml"))?;
    let old =
        format!("{folder}/{}{folder}.yaml", from.map(|it| format!("{it}/")).unwrap_or_default());
    (repo.file(&old).is_none() && was_moved(repo, &old, &file.path)).then(|| {
        let message = format!("this was `{old}`, and no role or project gets it here");
        let help = format!("move it back, or add `{folder}: [{to}]` to the `resources` of a role or a project in manifest/");
        let problem = Problem::in_file(&file.path, message, help).under(CheckName::Structure);
        repo.found.report(problem.about(About::list(kind, from)));
    })
}

fn has(group: &Group, axis: Axis, name: &str) -> bool {
    group.namespaces.iter().any(|it| it.0 == axis && it.1 == name)
}

/// What the history has answered so far. Many pairs ask the same.
#[derive(Default)]
struct Past {
    /// By a manifest's path, each list of namespaces that it has had.
    lists: RefCell<HashMap<String, BTreeSet<Listed>>>,
    /// Whether a file was ever at a path.
    existed: RefCell<HashMap<String, bool>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Listed {
    group: String,
    axis: String,
    names: BTreeSet<String>,
}

fn earlier_lists(repo: &Repo<'_>, manifest: &str) -> BTreeSet<Listed> {
    let lists = RefCell::new(BTreeSet::new());
    had(repo, manifest, |root| {
        for (keys, node) in keyed(root) {
            let [_, group, "resources", axis] = keys[..] else { continue };
            let names = node.items().filter_map(|it| it.text().map(str::to_owned)).collect();
            lists.borrow_mut().insert(Listed { group: group.into(), axis: axis.into(), names });
        }
        false
    });
    lists.into_inner()
}

/// A namespace of a group that has no folder, and another folder, which the group does not name.
struct Pair<'a> {
    repo: &'a Repo<'a>,
    past: &'a Past,
    group: &'a Group,
    axis: Axis,
    name: &'a str,
    other: &'a str,
    /// Whether some other group names the folder.
    is_claimed: bool,
}

impl Pair<'_> {
    fn is_near(&self) -> bool {
        meant(self.name, &[self.other]).is_some()
    }

    /// Whether the names alone tell. `team-a` is as near to `team-b` as `itnern` is to `intern`.
    fn is_misspelt(&self) -> bool {
        let bare = |name: &str| name.to_lowercase().replace(['-', '_'], "");
        let is_word = |name: &str| name.len() > 4 && name.chars().all(char::is_alphabetic);
        !self.is_claimed
            && (bare(self.name).trim_end_matches('s') == bare(self.other).trim_end_matches('s')
                || self.is_near() && is_word(self.name) && is_word(self.other))
    }

    /// Whether the group named the folder before it got this name.
    fn is_mistyped(&self) -> bool {
        if self.is_claimed && !self.is_near() {
            return false;
        }
        let (manifest, mut lists) = (&self.group.source.path, self.past.lists.borrow_mut());
        let lists =
            lists.entry(manifest.clone()).or_insert_with(|| earlier_lists(self.repo, manifest));
        let mut own =
            lists.iter().filter(|it| it.group == self.group.id && it.axis == self.axis.key());
        own.any(|it| it.names.contains(self.other) && !it.names.contains(self.name))
    }

    fn mistyped(&self) -> Problem {
        let (folder, name, other) = (self.axis.key(), self.name, self.other);
        let group = quoted(&self.group.id);
        let message = format!(
            "{group} had `{folder}/{other}`, and now names `{folder}/{name}`, which does not exist"
        );
        let help = format!("write `{other}` again, or take `{name}` out until it has a folder");
        Problem::error(self.group.source.clone(), message, help).under(CheckName::References)
    }

    fn misnamed(&self) -> Problem {
        let (folder, name, other) = (self.axis.key(), self.name, self.other);
        let (group, source) = (quoted(&self.group.id), &self.group.source);
        let message = format!("{group} does not get this, since it names `{folder}/{name}`");
        let help = format!("move it to `{folder}/{name}`, or correct the name at {source}");
        Problem::in_file(&format!("{folder}/{other}"), message, help).under(CheckName::Structure)
    }

    /// Whether the folder had the group's name. An agent or a server may be handed to another group,
    /// unless it overrides the root's.
    fn is_renamed(&self) -> bool {
        let folder = self.axis.key();
        let is_limit = |path: &str| match self.axis {
            Axis::Permissions | Axis::Hooks => path == format!("{folder}.yaml"),
            Axis::Agents if self.is_claimed => self.repo.file(&format!("agents/{path}")).is_some(),
            _ => !self.is_claimed && !paths::is_hidden(path) && !paths::is_readme(path),
        };
        let other = format!("{folder}/{}", self.other);
        let mut files = self.repo.under(&other);
        files.find(|(path, _)| is_limit(path)).is_some_and(|(path, file)| {
            let from = format!("{folder}/{}/{path}", self.name);
            let existed = |from: &String| self.repo.blobs.had(from, None, &|_| true);
            *self.past.existed.borrow_mut().entry(from.clone()).or_insert_with_key(existed)
                && was_moved(self.repo, &from, &file.path)
        })
    }
}
