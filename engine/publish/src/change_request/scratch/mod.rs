//! A scratch clone of the team repo for one step of a workflow, whose files then go to a branch.
//!
//! Only files are taken from the clone. The commit is built in teamai's own clone, so nothing that the
//! step did to its `.git` counts.

mod folder;

use std::path::{Path, PathBuf};

use git2::Oid;
use serde::{Deserialize, Serialize};
use teamai_base::{Error, Machine, Result};
use teamai_core::repo::branch_fault;
use teamai_core::repo::{CommitUse, git_fix};
use teamai_core::{Fetched, Install, Network};
use teamai_plans::TeamPlan;

use super::{Upstream, checks, damaged};

/// A throwaway clone of the team repo, in which one step of a workflow works.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScratchClone {
    /// The top of the clone.
    pub folder: PathBuf,
    /// The team's folder in it.
    pub root: PathBuf,
    pub branch: String,
    /// The default branch's name.
    pub base: String,
    /// The commits of the default branch, of the branch on the remote, and of the clone.
    head: String,
    tip: Option<String>,
    start: String,
}

/// A branch that holds what the default branch lacks.
pub struct PushedStep {
    pub title: String,
    pub plan: TeamPlan,
}

/// An error with a code that programs can match.
#[derive(Debug)]
pub struct CodedError {
    pub code: &'static str,
    pub error: Error,
}

impl From<Error> for CodedError {
    fn from(error: Error) -> Self {
        Self { code: "workspace_failed", error }
    }
}

fn coded(code: &'static str, message: String, help: &str) -> CodedError {
    CodedError { code, error: Error::failed(message, help) }
}

fn unpushed(error: Error) -> CodedError {
    CodedError { code: "push_failed", error }
}

impl ScratchClone {
    /// Whether the remote had the branch when the clone was made.
    pub fn continues(&self) -> bool {
        self.tip.is_some()
    }

    /// Refuses what can be refused without the remote.
    pub fn check_branch(branch: &str) -> Result<(), CodedError> {
        let Some((code, why)) = branch_fault(branch) else { return Ok(()) };
        Err(coded(code, format!("`{branch}` {why}"), "Change what the name is made from."))
    }
}

/// Makes a clone in `folder`, which must not exist: the remote's `branch` with the default branch
/// merged in, or else the default branch.
pub fn create_scratch_clone(
    install: &Install,
    machine: &Machine,
    network: Network,
    branch: &str,
    folder: &Path,
) -> Result<ScratchClone, CodedError> {
    ScratchClone::check_branch(branch)?;
    match super::fetch_upstream(install, machine, network)? {
        Fetched::Current => {}
        Fetched::Empty => return Err(unreached(install, "it has no commits")),
        Fetched::Failed(why) => return Err(unreached(install, &why)),
    }
    let upstream = Upstream::of(install, machine)?;
    let base = upstream.publisher(network).default_branch();
    let base = base.map_err(|why| unreached(install, &why))?.replacen("refs/heads/", "", 1);
    if base == branch {
        let message = format!("`{branch}` is the default branch, which a step never writes to");
        return Err(coded("workspace_base", message, "Name a branch for review."));
    }
    let tip = upstream.fetch_branch(network, branch).map_err(|why| unreached(install, &why))?;
    let start = caught_up(&upstream, tip, network)?.map_err(|why| {
        let message = format!("{base} cannot be merged into {branch}: {why}");
        coded("merge_conflict", message, "Merge it by hand, or delete the branch.")
    })?;
    let scratch = ScratchClone {
        root: folder.join(upstream.prefix),
        folder: folder.to_owned(),
        branch: branch.to_owned(),
        base,
        head: upstream.head.to_string(),
        tip: tip.map(|tip| tip.to_string()),
        start: start.to_string(),
    };
    folder::make(&upstream, &scratch)?;
    Ok(scratch)
}

