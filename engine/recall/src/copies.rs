//! Read-only copies of the texts that the member has no file of, so that every hit can be opened.

use std::io::{self, Write};
use std::path::Path;

/// Whole or not at all, since an agent may be reading it.
pub(crate) fn write(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let stage = || tempfile::Builder::new().prefix(".copy").tempfile_in(folder);
    let mut file = stage().or_else(|_| std::fs::create_dir_all(folder).and_then(|()| stage()))?;
    file.write_all(text.as_bytes())?;
    // An edit here would reach no one, and be lost. Windows cannot replace a read-only file.
    #[cfg(unix)]
    file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400))?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Writes the copy again if it was lost or cut short.
pub(crate) fn mend(path: &Path, text: &str) -> io::Result<()> {
    let is_whole = path.metadata().is_ok_and(|file| file.len() == text.len() as u64);
    if is_whole { Ok(()) } else { write(path, text) }
}

/// Also removes the folders that this leaves empty, below `root`.
pub(crate) fn remove(root: &Path, name: &str) {
    let path = root.join(name);
    if std::fs::remove_file(&path).is_ok() {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
        folders.map(std::fs::remove_dir).take_while(Result::is_ok).for_each(drop);
    }
}
