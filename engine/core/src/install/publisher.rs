//! Adds files to a branch of the remote, with no working tree and never by force.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use git2::Oid;
use git2::build::TreeUpdateBuilder;
use teamai_base::{Machine, Result, disk};
use teamai_secrets::{Cleared, Written};

use super::Install;
use crate::repo::{
    Author, CommitUse, Commits, Git, GitResult, Network, Push, Store, default_branch, lfs,
};

/// Used only under the clone's lock.
const SCRATCH_REF: &str = "refs/teamai/publishing";
/// Teammates may push between our fetch and our push. Each round has a winner, so we go on this long.
const PATIENCE: Duration = Duration::from_secs(90);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// After this many losses with no winner, the remote holds a stale lock.
const MOST_STALLS: u32 = 5;
/// What git says of a lost race: seen before sending, and seen by the remote.
const LOST_RACE: &[&str] = &[
    "fetch first",
    "non-fast-forward",
    "cannot lock ref",
    "failed to lock",
    "failed to update ref",
    "reference already exists",
    "incorrect old value",
];

/// Commits to a branch of an install's remote, and retries after a lost race.
pub struct Publisher<'a> {
    pub install: &'a Install,
    pub clone: &'a Path,
    pub machine: &'a Machine,
    pub network: Network,
}

/// Given a reader of the branch's files, the files to write, each with whether it is executable.
pub(super) type Edit<'a> =
    &'a dyn Fn(&dyn Fn(&str) -> Option<Vec<u8>>) -> Vec<(String, Vec<u8>, bool)>;

/// A commit that is to be made on a branch, anew after each lost race.
pub(super) struct Addition<'a> {
    /// A full ref name on the remote.
    pub branch: &'a str,
    /// The clone's ref that follows the branch.
    pub local: &'a str,
    pub message: &'a str,
    pub edit: Edit<'a>,
}

impl Publisher<'_> {
    pub fn author(&self) -> Author<'_> {
        let Self { install, clone, machine, network } = *self;
        Author { remote: &install.remote, clone, machine, network, username: install.username() }
    }

    fn git(&self) -> Git {
        self.author().git()
    }

    pub fn default_branch(&self) -> GitResult<String> {
        default_branch(self.git(), &self.install.remote).map(|(branch, _)| branch)
    }

    /// Commits on `branch`, a full ref name, which is created if need be. No files, no commit.
    pub fn commit(&self, branch: &str, message: &str, edit: Edit<'_>) -> GitResult {
        self.add(&Addition { branch, local: SCRATCH_REF, message, edit })
    }

    pub(super) fn add(&self, new: &Addition<'_>) -> GitResult {
        let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
        let (mut last, mut stalls) = (None, 0);
        loop {
            // The member's own processes take turns, so only teammates race.
            let lock = disk::lock(&self.clone.with_extension("lock"), || {});
            let lock = lock.map_err(|error| error.to_string())?;
            let tip = self.fetch_as(new.branch, new.local)?;
            let Err(why) = self.commit_on(tip, new) else { return Ok(()) };
            drop(lock);
            stalls = if last.replace(tip) == Some(tip) { stalls + 1 } else { 0 };
            let lost = LOST_RACE.iter().any(|sign| why.contains(sign));
            if !lost || stalls >= MOST_STALLS || start.elapsed() > PATIENCE {
                return Err(why);
            }
            // A random share of the pause, or the losers would all meet again.
            let share = RandomState::new().hash_one(std::process::id()) % 1000;
            std::thread::sleep(pause * share as u32 / 1000);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Brings `branch`, a full ref name, into the clone, whose lock the caller holds. `None` if the
    /// remote lacks it.
    pub fn fetch(&self, branch: &str) -> GitResult<Option<Oid>> {
        let tip = self.fetch_as(branch, SCRATCH_REF)?;
        if branch != crate::repo::DataBranch::Reports.on_remote() {
            lfs::fetch(self.clone, SCRATCH_REF, &|| self.git(), &self.install.remote);
        }
        Ok(tip)
    }

    fn fetch_as(&self, branch: &str, local: &str) -> GitResult<Option<Oid>> {
        // Under the clone's lock, a ref's own lock was left by a run that was killed.
        let _ = std::fs::remove_file(self.clone.join(format!("{local}.lock")));
        let fetched =
            crate::repo::run(self.git(), &self.install.remote, &[format!("+{branch}:{local}")]);
        let absent = fetched.as_ref().is_err_and(|why| why.contains("couldn't find remote ref"));
        if !absent {
            fetched?;
        }
        let store = Store::open(self.clone).map_err(|error| error.to_string())?;
        if absent {
            let _ = store.repo.find_reference(local).and_then(|mut gone| gone.delete());
            return Ok(None);
        }
        store.repo.refname_to_id(local).map(Some).map_err(|e| e.message().to_owned())
    }

    /// Takes what `push` would send through the secret gate.
    pub fn clear(&self, push: &Push<'_>) -> Result<Cleared<Commits>> {
        let help = "Take it out. A token belongs in a declared secret, written as `${NAME}`. In a \
            made-up value, put the word EXAMPLE.";
        let git = || Git::in_clone(self.clone);
        push.clear(&git, &super::gate::sending_gate(self.machine, Some(self.install))?, help)
    }

    pub fn push(&self, commits: &Cleared<Commits>) -> GitResult {
        self.author().push(commits)
    }

    fn commit_on(&self, tip: Option<Oid>, new: &Addition<'_>) -> GitResult {
        let Addition { branch, local, .. } = *new;
        let store = Store::open(self.clone).map_err(|error| error.to_string())?;
        let built = self.build(&store.repo, tip, new);
        let Some(tree) = built.map_err(|e| e.message().to_owned())? else { return Ok(()) };
        let commit = self.author().commit(new.message, tree, tip.as_slice(), CommitUse::Data)?;
        // The reports are counts and scrubbed sessions. All else was written by people.
        let written =
            if local == crate::repo::REPORTS_REF { Written::ByTeamai } else { Written::ByPeople };
        let known = Vec::from_iter(tip.map(|tip| tip.to_string()));
        let cleared = self.clear(&Push { tip: &commit.to_string(), branch, known, written });
        self.push(&cleared.map_err(|error| error.to_string())?)?;
        // It is published. A ref that cannot be moved now is moved by the next fetch.
        let _ = store.repo.reference(local, commit, true, "");
        Ok(())
    }

    /// The tree of the new commit. `None` if it would change nothing.
    fn build(
        &self,
        repo: &git2::Repository,
        tip: Option<Oid>,
        new: &Addition<'_>,
    ) -> Result<Option<Oid>, git2::Error> {
        let parent = tip.map(|tip| repo.find_commit(tip)).transpose()?;
        let base = match &parent {
            Some(parent) => parent.tree()?,
            None => repo.find_tree(repo.treebuilder(None)?.write()?)?,
        };
        let files = (new.edit)(&|path| {
            Some(repo.find_blob(base.get_path(Path::new(path)).ok()?.id()).ok()?.content().to_vec())
        });
        if files.is_empty() {
            return Ok(None);
        }
        let mut update = TreeUpdateBuilder::new();
        for (path, bytes, executable) in files {
            let mode =
                if executable { git2::FileMode::BlobExecutable } else { git2::FileMode::Blob };
            update.upsert(path, repo.blob(&bytes)?, mode);
        }
        Ok(Some(update.create_updated(repo, &base)?)
            .filter(|tree| parent.is_none() || *tree != base.id()))
    }
}
