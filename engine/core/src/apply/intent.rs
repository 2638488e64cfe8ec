//! What is stored before the first write: the journal, before-images, new folders and backups.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use teamai_base::{Error, Result, disk, lists};
use teamai_plans::{Action, Content, Fingerprint, Reason};

use super::Applier;
use super::backups::{backup_of, without_values};
use super::write::Job;
use crate::ledger::{Image, Intent, LedgerWriter, Logged, Record, Stored};
use crate::plan::{SharedBytes, Step, read_file, value_bytes};

/// One entry for each job. The contents that the entries refer to are stored on the way.
pub(super) fn journal(applier: &Applier<'_>, jobs: &[Job<'_>]) -> Result<Vec<Logged>> {
    let (ledger, keeper) = (applier.ledger, Keeper { applier, stored: OnceCell::new() });
    note_folders(ledger, jobs)?;
    folders_in_the_way(jobs).iter().try_for_each(|folder| ledger.add_folder(folder))?;
    let mut images = before_images(&keeper, jobs)?;
    let mut kept = HashSet::new();
    let mut journal = Vec::with_capacity(jobs.len());
    for &Job { index, step, .. } in jobs {
        match step.want.as_ref().filter(|(record, _)| kept.insert(record.source)) {
            Some((_, Content::Bytes { bytes, .. })) => _ = ledger.keep_content(bytes)?,
            Some((record, Content::Entry { value, .. })) => {
                let bytes = value_bytes(&step.place, value);
                // One whose value cannot be found is not kept at all.
                match record.holds_secret() {
                    true => _ = keeper.keep_masked(step, &bytes)?,
                    false => _ = ledger.keep_content(&bytes)?,
                }
            }
            Some((_, Content::Blob { .. })) | None => {}
        }
        let Step { now, shared, .. } = *step;
        let write = step.writes().then(|| Intent { was: images.remove(&index), now, shared });
        let (before, after) = (step.before.clone(), step.after.clone());
        journal.push(Logged { place: step.place.clone(), before, after, write });
    }
    Ok(journal)
}

/// Stores contents with none of the member's values in them.
struct Keeper<'a> {
    applier: &'a Applier<'a>,
    stored: OnceCell<Stored>,
}

impl Keeper<'_> {
    /// `None`, and nothing is stored, if the entry has no value in it.
    fn keep_masked(&self, step: &Step, entry: &[u8]) -> Result<Option<Fingerprint>> {
        let (ledger, hash) = (self.applier.ledger, Fingerprint::of_bytes(entry));
        let owner = ledger.owners()?.into_iter().find(|it| it.id == step.subject().owner);
        let stored = self.stored.get_or_init(|| Stored::read(self.applier.machine));
        let masked = stored.mask(entry, owner.as_ref().map_or("", |it| &it.team));
        masked.has_values().then(|| ledger.keep_masked(hash, &masked).map(|()| hash)).transpose()
    }

    fn keep_image(&self, step: &Step, bytes: &[u8]) -> Result<Fingerprint> {
        let ledger = self.applier.ledger;
        let mut owners = Vec::from_iter(step.before.clone());
        if step.shared {
            owners.extend(ledger.records_at(&step.place)?.into_values());
        }
        owners.retain(Record::holds_secret);
        // Its value may be gone by now, so only the mask of its delivery is sure to cover it.
        if let Some(hash) = owners.iter().find(|it| step.finds(it)).and_then(Record::content) {
            return Ok(hash);
        }
        if step.decision.is_some_and(|(_, reason)| reason == Reason::Withdrawn) {
            return Ok(Fingerprint::of_bytes(bytes));
        }
        let may_hold = !owners.is_empty() || step.subject().holds_secret();
        let masked = if may_hold { self.keep_masked(step, bytes)? } else { None };
        masked.map_or_else(|| ledger.keep_content(bytes), Ok)
    }
}

