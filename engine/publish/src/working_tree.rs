//! Writes files of a team repo's working tree, each whole or not at all.

use std::path::Path;
use std::{fs, io};

use teamai_base::disk::{self, StagedMode};
use teamai_base::{Error, Result};

/// Replaces or creates a file in a checkout. `None` removes it.
pub fn write_in_checkout(file: &Path, bytes: Option<&[u8]>) -> Result<()> {
    match bytes {
        None => fs::remove_file(file).map_err(Error::io("remove", file)),
        Some(bytes) if file.exists() => disk::save(file, bytes).map_err(Error::io("write", file)),
        Some(bytes) => create(&teamai_base::real_path(file), bytes, false),
    }
}

/// Fails if the file exists. Unlike teamai's own files, it gets the usual permissions.
pub(crate) fn create(file: &Path, bytes: &[u8], executable: bool) -> Result<()> {
    let stage = |staged: &Path| {
        disk::write_new(staged, bytes, StagedMode::New { executable }, false)?;
        file.symlink_metadata().map_or(Ok(()), |_| Err(io::ErrorKind::AlreadyExists.into()))
    };
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| disk::put(file, stage)).map_err(Error::io("write", file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn creating_replaces_nothing_and_leaves_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("new/a.md");
        create(&file, b"one", false).unwrap();
        assert!(create(&file, b"two", false).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"one");
        assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 1);
    }
}
