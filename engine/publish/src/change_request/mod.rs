//! Commits changed team files, and pushes them to a branch for a pull request.
//!
//! Commits are built in teamai's own bare clone, so no checkout is ever touched. A branch is only
//! added to, and what others put on it stays.

mod checks;
mod prepare;
mod pull_request;
mod records;
mod roster;
mod scratch;
mod upstream;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use teamai_base::{Error, Machine, Result};
use teamai_core::repo::fetch;
use teamai_core::{Fetched, Install, Network, TeamRepo};
use teamai_schemas::BlobId;

use self::records::Records;
use self::upstream::{Upstream, damaged};

pub use self::prepare::{PreparedChangeRequest, prepare_change_request, push_change_request};
pub use self::pull_request::{PullRequestText, PullRequests};
pub use self::roster::fetch_roster;
pub use self::scratch::{CodedError, ScratchClone, create_scratch_clone, push_scratch_clone};

/// A change that a member proposes to the team.
#[derive(Clone, Debug, Default)]
pub struct ChangeRequest {
    /// By path from the team's root: the bytes and whether they are executable, or `None` to
    /// delete. Each is made against the last fetched default branch.
    pub files: BTreeMap<String, Option<(Vec<u8>, bool)>>,
    pub title: String,
    /// Addresses or paths. An open request that shares one is updated. If this request has all of its
    /// subjects, it replaces its files; otherwise those that it does not name stay.
    pub subjects: BTreeSet<String>,
    pub branch: Option<String>,
}

/// A change request that was pushed.
#[derive(Clone, Debug)]
pub struct PushedBranch {
    pub branch: String,
    /// The page of its pull request.
    pub url: Option<String>,
    /// The number of its pull request.
    pub number: Option<u64>,
    pub subjects: BTreeSet<String>,
    /// The member's own version of each file, without what reviewers changed.
    pub files: BTreeMap<String, Option<BlobId>>,
    pub state: ChangeRequestState,
}

/// What has become of a pushed branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeRequestState {
    #[default]
    Open,
    Merged,
    /// Its pull request was closed, or its branch deleted.
    Closed,
}

/// In single-repo mode this is not the clone that plans read, which mirrors the checkout.
pub(crate) fn upstream_clone(install: &Install, machine: &Machine) -> PathBuf {
    machine.data().join("repos").join(format!("{}.git", install.remote.team_id()))
}

/// The checkout that holds the team, in single-repo mode.
fn product(install: &Install) -> Option<&Path> {
    install.workspace.as_ref().filter(|_| install.config.is_single_repo()).map(|own| &*own.main)
}

/// Fetches the default branch that requests are made against, in single-repo mode too.
pub fn fetch_upstream(install: &Install, machine: &Machine, network: Network) -> Result<Fetched> {
    if product(install) == Some(Path::new(install.remote.as_str())) {
        return Err(Error::failed(
            "this repo has no origin that teamai can push to",
            "Add one with `git remote add origin URL`, then run `teamai init .` again.",
        ));
    }
    let fetched =
        fetch(&install.remote, &upstream_clone(install, machine), machine, network, false)?;
    // The plan names any source that cannot be fetched.
    if fetched == Fetched::Current
        && let Ok((repo, commit)) = open_upstream(install, machine)
    {
        let _ = repo.fetching_for(install.origin(machine), machine, network).at_commit(commit);
    }
    Ok(fetched)
}

/// The last fetched default branch: a repo, and the commit to give to [`TeamRepo::at`].
pub fn open_upstream(install: &Install, machine: &Machine) -> Result<(TeamRepo, String)> {
    let Upstream { head, clone, .. } = Upstream::of(install, machine)?;
    Ok((TeamRepo::in_clone(&clone), head.to_string()))
}

/// The member's earlier requests, oldest first, judged by what was last fetched.
pub fn pushed_branches(install: &Install, machine: &Machine) -> Result<Vec<PushedBranch>> {
    let records = Records::of(install).read()?;
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let upstream = Upstream::of(install, machine)?;
    Ok(records.iter().filter_map(|record| record.sent(upstream.state(record))).collect())
}

/// A file of the default branch as the member's newest open request of it would leave it, so that
/// a second edit can build on the first.
pub fn read_as_proposed(
    install: &Install,
    machine: &Machine,
    path: &str,
) -> Result<Option<Vec<u8>>> {
    let upstream = Upstream::of(install, machine)?;
    let records = Records::of(install).read()?;
    let open = records.iter().rev().filter(|record| upstream.is_open(record));
    let full = upstream.path(path);
    let mut file = upstream.file(upstream.head, &full);
    if let Some(version) = open.flat_map(|it| &it.pushed).find(|it| it.files.contains_key(path)) {
        let changes = upstream.changes_of(version);
        file = upstream.moved(&full, &changes[&full], upstream.head).ok_or_else(|| {
            Error::refused(
                format!("your open offer of {path} conflicts with what the team merged since"),
                "Close its pull request or delete its branch, then run the command again.",
            )
        })?;
    }
    file.map(|file| upstream.bytes(file)).transpose()
}

/// Looks at the branch of each open request, and records which are merged or gone.
pub fn refresh_change_requests(
    install: &Install,
    machine: &Machine,
    network: Network,
) -> Result<()> {
    let records = Records::of(install);
    for mut record in records.read()?.into_iter().filter(|r| r.state == ChangeRequestState::Open) {
        let upstream = Upstream::of(install, machine)?;
        if upstream.is_open(&record)
            && let Ok(tip) = upstream.fetch_branch(network, &record.branch)
        {
            record.saw(&upstream, tip);
        }
        record.state = upstream.state(&record);
        tracing::debug!(branch = record.branch, state = ?record.state, "change request");
        records.put(record)?;
    }
    Ok(())
}
