//! Reads the runs on this machine, without driving them: `~/.teamai/workflows/runs/ID`.

use std::collections::BTreeMap;
use std::fs;

use serde::{Deserialize, Serialize};
use teamai_base::lists::distinct;
use teamai_base::runs::{self, RunStore};
use teamai_base::{Machine, Result};

use super::Runnable;
use crate::schedule::Journal;
use crate::{State, StepRecord};

/// The run itself, in its journal.
pub(super) const WHOLE: &str = "";
/// How many ended runs of each workflow stay.
const KEPT: usize = 50;

pub(super) fn run_store(machine: &Machine) -> RunStore {
    let (folder, list) = (machine.data().join("workflows").join("runs"), "teamai workflow status");
    RunStore { folder, noun: "workflow run", list, letter: 'r', format_version: 1 }
}

/// How far a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum WorkflowOutcome {
    Running,
    /// For a person.
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
    /// Its process died.
    Interrupted,
}

/// A run as its folder shows it.
pub struct WorkflowRecord {
    pub id: String,
    pub workflow: String,
    pub created_at: String,
    pub outcome: WorkflowOutcome,
    /// With `outputs` and `end`, if it has them.
    pub whole: StepRecord,
    /// Those that have been reached, by their id from the top.
    pub steps: BTreeMap<String, StepRecord>,
}

#[derive(Deserialize)]
struct Heading {
    workflow: String,
    created_at: String,
}

impl WorkflowRecord {
    /// By its id, or an end of it.
    pub fn find(machine: &Machine, part: &str) -> Result<Self> {
        let run_store = run_store(machine);
        Self::read(&run_store, &run_store.find(part)?)
    }

    /// The newest first.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Result<Self>> {
        let run_store = run_store(machine);
        run_store.ids().into_iter().map(move |id| Self::read(&run_store, &id))
    }

    pub(super) fn read(run_store: &RunStore, id: &str) -> Result<Self> {
        let (Heading { workflow, created_at }, folder) =
            (run_store.header(id)?, run_store.folder.join(id));
        let (is_held, mut steps) = (runs::is_live(&folder), Journal::peek(&folder));
        let whole = steps.remove(WHOLE).unwrap_or_default();
        let outcome = match whole.state {
            State::Succeeded => WorkflowOutcome::Succeeded,
            State::Failed => WorkflowOutcome::Failed,
            State::Waiting => WorkflowOutcome::Waiting,
            State::Pending if whole.started_at.is_some() => WorkflowOutcome::Cancelled,
            _ if is_held => WorkflowOutcome::Running,
            _ => WorkflowOutcome::Interrupted,
        };
        Ok(Self { id: id.to_owned(), workflow, created_at, outcome, whole, steps })
    }

    /// The workflow as it was when the run started.
    pub fn runnable(&self, machine: &Machine) -> Result<Runnable> {
        run_store(machine).header::<super::run::Header>(&self.id).map(|header| header.files)
    }

    /// The pull requests of its steps, in the order in which those ended.
    pub fn pull_requests(&self) -> Vec<&str> {
        let mut steps = Vec::from_iter(self.steps.values());
        steps.sort_by_key(|step| &step.ended_at);
        distinct(steps.iter().filter_map(|step| step.data.get("pr")?.as_str()))
    }
}

/// Removes the oldest ended runs of one workflow. One that waits or was killed stays.
pub(super) fn prune(run_store: &RunStore, workflow: &str) {
    let is_its =
        |id: &String| run_store.header(id).is_ok_and(|it: Heading| it.workflow == workflow);
    for id in run_store.ids().into_iter().filter(is_its).skip(KEPT) {
        let (folder, held) = (run_store.folder.join(&id), Journal::resume(run_store, &id));
        if held.as_ref().is_ok_and(|journal| journal.state(WHOLE).has_ended()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
