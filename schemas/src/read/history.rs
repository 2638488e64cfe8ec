//! Asks the repo's history whether what is now missing or empty was there before. That tells a slip
//! from a placeholder.

use std::cell::RefCell;

use super::check::Field;
use super::document::Document;
use super::page::quoted;
use super::repo::Repo;
use crate::{CheckName, Problem};

/// How many files may each cost a search for where they came from.
const MOST_SEARCHES: usize = 64;

/// A value, with the keys that lead to it. An entry of a list is known by its `id` or `name`.
pub(super) type Keyed<'n> = (Vec<&'n str>, Field<'n>);

/// Whether an earlier commit had a version of this YAML file that `counts`.
pub(super) fn had(repo: &Repo<'_>, path: &str, counts: impl Fn(Field<'_>) -> bool) -> bool {
    repo.blobs
        .had(path, None, &|bytes| Document::read(path, bytes).is_ok_and(|it| counts(it.root())))
}

pub(super) fn was_moved(repo: &Repo<'_>, from: &str, to: &str) -> bool {
    repo.searches.set(repo.searches.get() + 1);
    let counts = |bytes: &[u8]| !from.ends_with(".yaml") || has_content(from, bytes);
    repo.searches.get() <= MOST_SEARCHES && repo.blobs.had(from, Some(to), &counts)
}

/// Whether an earlier commit had content in a file that says nothing now, which is then reported.
pub(super) fn is_lost(repo: &Repo<'_>, path: &str, state: &str, key: &str) -> bool {
    let had_content = repo.blobs.had(path, None, &|bytes| has_content(path, bytes));
    if had_content {
        let message = format!("the file is {state}, and an earlier commit's had content");
        let help = format!("restore it from git, or write `{key}` in it if you meant that");
        repo.found.report(Problem::in_file(path, message, help).under(CheckName::Structure));
    }
    had_content
}

/// Those of the `empty` keys of a file that had a value in an earlier commit.
pub(super) fn emptied<'n>(repo: &Repo<'_>, path: &str, empty: Vec<Keyed<'n>>) -> Vec<Keyed<'n>> {
    if empty.is_empty() {
        return empty;
    }
    let (left, found) = (RefCell::new(empty), RefCell::new(Vec::new()));
    had(repo, path, |root| {
        let (old, mut left) = (keyed(root), left.borrow_mut());
        let was_set = |keys: &[&str]| old.iter().any(|it| it.0 == keys && it.1.has_value());
        found.borrow_mut().extend(left.extract_if(.., |(keys, _)| was_set(keys)));
        left.is_empty()
    });
    found.into_inner()
}

/// Reports each key that `matters`, has nothing after it, and had a value in an earlier commit.
pub(super) fn bare_keys(repo: &Repo<'_>, root: Field<'_>, matters: impl Fn(&[&str]) -> bool) {
    let mut bare = keyed(root);
    bare.retain(|(keys, node)| node.is_null() && matters(keys));
    for (_, node) in emptied(repo, root.path(), bare) {
        let help = "restore the value from git, or remove the key if you meant that";
        report_emptied(node, help);
    }
}

pub(super) fn report_emptied(node: Field<'_>, help: &str) {
    let message = format!("{} is empty, and had a value in an earlier commit", quoted(node.key));
    node.at_key().error(message, help).under(CheckName::Structure);
}

/// Every value below `root`.
pub(super) fn keyed(root: Field<'_>) -> Vec<Keyed<'_>> {
    let mut all = Vec::new();
    let mut ahead = vec![(Vec::new(), root)];
    while let Some((keys, node)) = ahead.pop() {
        let entries = node.entries().map(|entry| (entry.key, entry));
        let items =
            node.items().filter_map(|it| Some((it.get("id").or(it.get("name"))?.text()?, it)));
        ahead.extend(entries.chain(items).map(|(key, it)| ([&keys[..], &[key]].concat(), it)));
        all.push((keys, node));
    }
    all
}

fn has_content(path: &str, bytes: &[u8]) -> bool {
    Document::read(path, bytes).ok().is_none_or(|it| it.root().has_value())
}
