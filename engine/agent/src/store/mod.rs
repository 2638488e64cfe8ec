//! The run store: a folder for each run, which only its owner can read.
//!
//! | File | Holds |
//! |---|---|
//! | `run.json` | What it was started with |
//! | `transcript.jsonl` | The conversation as the model had it, from which it resumes |
//! | `audit.jsonl`, `audit.head` | The masked, hash-chained log, and its last hash |
//! | `stream.jsonl` | The lines of `--json-stream`, for `attach` |
//! | `approvals/` | Calls that wait, and what was decided |
//! | `lock` | Held by the process that drives it |

mod approval;
mod audit;

mod recorder;
mod summary;
mod transcript;

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::runs::{self, RunStore};
use teamai_base::{Error, Machine, Result, jsonl};

use crate::{Options, Setup};

pub use self::approval::CallApproval;
pub(crate) use self::recorder::Recorder;
pub use self::summary::{RunSummary, Status};
pub(crate) use self::transcript::{Entry, Progress, Replayed};

/// The runs of the built-in agent on this machine.
#[derive(Clone, Debug)]
pub struct AgentRuns(RunStore);

/// One run on the disk.
#[derive(Clone, Debug)]
pub struct StoredRun {
    store: AgentRuns,
    folder: PathBuf,
    pub(crate) header: Header,
}

/// `run.json`. The store fills in the id and the time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    id: String,
    created_at: String,
    /// Unmasked.
    pub(crate) task: String,
    root: PathBuf,
    cwd: PathBuf,
    pub(crate) options: Options,
    parent: Option<String>,
}

impl AgentRuns {
    pub fn of(machine: &Machine) -> Self {
        let (folder, list) = (machine.data().join("runs"), "teamai runs list");
        Self(RunStore { folder, noun: "run", list, letter: 'r', format_version: 1 })
    }

    /// The newest first. One that cannot be read is passed over.
    pub fn runs(&self) -> impl Iterator<Item = StoredRun> + use<> {
        let store = self.clone();
        self.0.ids().into_iter().filter_map(move |id| store.read(&id).ok())
    }

    /// By its id, or by a start or an end that only one id has.
    pub fn open(&self, id: &str) -> Result<StoredRun> {
        self.read(&self.0.find(id)?)
    }

    fn read(&self, id: &str) -> Result<StoredRun> {
        let (folder, header) = (self.0.folder.join(id), self.0.header(id)?);
        Ok(StoredRun { store: self.clone(), folder, header })
    }

    /// Of the `newest` runs, those in this root that are no subagent's.
    pub(crate) fn runs_in_root(setup: &Setup, newest: usize) -> impl Iterator<Item = StoredRun> {
        let runs = Self::of(&setup.machine).runs().take(newest);
        runs.filter(|run| run.root() == setup.root && run.parent().is_none())
    }
}

impl StoredRun {
    pub fn id(&self) -> &str {
        &self.header.id
    }

    pub fn root(&self) -> &Path {
        &self.header.root
    }

    /// Where it was started.
    pub fn cwd(&self) -> &Path {
        &self.header.cwd
    }

    /// The run whose subagent this is.
    pub fn parent(&self) -> Option<&str> {
        self.header.parent.as_deref()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails while another process drives the run. The system lets go of it when that one dies.
    pub(crate) fn lock(&self) -> Result<File> {
        self.store.0.try_lock(self.id())?.ok_or_else(|| {
            let help = format!("Watch it with `teamai runs attach {} --follow`.", self.id());
            Error::failed(format!("run {} is still running", self.id()), help)
        })
    }

    pub fn is_live(&self) -> bool {
        runs::is_live(&self.folder)
    }

    /// The whole lines of its stream from `offset` on, which is moved past them.
    pub fn stream(&self, offset: &mut u64) -> Vec<serde_json::Value> {
        jsonl::read(&self.folder.join(recorder::STREAM_FILE), offset)
    }
}
