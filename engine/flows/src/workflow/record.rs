//! The runs on this machine, for one who only looks: `~/.teamai/workflows/runs/ID`.

use std::collections::BTreeMap;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_base::{Error, Machine};

use super::Runnable;
use crate::schedule::{Journal, Shelf};
use crate::{State, StepRecord};

/// The run itself, in its journal.
pub(super) const WHOLE: &str = "";
/// How many ended runs of each workflow stay.
const KEPT: usize = 50;

pub(super) fn shelf(machine: &Machine) -> Shelf {
    Shelf {
        folder: machine.data().join("workflows").join("runs"),
        noun: "workflow run",
        list: "teamai workflow status",
        letter: 'r',
        format_version: 1,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Running,
    /// For a person.
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
    /// Its process died.
    Interrupted,
}

pub struct Record {
    pub id: String,
    pub workflow: String,
    pub created_at: String,
    pub outcome: Outcome,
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

impl Record {
    /// By its id, or an end of it.
    pub fn find(machine: &Machine, part: &str) -> Result<Self, Error> {
        let shelf = shelf(machine);
        Self::read(&shelf, &shelf.find(part)?)
    }

    /// The newest first.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Result<Self, Error>> {
        let shelf = shelf(machine);
        shelf.ids().into_iter().map(move |id| Self::read(&shelf, &id))
    }

    pub(super) fn read(shelf: &Shelf, id: &str) -> Result<Self, Error> {
        let (Heading { workflow, created_at }, folder) = (shelf.header(id)?, shelf.folder.join(id));
        let (is_held, mut steps) = (Journal::is_held(&folder), Journal::peek(&folder));
        let whole = steps.remove(WHOLE).unwrap_or_default();
        let outcome = match whole.state {
            State::Succeeded => Outcome::Succeeded,
            State::Failed => Outcome::Failed,
            State::Waiting => Outcome::Waiting,
            State::Pending if whole.started_at.is_some() => Outcome::Cancelled,
            _ if is_held => Outcome::Running,
            _ => Outcome::Interrupted,
        };
        Ok(Self { id: id.to_owned(), workflow, created_at, outcome, whole, steps })
    }

    /// The workflow as it was when the run started.
    pub fn runnable(&self, machine: &Machine) -> Result<Runnable, Error> {
        shelf(machine).header::<super::run::Header>(&self.id).map(|header| header.files)
    }

    /// The pull requests of its steps, in the order in which those ended.
    pub fn pull_requests(&self) -> Vec<&str> {
        let mut steps = Vec::from_iter(self.steps.values());
        steps.sort_by_key(|step| &step.ended_at);
        let mut all = Vec::new();
        for url in steps.iter().filter_map(|step| step.data.get("pr").and_then(Value::as_str)) {
            all.extend((!all.contains(&url)).then_some(url));
        }
        all
    }
}

/// Removes the oldest ended runs of one workflow. One that waits or was killed stays.
pub(super) fn prune(shelf: &Shelf, workflow: &str) {
    let is_its = |id: &String| shelf.header(id).is_ok_and(|it: Heading| it.workflow == workflow);
    for id in shelf.ids().into_iter().filter(is_its).skip(KEPT) {
        let folder = shelf.folder.join(id);
        let held = Journal::open(&folder).ok().flatten();
        if held.as_ref().is_some_and(|journal| journal.state(WHOLE).has_ended()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}
