//! The audit log. Each line ends in the SHA-256 of all its other bytes, which hold the hash of the
//! line before, so an edit anywhere shows.

use std::fs::File;
use std::io::{self, Seek, Write};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::StoredRun;
use teamai_base::disk::touch_private;
use teamai_base::jsonl::{self, Log};
use teamai_base::runs::{now, random_hex};

const FILE: &str = "audit.jsonl";
/// The last hash. A chain alone cannot show that its end was cut off.
const HEAD_FILE: &str = "audit.head";
const FIRST: &str = "0000000000000000000000000000000000000000000000000000000000000000";

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(super) struct Audit {
    run: String,
    log: Log,
    head: File,
    last: String,
}

impl Audit {
    pub(super) fn open(run: &StoredRun) -> io::Result<Self> {
        let (log, head) =
            (Log::open(&run.folder.join(FILE))?, touch_private(&run.folder.join(HEAD_FILE))?);
        Ok(Self { run: run.id().to_owned(), log, head, last: FIRST.to_owned() })
    }

    /// `payload` has been masked. `runs approve` may write beside a live run, hence the lock.
    pub(super) fn append(&mut self, event_type: &str, payload: Value) -> io::Result<()> {
        self.head.lock()?;
        let result = self.append_locked(event_type, payload);
        self.head.unlock().and(result)
    }

    fn append_locked(&mut self, event_type: &str, payload: Value) -> io::Result<()> {
        if let Some((_, hash)) = jsonl::split(&self.log.catch_up()?).next_back().and_then(parts) {
            self.last = hash.to_owned();
        }
        let mut event = json!({
            "event_id": random_hex(),
            "event_type": event_type,
            "run_id": self.run,
            "created_at": now(),
            "payload": payload,
            "prev_hash": self.last,
        });
        let hash = sha256(event.to_string().as_bytes());
        event["hash"] = hash.as_str().into();
        self.log.append(&event)?;
        self.last = hash;
        self.head.rewind().and_then(|()| self.head.write_all(self.last.as_bytes()))
    }
}

/// A line without its `hash` field, and that field.
fn parts(line: &[u8]) -> Option<(String, &str)> {
    let (rest, hash) =
        str::from_utf8(line).ok()?.strip_suffix("\"}")?.rsplit_once(",\"hash\":\"")?;
    Some((format!("{rest}}}"), hash))
}

impl StoredRun {
    /// The events of its audit log, as far as they can be read.
    pub fn events(&self) -> Vec<Value> {
        jsonl::read(&self.folder.join(FILE), &mut 0)
    }

    /// The number of events, or where the log is not as it was written.
    pub fn verify(&self) -> Result<usize, String> {
        // First, since a live run adds to the log and then moves the head.
        let head = std::fs::read_to_string(self.folder.join(HEAD_FILE));
        let head = head.map_err(|error| format!("{HEAD_FILE} cannot be read: {error}"))?;
        let text = jsonl::read_lines(&self.folder.join(FILE), 0).unwrap_or_default();
        let (mut last, mut has_head, mut count) = (FIRST, head.is_empty(), 0);
        for line in jsonl::split(&text) {
            count += 1;
            let sound = parts(line).filter(|(rest, hash)| sha256(rest.as_bytes()) == *hash);
            let (rest, hash) = sound.ok_or(format!("line {count} of {FILE} was changed"))?;
            if !rest.ends_with(&format!("\"prev_hash\":\"{last}\"}}")) {
                let what = "a line is missing or was changed";
                return Err(format!("before line {count} of {FILE}, {what}"));
            }
            (last, has_head) = (hash, has_head || hash == head);
        }
        has_head.then_some(count).ok_or(format!("lines after line {count} of {FILE} are missing"))
    }
}
