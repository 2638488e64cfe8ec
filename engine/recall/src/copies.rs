//! Read-only copies of the texts that the member has no file of, so that every hit can be opened.

use std::io;
use std::path::Path;

use teamai_base::access::replace_file;
use teamai_base::disk::{self, StagedMode};

/// An edit of a copy would reach no one, and be lost.
const READ_ONLY: u32 = 0o400;

/// Whole or not at all, since an agent may be reading it. The caller holds the index's lock.
pub(crate) fn write(path: &Path, text: &str) -> io::Result<()> {
    disk::put(path, |new| {
        disk::write_new(new, text.as_bytes(), StagedMode::Returned(READ_ONLY), false)
    })
}

/// Writes the copy again if it was lost or cut short. It needs no lock.
pub(crate) fn mend(path: &Path, text: &str) -> io::Result<()> {
    let is_whole = path.metadata().is_ok_and(|file| file.len() == text.len() as u64);
    if is_whole { Ok(()) } else { replace_file(path, text.as_bytes(), READ_ONLY) }
}

/// Also removes the folders that this leaves empty, below `root`.
pub(crate) fn remove(root: &Path, name: &str) {
    let path = root.join(name);
    if std::fs::remove_file(&path).is_ok() {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
        folders.map(std::fs::remove_dir).take_while(Result::is_ok).for_each(drop);
    }
}
