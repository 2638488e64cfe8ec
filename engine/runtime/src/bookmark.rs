//! What a job remembers of one session, and its place in the transcript: it gets every line once.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use teamai_base::{Machine, disk};

use crate::payload::Call;

const VERSION: u32 = 1;
/// A longer line is an image or a dump, and is skipped.
const LONGEST_LINE: u64 = 4 << 20;
/// Of more than this that is new, only the end is read.
const MOST_BYTES: u64 = 32 << 20;

/// A [`Bookmark`] as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct StoredBookmark<Notes> {
    v: u32,
    /// A hash of the transcript's path.
    of: String,
    offset: u64,
    notes: Notes,
}

/// One reader's place in one session. It is locked until dropped, and stored only by `save`.
pub(crate) struct Bookmark<Notes = ()> {
    file: File,
    of: String,
    offset: u64,
    /// What the reader remembers between calls. Never anything that the member wrote.
    pub(crate) notes: Notes,
}

impl<Notes: Default + Serialize + DeserializeOwned> Bookmark<Notes> {
    /// `reader` is a plain word. `None` if the call names no session, or a newer teamai follows it.
    pub(crate) fn open(
        machine: &Machine,
        call: &Call<'_>,
        reader: &str,
    ) -> io::Result<Option<Self>> {
        let named = |key| call.text(key).filter(|text| !text.is_empty());
        let session = named("session_id").or_else(|| named("transcript_path"));
        session.map_or(Ok(None), |session| Self::of_session(machine, session, reader))
    }

    pub(crate) fn of_session(
        machine: &Machine,
        session: &str,
        reader: &str,
    ) -> io::Result<Option<Self>> {
        let (folder, path) = place(machine, session, reader);
        if !path.exists() {
            // Not `create_dir_all`: an uninstall may just have removed the data folder.
            _ = [&machine.data().join("usage"), &folder].map(fs::create_dir);
            crate::session_files::remove_stale(&folder);
        }
        let mut file = disk::options(0o600).read(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let stored: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if stored["v"].as_u64() > Some(VERSION.into()) {
            return Ok(None);
        }
        let StoredBookmark { of, offset, notes, .. } =
            StoredBookmark::deserialize(stored).unwrap_or_default();
        Ok(Some(Self { file, of, offset, notes }))
    }

    /// What was saved for the call's session. It creates nothing.
    pub(crate) fn peek(machine: &Machine, call: &Call<'_>, reader: &str) -> Option<Notes> {
        let session = call.text("session_id").filter(|id| place(machine, id, reader).1.exists())?;
        Some(Self::of_session(machine, session, reader).ok()??.notes)
    }

    /// Gives `visit` each line that is new since the last `save`. A line that is still being
    /// written waits for the next call; at `Stop` that may be the model's last answer.
    pub(crate) fn read_new(
        &mut self,
        call: &Call<'_>,
        mut visit: impl FnMut(&mut Notes, &str),
    ) -> io::Result<()> {
        // Opening a pipe would wait for its writer.
        let Some(path) = call.text("transcript_path").filter(|path| Path::new(path).is_file())
        else {
            return Ok(());
        };
        if self.of != hash(path) {
            (self.of, self.offset) = (hash(path), 0);
        }
        let notes = &mut self.notes;
        self.offset = lines(File::open(path)?, self.offset, |line| visit(notes, line))?;
        Ok(())
    }

    pub(crate) fn save(self) -> io::Result<()> {
        let Self { mut file, of, offset, notes } = self;
        let bytes = serde_json::to_vec(&StoredBookmark { v: VERSION, of, offset, notes })?;
        file.rewind()?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)
    }
}

/// The folder of all bookmarks, and the file of one.
fn place(machine: &Machine, session: &str, reader: &str) -> (PathBuf, PathBuf) {
    let folder = machine.data().join("usage").join("sessions");
    let file = folder.join(format!("{}.{reader}.json", hash(session)));
    (folder, file)
}

/// Visits the whole lines after `offset`, and returns where the next one starts.
fn lines(mut file: File, offset: u64, mut visit: impl FnMut(&str)) -> io::Result<u64> {
    let length = file.metadata()?.len();
    // A shorter file was written anew.
    let offset = if offset > length { 0 } else { offset };
    let mut at = offset.max(length.saturating_sub(MOST_BYTES));
    file.seek(SeekFrom::Start(at))?;
    let mut reader = BufReader::with_capacity(64 << 10, file.take(length - at));
    if at > offset {
        at += reader.skip_until(b'\n')? as u64;
    }
    let mut line = Vec::new();
    loop {
        line.clear();
        let read = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
        let ended = line.ends_with(b"\n");
        if !ended && read == LONGEST_LINE {
            at += read + reader.skip_until(b'\n')? as u64;
            continue;
        }
        if !ended && serde_json::from_slice::<IgnoredAny>(&line).is_err() {
            return Ok(at);
        }
        at += read;
        let (text, _) = teamai_secrets::decode(&line);
        let text = text.trim();
        if !text.is_empty() {
            visit(text);
        }
    }
}

fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], offset: u64) -> (Vec<String>, u64) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let mut seen = Vec::new();
        let end = lines(file, offset, |line| seen.push(line.to_owned())).unwrap();
        (seen, end)
    }

    #[test]
    fn a_torn_line_waits_until_it_is_whole() {
        assert_eq!(read(b"{}\r\n{\"a\":", 0), (vec!["{}".to_owned()], 4));
        assert_eq!(read(b"{}\r\n{\"a\":1}", 4), (vec!["{\"a\":1}".to_owned()], 11));
        assert_eq!(read(b"{}\r\n{\"a\":1}\n", 11), (vec![], 12));
    }

    #[test]
    fn a_rewritten_file_is_read_from_its_start() {
        assert_eq!(read(b"{}\n", 90), (vec!["{}".to_owned()], 3));
    }

    #[test]
    fn a_huge_line_and_a_long_backlog_are_skipped() {
        let padded = |size: u64| [b"[1]\n", &vec![b'x'; size as usize][..], b"\n[2]\n"].concat();
        assert_eq!(read(&padded(LONGEST_LINE + 9), 0).0, ["[1]", "[2]"]);
        assert_eq!(read(&padded(MOST_BYTES), 0).0, ["[2]"]);
    }
}
