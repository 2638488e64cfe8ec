//! Lets a file take a place that the same plan's removals will free: when a file became a folder or
//! the reverse, and when only the spelling of a name changed on a disk that ignores that.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;
use teamai_base::{Result, disk};
use teamai_plans::{Action, Found, Reason};

use super::step::Step;
use crate::ledger::Ledger;

pub(super) fn make_room(steps: &mut [Step], ledger: &Ledger) -> Result<()> {
    let is_file = |step: &Step| step.place.entry.is_none();
    let deleted = steps.iter().filter(|step| step.deletes() && is_file(step));
    let deleted: HashSet<PathBuf> = deleted.map(|step| step.place.path.clone()).collect();
    let by_spelling: HashMap<String, &PathBuf> =
        deleted.iter().map(|it| (folded(it), it)).collect();
    let mut renamed = HashSet::new();
    for step in steps.iter_mut().filter(|it| it.want.is_some() && is_file(it)) {
        let path = &step.place.path;
        let freed = match step.observed.found {
            Found::Obstacle if step.before.is_none() => {
                path.ancestors().any(|above| deleted.contains(above))
                    || empties(path, &deleted, ledger)?
            }
            Found::Content(_) if !deleted.is_empty() => {
                let old = by_spelling.get(&folded(path)).filter(|old| are_one_file(old, path));
                renamed.extend(old.filter(|_| step.before.is_some()).copied());
                old.is_some() && step.before.is_none()
            }
            _ => false,
        };
        if freed {
            step.after = step.desired().cloned();
            step.now = step.after.as_ref().map(|record| record.fingerprint);
            (step.decision, step.observed, step.late) =
                (Some((Action::Create, Reason::New)), Found::Nothing.into(), true);
        }
    }
    // A run that was cut short has left the record of the old name.
    for step in steps.iter_mut().filter(|it| it.deletes() && renamed.contains(&it.place.path)) {
        step.decision = None;
    }
    Ok(())
}

/// A path without its letter case, and with its accents in one form.
fn folded(path: &Path) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(&path.to_string_lossy()).to_lowercase()
}

/// Whether two paths that both exist, and differ only in spelling, are one file. They are if the
/// folder in which they part does not list both names.
fn are_one_file(a: &Path, b: &Path) -> bool {
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let names = [a, b].map(|path| path.iter().nth(same));
    let listed = disk::entries(&PathBuf::from_iter(a.iter().take(same)));
    listed.filter(|it| names.contains(&Some(&it.file_name()))).count() == 1
}

/// Whether the folder goes once `files` are deleted. An empty one goes only if teamai made it, as
/// when a run was cut short between the removals and the write.
pub(super) fn empties(folder: &Path, files: &HashSet<PathBuf>, ledger: &Ledger) -> Result<bool> {
    let Ok(entries) = folder.read_dir() else { return Ok(false) };
    let inside: Vec<_> = entries.flatten().filter(|it| !disk::is_folder_litter(it)).collect();
    for entry in inside.iter().filter(|entry| !files.contains(&entry.path())) {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if !is_folder || !empties(&entry.path(), files, ledger)? {
            return Ok(false);
        }
    }
    Ok(!inside.is_empty() || ledger.made_folder(folder)?)
}
