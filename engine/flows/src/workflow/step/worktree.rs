//! `workspace: new`: a worktree of the checkout for as long as the step runs, and a branch that stays.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::threads::locked;
use teamai_core::{Commits, Git, Network, Push};
use teamai_schemas::workflow::StepPlace;
use teamai_secrets::{Cleared, Written};

use super::Attempt;
use crate::workflow::PullRequest;
use crate::workflow::stop::Stop;

/// The step has just written to the worktree, and that may be where the hooks are.
const PLAIN: [&str; 4] = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

#[derive(Serialize, Deserialize)]
pub(super) struct Worktree {
    pub(super) folder: PathBuf,
    pub(super) branch: String,
    /// From before the step ran, since it can rewrite the `.git` file.
    git_dir: String,
    /// The checkout's commit, and its branch if it is on one.
    head: String,
    from: Option<String>,
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    Git::in_folder(folder).text(&[&PLAIN[..], arguments].concat())
}

/// For a command that makes a commit, on a machine where git may know no author.
fn authored(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let nobody = ["-c", "user.name=teamai", "-c", "user.email=teamai@localhost"];
    let is_known = git(folder, &["var", "GIT_AUTHOR_IDENT"]).is_ok();
    git(folder, &[if is_known { &[] } else { &nobody[..] }, arguments].concat())
}

fn tip(root: &Path, branch: &str) -> Result<String, String> {
    git(root, &["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")])
}

fn failed(why: String) -> Stop {
    let help = "`workspace: new` needs a git checkout with a commit.";
    Stop::failed("workspace_failed", format!("cannot use a worktree: {why}"), help)
}

impl Worktree {
    /// From the checkout's last commit, with the branches of the steps that this one needs.
    pub(super) fn open(attempt: &Attempt<'_>, folder: &Path) -> Result<Self, Stop> {
        let (frame, run) = (attempt.frame, attempt.frame.run);
        let (root, _turn) = (run.setup.root(), locked(&run.git));
        if !root.join(".git").exists() {
            return Err(failed(format!("{} is no checkout", root.display())));
        }
        let head = git(root, &["rev-parse", "--verify", "HEAD"]).map_err(failed)?;
        let unpushed = || git(root, &["rev-list", "--count", &head, "--not", "--remotes=origin"]);
        if attempt.step.delivers && unpushed().map_err(failed)? != "0" {
            let message =
                "the pull request would publish commits of yours that origin does not have";
            let help = "Push them, or start from a branch that is pushed.";
            return Err(Stop::failed("workspace_base", message, help));
        }
        // An earlier attempt's branch stays as it is: the member may have added to it.
        let first = format!("teamai/{}/{}", run.id, attempt.key);
        let mut names = [first.clone()].into_iter().chain((2..).map(|at| format!("{first}+{at}")));
        let is_free = |name: &String| tip(root, name).ok().is_none_or(|tip| tip == head);
        let branch = names.find(is_free).unwrap_or_default();
        let path = folder.to_string_lossy();
        // An earlier attempt's is still registered if that was killed.
        let _ = git(root, &["worktree", "remove", "--force", &path]);
        git(root, &["worktree", "add", "--quiet", "-B", &branch, &path, &head]).map_err(failed)?;
        let needs =
            frame.flow.needs.all(attempt.at).into_iter().map(|need| &frame.flow.steps[need]);
        for need in needs.filter(|need| matches!(need.place, StepPlace::Worktree)) {
            let Some(other) = attempt.scope["steps"][&need.id]["branch"].as_str() else { continue };
            if authored(folder, &["merge", "--quiet", "--ff", "--no-edit", other]).is_err() {
                let _ = git(root, &["worktree", "remove", "--force", &path]);
                let _ = git(root, &["branch", "-D", &branch]);
                let message = format!("the work of `{}` cannot be merged with the rest", need.id);
                let help = "Have one of these steps need the other.";
                return Err(Stop::failed("merge_conflict", message, help));
            }
        }
        let git_dir = git(folder, &["rev-parse", "--absolute-git-dir"]).map_err(failed)?;
        let from = git(root, &["symbolic-ref", "--quiet", "--short", "HEAD"]).ok();
        Ok(Self { folder: folder.to_owned(), branch, git_dir, head, from })
    }

