//! Commits and pushes from teamai's bare clone as the member's own git would: under their name,
//! with their signature, and past their hooks.

use std::fs;
use std::path::{Path, PathBuf};

use git2::Oid;
use teamai_base::Machine;
use teamai_secrets::Cleared;

use super::commits::Commits;
use super::program::{Git, GitResult, Network};
use super::remote::Remote;

/// What a commit is for, which decides how much of the member's set-up it meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitUse {
    /// It is never sent, so no key is asked for.
    Preview,
    /// teamai words it, for a branch that no one reviews. It is signed.
    Data,
    /// It is signed, and meets the member's commit hooks.
    Review,
}

/// A member at work in one clone.
pub struct Author<'a> {
    pub remote: &'a Remote,
    pub clone: &'a Path,
    pub machine: &'a Machine,
    pub network: Network,
    /// For a member whom git does not know.
    pub username: &'a str,
}

impl Author<'_> {
    pub fn git(&self) -> Git {
        Git::towards(self.remote, self.clone, self.machine, self.network)
    }

    pub fn commit(
        &self,
        message: &str,
        tree: Oid,
        parents: &[Oid],
        used: CommitUse,
    ) -> GitResult<Oid> {
        let settings = Git::settings_for(self.remote, self.clone);
        let git = || {
            // Git would make them up from the names of the account and the host.
            let email = self.machine.variable("EMAIL").unwrap_or("teamai@localhost");
            let unset = [("user.name", self.username), ("user.email", email)].into_iter();
            unset
                .filter(|(key, _)| settings.get(key).is_none())
                .fold(self.git(), |git, (key, it)| git.set(key, it))
        };
        let hooks =
            settings.hooks(&["pre-commit", "prepare-commit-msg", "commit-msg"], self.machine);
        let id = match (hooks.filter(|_| used == CommitUse::Review), parents) {
            (Some(hooks), [first, merged @ ..]) => {
                let work = WorkTree::new(self, hooks, &first.to_string(), Some(&tree.to_string()))?;
                merged.iter().try_for_each(|id| work.note("MERGE_HEAD", &id.to_string()))?;
                let committed = work.enter(git()).output(&[
                    "commit",
                    "--quiet",
                    "--allow-empty",
                    "--message",
                    message,
                ])?;
                if !committed.status.success() {
                    let why = super::program::complaint(&committed);
                    let is_signing = why.contains("failed to write commit object");
                    return Err(if is_signing {
                        why
                    } else {
                        format!("your commit hook refused it: {why}")
                    });
                }
                work.enter(git()).text(&["rev-parse", "HEAD"])?
            }
            _ => {
                let ids = Vec::from_iter([&tree].into_iter().chain(parents).map(Oid::to_string));
                let mut words = vec!["commit-tree", "-m", message, &ids[0]];
                words.extend(ids[1..].iter().flat_map(|id| ["-p", id]));
                words.extend(
                    (used != CommitUse::Preview && settings.is_on("commit.gpgsign"))
                        .then_some("-S"),
                );
                git().text(&words)?
            }
        };
        Oid::from_str(&id).map_err(|error| error.message().to_owned())
    }

    pub fn push(&self, commits: &Cleared<Commits>) -> GitResult {
        let hooks = Git::settings_for(self.remote, self.clone).hooks(&["pre-push"], self.machine);
        // The reports may hold every session of the team, and no hook is about those.
        let files = Some(commits.tip())
            .filter(|_| commits.branch() != super::DataBranch::Reports.on_remote());
        let work =
            hooks.map(|hooks| WorkTree::new(self, hooks, commits.tip(), files)).transpose()?;
        let git = || work.iter().fold(self.git(), |git, work| work.enter(git));
        Commits::push(commits, &git, self.remote.as_str())
    }
}

/// A temporary work tree of the clone, for hooks to run in. The clone keeps no note of it.
struct WorkTree {
    folder: tempfile::TempDir,
    hooks: PathBuf,
}

impl WorkTree {
    /// At the commit `head`, with the `files` of a tree or a commit checked out.
    fn new(
        author: &Author<'_>,
        hooks: PathBuf,
        head: &str,
        files: Option<&str>,
    ) -> GitResult<Self> {
        let work = Self { folder: tempfile::tempdir().map_err(|error| error.to_string())?, hooks };
        work.note("commondir", &author.clone.to_string_lossy())?;
        work.note("HEAD", head)?;
        let quiet = author.git().in_work_tree(work.folder.path(), &author.clone.join("hooks"));
        files
            .map(|it| {
                quiet.env("GIT_LFS_SKIP_SMUDGE", "1").run(&["read-tree", "--reset", "-u", it])
            })
            .transpose()?;
        Ok(work)
    }

    /// Writes one line to a file of its git folder.
    fn note(&self, name: &str, line: &str) -> GitResult {
        let git = self.folder.path().join(".git");
        fs::create_dir_all(&git)
            .and_then(|()| fs::write(git.join(name), format!("{line}\n")))
            .map_err(|it| it.to_string())
    }

    fn enter(&self, git: Git) -> Git {
        git.in_work_tree(self.folder.path(), &self.hooks)
    }
}
