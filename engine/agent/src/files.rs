//! Reads files and folders that may be missing or unreadable.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths in a folder. None if it cannot be listed.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The bytes of a regular file. A pipe or a device could block for ever.
pub fn read_regular(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| fs::read(file).ok())?
}
