//! A team repo that someone else keeps: a checkout, a bare repo or a plain folder. It is only read.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use teamai_base::threads::locked;
use teamai_base::{Checkout, Error, Result, real_path};
use teamai_schemas::{BlobId, Blobs, Team, TreeFile, read_team};

use super::batch::Batch;
use super::clone::{check_extent, check_size, extent, file_mode, is_knowledge, is_read};
use super::past::Question;
use super::pointer::Pointer;
use super::program::Git;
use super::sources::SETTINGS;
use super::sources::supply::{Supplied, Supply};
use super::worktree;
use super::worktree::Listing;

/// A checkout, a bare repo or a plain folder that holds a team.
pub struct TeamRepo {
    /// The top of the checkout, the bare repo, or the plain folder.
    pub top: PathBuf,
    pub(super) form: Form,
    /// The folders that could be the team's, nearest first, as prefixes of paths from the top.
    candidates: Vec<String>,
    /// The first of them that was seen to hold `teamai.yaml`. It also serves a revision that has
    /// none, so that a product's own `docs/` is not taken for the team's.
    prefix: OnceLock<String>,
    batch: Mutex<Option<Batch>>,
    /// Its objects, for reading without a process. What they lack, `batch` may still have.
    objects: OnceLock<Option<git2::Odb<'static>>>,
    pub(super) supply: Supply,
}

/// Which of those a [`TeamRepo`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Checkout,
    Bare,
    /// teamai's own bare clone.
    Clone,
    /// With git's reason for not reading it.
    Folder(String),
}

/// A team's files, at one commit or in the working tree.
pub struct Snapshot<'a> {
    /// With paths from the team's folder.
    pub files: Vec<TreeFile>,
    /// The team's folder in the repo: empty, or such as `.teamai/`.
    pub prefix: String,
    /// `None` for the working tree.
    pub commit: Option<String>,
    pub(super) repo: &'a TeamRepo,
    /// Where to read the contents that git does not have.
    unstored: HashMap<BlobId, PathBuf>,
    pub(crate) supplied: Supplied,
}

