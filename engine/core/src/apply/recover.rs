//! Picks up after a run that was cut short. Each of its places holds the old content or the new,
//! so a look at the disk tells which records are true; the next plan does the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use teamai_base::Error;
use teamai_base::disk::{Disk, SAVING, remove_litter};
use teamai_plans::{Fingerprint, Found};

use crate::LockedState;
use crate::copies::{Stored, clean_earlier_release};
use crate::ledger::{Ledger, Logged, OwnerId, State};
use crate::plan::{FileStat, Observer, Probe, Step};

/// Longer than a run takes to write, and than an editor leaves a file empty while it saves.
const A_WHILE: Duration = Duration::from_secs(60);

/// Brings the ledger in line with the disk. It writes nothing else, so a plan may do it.
pub(crate) fn settle(ledger: &Ledger) -> Result<(), Error> {
    for run in ledger.runs_in(State::Started)? {
        let steps = ledger.steps(run)?.unwrap_or_default();
        let steps: Vec<(&Logged, Probe<'_>)> = steps
            .iter()
            .filter_map(|step| {
                Some((step, Probe { place: &step.place, subject: step.subject()?, known: None }))
            })
            .collect();
        let (steps, probes): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        let sights = Observer::default().look(&probes);
        ledger.atomically(|| {
            let fates = steps.into_iter().zip(sights).map(|(step, sight)| {
                let landed = step.write.as_ref().is_none_or(|write| match write.now {
                    Some(now) => sight.found == Found::Content(now),
                    // A folder may have taken the place of the file.
                    None => matches!(sight.found, Found::Nothing | Found::Obstacle),
                });
                Fate { step, landed, stamp: None }
            });
            confirm(ledger, &fates.collect::<Vec<_>>())?;
            ledger.set_state(run, State::Settled)
        })?;
    }
    Ok(())
}

/// What became of one step.
pub(super) struct Fate<'a> {
    pub(super) step: &'a Logged,
    pub(super) landed: bool,
    pub(super) stamp: Option<FileStat>,
}

/// Records what became of a run's steps.
pub(super) fn confirm(ledger: &Ledger, fates: &[Fate<'_>]) -> Result<(), Error> {
    let mut documents: BTreeMap<&Path, bool> = BTreeMap::new();
    for &Fate { step, landed, stamp } in fates {
        if landed {
            record(ledger, step, stamp)?;
        }
        if step.place.entry.is_some() {
            *documents.entry(&step.place.path).or_default() |= landed && step.write.is_some();
        }
    }
    documents.into_iter().try_for_each(|(path, written)| ledger.settle_marks(path, written))
}

fn record(ledger: &Ledger, step: &Logged, stamp: Option<FileStat>) -> Result<(), Error> {
    // A stamp vouches for the recorded content, which a merged file does not hold.
    let as_recorded = step
        .write
        .as_ref()
        .is_none_or(|write| write.now == step.after.as_ref().map(|record| record.fingerprint));
    ledger.put_record(
        &step.place,
        step.before.as_ref(),
        step.after.as_ref(),
        stamp.filter(|_| as_recorded),
    )?;
    match (&step.after, &step.write) {
        (Some(record), Some(write)) if write.shared => ledger.share_record(&step.place, record),
        _ => Ok(()),
    }
}

/// Whether the step's file is empty because a power cut came before its text reached the disk:
/// a run wrote text there, and nothing has touched the file since that run.
pub(crate) fn lost_its_text(ledger: &Ledger, own: &[OwnerId], step: &Step) -> Result<bool, Error> {
    let (Found::Content(found), None) = (step.sight.found, &step.place.entry) else {
        return Ok(false);
    };
    let empty = Fingerprint::of_file(b"");
    if found != empty.executable(false) && found != empty.executable(true) {
        return Ok(false);
    }
    let modified = step.place.path.symlink_metadata().and_then(|file| file.modified()).ok();
    let at_rest = modified.filter(|time| time.elapsed().is_ok_and(|age| age > A_WHILE));
    let Some(modified) = at_rest.and_then(|time| time.duration_since(UNIX_EPOCH).ok()) else {
        return Ok(false);
    };
    let wrote_text = |logged: &Logged| {
        let now = logged.write.as_ref().and_then(|write| write.now);
        logged.place == step.place && now.is_some_and(|now| now != found)
    };
    for holder in own {
        for run in ledger.runs(*holder)? {
            if modified.as_secs().abs_diff(run.time) <= A_WHILE.as_secs()
                && ledger.steps(run.id)?.iter().flatten().any(wrote_text)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Removes the temporary files and empty folders that interrupted runs left.
pub(super) fn sweep(session: &LockedState<'_>, disk: &Disk) -> Result<(), Error> {
    let (ledger, data) = (&session.ledger, session.machine.data());
    clean_earlier_release(session.machine, ledger, || Stored::read(session.machine))?;
    // Elsewhere, the next run saves the same file again, by way of the same name.
    let (bin, hooks) = (data.join("bin"), data.join("bin").join("hooks"));
    for folder in BTreeSet::from([&data, &bin, &hooks, &session.install.data]) {
        let _ = fs::remove_file(folder.join(SAVING));
    }
    prune_folders(ledger, disk, ledger.take_stuck_folders()?)?;
    for run in ledger.runs_in(State::Settled)? {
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
            prune(ledger, disk, writing().map(|(_, step)| step.place.path.as_path()))?;
            ledger.set_state(run, State::Swept)
        })?;
    }
    Ok(())
}

fn remove_empty_folders(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    below.for_each(|entry| remove_empty_folders(&entry.path()));
    let _ = fs::remove_dir(folder);
}

/// Removes each folder above these files that teamai created and that is empty now.
pub(super) fn prune<'a>(
    ledger: &Ledger,
    disk: &Disk,
    files: impl Iterator<Item = &'a Path>,
) -> Result<(), Error> {
    prune_folders(ledger, disk, files.filter_map(Path::parent).map(Path::to_owned).collect())
}

pub(super) fn prune_folders(
    ledger: &Ledger,
    disk: &Disk,
    mut folders: BTreeSet<PathBuf>,
) -> Result<(), Error> {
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
