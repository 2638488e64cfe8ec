//! An install's `credit/` folder: logs that hooks append to, and the batches that are cut from them.
//!
//! A log becomes a batch by a rename, which gives it an id for good. The team's branch records the
//! ids that it has taken, so a batch can be offered any number of times and counts once.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;
use teamai_base::disk;

const FOLDER: &str = "credit";
/// Starts every line. One of another version is passed over.
const START: &str = r#"{"v":1,"#;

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
        let path = self.folder.join("lock");
        let lock = open(&path).or_else(|_| {
            // Not `create_dir_all`: an uninstall may just have removed the parent.
            _ = fs::create_dir(&self.folder);
            open(&path)
        })?;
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
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut batches: Vec<Batch> = entries.filter_map(batch).collect();
        batches.sort_by(|a, b| a.path.cmp(&b.path));
        batches
    }
}

impl Writer<'_> {
    pub(super) fn append(&self, path: &Path, record: &impl Serialize) -> io::Result<()> {
        let fields = serde_json::to_string(record)?;
        let mut file = open(path)?;
        // A full disk may have cut the last line short, which must not spoil this one.
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        let gap = if last == [b'\n'] { "" } else { "\n" };
        file.write_all(format!("{gap}{START}{}\n", &fields[1..]).as_bytes())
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

    pub(super) fn replace(&self, path: &Path, text: &str) -> io::Result<()> {
        disk::save_private(path, text.as_bytes())
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

/// Empty if there is no such file.
pub(super) fn text_of(path: &Path) -> String {
    // Hooks call this, and the lossy decoder is many times slower.
    String::from_utf8(fs::read(path).unwrap_or_default())
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub(super) fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    line.starts_with(START).then(|| serde_json::from_str(line).ok())?
}

/// In seconds since 1970.
pub(super) fn now() -> i64 {
    seconds(SystemTime::now())
}

fn seconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}

/// Whether a file was written in the last `span` seconds.
pub(super) fn is_fresh(path: &Path, span: i64) -> bool {
    let written = path.metadata().and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| (now() - seconds(time)).abs() < span)
}
