//! What became of each step: `steps.jsonl`, which is only appended to. A line counts once it is whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teamai_base::Error;

const FILE: &str = "steps.jsonl";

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
    inner: Mutex<Inner>,
}

struct Inner {
    file: File,
    /// Where the last whole line ends.
    end: u64,
    steps: BTreeMap<String, StepRecord>,
    _lock: File,
}

impl Journal {
    /// `None` while another process holds it.
    pub(crate) fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let open = |path: &Path| {
            let mut options = File::options();
            options.write(true).create(true).truncate(false);
            options.open(path).map_err(Error::io("open", path))
        };
        let (lock, path) = (open(&folder.join("lock"))?, folder.join(FILE));
        // A look at whether it is live holds the lock for a moment.
        let mut tries = (0..10).inspect(|at| std::thread::sleep(Duration::from_millis(5 * at)));
        if !tries.any(|_| lock.try_lock().is_ok()) {
            return Ok(None);
        }
        let file = open(&path)?;
        let (steps, end) = replay(&fs::read(&path).map_err(Error::io("read", &path))?);
        Ok(Some(Self { path, inner: Mutex::new(Inner { file, end, steps, _lock: lock }) }))
    }

    /// The steps as they stand, for one who only looks.
    pub(crate) fn peek(folder: &Path) -> BTreeMap<String, StepRecord> {
        replay(&fs::read(folder.join(FILE)).unwrap_or_default()).0
    }

    pub(crate) fn is_held(folder: &Path) -> bool {
        File::open(folder.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub(crate) fn steps(&self) -> BTreeMap<String, StepRecord> {
        self.inner().steps.clone()
    }

    /// A step that was never named is pending.
    pub(crate) fn standing(&self, step: &str) -> StepRecord {
        self.inner().steps.get(step).cloned().unwrap_or_default()
    }

    pub(crate) fn state(&self, step: &str) -> State {
        self.inner().steps.get(step).map(|standing| standing.state).unwrap_or_default()
    }

    pub(crate) fn set(&self, step: &str, state: State, data: Value) -> Result<StepRecord, Error> {
        self.append(step, Change::State { state, data }).map(|()| self.standing(step))
    }

    /// Null takes the note away.
    pub(crate) fn note(&self, step: &str, note: &str, value: Value) -> Result<(), Error> {
        self.append(step, Change::Note { note: note.to_owned(), value })
    }

    fn append(&self, step: &str, change: Change) -> Result<(), Error> {
        let inner = &mut *self.inner();
        let line = Line { at: super::shelf::now(), step: step.to_owned(), change };
        let mut write = || {
            let mut bytes = serde_json::to_vec(&line)?;
            bytes.push(b'\n');
            // Cuts off what a kill or a full disk left of a line.
            inner.file.set_len(inner.end)?;
            inner.file.seek(SeekFrom::Start(inner.end))?;
            inner.file.write_all(&bytes)?;
            inner.end += bytes.len() as u64;
            inner.file.sync_data()
        };
        write().map_err(Error::io("write", &self.path))?;
        take(&mut inner.steps, line);
        Ok(())
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Also gives where the last whole line ends.
fn replay(bytes: &[u8]) -> (BTreeMap<String, StepRecord>, u64) {
    let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    let (lines, mut steps) = (bytes[..end].split(|byte| *byte == b'\n'), BTreeMap::new());
    lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| take(&mut steps, it));
    (steps, end as u64)
}

fn take(steps: &mut BTreeMap<String, StepRecord>, line: Line) {
    let standing = steps.entry(line.step).or_default();
    match line.change {
        Change::State { state, data } => {
            if state == State::Running {
                standing.started_at = Some(line.at.clone());
            }
            standing.ended_at = state.has_ended().then_some(line.at);
            (standing.state, standing.data) = (state, data);
        }
        Change::Note { note, value: Value::Null } => _ = standing.notes.shift_remove(&note),
        Change::Note { note, value } => _ = standing.notes.insert(note, value),
    }
}
