//! Files of JSON lines that are only appended to. A line counts once its newline is written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;

pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// For its owner alone.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// Writes a file whole, and fails if there is one already.
pub(super) fn create(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

/// The whole lines from `offset` on. Empty if the file cannot be read.
pub(super) fn read_from(path: &Path, offset: u64) -> Vec<u8> {
    File::open(path).and_then(|mut file| whole(&mut file, offset)).unwrap_or_default()
}

fn whole(file: &mut File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    Ok(bytes)
}

pub(super) fn split(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)
}

pub(super) struct Appender {
    pub(super) file: File,
    /// Where the last whole line that we know of ends.
    end: u64,
}

impl Appender {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        open(path).map(|file| Self { file, end: 0 })
    }

    /// The lines that others have added. What a kill or a full disk left of one is cut off.
    pub(super) fn catch_up(&mut self) -> io::Result<Vec<u8>> {
        if self.file.metadata()?.len() == self.end {
            return Ok(Vec::new());
        }
        let new = whole(&mut self.file, self.end)?;
        self.end += new.len() as u64;
        self.file.set_len(self.end).map(|()| new)
    }

    pub(super) fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(&line)?;
        self.end += line.len() as u64;
        Ok(())
    }
}
