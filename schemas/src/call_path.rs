//! Which file a tool call's path names. Rules, hooks and the built-in agent must agree on that.

use std::path::{Component, Path, PathBuf};

/// `given` from `directory`, or after `~/` from `home`, with no `..`. No link is followed.
pub fn call_path(given: &str, directory: &Path, home: &Path) -> PathBuf {
    tidy(&given.strip_prefix("~/").map_or_else(|| directory.join(given), |it| home.join(it)))
}

pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            part => whole.push(part),
        }
    }
    whole
}
