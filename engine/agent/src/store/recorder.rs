//! Writes the three logs of a run that this process drives.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_base::json::merged;
use teamai_base::jsonl::{self, Log};
use teamai_base::threads::locked;

use super::audit::Audit;
use super::{Entry, StoredRun, transcript};
use crate::redact::Redactor;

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
    pub(crate) fn open(run: StoredRun, lock: File) -> Result<Self, Error> {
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

    fn write<T>(&self, work: impl FnOnce(&mut Files) -> io::Result<T>) -> Result<T, Error> {
        work(&mut locked(&self.files)).map_err(Error::io("write", &self.run.folder))
    }

    pub(crate) fn audit(
        &self,
        redactor: &Redactor,
        event: &str,
        mut payload: Value,
    ) -> Result<(), Error> {
        redactor.value(&mut payload);
        self.write(|files| files.audit.append(event, payload))
    }

    pub(crate) fn heartbeat(&self) {
        // If the disk is full, the run's own next write says so.
        let _ = self.write(|files| files.audit.append("heartbeat", json!({})));
    }

    /// A `durable` entry outlasts a power cut too.
    pub(crate) fn transcribe(&self, entry: &Entry, durable: bool) -> Result<(), Error> {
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
