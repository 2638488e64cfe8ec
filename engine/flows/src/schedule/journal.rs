//! What became of each step: `steps.jsonl`, which is only appended to. A line counts once it is whole.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teamai_base::jsonl::{self, Log};
use teamai_base::runs::{RunStore, now};
use teamai_base::threads::locked;
use teamai_base::{Error, Result};

const FILE: &str = "steps.jsonl";

/// How far a step is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Pending,
    Running,
    /// For a person.
    Waiting,
    Succeeded,
    Failed,
    Skipped,
}

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Skipped)
    }
}

/// All that the journal has about one step.
#[derive(Clone, Debug, Default, Serialize)]
pub struct StepRecord {
    pub state: State,
    /// What came with the state.
    pub data: Value,
    /// What the step wrote down to go on from. They outlast every change of state.
    pub notes: Map<String, Value>,
    /// Of the last start, and of the end that followed it.
    pub started_at: Option<String>,
    pub ended_at: Option<String>,
}

impl StepRecord {
    /// A note, if it is there and of this type.
    pub(crate) fn note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.notes.get(name)?).ok()
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    at: String,
    step: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Change {
    State { state: State, data: Value },
    Note { note: String, value: Value },
}

/// Only one process holds a run's journal, and the system lets go of it when that one dies.
pub(crate) struct Journal {
    path: PathBuf,
    /// The file, and the steps as it leaves them.
    log: Mutex<(Log, Steps)>,
    _lock: File,
}

type Steps = BTreeMap<String, StepRecord>;

impl Journal {
    /// `lock` is the run's, from its store.
    pub(crate) fn open(folder: &Path, lock: File) -> Result<Self> {
        let path = folder.join(FILE);
        let mut log = Log::open(&path).map_err(Error::io("open", &path))?;
        let steps = replay(&log.catch_up().map_err(Error::io("read", &path))?);
        Ok(Self { path, log: Mutex::new((log, steps)), _lock: lock })
    }

    /// Starts a run, and gives its id.
    pub(crate) fn create(store: &RunStore, header: &impl Serialize) -> Result<(String, Self)> {
        let (id, lock) = store.create(header)?;
        Self::open(&store.folder.join(&id), lock).map(|journal| (id, journal))
    }

    /// Fails while another process drives the run.
    pub(crate) fn resume(store: &RunStore, id: &str) -> Result<Self> {
        Self::open(&store.folder.join(id), store.lock(id)?)
    }

    /// Reads the steps without taking the lock.
    pub(crate) fn peek(folder: &Path) -> Steps {
        replay(&jsonl::read_lines(&folder.join(FILE), 0).unwrap_or_default())
    }

    pub(crate) fn steps(&self) -> Steps {
        locked(&self.log).1.clone()
    }

    /// A step that was never named is pending.
    pub(crate) fn record(&self, step: &str) -> StepRecord {
        locked(&self.log).1.get(step).cloned().unwrap_or_default()
    }

    pub(crate) fn state(&self, step: &str) -> State {
        locked(&self.log).1.get(step).map(|record| record.state).unwrap_or_default()
    }

    pub(crate) fn set(&self, step: &str, state: State, data: Value) -> Result<StepRecord> {
        self.append(step, Change::State { state, data }).map(|()| self.record(step))
    }

    pub(crate) fn noted<T: DeserializeOwned>(&self, step: &str, note: &str) -> Option<T> {
        locked(&self.log).1.get(step)?.note(note)
    }

    /// Null takes the note away.
    pub(crate) fn note(&self, step: &str, note: &str, value: Value) -> Result<()> {
        self.append(step, Change::Note { note: note.to_owned(), value })
    }

    fn append(&self, step: &str, change: Change) -> Result<()> {
        let (log, steps) = &mut *locked(&self.log);
        let line = Line { at: now(), step: step.to_owned(), change };
        log.append(&line).and_then(|()| log.sync()).map_err(Error::io("write", &self.path))?;
        take(steps, line);
        Ok(())
    }
}

fn replay(bytes: &[u8]) -> Steps {
    let mut steps = BTreeMap::new();
    jsonl::parse(bytes).for_each(|line| take(&mut steps, line));
    steps
}

fn take(steps: &mut Steps, line: Line) {
    let record = steps.entry(line.step).or_default();
    match line.change {
        Change::State { state, data } => {
            if state == State::Running {
                record.started_at = Some(line.at.clone());
            }
            record.ended_at = state.has_ended().then_some(line.at);
            (record.state, record.data) = (state, data);
        }
        Change::Note { note, value: Value::Null } => _ = record.notes.shift_remove(&note),
        Change::Note { note, value } => _ = record.notes.insert(note, value),
    }
}
