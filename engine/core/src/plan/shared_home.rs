//! Recognises a `~/.agents` that an interrupted run left half made.
//!
//! A `~/.agents` without teamai's mark passes for an installed tool. The mark is written first and
//! removed last, but a run can still end between it and the folder.

use std::path::{Path, PathBuf};

use teamai_base::{Machine, Result, real_path};

use crate::ledger::Ledger;

/// The folder, if teamai made it and nothing has arrived in it.
pub(crate) fn unfinished(machine: &Machine, ledger: &Ledger) -> Result<Option<PathBuf>> {
    let folder = machine.home.join(".agents");
    let bare = !folder.join(".teamai").exists() && holds_nothing(&folder);
    Ok((bare && ledger.made_folder(&real_path(&folder))?).then_some(folder))
}

fn holds_nothing(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|entries| {
        entries.flatten().all(|entry| match entry.file_type() {
            Ok(kind) if kind.is_dir() => holds_nothing(&entry.path()),
            _ => entry.file_name().to_string_lossy().starts_with(".teamai-"),
        })
    })
}
