//! Logs of JSON lines, which are only appended to. A line counts once its newline is written.
//!
//! A [`Log`] has one writer at a time. A log that any process may add to is opened with
//! [`open_shared`] and written with [`append_lines`].

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::options;

/// A log for its owner's eyes only. The caller holds the lock that makes it the only writer.
pub struct Log {
    file: File,
    /// Where the last whole line that we know of ends.
    end: u64,
}

impl Log {
    /// Creates the file if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        // Windows locks a file only through a handle that can read it.
        let file = options(0o600).read(true).create(true).truncate(false).open(path)?;
        Ok(Self { file, end: 0 })
    }

    /// The lines that this handle has not seen. What a kill or a full disk left of one is cut off.
    pub fn catch_up(&mut self) -> io::Result<Vec<u8>> {
        if self.file.metadata()?.len() == self.end {
            return Ok(Vec::new());
        }
        let new = whole_lines(&mut self.file, self.end)?;
        self.end += new.len() as u64;
        self.file.set_len(self.end).map(|()| new)
    }

    pub fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(value)? + "\n";
        self.catch_up()?;
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(line.as_bytes())?;
        self.end += line.len() as u64;
        Ok(())
    }

    /// Makes what was appended outlast a power cut.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

/// Opens a log that others may append to as well. A new one gets the mode `bits`, less the umask.
///
/// Its folder is created, but none above that, which an uninstall may just have removed.
pub fn open_shared(path: &Path, bits: u32) -> io::Result<File> {
    let open = || options(bits).read(true).create(true).append(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            _ = fs::create_dir(folder);
            open()
        }
        (opened, _) => opened,
    }
}

/// Appends whole `lines` in one write, so that those of processes side by side never mix. A torn
/// last line is kept, and ended first.
pub fn append_lines(mut file: &File, lines: &str) -> io::Result<()> {
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    let gap = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{gap}{lines}").as_bytes())
}

/// The records from `offset` on, which is moved past them. A damaged line is passed over, and a
/// file that cannot be read is empty.
pub fn read<T: DeserializeOwned>(path: &Path, offset: &mut u64) -> Vec<T> {
    let text = read_lines(path, *offset).unwrap_or_default();
    *offset += text.len() as u64;
    parse(&text).collect()
}

/// The bytes of the whole lines from `offset` on.
pub fn read_lines(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    whole_lines(&mut File::open(path)?, offset)
}

/// Each line, without its ending.
pub fn split(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)
}

/// The record on each line that has one.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> impl Iterator<Item = T> {
    split(text).filter_map(|line| serde_json::from_slice(line).ok())
}

fn whole_lines(file: &mut File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_writer_cuts_off_a_torn_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        fs::write(&path, "1\r\n[2, 3").unwrap();
        let mut offset = 0;
        assert_eq!(read::<u8>(&path, &mut offset), [1]);
        Log::open(&path).unwrap().append(&4).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "1\r\n4\n");
        assert_eq!(read::<u8>(&path, &mut offset), [4]);
    }

    #[test]
    fn a_shared_log_keeps_a_torn_line_apart() {
        let folder = tempfile::tempdir().unwrap();
        assert!(open_shared(&folder.path().join("gone/new/log"), 0o600).is_err());
        let path = folder.path().join("new/log");
        for lines in ["1\n[2", "3\n", "4\n"] {
            append_lines(&open_shared(&path, 0o600).unwrap(), lines).unwrap();
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), "1\n[2\n3\n4\n");
        assert_eq!(read::<u8>(&path, &mut 0), [1, 3, 4]);
    }
}