    /// Commits what the step left, and removes the worktree. Whether the branch has anything, and stays.
    pub(super) fn close(&self, attempt: &Attempt<'_>) -> Result<bool, Stop> {
        let run = attempt.frame.run;
        let (root, _turn) = (run.setup.root(), locked(&run.git));
        let full = format!("refs/heads/{}", self.branch);
        if self.folder.exists() {
            let own = ["--git-dir", &self.git_dir, "--work-tree=."];
            let inside = |arguments: &[&str]| git(&self.folder, &[&own[..], arguments].concat());
            inside(&["symbolic-ref", "HEAD", &full]).map_err(failed)?;
            inside(&["add", "--all"]).map_err(failed)?;
            if inside(&["diff", "--cached", "--quiet"]).is_err() {
                let commit = ["commit", "--quiet", "--message", &title(attempt)];
                authored(&self.folder, &[&own[..], &commit].concat()).map_err(failed)?;
            }
            let _ = std::fs::remove_dir_all(&self.folder);
        }
        let _ = git(root, &["worktree", "remove", "--force", &self.folder.to_string_lossy()]);
        let tip = tip(root, &self.branch);
        if tip.as_ref() == Ok(&self.head) {
            git(root, &["update-ref", "-d", &full, &self.head]).map_err(failed)?;
        }
        Ok(tip.is_ok_and(|tip| tip != self.head))
    }

    /// The branch's commits, once they have passed the secret gate.
    fn cleared(&self, attempt: &Attempt<'_>) -> Result<Cleared<Commits>, Stop> {
        let (run, branch) = (attempt.frame.run, format!("refs/heads/{}", self.branch));
        let tip = git(run.setup.root(), &["rev-parse", "--verify", &branch]).map_err(failed)?;
        let known = vec![self.head.clone()];
        let push = Push { tip: &tip, branch: &branch, known, written: Written::ByPeople };
        let help = format!("The work is on {}. If it is none, push that yourself.", self.branch);
        let clear = |gate| push.clear(&|| Git::in_folder(run.setup.root()), &gate, &help);
        let cleared = teamai_core::sending_gate(run.machine(), None).and_then(clear);
        cleared.map_err(|error| Stop::of("push_failed", error))
    }

    /// Into the branch that the checkout was on, if origin has it, and else into origin's default.
    pub(super) fn deliver(&self, attempt: &mut Attempt<'_>) -> Result<(), Stop> {
        let (frame, root) = (attempt.frame, attempt.frame.run.setup.root());
        let towards = || match frame.host.network() {
            Network::Unattended => Git::in_folder(root).env("GIT_TERMINAL_PROMPT", "0"),
            Network::Attended => Git::in_folder(root),
        };
        let unsent = |why: String| {
            let message = format!("cannot push {} to origin: {why}", self.branch);
            let help = format!("{} Then resume the run.", teamai_core::repo::git_fix(&why));
            Stop::failed("remote_failed", message, &help)
        };
        let commits = self.cleared(attempt)?;
        let from = self.from.as_ref().map(|from| format!("refs/heads/{from}"));
        let asked = ["ls-remote", "--symref", "origin", "HEAD", from.as_deref().unwrap_or("HEAD")];
        let listed = towards().text(&asked).map_err(unsent)?;
        let is_listed = |from: &&str| listed.lines().any(|it| it.ends_with(&format!("\t{from}")));
        let own = from.as_deref().filter(is_listed);
        let default =
            listed.lines().find_map(|line| line.strip_prefix("ref: ")?.strip_suffix("\tHEAD"));
        let base = own.or(default).unwrap_or_default().trim_start_matches("refs/heads/");
        Commits::push(&commits, &towards, "origin").map_err(unsent)?;
        let url = git(root, &["config", "remote.origin.url"]).map_err(failed)?;
        let (step, workflow) = (&attempt.step.id, &frame.workflow.name);
        let markdown = &format!("Made by the step `{step}` of the workflow `{workflow}`.");
        let (remote, branch, title) = (&url, &self.branch, &title(attempt));
        attempt.propose(&PullRequest { remote, team: None, branch, base, title, markdown })
    }
}

fn title(attempt: &Attempt<'_>) -> String {
    format!("{}: {}", attempt.frame.workflow.name, attempt.step.id)
}
