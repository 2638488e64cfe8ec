//! Copies the team's folder of a product repo into teamai's own clone, so that single-repo mode is
//! planned like any other: from a commit that stays as it is while the member edits on.
//!
//! The product repo is only read, through the git program. Each state of the folder becomes one
//! commit, after the folder's own history. Equal states and histories get equal ids.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use git2::build::TreeUpdateBuilder;
use git2::{Commit, ObjectType, Oid, Repository, Signature, Time};
use teamai_base::{Error, Result, disk};
use teamai_schemas::{BlobId, FileMode, TreeFile};

use super::batch::Batch;
use super::clone::{Store, check_extent, damaged, is_read};
use super::program::Git;
use super::worktree;

/// The team's folder, from the top of the product repo.
pub const FOLDER: &str = ".teamai";
const MOST_COMMITS: &str = "--max-count=5000";

/// The clone, with the folder as it now is in the checkout at `root` for its head.
pub(crate) fn mirror(root: &Path, clone: &Path) -> Result<Store> {
    if !clone.exists() {
        let parent = clone.parent().unwrap_or(clone);
        let failed = Error::io("create", clone);
        disk::touch_private(&clone.with_extension("lock")).map_err(&failed)?;
        let fresh = tempfile::tempdir_in(parent).map_err(failed)?;
        Store::create(fresh.path())?;
        // It fails if another run was quicker, whose clone serves as well.
        let _ = std::fs::rename(fresh.path(), clone);
    }
    let mut store = Store::open(clone)?;
    let name = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!("refs/teamai/checkouts/{}", &name[..16]);
    let listing = worktree::list_team(&root.join(FOLDER), root.join(".git").exists())?;

    let last = store.repo.refname_to_id(&name).ok();
    let by_path = |mut files: Vec<TreeFile>| {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    };
    let known = last.map(|last| store.files(&last.to_string()).map(by_path)).transpose()?;
    let head = match last.filter(|_| known.as_ref() == Some(&listing.files)) {
        Some(last) => last,
        None => {
            let mut copier =
                Copier::new(&store.repo, root).map_err(Error::io("run git in", root))?;
            let history = copier.history(root, last)?;
            let tree = copier.working_tree(&listing)?;
            let head = copier.commit(tree, history, None)?;
            // The name only saves work, so a run that holds its lock may as well write it.
            let _ = store.repo.reference(&name, head, true, "");
            head
        }
    };
    (store.pinned, store.checkout) = (Some(head), Some(root.to_owned()));
    Ok(store)
}

/// Where a checkout keeps origin's default branch, the surest first.
const DEFAULT_BRANCHES: [&str; 3] =
    ["refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"];

/// The commit of origin's default branch, as the checkout at `root` last fetched it.
fn default_branch(root: &Path) -> Option<String> {
    let list = ["for-each-ref", "--count=1", "--format=%(objectname)"];
    let found = Git::in_folder(root).offline().text(&[&list[..], &DEFAULT_BRANCHES].concat());
    found.ok().filter(|commit| !commit.is_empty())
}

impl Store {
    /// Copies the team's folder of origin's default branch, and gives the copy's commit. `None` if
    /// the checkout at `root` knows no such branch, or it holds no team.
    pub(crate) fn copy_default_branch(&self, root: &Path) -> Option<String> {
        let commit = default_branch(root)?;
        let name = format!("refs/teamai/default/{commit}");
        self.commit_at(&name).or_else(|| {
            let mut copier = Copier { links: true, ..Copier::new(&self.repo, root).ok()? };
            copier.batch.read(&format!("{commit}:{FOLDER}/teamai.yaml")).ok()?;
            let tree = copier.tree(&format!("{commit}:{FOLDER}"), commit.len() / 2, 0)?;
            let copy = copier.commit(tree, None, None).ok()?.to_string();
            self.keep(&name, &copy);
            Some(copy)
        })
    }

    /// A file of origin's default branch, from the top of the repo. `None` if no such branch is known.
    pub(crate) fn default_file(root: &Path, path: &str) -> Option<Option<Vec<u8>>> {
        let name = format!("{}:{path}", default_branch(root)?);
        Some(Git::in_folder(root).offline().run(&["cat-file", "blob", &name]).ok())
    }
}

/// Copies objects from the product repo into the clone.
struct Copier<'a> {
    repo: &'a Repository,
    batch: Batch,
    /// By their ids in the product repo, which may use another hash.
    copied: HashMap<String, Oid>,
    /// Whether links and submodules are copied too. History does without them.
    links: bool,
}

