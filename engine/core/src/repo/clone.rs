//! Reads teamai's own bare clone. It has no working tree: every read names a commit.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git2::{ObjectType, Oid, Repository};
use teamai_base::{Checkout, Error, Result};
use teamai_schemas::{BlobId, Blobs, FileMode, TreeFile};

use super::pointer::{FAILED_FILE, Pointer};

pub const HEAD_REF: &str = "refs/teamai/head";

const LARGEST_FILE: u64 = 64 << 20;
const MOST_FILES: usize = 200_000;
const DEEPEST: usize = 40;
/// Nothing is delivered from these, and they are often the largest folders by far.
const UNREAD: &[&str] = &["learnings", "teamwiki", "sessions", "members", "stats", "votes"];

/// teamai's own bare clone of a team repo, opened with git2.
pub struct Store {
    pub repo: Repository,
    /// Stands for the last fetched commit, in single-repo mode.
    pub pinned: Option<Oid>,
    /// The product repo that has the team's history, in single-repo mode.
    pub checkout: Option<PathBuf>,
}

/// The files kept from each tree already listed, so that a walk through history skips them.
#[derive(Default)]
pub struct TreeMemo(HashMap<(String, Oid), Vec<TreeFile>>);

pub(super) fn damaged(error: git2::Error) -> Error {
    Error::damaged_clone(error.message())
}

impl Store {
    /// git2 always makes a SHA-1 repo with plain ref files, whatever the member's git prefers.
    pub fn create(path: &Path) -> Result<()> {
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        let create = || {
            let mut config = Repository::init_opts(path, &options)?.config()?;
            // A merge needs the version that was delivered, even after a force push.
            config.set_i32("gc.auto", 0)?;
            config.set_bool("maintenance.auto", false)
        };
        create().map_err(|error| Error::io("create", path)(io::Error::other(error.message())))
    }

    pub fn open(path: &Path) -> Result<Self> {
        // git checked each object as it arrived, and zlib's checksum notices later damage.
        git2::opts::strict_hash_verification(false);
        let repo = Repository::open_bare(path).map_err(damaged)?;
        Ok(Self { repo, pinned: None, checkout: None })
    }

    /// The last fetched commit.
    pub fn head(&self) -> Result<String> {
        let head = self.pinned.map_or_else(|| self.repo.refname_to_id(HEAD_REF), Ok);
        head.map(|id| id.to_string()).map_err(damaged)
    }

