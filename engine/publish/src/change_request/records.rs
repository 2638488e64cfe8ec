//! The file that remembers an install's change requests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use git2::Oid;
use serde::{Deserialize, Serialize};
use serde_json::json;
use teamai_base::state::{self, StateFile};
use teamai_base::{Result, disk};
use teamai_core::Install;
use teamai_schemas::BlobId;

use super::{ChangeRequestState, PushedBranch, Upstream, damaged};

const FILE: StateFile = StateFile {
    version: 1,
    holds: "your offers",
    help: "Repair the file or delete it. Without it, the next offer opens a new pull request.",
};

#[derive(Default, Deserialize)]
struct Stored {
    offers: Vec<Record>,
}

/// One change request, by its branch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) branch: String,
    pub(super) state: ChangeRequestState,
    pub(super) url: Option<String>,
    pub(super) number: Option<u64>,
    /// Whether the pull request's text is about `pushed`.
    pub(super) described: bool,
    pub(super) pushed: Option<Version>,
    /// Written before a push, which may arrive although its answer does not.
    pub(super) sending: Option<Version>,
    /// The branch's tip when it was last looked at.
    pub(super) seen: Option<String>,
}

/// What the member sent in one push.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Version {
    pub(super) commit: String,
    /// The commit of the default branch that `files` were made against.
    pub(super) base: String,
    pub(super) subjects: BTreeSet<String>,
    /// By path from the team's root. `None` is deleted.
    pub(super) files: BTreeMap<String, Option<File>>,
}

/// A file in git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct File {
    pub(super) blob: BlobId,
    /// As git has it, such as 0o100644.
    pub(super) mode: u32,
}

impl File {
    pub(super) fn new(id: Oid, mode: u32) -> Option<Self> {
        BlobId::new(id.as_bytes()).map(|blob| Self { blob, mode })
    }

    pub(super) fn id(self) -> Result<Oid> {
        Oid::from_bytes(self.blob.as_bytes()).map_err(damaged)
    }
}

impl Record {
    pub(super) fn shares(&self, subjects: &BTreeSet<String>) -> bool {
        let mut versions = self.pushed.iter().chain(&self.sending);
        versions.any(|version| !version.subjects.is_disjoint(subjects))
    }

    pub(super) fn sent(&self, state: ChangeRequestState) -> Option<PushedBranch> {
        let version = self.pushed.as_ref()?;
        let files = version.files.iter().map(|(path, file)| (path.clone(), file.map(|f| f.blob)));
        Some(PushedBranch {
            branch: self.branch.clone(),
            url: self.url.clone(),
            number: self.number,
            subjects: version.subjects.clone(),
            files: files.collect(),
            state,
        })
    }

    /// Takes in where the remote has the branch. `None` is nowhere.
    pub(super) fn saw(&mut self, upstream: &Upstream<'_>, tip: Option<Oid>) {
        let arrived = |version: &mut Version| {
            upstream.leads_to(&version.commit, tip.unwrap_or(upstream.head))
        };
        if let Some(version) = self.sending.take_if(arrived) {
            (self.pushed, self.described) = (Some(version), false);
        }
        match tip {
            Some(tip) => self.seen = Some(tip.to_string()),
            None if self.pushed.is_some() => self.state = ChangeRequestState::Closed,
            None => {}
        }
    }
}

/// The file of one install.
pub(super) struct Records(PathBuf);

impl Records {
    /// The name holds the team's, so that no other team inherits them.
    pub(super) fn of(install: &Install) -> Self {
        Self(install.data.join("offers").join(format!("{}.json", install.remote.team_id())))
    }

    pub(super) fn read(&self) -> Result<Vec<Record>> {
        Ok(FILE.read::<Stored>(&self.0)?.unwrap_or_default().offers)
    }

    /// In place of the open request on its branch, if there is one.
    pub(super) fn put(&self, record: Record) -> Result<()> {
        self.update(|records| match open_on(records, &record.branch) {
            Some(old) => *old = record,
            None => records.push(record),
        })
    }

    pub(super) fn change(&self, branch: &str, edit: impl FnOnce(&mut Record)) -> Result<()> {
        self.update(|records| open_on(records, branch).map_or((), edit))
    }

    fn update(&self, edit: impl FnOnce(&mut Vec<Record>)) -> Result<()> {
        let _lock = disk::lock(&self.0.with_extension("lock"), || {})?;
        let mut records = self.read()?;
        edit(&mut records);
        state::save_json(&self.0, &json!({"format_version": FILE.version, "offers": records}))
    }
}

fn open_on<'a>(records: &'a mut [Record], branch: &str) -> Option<&'a mut Record> {
    records.iter_mut().rfind(|it| it.branch == branch && it.state == ChangeRequestState::Open)
}
