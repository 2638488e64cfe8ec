//! Writes the three logs of a run that this process drives.

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use teamai_base::Error;

use super::audit::Audit;
use super::lines::{self, Appender};
use super::{Entry, Stored, transcript};
use crate::redact::Redactor;

pub(super) const STREAM_FILE: &str = "stream.jsonl";

pub(crate) struct Recorder {
    pub(crate) run: Stored,
    files: Mutex<Files>,
    _lock: File,
}

struct Files {
    audit: Audit,
    transcript: Appender,
    stream: Appender,
    streamed: usize,
}

impl Recorder {
    pub(crate) fn open(run: Stored, lock: File) -> Result<Self, Error> {
        let open = || {
            let mut transcript = Appender::open(&run.folder.join(transcript::FILE))?;
            let mut stream = Appender::open(&run.folder.join(STREAM_FILE))?;
            transcript.catch_up()?;
            let streamed = lines::split(&stream.catch_up()?).count();
            Ok(Files { audit: Audit::open(&run)?, transcript, stream, streamed })
        };
        let files = open().map_err(Error::io("write", &run.folder))?;
        Ok(Self { run, files: Mutex::new(files), _lock: lock })
    }

    fn write<T>(&self, work: impl FnOnce(&mut Files) -> io::Result<T>) -> Result<T, Error> {
        let mut files: MutexGuard<'_, Files> =
            self.files.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut files).map_err(Error::io("write", &self.run.folder))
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
            if durable { files.transcript.file.sync_data() } else { Ok(()) }
        })
    }

    /// Gives the whole line, even if it could not be kept. `fields` have been masked.
    pub(crate) fn stream(&self, kind: &str, fields: Value) -> Value {
        let mut line = json!({"type": kind, "run_id": self.run.id(), "seq": 0});
        if let (Value::Object(line), Value::Object(fields)) = (&mut line, fields) {
            line.extend(fields);
        }
        let _ = self.write(|files| {
            files.streamed += 1;
            line["seq"] = files.streamed.into();
            files.stream.append(&line)
        });
        line
    }
}