    fn tree_of(&self, commit: &str) -> Result<git2::Tree<'_>> {
        Oid::from_str(commit).and_then(|id| self.repo.find_commit(id)?.tree()).map_err(damaged)
    }

    /// The files of a tree, with `prefix` before each path.
    fn walk(&self, tree: Oid, prefix: &str) -> Result<Vec<TreeFile>> {
        let mut walk =
            Walk { repo: &self.repo, keep: &|_| true, memo: None, files: Vec::new(), visited: 0 };
        walk.tree(tree, prefix, 0).map(|()| walk.files)
    }

    /// The commit whose id starts with `short`.
    pub(crate) fn commit_named(&self, short: &str) -> Option<String> {
        self.repo.find_commit_by_prefix(short).ok().map(|commit| commit.id().to_string())
    }

    /// Whether the last fetched commit is this one, or has it in its history.
    pub fn comes_after(&self, commit: &str) -> bool {
        let ids =
            [self.head().unwrap_or_default().as_str(), commit].map(|it| Oid::from_str(it).ok());
        matches!(ids, [Some(head), Some(old)] if head == old || self.repo.graph_descendant_of(head, old) == Ok(true))
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        Oid::from_str(commit).is_ok_and(|id| self.repo.find_commit(id).is_ok())
    }

    pub fn files(&self, commit: &str) -> Result<Vec<TreeFile>> {
        self.some_files(commit, &|_| true, None)
    }

    pub fn path(&self) -> &Path {
        self.repo.path()
    }

    /// The commit that a ref leads to.
    pub fn commit_at(&self, name: &str) -> Option<String> {
        Some(self.repo.find_reference(name).ok()?.peel_to_commit().ok()?.id().to_string())
    }

    /// Gives a commit a ref. False if the clone lacks it.
    pub fn keep(&self, name: &str, commit: &str) -> bool {
        self.has_commit(commit)
            && Oid::from_str(commit).and_then(|id| self.repo.reference(name, id, true, "")).is_ok()
    }

    /// The files of another repo's commit, as if they stood in `folder`.
    pub(crate) fn files_below(&self, commit: &str, folder: &str) -> Result<Vec<TreeFile>> {
        self.walk(self.tree_of(commit)?.id(), &format!("{folder}/"))
    }

    /// The names in one folder of a commit. None if it has no such folder.
    pub fn names_in(&self, commit: &str, folder: &str) -> Vec<String> {
        let folder = self.repo.revparse_single(&format!("{commit}:{folder}"));
        let entries = folder.iter().filter_map(|it| it.as_tree()).flatten();
        entries.map(|entry| String::from_utf8_lossy(entry.name_bytes()).into_owned()).collect()
    }

    /// The files under a top folder, even one that nothing is delivered from, by their paths in it.
    pub fn files_in(&self, commit: &str, folder: &str) -> Result<Vec<TreeFile>> {
        let tree = self.tree_of(commit)?;
        let entry = tree.get_name(folder).filter(|it| it.kind() == Some(ObjectType::Tree));
        // Under this prefix no folder is a top one.
        let mut files = entry.map_or(Ok(Vec::new()), |it| self.walk(it.id(), "/"))?;
        files.iter_mut().for_each(|file| _ = file.path.remove(0));
        Ok(files)
    }

    /// The content of one file, in any folder.
    pub fn file(&self, commit: &str, path: &str) -> Result<Option<(Vec<u8>, FileMode)>> {
        let entry = self.tree_of(commit)?.get_path(Path::new(path)).ok();
        let Some(entry) = entry.filter(|entry| entry.kind() == Some(ObjectType::Blob)) else {
            return Ok(None);
        };
        let header = self.repo.odb().and_then(|odb| odb.read_header(entry.id()));
        check_size(header.map_err(damaged)?.0 as u64)
            .map_err(Error::io("read", Path::new(path)))?;
        let blob = self.repo.find_blob(entry.id()).map_err(damaged)?;
        let bytes = self.content(blob.content()).map_err(Error::io("read", Path::new(path)))?;
        Ok(Some((bytes, file_mode(entry.filemode()))))
    }

    /// The file that a blob's bytes stand for.
    pub fn content(&self, stored: &[u8]) -> io::Result<Vec<u8>> {
        content(stored, &self.lfs_folders())
    }

    /// The git folders in which files of Git LFS may be.
    fn lfs_folders(&self) -> Vec<PathBuf> {
        let product = self.checkout.as_deref().and_then(Checkout::at).map(|it| it.common);
        [self.path().to_owned()].into_iter().chain(product).collect()
    }

    pub(crate) fn uses_lfs(&self) -> bool {
        self.lfs_folders().iter().any(|it| it.join("lfs").exists() || it.join(FAILED_FILE).exists())
    }

    /// The files whose path `keep` accepts. A folder is offered with a `/` at its end.
    pub fn some_files(
        &self,
        commit: &str,
        keep: &dyn Fn(&str) -> bool,
        memo: Option<&mut TreeMemo>,
    ) -> Result<Vec<TreeFile>> {
        let mut walk = Walk { repo: &self.repo, keep, memo, files: Vec::new(), visited: 0 };
        walk.tree(self.tree_of(commit)?.id(), "", 0).map(|()| walk.files)
    }

    /// The commits that lead to `tip`, newest first, leaving out `seen` and what leads to it.
    pub fn commits(&self, tip: &str, seen: Option<&str>, most: usize) -> Vec<String> {
        let walk = || -> Result<Vec<String>, git2::Error> {
            let mut walk = self.repo.revwalk()?;
            walk.push(Oid::from_str(tip)?)?;
            if let Some(seen) = seen.filter(|seen| self.has_commit(seen)) {
                walk.hide(Oid::from_str(seen)?)?;
            }
            Ok(walk.map_while(Result::ok).take(most).map(|id| id.to_string()).collect())
        };
        walk().unwrap_or_default()
    }

    /// A reader of file contents that threads can share.
    pub fn blobs(&self) -> Result<Objects<'_>> {
        let (odb, lfs) = (self.repo.odb().map_err(damaged)?, self.lfs_folders());
        Ok(Objects { odb, lfs, damage: OnceLock::new() })
    }
}

