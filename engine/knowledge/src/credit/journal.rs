//! An install's `credit/` folder: logs that hooks append to, and the batches that are cut from them.
//!
//! A log becomes a batch by a rename, which gives it an id for good. The team's branch records the
//! ids that it has taken, so a batch can be offered any number of times and counts once.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use teamai_base::{disk, jsonl};

const FOLDER: &str = "credit";
/// Starts every line. One of another version is passed over.
const START: &str = r#"{"v":1,"#;

/// What a log or a batch records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    Recalls,
    /// Those that a session earned a document. In older batches, also those cast by hand.
    Votes,
    ByHand,
    Uses,
    /// The npm release's file of votes, which only ever comes whole, as a batch.
    OldVotes,
}

impl Stream {
    fn name(self) -> &'static str {
        match self {
            Self::Recalls => "recalls",
            Self::Votes => "votes",
            Self::ByHand => "by-hand",
            Self::Uses => "uses",
            Self::OldVotes => "npm",
        }
    }
}

/// One file of records.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub(super) stream: Stream,
    /// `None` for the log that is still being written.
    pub(super) id: Option<String>,
    pub(super) path: PathBuf,
}

impl Batch {
    pub(super) fn lines<T: DeserializeOwned>(&self) -> Vec<T> {
        text_of(&self.path).lines().filter_map(parse).collect()
    }

    pub(super) fn is_sealed(&self) -> bool {
        self.id.is_some()
    }

    pub(super) fn is_among(&self, ids: &[String]) -> bool {
        self.id.as_ref().is_some_and(|id| ids.contains(id))
    }
}

/// The folder of logs and batches.
#[derive(Clone, Debug)]
pub(super) struct Journal {
    pub(super) folder: PathBuf,
}

/// The right to write. It is held for a few system calls, and never across the network.
pub(super) struct Writer<'a> {
    journal: &'a Journal,
    _lock: File,
}

impl Journal {
    pub(super) fn of(data: &Path) -> Self {
        Self { folder: data.join(FOLDER) }
    }

    pub(super) fn log(&self, stream: Stream) -> PathBuf {
        self.folder.join(format!("{}.jsonl", stream.name()))
    }

    pub(super) fn writer(&self) -> io::Result<Writer<'_>> {
        let lock = jsonl::open_shared(&self.folder.join("lock"), 0o600)?;
        lock.lock()?;
        Ok(Writer { journal: self, _lock: lock })
    }

    /// The batches and logs of these streams, sorted by name.
    pub(super) fn batches(&self, streams: &[Stream]) -> Vec<Batch> {
        let batch = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (start, rest) = name.split_once('.')?;
            let stream = *streams.iter().find(|stream| stream.name() == start)?;
            let id = match rest {
                "jsonl" => None,
                _ => Some(rest.strip_suffix(".batch")?.to_owned()),
            };
            Some(Batch { stream, id, path: entry.path() })
        };
        let mut batches = Vec::from_iter(disk::entries(&self.folder).filter_map(batch));
        batches.sort_by(|a, b| a.path.cmp(&b.path));
        batches
    }
}

impl Writer<'_> {
    pub(super) fn append(&self, path: &Path, record: &impl Serialize) -> io::Result<()> {
        let fields = serde_json::to_string(record)?;
        let file = jsonl::open_shared(path, 0o600)?;
        jsonl::append_lines(&file, &format!("{START}{}\n", &fields[1..]))
    }

    /// Makes a batch of the file at `from`, if there is one.
    pub(super) fn seal(&self, stream: Stream, from: &Path) -> io::Result<()> {
        let id = RandomState::new().hash_one((SystemTime::now(), std::process::id()));
        let to = self.journal.folder.join(format!("{}.{id:016x}.batch", stream.name()));
        match fs::rename(from, to) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

/// Empty if there is no such file.
pub(super) fn text_of(path: &Path) -> String {
    teamai_base::state::read_text(path).ok().flatten().unwrap_or_default()
}

pub(super) fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    line.starts_with(START).then(|| serde_json::from_str(line).ok())?
}

/// In seconds since 1970.
pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Whether a file was written in the last `span` seconds.
pub(super) fn is_fresh(path: &Path, span: i64) -> bool {
    let written = path.metadata().and_then(|metadata| metadata.modified()).ok();
    let written = written.and_then(|time| jiff::Timestamp::try_from(time).ok());
    written.is_some_and(|time| (now() - time.as_second()).abs() < span)
}
