use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Every file, folder and link under a root, with its bytes and mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tree(pub(crate) BTreeMap<PathBuf, Node>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Folder,
    Link(PathBuf),
    File { mode: u32, bytes: Vec<u8> },
}

impl Tree {
    pub(crate) fn of(root: &Path) -> Self {
        let (mut nodes, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let file = path.symlink_metadata().unwrap();
                let node = if file.is_symlink() {
                    Node::Link(path.read_link().unwrap())
                } else if file.is_dir() {
                    folders.push(path.clone());
                    Node::Folder
                } else {
                    Node::File { mode: file.permissions().mode(), bytes: fs::read(&path).unwrap() }
                };
                nodes.insert(path, node);
            }
        }
        Self(nodes)
    }

    /// Without teamai's bookkeeping: what is left is the member's, or delivered through a plan.
    pub(crate) fn delivered(mut self) -> Self {
        let own = [
            "/.teamai/repos",
            "/.teamai/ledger",
            "/.teamai/lock",
            "/.teamai/locations",
            "/.teamai/bin",
            "/applied/receipt-",
            "/applied/approved.json",
            "/.teamai/usage",
            "/credit",
        ];
        self.0.retain(|path, _| !own.iter().any(|part| path.to_str().unwrap().contains(part)));
        self
    }
}

/// The files and links that differ.
pub(crate) fn changed_files(before: &Tree, after: &Tree) -> BTreeSet<PathBuf> {
    let differs = |path: &&PathBuf| {
        let [old, new] =
            [before, after].map(|tree| tree.0.get(*path).filter(|node| **node != Node::Folder));
        old != new
    };
    before.0.keys().chain(after.0.keys()).filter(differs).cloned().collect()
}

#[track_caller]
pub(crate) fn assert_same(before: &Tree, after: &Tree, case: &str) {
    let show = |node: Option<&Node>| match node {
        Some(Node::File { mode, bytes }) => {
            format!("{mode:o} {:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]))
        }
        other => format!("{other:?}"),
    };
    for path in before.0.keys().chain(after.0.keys()) {
        let (old, new) = (before.0.get(path), after.0.get(path));
        assert!(old == new, "{case}: {}\n was: {}\n now: {}", path.display(), show(old), show(new));
    }
}