fn content(stored: &[u8], lfs: &[PathBuf]) -> io::Result<Vec<u8>> {
    match Pointer::parse(stored) {
        Some(pointer) => check_size(pointer.size).and_then(|()| pointer.read(lfs)),
        None => Ok(stored.to_vec()),
    }
}

/// The file contents of a [`Store`].
pub struct Objects<'a> {
    odb: git2::Odb<'a>,
    lfs: Vec<PathBuf>,
    /// The first failure, so that a damaged clone is not mistaken for a broken team file.
    pub(crate) damage: OnceLock<String>,
}

impl Blobs for Objects<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        let failed = |error: git2::Error| {
            io::Error::other(self.damage.get_or_init(|| error.message().to_owned()).clone())
        };
        let id = Oid::from_bytes(id.as_bytes()).map_err(failed)?;
        let (size, _) = self.odb.read_header(id).map_err(failed)?;
        check_size(size as u64)?;
        content(self.odb.read(id).map_err(failed)?.data(), &self.lfs)
    }
}

struct Walk<'a> {
    repo: &'a Repository,
    keep: &'a dyn Fn(&str) -> bool,
    memo: Option<&'a mut TreeMemo>,
    files: Vec<TreeFile>,
    visited: usize,
}

impl Walk<'_> {
    fn tree(&mut self, id: Oid, prefix: &str, depth: usize) -> Result<()> {
        if let Some(known) = self.memo.as_ref().and_then(|it| it.0.get(&(prefix.to_owned(), id))) {
            self.files.extend_from_slice(known);
            return Ok(());
        }
        let start = self.files.len();
        for entry in &self.repo.find_tree(id).map_err(damaged)? {
            let name = String::from_utf8_lossy(entry.name_bytes());
            self.visited += extent(prefix.len() + name.len());
            check_extent(self.visited, depth, prefix)?;
            if entry.kind() == Some(ObjectType::Tree) {
                let folder = format!("{prefix}{name}/");
                if is_read(&folder) && (self.keep)(&folder) {
                    self.tree(entry.id(), &folder, depth + 1)?;
                }
                continue;
            }
            let path = [prefix, &name].concat();
            if let Some(id) = BlobId::new(entry.id().as_bytes()).filter(|_| (self.keep)(&path)) {
                self.files.push(TreeFile { path, id, mode: file_mode(entry.filemode()) });
            }
        }
        if let Some(memo) = &mut self.memo {
            memo.0.insert((prefix.to_owned(), id), self.files[start..].to_vec());
        }
        Ok(())
    }
}

pub(crate) fn file_mode(mode: i32) -> FileMode {
    match mode {
        0o100755 => FileMode::Executable,
        0o120000 => FileMode::Symlink,
        0o160000 => FileMode::Submodule,
        _ => FileMode::Regular,
    }
}

pub fn is_read(path: &str) -> bool {
    path.split_once('/').is_none_or(|(folder, _)| !UNREAD.contains(&folder))
}

/// Whether it is a learning or a wiki page, or a folder of them.
pub(crate) fn is_knowledge(path: &str) -> bool {
    path.starts_with("learnings/") || path.starts_with("teamwiki/")
}

pub fn check_size(size: u64) -> io::Result<()> {
    if size <= LARGEST_FILE {
        return Ok(());
    }
    let message = format!("it is {} MB, and the limit is {} MB", size >> 20, LARGEST_FILE >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// How many files a path of this length counts as, so that long names cannot fill the memory.
pub(crate) fn extent(length: usize) -> usize {
    1 + length / 512
}

pub(crate) fn check_extent(files: usize, depth: usize, path: &str) -> Result<()> {
    if files <= MOST_FILES && depth <= DEEPEST {
        return Ok(());
    }
    Err(Error::failed(
        format!("the team repo has over {MOST_FILES} files, or folders over {DEEPEST} deep"),
        format!("Remove what does not belong, starting at {path}."),
    ))
}