impl TeamRepo {
    /// The team repo at or around `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = real_path(folder);
        folder.read_dir().map_err(Error::io("read", &folder))?;
        let asked =
            Git::in_folder(&folder).text(&["rev-parse", "--is-inside-work-tree", "--show-prefix"]);
        let (form, inside) = match &asked {
            Ok(answer) if answer.starts_with("true") => {
                (Form::Checkout, answer.split_once('\n').map_or("", |(_, inside)| inside))
            }
            Ok(_) => (Form::Bare, ""),
            Err(why) => (Form::Folder(why.clone()), ""),
        };
        let mut folders = vec![""];
        folders.extend(inside.match_indices('/').map(|(at, _)| &inside[..=at]));
        let top = folder.ancestors().nth(folders.len() - 1).unwrap_or(&folder).to_owned();
        let candidates: Vec<String> = (folders.iter().rev())
            .flat_map(|folder| [(*folder).to_owned(), format!("{folder}.teamai/")])
            .collect();
        let on_disk = candidates.iter().find(|prefix| top.join(prefix).join(SETTINGS).is_file());
        let prefix = on_disk.cloned().map_or_else(OnceLock::new, OnceLock::from);
        let (batch, objects, supply) = Default::default();
        Ok(Self { top, form, candidates, prefix, batch, objects, supply })
    }

    /// teamai's own clone.
    pub fn in_clone(clone: &Path) -> Self {
        let (prefix, batch, objects, supply) = Default::default();
        let candidates = vec![String::new(), ".teamai/".to_owned()];
        Self {
            top: real_path(clone),
            form: Form::Clone,
            candidates,
            prefix,
            batch,
            objects,
            supply,
        }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Whether its history has a `teamai.yaml` at the top, though the checkout may have lost it.
    pub fn had_settings(&self) -> bool {
        Question { path: SETTINGS, moved_to: None, counts: &|_| true }.in_repo(
            &|| self.git(),
            "HEAD",
            "",
        )
    }

    /// The files as they are on the disk, without those that git ignores.
    pub fn working_tree(&self) -> Result<Snapshot<'_>> {
        if matches!(self.form, Form::Bare | Form::Clone) {
            return self.at("HEAD");
        }
        let prefix = self.prefix.get().cloned().unwrap_or_default();
        let listing = worktree::list_team(&self.top.join(&prefix), self.form == Form::Checkout)?;
        self.supply.complete(self.snapshot(listing, prefix, None))
    }

    /// The files of a branch, a tag or a commit.
    pub fn at(&self, revision: &str) -> Result<Snapshot<'_>> {
        self.at_commit(self.resolve(revision)?)
    }

    pub fn at_commit(&self, commit: String) -> Result<Snapshot<'_>> {
        let holds_team = |prefix: &&String| {
            !prefix.contains('\n') && self.object(&format!("{commit}:{prefix}{SETTINGS}")).is_ok()
        };
        let found = self.candidates.iter().find(holds_team);
        found.map(|prefix| self.prefix.set(prefix.clone()));
        let prefix = found.or(self.prefix.get()).cloned().unwrap_or_default();

        let listing = self.list(&commit, &prefix, is_read)?;
        self.supply.complete(self.snapshot(listing, prefix, Some(commit)))
    }

    /// The learnings and wiki pages that `snapshot` leaves out.
    pub fn knowledge(&self, snapshot: &Snapshot<'_>) -> Result<Snapshot<'_>> {
        let (prefix, commit) = (snapshot.prefix.clone(), snapshot.commit.clone());
        let listing = match &commit {
            Some(commit) => self.list(commit, &prefix, is_knowledge)?,
            None => {
                worktree::list(&self.top.join(&prefix), self.form == Form::Checkout, is_knowledge)?
            }
        };
        Ok(self.snapshot(listing, prefix, commit))
    }

    /// The files of `members/` at a commit of `teamai-reports`.
    pub fn roster(&self, commit: &str) -> Result<Snapshot<'_>> {
        let listing = self.list(commit, "members/", |path| !path.ends_with('/'))?;
        Ok(self.snapshot(listing, "members/".to_owned(), Some(commit.to_owned())))
    }

    fn snapshot(&self, listing: Listing, prefix: String, commit: Option<String>) -> Snapshot<'_> {
        let Listing { files, unstored } = listing;
        Snapshot { files, prefix, commit, repo: self, unstored, supplied: Supplied::default() }
    }

    /// The files under `prefix` that `keep` accepts. It is asked about each top folder as well.
    fn list(&self, commit: &str, prefix: &str, keep: Keep) -> Result<Listing> {
        let start = ["--literal-pathspecs", "ls-tree", "-z"];
        let mut arguments = [&start[..], &[commit, "--"]].concat();
        arguments.extend(Some(prefix).filter(|prefix| !prefix.is_empty()));
        let top = self.git().run(&arguments).map_err(|why| self.unreadable(&why))?;
        let top = String::from_utf8_lossy(&top);
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for (mode, id, path) in top.split_terminator('\0').filter_map(|line| entry(line, prefix)) {
            if mode == FOLDER {
                folders.extend(keep(&format!("{path}/")).then(|| format!("{prefix}{path}")));
            } else if keep(path) {
                files.extend(listed_file(mode, id, path));
            }
        }
        if folders.is_empty() {
            return Ok(Listing { files, unstored: HashMap::new() });
        }

        // A tree can hold one subtree over and over, so the list is counted as it comes.
        let mut arguments = [&start[..], &["-r", "-t", commit, "--"]].concat();
        arguments.extend(folders.iter().map(String::as_str));
        let failed = |error: io::Error| self.unreadable(&error.to_string());
        let mut child = self.git().converse(&arguments).map_err(failed)?;
        let lines = child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).split(0));
        let mut count = files.len();
        let listed = lines.map_while(Result::ok).try_for_each(|line| {
            let line = String::from_utf8_lossy(&line);
            let Some((mode, id, path)) = entry(&line, prefix) else { return Ok(()) };
            count += extent(path.len());
            files.extend(listed_file(mode, id, path).filter(|_| mode != FOLDER));
            check_extent(count, path.matches('/').count(), path)
        });
        if listed.is_err() {
            let _ = child.kill();
        }
        let status = child.wait().map_err(failed)?;
        listed?;
        if !status.success() {
            return Err(self.unreadable(&format!("it cannot list the files of {commit}")));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Listing { files, unstored: HashMap::new() })
    }

    pub fn git(&self) -> Git {
        if self.form == Form::Clone { Git::in_clone(&self.top) } else { Git::in_folder(&self.top) }
    }

    pub fn unreadable(&self, why: &str) -> Error {
        let top = self.top.display();
        let help = if why.contains("dubious ownership") || why.contains("safe.bareRepository") {
            super::git_fix(why)
        } else {
            "Run this in a checkout of the team repo, or name one with --repo DIR."
        };
        Error::failed(format!("git cannot read {top}: {why}"), help)
    }

    pub fn object(&self, name: &str) -> io::Result<Vec<u8>> {
        let stored = match &mut *locked(&self.batch) {
            Some(batch) => batch.read(name),
            none => none.insert(Batch::start(self.git())?).read(name),
        }?;
        self.content(stored)
    }

    /// The same by its id, and far quicker. A partial clone or a SHA-256 repo is left to git.
    fn blob(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        let open = || {
            let (odb, folder) = (git2::Odb::new().ok()?, self.git_folder().join("objects"));
            git2::opts::strict_hash_verification(false);
            odb.add_disk_alternate(folder.to_str()?).ok().map(|()| odb)
        };
        let read = || {
            let odb = self.objects.get_or_init(open).as_ref()?;
            let id = git2::Oid::from_bytes(id.as_bytes()).ok()?;
            check_size(odb.read_header(id).ok()?.0 as u64).ok()?;
            Some(odb.read(id).ok()?.data().to_vec())
        };
        read().map_or_else(|| self.object(&String::from(*id)), |stored| self.content(stored))
    }

    fn git_folder(&self) -> PathBuf {
        Checkout::at(&self.top).map_or(self.top.clone(), |it| it.common)
    }

    /// The stored bytes, or the file in Git LFS that they point to.
    fn content(&self, stored: Vec<u8>) -> io::Result<Vec<u8>> {
        let Some(pointer) = Pointer::parse(&stored) else { return Ok(stored) };
        check_size(pointer.size)?;
        pointer
            .read(&[self.git_folder()])
            .or_else(|error| self.smudge(&stored).filter(|it| pointer.is_for(it)).ok_or(error))
    }

    /// Has Git LFS download a file, as a CI checkout leaves to be done.
    fn smudge(&self, pointer: &[u8]) -> Option<Vec<u8>> {
        let git = self.git().env("GIT_TERMINAL_PROMPT", "0").without(&["GIT_LFS_SKIP_SMUDGE"]);
        let mut child =
            (self.form != Form::Clone).then(|| git.converse(&["lfs", "smudge"]))?.ok()?;
        let given = child.stdin.take()?.write_all(pointer);
        given.and(child.wait_with_output()).ok().map(|it| it.stdout)
    }
}

