//! Keeps the context of a session's start until its first prompt, for a host that needs it later.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use teamai_base::Machine;

/// A session that never gets a prompt leaves its file behind for this long.
const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `None` unless the session's id is safe as a file name.
pub(crate) fn file(machine: &Machine, session: &str) -> Option<PathBuf> {
    let plain = session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (plain && (1..=128).contains(&session.len())).then(|| machine.data().join("held").join(session))
}

pub(crate) fn keep(file: &Path, context: &str) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)?.flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > KEPT) {
            _ = fs::remove_file(entry.path());
        }
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(file)?.write_all(context.as_bytes())
}

pub(crate) fn take(file: &Path) -> Option<String> {
    let context = fs::read_to_string(file).ok()?;
    _ = fs::remove_file(file);
    Some(context)
}
