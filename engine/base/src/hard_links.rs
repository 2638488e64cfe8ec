//! Writes a file that has other hard links, which a rename would split from it.
//!
//! Such a file is written in place. Its old and new bytes are first put beside it, so that a write
//! which was cut short can be told from a later edit, and finished.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// What tells a file with several hard links from all others. `None` for any other path.
pub fn shared_id(path: &Path) -> Option<(u64, u64)> {
    let about = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    let (links, id) = {
        use std::os::unix::fs::MetadataExt;
        (about.nlink(), (about.dev(), about.ino()))
    };
    #[cfg(windows)]
    let (links, id) = {
        let about = winapi_util::file::information(fs::File::open(path).ok()?).ok()?;
        (about.number_of_links(), (about.volume_serial_number(), about.file_index()))
    };
    // A store that shares read-only files, as Nix does, must not see a write.
    (links > 1 && !about.permissions().readonly()).then_some(id)
}

/// Where the old and the new bytes are while `path` is written.
fn journal(path: &Path) -> [PathBuf; 2] {
    let name = path.file_name().unwrap_or_default().display();
    ["old", "new"].map(|side| path.with_file_name(format!(".teamai-{name}.{side}.tmp")))
}

/// Gives `path` the bytes and the mode of `staged`, which goes. `midway` is for tests to stop at.
pub(crate) fn overwrite(
    staged: &Path,
    path: &Path,
    midway: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let [old, new] = journal(path);
    let sync = |file: &Path| OpenOptions::new().write(true).open(file)?.sync_all();
    let keep = || fs::copy(path, &old).and_then(|_| sync(&old)).and_then(|()| sync(staged));
    let written = keep().and_then(|()| fs::rename(staged, &new)).and_then(|()| {
        fs::set_permissions(path, new.metadata()?.permissions())?;
        // The old bytes need no more room than they had.
        fill(path, &fs::read(&new)?, midway)
            .or_else(|error| fill(path, &fs::read(&old)?, || Ok(())).and(Err(error)))
    });
    finish(path).and(written)
}

fn fill(path: &Path, bytes: &[u8], midway: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.write_all(bytes).and_then(|()| midway())?;
    file.set_len(bytes.len() as u64).and_then(|()| file.sync_all())
}

/// Completes a write of `path` that was cut short, if there is one, and removes its journal.
pub fn finish(path: &Path) -> io::Result<()> {
    let files = journal(path);
    let Ok(old) = fs::read(&files[0]) else { return Ok(()) };
    if let (Ok(new), Ok(now)) = (fs::read(&files[1]), fs::read(path)) {
        let written = now.iter().zip(&new).take_while(|(a, b)| a == b).count();
        if now != old && now != new && now[written..] == *old.get(written..).unwrap_or_default() {
            fill(path, &new, || Ok(()))?;
        }
    }
    let _ = fs::remove_file(&files[1]);
    fs::remove_file(&files[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_write_is_finished_and_a_later_edit_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        for (now, after) in [("newold text", "new"), ("ne old text", "new"), ("an edit", "an edit")]
        {
            let [old, new] = journal(&path);
            let texts = [(&old, "an old text"), (&new, "new"), (&path, now)];
            texts.iter().for_each(|(file, text)| fs::write(file, text).unwrap());
            finish(&path).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), after);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }
}