const FOLDER: &str = "040000";

/// Which paths from the team's folder are wanted. A folder has a `/` at its end.
pub(super) type Keep = fn(&str) -> bool;

/// The mode, the id and the path from `prefix` in a line of `ls-tree`.
fn entry<'a>(line: &'a str, prefix: &str) -> Option<(&'a str, &'a str, &'a str)> {
    let (about, path) = line.split_once('\t')?;
    Some((about.split(' ').next()?, about.rsplit(' ').next()?, path.strip_prefix(prefix)?))
}

/// A line of `ls-tree` or `ls-files`.
pub(crate) fn listed_file(mode: &str, id: &str, path: &str) -> Option<TreeFile> {
    let (mode, id) = (i32::from_str_radix(mode, 8).ok()?, id.to_owned().try_into().ok()?);
    Some(TreeFile { path: path.to_owned(), id, mode: file_mode(mode) })
}

impl Snapshot<'_> {
    pub fn team(&self) -> Team {
        read_team(&self.files, self)
    }

    /// Whether it has a `teamai.yaml`.
    pub fn is_team(&self) -> bool {
        self.files.iter().any(|file| file.path == SETTINGS)
    }
}

impl Blobs for Snapshot<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        if let Some(read) = self.repo.supply.read(&self.supplied, id) {
            return read;
        }
        match self.unstored.get(id) {
            Some(path) => worktree::content(path),
            None => self.repo.blob(id),
        }
    }

    fn had(&self, path: &str, moved_to: Option<&str>, counts: &dyn Fn(&[u8]) -> bool) -> bool {
        let commit = self.commit.as_deref().unwrap_or("HEAD");
        Question { path, moved_to, counts }.in_repo(&|| self.repo.git(), commit, &self.prefix)
    }
}
