//! Writes the three logs of a run that this process drives.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use serde_json::{Value, json};
use teamai_base::json::merged;
use teamai_base::jsonl::{self, Log};
use teamai_base::threads::locked;
use teamai_base::{Error, Result};

use super::audit::Audit;
use super::{AgentRuns, Entry, Header, Replayed, StoredRun, transcript};
use crate::{Options, Setup};

pub(super) const STREAM_FILE: &str = "stream.jsonl";

pub(crate) struct Recorder {
    pub(crate) run: StoredRun,
    files: Mutex<Files>,
    _lock: File,
}

struct Files {
    audit: Audit,
    transcript: Log,
    stream: Log,
    streamed: usize,
}

impl Recorder {
    /// Starts a run in the store. `parent` is the run whose subagent it is.
    pub(crate) fn create(
        setup: &Setup,
        task: &str,
        options: &Options,
        parent: Option<&str>,
    ) -> Result<(Self, Replayed)> {
        setup.resolve_options(options)?;
        let store = AgentRuns::of(&setup.machine);
        let (id, lock) = store.0.create(&Header {
            task: task.to_owned(),
            root: setup.root.clone(),
            cwd: setup.machine.cwd.clone(),
            options: options.clone(),
            parent: parent.map(str::to_owned),
            ..Header::default()
        })?;
        let state = Replayed { options: options.clone(), ..Replayed::default() };
        Ok((Self::open(store.read(&id)?, lock)?, state))
    }

    /// Takes a run up again, and gives where it stands.
    pub(crate) fn resume(run: StoredRun) -> Result<(Self, Replayed)> {
        let (lock, state) = (run.lock()?, run.replay()?);
        Ok((Self::open(run, lock)?, state))
    }

    fn open(run: StoredRun, lock: File) -> Result<Self> {
        let open = || {
            let mut transcript = Log::open(&run.folder.join(transcript::FILE))?;
            let mut stream = Log::open(&run.folder.join(STREAM_FILE))?;
            transcript.catch_up()?;
            let streamed = jsonl::split(&stream.catch_up()?).count();
            Ok(Files { audit: Audit::open(&run)?, transcript, stream, streamed })
        };
        let files = open().map_err(Error::io("write", &run.folder))?;
        Ok(Self { run, files: Mutex::new(files), _lock: lock })
    }

    fn write<T>(&self, work: impl FnOnce(&mut Files) -> io::Result<T>) -> Result<T> {
        work(&mut locked(&self.files)).map_err(Error::io("write", &self.run.folder))
    }

    /// `payload` has been masked.
    pub(crate) fn audit(&self, event: &str, payload: Value) -> Result<()> {
        self.write(|files| files.audit.append(event, payload))
    }

    /// A `durable` entry outlasts a power cut too.
    pub(crate) fn transcribe(&self, entry: &Entry, durable: bool) -> Result<()> {
        self.write(|files| {
            files.transcript.append(entry)?;
            if durable { files.transcript.sync() } else { Ok(()) }
        })
    }

    /// Gives the whole line, even if it could not be kept. `fields` have been masked.
    pub(crate) fn stream(&self, kind: &str, fields: Value) -> Value {
        let mut line = merged(json!({"type": kind, "run_id": self.run.id(), "seq": 0}), fields);
        let _ = self.write(|files| {
            files.streamed += 1;
            line["seq"] = files.streamed.into();
            files.stream.append(&line)
        });
        line
    }
}