/// Pushes the clone's changes, never by force. `None` if the default branch has all of it.
pub fn push_scratch_clone(
    install: &Install,
    machine: &Machine,
    network: Network,
    scratch: &ScratchClone,
    [workflow, step]: [&str; 2],
) -> Result<Option<PushedStep>, CodedError> {
    let id = |text: &str| Oid::from_str(text).map_err(damaged);
    let (start, tip) = (id(&scratch.start)?, scratch.tip.as_deref().map(id).transpose()?);
    let mut upstream = Upstream::of(install, machine)?;
    upstream.head = id(&scratch.head)?;
    let mine = folder::changes(&upstream, &scratch.folder, start).map_err(unpushed)?;
    let tree = upstream.tree_on(start, &mine).map_err(unpushed)?;
    if Some(tree) == upstream.tree_of(upstream.head) {
        return Ok(None);
    }
    let title = match &upstream.differences(upstream.head, tree).map_err(damaged)?[..] {
        [path] => {
            let path = String::from_utf8_lossy(path);
            format!("{workflow}: {}", path.strip_prefix(upstream.prefix).unwrap_or(&path))
        }
        _ => format!("{workflow}: {step}"),
    };
    let commit = upstream.commit(&title, tree, &[start], network, CommitUse::Review)?;
    let commits = upstream.clear(commit, &scratch.branch, tip, network).map_err(unpushed)?;
    let mut plan = checks::plan(&upstream, commit, &mine).map_err(unpushed)?;

    let now = upstream.fetch_branch(network, &scratch.branch);
    let now = now.map_err(|why| unreached(install, &why))?;
    // An earlier try may have pushed, and been killed before it could say so.
    let is_there = now.is_some_and(|now| upstream.tree_of(now) == Some(tree));
    let is_idle = mine.is_empty() && now == tip;
    let pushed = !is_there && !is_idle;
    let unsent = |why: &str| format!("nothing was pushed to {}: {why}", scratch.branch);
    if pushed && now != tip {
        let help = "Resume the run: the step starts from the branch as it is.";
        return Err(coded("push_failed", unsent("it changed while the step ran"), help));
    }
    if pushed {
        let help = "The work is kept. Mend that, then resume the run.";
        let sent = upstream.publisher(network).push(&commits);
        sent.map_err(|why| coded("remote_failed", unsent(&why), help))?;
    }
    (plan.base.name, plan.head.name) = (Some(scratch.base.clone()), Some(scratch.branch.clone()));
    plan.head.commit = now.filter(|_| !pushed).or(Some(commit)).map(|id| id.to_string());
    Ok(Some(PushedStep { title, plan }))
}

fn unreached(install: &Install, why: &str) -> CodedError {
    let message = format!("cannot fetch {}: {why}", install.remote);
    coded("remote_failed", message, &format!("{} Then resume the run.", git_fix(why)))
}

/// A commit that has both `tip` and the default branch, or why there is none.
fn caught_up(
    upstream: &Upstream<'_>,
    tip: Option<Oid>,
    network: Network,
) -> Result<Result<Oid, String>> {
    let Some(tip) = tip.filter(|tip| !upstream.leads_to(&tip.to_string(), upstream.head)) else {
        return Ok(Ok(upstream.head));
    };
    if upstream.leads_to(&upstream.head.to_string(), tip) {
        return Ok(Ok(tip));
    }
    let Upstream { repo, head, .. } = upstream;
    let (Ok(fork), Some(changes)) = (repo.merge_base(tip, *head), upstream.changes_on(tip)) else {
        return Ok(Err("they share no history".to_owned()));
    };
    let merge = || {
        let (ours, theirs) = (repo.find_commit(tip)?, repo.find_commit(*head)?);
        // After a squash, the branch's old commits would conflict with every later edit.
        if upstream.took_in(&changes, &fork.to_string()) {
            return Ok(Ok(theirs.tree_id()));
        }
        let mut index = repo.merge_commits(&ours, &theirs, None)?;
        let conflicts = index.conflicts()?.flatten().filter_map(|it| it.our.or(it.their));
        let paths =
            Vec::from_iter(conflicts.map(|it| String::from_utf8_lossy(&it.path).into_owned()));
        if !paths.is_empty() {
            return Ok(Err(format!("both changed {}", teamai_schemas::listed(paths))));
        }
        index.write_tree_to(repo).map(Ok)
    };
    match merge().map_err(damaged)? {
        Ok(tree) => upstream
            .commit("Merge the default branch", tree, &[tip, *head], network, CommitUse::Data)
            .map(Ok),
        Err(why) => Ok(Err(why)),
    }
}
