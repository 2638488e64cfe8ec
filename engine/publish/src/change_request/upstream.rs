//! teamai's clone of the remote: reads and merges single files, builds commits, and tells whether
//! the team has merged a change.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use git2::{Diff, Index, IndexEntry, IndexTime, ObjectType, Oid, Repository};
use teamai_base::{Error, Machine, Result, disk};
use teamai_core::install::Publisher;
use teamai_core::repo::lfs::Attributes;
use teamai_core::repo::{CommitUse, Pointer, Store, git_fix};
use teamai_core::{Commits, Install, Network, Push};
use teamai_secrets::{Cleared, Written};

use super::records::{File, Record, Version};
use super::{ChangeRequestState, product, upstream_clone};

/// How many of the team's commits are searched for one that took a change request in.
const MOST_COMMITS: usize = 5000;

/// One file before and after. `None` does not exist.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub(super) base: Option<File>,
    pub(super) new: Option<File>,
}

/// By path from the top of the repo.
pub(super) type Changes = BTreeMap<String, Change>;
pub(super) type Files = BTreeMap<String, Option<File>>;

/// The clone of the remote, at its last fetched default branch.
pub(super) struct Upstream<'a> {
    pub(super) install: &'a Install,
    machine: &'a Machine,
    pub(super) repo: Repository,
    pub(super) clone: PathBuf,
    pub(super) head: Oid,
    /// The team's folder in the repo.
    pub(super) prefix: &'static str,
    attributes: OnceCell<Option<Attributes>>,
}

impl<'a> Upstream<'a> {
    pub(super) fn of(install: &'a Install, machine: &'a Machine) -> Result<Self> {
        let clone = upstream_clone(install, machine);
        if !clone.exists() {
            let message = format!("{} has not been fetched yet", install.remote);
            return Err(Error::failed(message, "Try again while the remote can be reached."));
        }
        let head = Oid::from_str(&Store::open(&clone)?.head()?).map_err(damaged)?;
        let repo = Repository::open_bare(&clone).map_err(damaged)?;
        let prefix = if product(install).is_some() { ".teamai/" } else { "" };
        let upstream =
            Self { install, machine, repo, clone, head, prefix, attributes: OnceCell::new() };
        if !prefix.is_empty() && upstream.file(head, &upstream.path("teamai.yaml")).is_none() {
            return Err(Error::failed(
                format!("the default branch of {} has no {prefix}teamai.yaml", install.remote),
                "Push the commit that added it, and merge that first.",
            ));
        }
        Ok(upstream)
    }

    /// From the top of the repo.
    pub(super) fn path(&self, in_team: &str) -> String {
        format!("{}{in_team}", self.prefix)
    }