/// What each job is about to replace or remove, by the job's index.
fn before_images(keeper: &Keeper<'_>, jobs: &[Job<'_>]) -> Result<HashMap<usize, Image>> {
    let writing = jobs.iter().filter(|job| job.step.writes());
    let found = writing.filter_map(|job| Some((&job.step.place.path, (job, job.step.found()?))));
    let mut images = HashMap::new();
    // A place that cannot be read now fails the last look before its write, and is left alone.
    for (path, jobs) in lists::grouped(found) {
        let places = Vec::from_iter(jobs.iter().map(|(it, _)| (&it.step.place, it.step.subject())));
        let contents: Vec<Option<(Vec<u8>, bool)>> = if places.iter().all(|it| it.0.entry.is_none())
        {
            vec![read_file(path).ok().map(|(_, content)| content)]
        } else {
            let values = SharedBytes::take(path).and_then(|snapshot| snapshot.values_at(&places));
            let found = places.iter().zip(values.unwrap_or_default());
            found.map(|((place, _), value)| Some((value_bytes(place, &value?), false))).collect()
        };
        let mode = teamai_base::access::plain_mode(path);
        for ((job, fingerprint), content) in jobs.into_iter().zip(contents) {
            let Some((bytes, executable)) = content else { continue };
            let content = keeper.keep_image(job.step, &bytes)?;
            images.insert(job.index, Image { fingerprint, content, executable, mode });
        }
    }
    Ok(images)
}

/// Records the folders that these jobs will create, so that a removal can take them away again.
pub(super) fn note_folders(ledger: &LedgerWriter, jobs: &[Job<'_>]) -> Result<()> {
    let mut missing: HashMap<&std::ffi::OsStr, bool> = HashMap::new();
    for Job { step, .. } in jobs {
        let root = step.subject().root.as_os_str().len();
        let folders = step.place.path.ancestors().skip(1);
        let new: Vec<&Path> =
            folders.take_while(|folder| !missing.contains_key(folder.as_os_str())).collect();
        if step.action() == Some(Action::Create) {
            for folder in new.into_iter().rev() {
                let above = folder.parent().and_then(|parent| missing.get(parent.as_os_str()));
                let absent = above == Some(&true) || !folder.is_dir();
                missing.insert(folder.as_os_str(), absent);
                absent.then(|| ledger.add_folder(folder)).transpose()?;
            }
        } else if is_recognised(step) && step.place.entry.is_none() {
            // The lost ledger knew these. Below the root they exist for the team's files alone.
            new.into_iter()
                .filter(|folder| folder.as_os_str().len() > root)
                .try_for_each(|folder| ledger.add_folder(folder))?;
        }
    }
    Ok(())
}

/// The folders at and below each place where a file is to be. They go, whoever made them.
pub(super) fn folders_in_the_way(jobs: &[Job<'_>]) -> BTreeSet<PathBuf> {
    let late = jobs.iter().filter(|job| job.step.late && job.step.writes());
    let mut open: Vec<PathBuf> = late.map(|job| job.step.place.path.clone()).collect();
    let mut folders = BTreeSet::new();
    while let Some(path) = open.pop() {
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            open.extend(disk::entries(&path).map(|entry| entry.path()));
            folders.insert(path);
        }
    }
    folders
}

/// Whether the step takes over a copy that teamai delivered and has no record of.
fn is_recognised(step: &Step) -> bool {
    let adopted = matches!(step.decision, Some((_, Reason::AlreadyThere | Reason::EarlierVersion)));
    step.inferred || (adopted && step.after.as_ref().is_some_and(|record| !record.members_first))
}

/// Copies each file in which text of the member's is about to be overwritten. Unlike before-images,
/// these copies are plain files, and teamai never removes them. They lack the values that it wrote.
pub(super) fn back_up(applier: &Applier<'_>, jobs: &[Job<'_>]) -> Result<Vec<(PathBuf, PathBuf)>> {
    let forced = [Reason::Enforced, Reason::Replaced, Reason::Displaced];
    let overwritten =
        jobs.iter().filter(|job| job.step.decision.is_some_and(|it| forced.contains(&it.1)));
    let files: BTreeSet<&PathBuf> = overwritten.map(|job| &job.step.place.path).collect();
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let (machine, mut given) = (applier.machine, applier.ledger.records_with_values()?);
    let wanted =
        jobs.iter().filter_map(|job| Some((job.step.place.clone(), job.step.desired()?.clone())));
    given.extend(wanted.filter(|(_, record)| record.holds_secret()));
    let stored =
        (given.iter().any(|(place, _)| files.contains(&place.path))).then(|| Stored::read(machine));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let folder = machine.data().join("backups").join(now.as_millis().to_string());
    let copy = |path: &PathBuf| {
        let backup = backup_of(path, &folder, machine);
        let mut bytes = std::fs::read(path).map_err(Error::io("back up", path))?;
        if let Some(stored) = &stored {
            bytes = without_values(bytes, path, &given, stored);
        }
        disk::save(&backup, &bytes).map_err(Error::io("write", &backup))?;
        Ok((path.clone(), backup))
    };
    files.into_iter().map(copy).collect()
}