impl<'a> Copier<'a> {
    fn new(repo: &'a Repository, root: &Path) -> std::io::Result<Self> {
        let batch = Batch::start(Git::in_folder(root).offline())?;
        Ok(Self { repo, batch, copied: HashMap::new(), links: false })
    }
    /// Adds the product's commits since those that lead to `last`. A shallow or partial clone
    /// gives what it has: less history only ever keeps a file.
    fn history(&mut self, root: &Path, last: Option<Oid>) -> Result<Option<Oid>> {
        let start = last.and_then(|last| self.repo.find_commit(last).ok());
        let earlier = std::iter::successors(start, |commit: &Commit<'_>| commit.parent(0).ok());
        let seen: HashSet<_> = earlier.map(|commit| commit.message_bytes().to_vec()).collect();
        let listed =
            Git::in_folder(root).offline().text(&["rev-list", MOST_COMMITS, "HEAD", "--", FOLDER]);
        let listed = listed.unwrap_or_default();
        let mut tip = last;
        for commit in listed.lines().rev().filter(|commit| !seen.contains(commit.as_bytes())) {
            if let Some(tree) = self.tree(&format!("{commit}:{FOLDER}"), commit.len() / 2, 0) {
                tip = Some(self.commit(tree, tip, Some(commit))?);
            }
        }
        Ok(tip)
    }

    /// `name` is a tree of the product repo, in which an id has `width` bytes.
    fn tree(&mut self, name: &str, width: usize, depth: usize) -> Option<Oid> {
        check_extent(0, depth, "").ok()?;
        if let Some(known) = self.copied.get(name) {
            return Some(*known);
        }
        let bytes = self.batch.read(name).ok()?;
        let (mut rest, mut tree) = (&bytes[..], self.repo.treebuilder(None).ok()?);
        while let Some(end) = rest.iter().position(|&byte| byte == 0) {
            let head = String::from_utf8_lossy(&rest[..end]);
            let id = hex::encode(rest.get(end + 1..end + 1 + width)?);
            rest = &rest[end + 1 + width..];
            let (mode, file) = head.split_once(' ')?;
            let mode = i32::from_str_radix(mode, 8).ok()?;
            let copy = match mode {
                0o040000 if depth > 0 || is_read(&format!("{file}/")) => {
                    self.tree(&id, width, depth + 1)
                }
                0o100644 | 0o100755 => self.blob(&id).ok(),
                0o120000 if self.links => self.blob(&id).ok(),
                0o160000 if self.links => BlobId::try_from(id).ok().map(|id| gitlink(&id)),
                _ => None,
            };
            copy.map(|copy| tree.insert(file, copy, mode).ok());
        }
        let copy = tree.write().ok()?;
        self.copied.insert(name.to_owned(), copy);
        Some(copy)
    }

    fn blob(&mut self, id: &str) -> std::io::Result<Oid> {
        let same = Oid::from_str(id).ok();
        let same = same.filter(|id| self.repo.odb().is_ok_and(|odb| odb.exists(*id)));
        if let Some(known) = same.or(self.copied.get(id).copied()) {
            return Ok(known);
        }
        let copy = self.repo.blob(&self.batch.read(id)?).map_err(std::io::Error::other)?;
        self.copied.insert(id.to_owned(), copy);
        Ok(copy)
    }

    fn working_tree(&mut self, listing: &worktree::Listing) -> Result<Oid> {
        let mut update = TreeUpdateBuilder::new();
        for file in &listing.files {
            let mode = match file.mode {
                FileMode::Executable => git2::FileMode::BlobExecutable,
                FileMode::Symlink => git2::FileMode::Link,
                FileMode::Submodule => git2::FileMode::Commit,
                _ => git2::FileMode::Blob,
            };
            let copy = match listing.unstored.get(&file.id) {
                _ if file.mode == FileMode::Submodule => Ok(gitlink(&file.id)),
                Some(path) => worktree::content(path)
                    .and_then(|bytes| self.repo.blob(&bytes).map_err(std::io::Error::other)),
                None => self.blob(&String::from(file.id)),
            };
            // Going on without the file would remove what it delivered.
            let copy = copy.map_err(Error::io("read", &Path::new(FOLDER).join(&file.path)))?;
            update.upsert(&file.path, copy, mode);
        }
        let empty = self.repo.odb().and_then(|odb| odb.write(ObjectType::Tree, &[]));
        let empty = empty.and_then(|id| self.repo.find_tree(id)).map_err(damaged)?;
        update.create_updated(self.repo, &empty).map_err(damaged)
    }

    /// `origin` is the product's commit. With none, a state that `parent` has needs no commit.
    fn commit(&self, tree: Oid, parent: Option<Oid>, origin: Option<&str>) -> Result<Oid> {
        let write = || {
            let parent = parent.map(|id| self.repo.find_commit(id)).transpose()?;
            if let (Some(same), None) = (parent.as_ref().filter(|p| p.tree_id() == tree), origin) {
                return Ok(same.id());
            }
            let author = Signature::new("teamai", "teamai@localhost", &Time::new(0, 0))?;
            let (message, tree) = (origin.unwrap_or("working tree"), self.repo.find_tree(tree)?);
            self.repo.commit(None, &author, &author, message, &tree, &Vec::from_iter(&parent))
        };
        write().map_err(damaged)
    }
}

/// Nothing follows it, so the start of a longer id serves.
fn gitlink(id: &BlobId) -> Oid {
    Oid::from_bytes(id.as_bytes().get(..20).unwrap_or_default()).unwrap_or(Oid::ZERO_SHA1)
}
