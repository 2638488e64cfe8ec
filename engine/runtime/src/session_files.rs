//! Files kept for one session: its start's context, until the first prompt of a host that needs it then.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use teamai_base::{Machine, disk};

/// How long a session's files outlast its last use of them.
const LONGEST_QUIET: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `None` unless the session's id is safe as a file name.
pub(crate) fn file(machine: &Machine, session: &str) -> Option<PathBuf> {
    let plain = session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (plain && (1..=128).contains(&session.len())).then(|| machine.data().join("held").join(session))
}

pub(crate) fn keep(file: &Path, context: &str) -> io::Result<()> {
    file.parent().into_iter().for_each(remove_stale);
    let mut file = disk::touch_private(file)?;
    file.set_len(0).and_then(|()| file.write_all(context.as_bytes()))
}

/// Removes the files of the sessions that have long been quiet.
pub(crate) fn remove_stale(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > LONGEST_QUIET) {
            _ = fs::remove_file(entry.path());
        }
    }
}

pub(crate) fn take(file: &Path) -> Option<String> {
    let context = fs::read_to_string(file).ok()?;
    _ = fs::remove_file(file);
    Some(context)
}