    pub(super) fn publisher(&self, network: Network) -> Publisher<'_> {
        Publisher { install: self.install, clone: &self.clone, machine: self.machine, network }
    }

    /// The branch's tip, or `None` if the remote lacks it. Fails with git's reason.
    pub(super) fn fetch_branch(&self, network: Network, name: &str) -> Result<Option<Oid>, String> {
        let lock = disk::lock(&self.clone.with_extension("lock"), || {});
        let _lock = lock.map_err(|error| error.to_string())?;
        self.publisher(network).fetch(&format!("refs/heads/{name}"))
    }

    /// Takes `commit` through the secret gate, for a branch whose tip on the remote is `tip`.
    pub(super) fn clear(
        &self,
        commit: Oid,
        branch: &str,
        tip: Option<Oid>,
        network: Network,
    ) -> Result<Cleared<Commits>> {
        let known = tip.into_iter().chain([self.head]).map(|id| id.to_string()).collect();
        let (tip, branch) = (&commit.to_string(), &format!("refs/heads/{branch}"));
        self.publisher(network).clear(&Push { tip, branch, known, written: Written::ByPeople })
    }

    pub(super) fn commit(
        &self,
        title: &str,
        tree: Oid,
        parents: &[Oid],
        network: Network,
        used: CommitUse,
    ) -> Result<Oid> {
        let made = self.publisher(network).author().commit(title.trim(), tree, parents, used);
        made.map_err(|why| {
            Error::failed(
                format!("nothing was sent, since git cannot commit it: {why}"),
                git_fix(&why),
            )
        })
    }

    pub(super) fn tree_of(&self, commit: Oid) -> Option<Oid> {
        self.repo.find_commit(commit).ok().map(|commit| commit.tree_id())
    }

    pub(super) fn file(&self, commit: Oid, path: &str) -> Option<File> {
        let tree = self.repo.find_commit(commit).ok()?.tree().ok()?;
        let entry = tree.get_path(Path::new(path)).ok()?;
        File::new(entry.id(), entry.filemode() as u32)
            .filter(|_| entry.kind() != Some(ObjectType::Tree))
    }

    pub(super) fn bytes(&self, file: File) -> Result<Vec<u8>> {
        let blob = self.repo.find_blob(file.id()?).map_err(damaged)?;
        let help = "Run `teamai pull`, which downloads it.";
        Store::open(&self.clone)?
            .content(blob.content())
            .map_err(|it| Error::caused("cannot read a file of the team's", it, help))
    }

    /// As `git add` would: in Git LFS, where the default branch says so.
    pub(super) fn store(&self, path: &str, bytes: &[u8], mode: u32) -> Result<Option<File>> {
        let attributes =
            self.attributes.get_or_init(|| Attributes::of(&self.clone, self.head).ok());
        let is_there = || {
            self.file(self.head, path).and_then(|it| it.id().ok())
                == Oid::hash_object(ObjectType::Blob, bytes).ok()
        };
        let is_large = attributes.as_ref().is_some_and(|it| it.is_in_lfs(path))
            && !(bytes.is_empty() || Pointer::parse(bytes).is_some() || is_there());
        let pointer = is_large.then(|| Pointer::keep(bytes, &self.clone)).transpose();
        let pointer = pointer.map_err(Error::io("write in", &self.clone))?;
        Ok(File::new(
            self.repo.blob(pointer.as_ref().map_or(bytes, String::as_bytes)).map_err(damaged)?,
            mode,
        ))
    }

    /// Whether `commit` is `tip` or comes before it.
    pub(super) fn leads_to(&self, commit: &str, tip: Oid) -> bool {
        Oid::from_str(commit)
            .is_ok_and(|id| id == tip || self.repo.graph_descendant_of(tip, id).unwrap_or(false))
    }

    pub(super) fn changes_of(&self, version: &Version) -> Changes {
        let base = Oid::from_str(&version.base).unwrap_or(self.head);
        let change = |(path, new): (&String, &Option<File>)| {
            let path = self.path(path);
            let change = Change { base: self.file(base, &path), new: *new };
            (path, change)
        };
        version.files.iter().map(change).collect()
    }

    /// What a branch changed since it left the default branch. `None` if it never was on it.
    pub(super) fn changes_on(&self, tip: Oid) -> Option<Changes> {
        let fork = self.repo.merge_base(tip, self.head).ok()?;
        let changes = self.differences(fork, self.tree_of(tip)?).ok()?.into_iter().map(|path| {
            let path = String::from_utf8(path).ok()?;
            let change = Change { base: self.file(fork, &path), new: self.file(tip, &path) };
            Some((path, change))
        });
        changes.collect()
    }

    /// The paths at which `tree` differs from a commit's.
    pub(super) fn differences(&self, commit: Oid, tree: Oid) -> Result<Vec<Vec<u8>>, git2::Error> {
        let (old, new) = (self.repo.find_commit(commit)?.tree()?, self.repo.find_tree(tree)?);
        Ok(paths(&self.repo.diff_tree_to_tree(Some(&old), Some(&new), None)?))
    }

    /// The file at `commit` with the change made to it. `None` for a conflict.
    pub(super) fn moved(&self, path: &str, change: &Change, commit: Oid) -> Option<Option<File>> {
        self.merged(path, change, self.file(commit, path))
    }

    /// `other` with the change made to it. `None` for a conflict.
    pub(super) fn merged(
        &self,
        path: &str,
        &Change { base, new }: &Change,
        other: Option<File>,
    ) -> Option<Option<File>> {
        if base == other || new == other {
            return Some(new);
        }
        if base == new {
            return Some(other);
        }
        let (new, other) = (new?, other?);
        let mode = if base.is_some_and(|base| base.mode == new.mode) { other } else { new }.mode;
        let base = base.map(|base| self.bytes(base)).transpose().ok()?;
        let [new, other] = [self.bytes(new).ok()?, self.bytes(other).ok()?];
        let bytes = if path.ends_with("/.removed") {
            merge_names([&base.unwrap_or_default(), &new, &other])
        } else {
            crate::drafts::merge(path, base.as_deref(), Some(&new), Some(&other)).ok()??
        };
        self.store(path, &bytes, mode).ok()
    }

    /// A commit's tree with these files.
    pub(super) fn tree_on(&self, commit: Oid, files: &Files) -> Result<Oid> {
        let mut index = Index::new().map_err(damaged)?;
        let tree = self.repo.find_commit(commit).and_then(|commit| commit.tree());
        tree.and_then(|tree| index.read_tree(&tree)).map_err(damaged)?;
        for path in files.keys() {
            let _ = index.remove(Path::new(path), 0);
        }
        for (path, file) in files.iter().filter_map(|(path, file)| Some((path, (*file)?))) {
            // The index would drop whatever is in the way.
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            let is_file = |path: &&str| index.get_path(Path::new(path), 0).is_some();
            let is_folder = index.find_prefix(format!("{path}/")).is_ok();
            if let Some(taken) = folders.find(is_file).or(is_folder.then_some(path.as_str())) {
                return Err(Error::refused(
                    format!("cannot offer {path}: the team has something else at {taken}"),
                    "Give it another name, or make this change in a checkout of the team repo.",
                ));
            }
            let never = IndexTime::new(0, 0);
            let entry = IndexEntry {
                ctime: never,
                mtime: never,
                dev: 0,
                ino: 0,
                mode: file.mode,
                uid: 0,
                gid: 0,
                file_size: 0,
                id: file.id()?,
                flags: 0,
                flags_extended: 0,
                path: path.clone().into_bytes(),
            };
            index.add(&entry).map_err(|error| {
                Error::refused(format!("cannot offer {path}: {}", error.message()), "Rename it.")
            })?;
        }
        index.write_tree_to(&self.repo).map_err(damaged)
    }

    pub(super) fn is_open(&self, record: &Record) -> bool {
        self.state(record) == ChangeRequestState::Open
    }

    /// A squash or a rebase leaves no trace of the branch's commits, so contents decide.
    pub(super) fn state(&self, record: &Record) -> ChangeRequestState {
        let is_decided = record.state == ChangeRequestState::Merged;
        let (Some(version), false) = (&record.pushed, is_decided) else { return record.state };
        let seen = record.seen.as_deref().filter(|seen| *seen != version.commit);
        let reviewed = || self.changes_on(Oid::from_str(seen?).ok()?);
        let merged = self.leads_to(&version.commit, self.head)
            || self.took_in(&self.changes_of(version), &version.base)
            || reviewed().is_some_and(|changes| self.took_in(&changes, &version.base));
        if merged { ChangeRequestState::Merged } else { record.state }
    }

    /// Whether one commit after `base` has all the changes. The team may have moved on since.
    pub(super) fn took_in(&self, changes: &Changes, base: &str) -> bool {
        let Ok(mut walk) = self.repo.revwalk() else { return false };
        let _ = walk.push(self.head);
        let _ = Oid::from_str(base).and_then(|base| walk.hide(base));
        // Most commits leave these files alone.
        let mut tried = Vec::new();
        walk.map_while(Result::ok).take(MOST_COMMITS).any(|commit| {
            let found: Vec<_> = changes.keys().map(|path| self.file(commit, path)).collect();
            if found.is_empty() || tried.contains(&found) {
                return false;
            }
            tried.push(found.clone());
            let mut pairs = changes.iter().zip(found);
            pairs.all(|((path, change), file)| self.merged(path, change, file) == Some(file))
        })
    }
}

/// The paths that a diff touches.
pub(super) fn paths(diff: &Diff<'_>) -> Vec<Vec<u8>> {
    diff.deltas().filter_map(|delta| delta.new_file().path_bytes().map(Vec::from)).collect()
}

pub(super) fn damaged(error: git2::Error) -> Error {
    Error::damaged_clone(error.message())
}

/// Tombstones are a set of lines, so two additions never conflict.
fn merge_names(texts: [&[u8]; 3]) -> Vec<u8> {
    let texts = texts.map(|bytes| teamai_secrets::decode(bytes).0);
    let [base, new, other]: [BTreeSet<&str>; 3] = texts
        .each_ref()
        .map(|text| text.lines().map(str::trim).filter(|it| !it.is_empty()).collect());
    let kept =
        |name: &&&str| !base.contains(*name) || (new.contains(*name) && other.contains(*name));
    new.union(&other).filter(kept).flat_map(|name| [*name, "\n"]).collect::<String>().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tombstones_merge_as_a_set_however_they_were_saved() {
        assert_eq!(
            merge_names([b"a\nb\n", "\u{feff}b\r\nc\r\n".as_bytes(), b"a\nb\nd"]),
            b"b\nc\nd\n"
        );
    }
}
