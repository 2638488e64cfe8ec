//! Git LFS in teamai's own clone: downloads the files that a team needs, and knows which new ones
//! belong there. The `git lfs` program does the network.

use std::fs;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, Index, Oid, Repository, Signature, Time};
use teamai_schemas::TreeFile;

use super::clone::{Store, check_size};
use super::pointer::{FAILED_FILE, Pointer};
use super::program::{Git, GitResult};
use super::remote::Remote;

/// In the clone: for each ref, the last commit of which no file is missing.
const CHECKED: &str = "teamai-lfs-checked";

fn stamp(clone: &Path, reference: &str) -> PathBuf {
    clone.join(CHECKED).join(&blake3::hash(reference.as_bytes()).to_hex()[..16])
}

pub(crate) fn is_checked(clone: &Path, reference: &str, commit: &str) -> bool {
    fs::read(stamp(clone, reference)).is_ok_and(|it| it == commit.as_bytes())
}

/// Downloads what the commit at `reference` lacks. A failure shows when such a file is read, so that
/// it holds back only what needs that file.
pub(crate) fn fetch(clone: &Path, reference: &str, git: &dyn Fn() -> Git, remote: &Remote) {
    let Ok(store) = Store::open(clone) else { return };
    let is_new = |commit: &String| !is_checked(clone, reference, commit);
    let Some(commit) = store.commit_at(reference).filter(is_new) else { return };
    let missing = missing(&store, &commit).unwrap_or_default();
    let fetched =
        if missing.is_empty() { Ok(()) } else { download(&store, &commit, &missing, git, remote) };
    // Without these notes, the next pull only asks again.
    let _ = match fetched {
        Ok(()) => fs::create_dir_all(clone.join(CHECKED))
            .and_then(|()| fs::write(stamp(clone, reference), commit)),
        Err(why) if why.contains("not a git command") => {
            fs::write(clone.join(FAILED_FILE), "git-lfs is not installed")
        }
        Err(why) => fs::write(clone.join(FAILED_FILE), format!("its download failed: {why}")),
    };
}

/// The pointers that teamai would read and has no file for, by their blobs.
fn missing(store: &Store, commit: &str) -> Option<Vec<Oid>> {
    // A product may keep far larger things in LFS than its team does.
    let has = |path: &str| store.file(commit, path).is_ok_and(|it| it.is_some());
    let top = if !has("teamai.yaml") && has(".teamai/teamai.yaml") { ".teamai/" } else { "" };
    let is_attributes = |path: &str| path.ends_with(".gitattributes");
    let files = store
        .some_files(commit, &|path| path.starts_with(top) || is_attributes(path), None)
        .ok()?;
    let odb = store.repo.odb().ok()?;
    let id = |file: &TreeFile| Oid::from_bytes(file.id.as_bytes()).ok();
    let mut attributes =
        files.iter().filter(|it| is_attributes(&it.path)).filter_map(|it| odb.read(id(it)?).ok());
    attributes.find(|it| String::from_utf8_lossy(it.data()).contains("filter=lfs"))?;
    // Of a source, only skills are taken.
    let skills = Vec::from_iter(files.iter().filter_map(|it| it.path.strip_suffix("SKILL.md")));
    let is_team = skills.is_empty() || has(&format!("{top}teamai.yaml"));
    let wanted =
        files.iter().filter(|it| is_team || skills.iter().any(|skill| it.path.starts_with(skill)));
    let is_missing = |id: &Oid| {
        let small = odb.read_header(*id).is_ok_and(|(size, _)| size < Pointer::LIMIT);
        let pointer = small.then(|| Pointer::parse(odb.read(*id).ok()?.data())).flatten();
        pointer.is_some_and(|it| check_size(it.size).is_ok() && !it.path(store.path()).exists())
    };
    Some(wanted.filter_map(id).filter(is_missing).collect())
}

/// `git lfs fetch` takes a commit, so it is given one that has these pointers alone.
fn download(
    store: &Store,
    commit: &str,
    pointers: &[Oid],
    git: &dyn Fn() -> Git,
    remote: &Remote,
) -> GitResult {
    let repo = &store.repo;
    let list = || {
        let mut tree = repo.treebuilder(None)?;
        pointers.iter().try_for_each(|id| tree.insert(id.to_string(), *id, 0o100644).map(drop))?;
        let nobody = Signature::new("teamai", "teamai@localhost", &Time::new(0, 0))?;
        repo.commit(None, &nobody, &nobody, "", &repo.find_tree(tree.write()?)?, &[])
    };
    let list = list().map_err(|error| error.message().to_owned())?.to_string();
    let words = ["lfs", "fetch", "--include=", "--exclude=", &address(remote.as_str()), &list];
    with_server(git, commit, store.path()).run(&words)?;
    let _ = fs::remove_file(store.path().join(FAILED_FILE));
    Ok(())
}

/// Sends these files of the git folder, ahead of the commit `tip` that points to them.
pub(super) fn upload(
    pointers: &[Pointer],
    git_folder: &Path,
    tip: &str,
    git: &dyn Fn() -> Git,
    remote: &str,
) -> GitResult {
    pointers.chunks(100).try_for_each(|some| {
        let (remote, ids) = (address(remote), some.iter().map(|it| it.id.as_str()));
        let words = Vec::from_iter(["lfs", "push", "--object-id", &remote].into_iter().chain(ids));
        with_server(git, tip, git_folder)
            .run(&words)
            .map(drop)
            .map_err(|why| format!("its files in Git LFS cannot be sent: {why}"))
    })
}

/// `git lfs` reads `.lfsconfig` from `HEAD`, which the clone has not got.
fn with_server(git: &dyn Fn() -> Git, commit: &str, git_folder: &Path) -> Git {
    // A remote on this disk would take an absolute `lfs.storage` for its own too.
    let git = || git().env("GIT_DIR", git_folder).set("lfs.storage", "lfs");
    let named = git().text(&[
        "config",
        "--no-includes",
        "--blob",
        &format!("{commit}:.lfsconfig"),
        "lfs.url",
    ]);
    named.iter().fold(git(), |git, url| git.set("lfs.url", url))
}

/// `git lfs` takes no bare path for a remote.
fn address(remote: &str) -> String {
    url::Url::from_file_path(remote).map_or(remote.to_owned(), Into::into)
}

/// The `.gitattributes` files of one commit.
pub struct Attributes(Repository);

impl Attributes {
    pub fn of(clone: &Path, commit: Oid) -> Result<Self, git2::Error> {
        let (repo, mut index) = (Repository::open_bare(clone)?, Index::new()?);
        index.read_tree(&repo.find_commit(commit)?.tree()?)?;
        repo.set_index(&mut index).map(|()| Self(repo))
    }

    /// Whether `git add` would put the file in LFS.
    pub fn is_in_lfs(&self, path: &str) -> bool {
        self.0.get_attr(Path::new(path), "filter", AttrCheckFlags::INDEX_ONLY) == Ok(Some("lfs"))
    }
}
