//! Picks up after a run that was cut short. Each of its places holds the old content or the new,
//! so a look at the disk tells which records are true; the next plan does the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use teamai_base::disk::{Disk, SAVING, entries, remove_litter};
use teamai_base::{Error, FileStat, Result, hard_links};
use teamai_plans::{Found, Place};

use super::Applier;
use super::upgrade::clean_earlier_release;
use crate::ledger::{LedgerWriter, Logged, RunState, Stored, rebase};
use crate::plan::{Observer, Probe};

/// Brings the ledger in line with the disk. A plan may do it: the only other write is the rest of one
/// that was cut short in place.
pub(crate) fn recover(ledger: &LedgerWriter) -> Result<()> {
    for run in ledger.runs_in(RunState::Started)? {
        let steps = ledger.steps(run)?.unwrap_or_default();
        for path in steps.iter().filter(|it| it.write.is_some()).map(|it| &it.place.path) {
            hard_links::finish(path).map_err(Error::io("finish writing", path))?;
        }
        let probes = steps.iter().filter_map(|step| {
            Some((step, Probe { place: &step.place, subject: step.subject()?, known: None }))
        });
        let (steps, probes): (Vec<_>, Vec<_>) = probes.unzip();
        let observations = Observer::default().look(&probes);
        ledger.atomically(|| {
            let outcomes = steps.into_iter().zip(observations).map(|(step, observed)| {
                let landed = step.write.as_ref().is_none_or(|write| match write.now {
                    Some(now) => observed.found == Found::Content(now),
                    // A folder may have taken the place of the file.
                    None => matches!(observed.found, Found::Nothing | Found::Obstacle),
                });
                StepOutcome { step, landed, stat: None }
            });
            confirm(ledger, &outcomes.collect::<Vec<_>>())?;
            ledger.set_state(run, RunState::Settled)
        })?;
    }
    Ok(())
}

/// What became of one step.
pub(super) struct StepOutcome<'a> {
    pub step: &'a Logged,
    pub(super) landed: bool,
    pub stat: Option<FileStat>,
}

/// Records what became of a run's steps.
pub(super) fn confirm(ledger: &LedgerWriter, outcomes: &[StepOutcome<'_>]) -> Result<()> {
    let mut documents: BTreeMap<&Path, bool> = BTreeMap::new();
    for &StepOutcome { step, landed, stat } in outcomes {
        if landed {
            record(ledger, step, stat)?;
        }
        if step.place.entry.is_some() {
            *documents.entry(&step.place.path).or_default() |= landed && step.write.is_some();
        }
    }
    documents.into_iter().try_for_each(|(path, written)| ledger.confirm_marks(path, written))
}

fn record(ledger: &LedgerWriter, step: &Logged, stat: Option<FileStat>) -> Result<()> {
    // A stat vouches for the recorded content, which a merged file does not hold.
    let recorded = step.after.as_ref().map(|record| record.fingerprint);
    let stat = stat.filter(|_| step.write.as_ref().is_none_or(|write| write.now == recorded));
    ledger.put_record(&step.place, step.before.as_ref(), step.after.as_ref(), stat)?;
    match (&step.after, &step.write) {
        (Some(record), Some(write)) if write.shared => ledger.share_record(&step.place, record),
        _ => Ok(()),
    }
}

/// Removes the temporary files and empty folders that interrupted runs left.
pub(super) fn sweep(applier: &Applier<'_>, disk: &Disk) -> Result<()> {
    let (ledger, data) = (applier.ledger, applier.machine.data());
    clean_earlier_release(applier.machine, ledger, || Stored::read(applier.machine))?;
    // Elsewhere, the next run saves the same file again, by way of the same name.
    let (bin, hooks) = (data.join("bin"), data.join("bin").join("hooks"));
    for folder in BTreeSet::from([&data, &bin, &hooks, &applier.install.data]) {
        let _ = fs::remove_file(folder.join(SAVING));
    }
    prune(ledger, disk, ledger.take_stuck_folders()?)?;
    for run in ledger.runs_in(RunState::Settled)? {
        remove_litter(&data.join("backups"), &|name| name == SAVING);
        remove_empty_folders(&data.join("backups"));
        let steps = ledger.steps(run)?.unwrap_or_default();
        let writing = || steps.iter().enumerate().filter(|(_, step)| step.write.is_some());
        let staged = writing().map(|(index, step)| Logged::staging_path(&step.place, run, index));
        // One in a folder that has become read-only waits for a later run, and stops nothing.
        if staged.filter(|path| path.exists() && disk.remove_file(path).is_err()).count() > 0 {
            continue;
        }
        ledger.atomically(|| {
            prune(ledger, disk, writing().filter_map(|(_, it)| folder_of(&it.place)).collect())?;
            ledger.set_state(run, RunState::Swept)
        })?;
    }
    Ok(())
}

pub(super) fn folder_of(place: &Place) -> Option<PathBuf> {
    place.path.parent().map(Path::to_owned)
}

fn remove_empty_folders(folder: &Path) {
    let below = entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    below.for_each(|entry| remove_empty_folders(&entry.path()));
    let _ = fs::remove_dir(folder);
}

/// Removes each of these folders, and of those above them, that teamai created and that is empty.
pub(super) fn prune(
    ledger: &LedgerWriter,
    disk: &Disk,
    mut folders: BTreeSet<PathBuf>,
) -> Result<()> {
    // A folder sorts before everything in it.
    while let Some(folder) = folders.pop_last() {
        if !ledger.made_folder(&folder)? {
            continue;
        }
        match disk.remove_folder(&folder).map_err(|error| error.kind()) {
            Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) if folder.exists() => {
                ledger.add_stuck_folder(&folder)?
            }
            Err(_) if folder.exists() => {}
            _ => {
                ledger.drop_folder(&folder)?;
                folders.extend(folder.parent().map(Path::to_owned));
            }
        }
    }
    Ok(())
}

/// Moves the records whose roots a plan found to have moved. Whether there were any.
pub(crate) fn follow_moves(ledger: &LedgerWriter) -> Result<bool> {
    let moved = ledger.moved.take();
    if moved.is_empty() {
        return Ok(false);
    }
    ledger.atomically(|| {
        for (place, record, _) in ledger.all_records()? {
            let Some(real) = moved.get(&record.root) else { continue };
            let (mut new_place, mut new_record) = (place.clone(), record.clone());
            rebase(&mut new_place, &mut new_record.root, real);
            ledger.put_record(&place, Some(&record), None, None)?;
            ledger.put_record(&new_place, None, Some(&new_record), None)?;
        }
        moved.iter().try_for_each(|(root, real)| ledger.follow_move(root, real))
    })?;
    Ok(true)
}
