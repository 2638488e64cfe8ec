//! Carries out the writes of a run. Each checks first that its place is still as the plan saw it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use teamai_base::disk::{Disk, StagedMode};
use teamai_base::threads::locked;
use teamai_base::{FileStat, Result, file_problem, hard_links, io_help, lists};
use teamai_plans::{Content, Found};
use teamai_schemas::{Address, BlobId, Blobs, Kind, Problem};

use super::{OnProgress, Progress, reversal};
use crate::ledger::{LedgerWriter, Logged, Record};
use crate::plan::guard::{is_guard, is_guarded};
use crate::plan::{
    PlanPart, SharedBytes, Step, displace, document_problem, edited, found_value, read_file, unit,
};

/// How often a document is edited again because its tool saved it in the meantime.
const ATTEMPTS: usize = 5;
const THREADS: usize = 4;

/// The blobs that were read for one resource.
type BlobCache = HashMap<BlobId, Vec<u8>>;

/// One step of a run, by its index in the run's journal.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub index: usize,
    pub step: &'a Step,
    pub blobs: Option<&'a (dyn Blobs + Sync)>,
}

/// Carries out the file writes and document edits of one run.
pub(super) struct Writer<'a> {
    pub disk: &'a Disk,
    pub run: i64,
    /// The run that this one undoes.
    pub reverts: Option<i64>,
    pub parts: &'a [PlanPart],
    /// The hard-linked files that stand at several of the plan's places.
    pub deduplicated: OnceLock<HashSet<(u64, u64)>>,
    pub progress: OnProgress<'a>,
    pub(super) total: usize,
    pub outcome: Mutex<Writes>,
}

/// Which jobs were written, and why the others were not.
#[derive(Default)]
pub(super) struct Writes {
    /// The jobs that were carried out, each with its place's stat if that can be trusted.
    pub written: HashMap<usize, Option<FileStat>>,
    pub problems: Vec<Problem>,
}

fn write_problem(path: &Path, error: &io::Error) -> Box<Problem> {
    file_problem(path, format!("cannot be written: {error}"), io_help(error))
}

fn changed_problem(path: &Path) -> Box<Problem> {
    let message = "changed while teamai was applying, so it is left alone";
    file_problem(path, message, "Run the command again.")
}

impl Writer<'_> {
    fn report(&self, written: Vec<(usize, Option<FileStat>)>, result: Result<(), Box<Problem>>) {
        let mut outcome = locked(&self.outcome);
        outcome.written.extend(written);
        outcome.problems.extend(result.err().map(|problem| *problem));
        (self.progress)(Progress::Writing { done: outcome.written.len(), total: self.total });
    }

    fn staging_path(&self, job: &Job<'_>) -> PathBuf {
        Logged::staging_path(&job.step.place, self.run, job.index)
    }

    /// Puts a staged file in its place. One with other hard links stays one file, unless a program
    /// that saves room has joined it with another of the team's.
    fn replace(&self, staged: &Path, step: &Step) -> io::Result<()> {
        let deduplicated = || {
            let paths = self.parts.iter().flat_map(|part| &part.steps).map(|it| &it.place.path);
            let ids = HashSet::<_>::from_iter(paths)
                .into_iter()
                .filter_map(|it| hard_links::shared_id(it));
            let mut seen = HashSet::new();
            ids.filter(|id| !seen.insert(*id)).collect()
        };
        let (path, is_document) = (&step.place.path, step.place.entry.is_some());
        let id = (is_document || step.found().is_some()).then(|| hard_links::shared_id(path));
        match id.flatten().filter(|id| !self.deduplicated.get_or_init(deduplicated).contains(id)) {
            Some(_) => self.disk.overwrite(staged, path),
            None => self.disk.rename(staged, path),
        }
    }

    /// Whether any of these jobs, of this kind, was not carried out.
    pub(super) fn missed(&self, jobs: &[Job<'_>], kind: Kind) -> bool {
        let outcome = locked(&self.outcome);
        jobs.iter().any(|job| job.step.kind() == kind && !outcome.written.contains_key(&job.index))
    }

    /// The copies of resources in which one of these jobs was not carried out.
    pub(super) fn missed_units(&self, jobs: &[Job<'_>]) -> HashSet<(OsString, Address)> {
        let outcome = locked(&self.outcome);
        let missed = jobs.iter().filter(|job| !outcome.written.contains_key(&job.index));
        missed.map(|job| unit(job.step)).collect()
    }

    /// Creates and updates whole files. Threads take one resource at a time, so that its blobs are
    /// read once for all tools.
    pub(super) fn files(&self, jobs: &[Job<'_>]) {
        let mut resources: BTreeMap<&Address, BTreeMap<_, Vec<Job<'_>>>> = BTreeMap::new();
        for job in jobs {
            let copies = resources.entry(job.step.resource()).or_default();
            copies.entry(unit(job.step)).or_default().push(*job);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = cores.min(THREADS).min(jobs.len() / 50);
        let queue = Mutex::new(resources.into_values());
        let work = || {
            while let Some(copies) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                let mut blobs = HashMap::new();
                copies.into_values().for_each(|files| self.copy(files, &mut blobs));
            }
        };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = scope.spawn(work));
            work();
        });
    }

    /// Writes one copy of one resource. All its files are staged before any is renamed, so that a full
    /// disk leaves the old version whole.
    fn copy(&self, mut files: Vec<Job<'_>>, blobs: &mut BlobCache) {
        // A tool sees a skill once its SKILL.md is there.
        files.sort_by_key(|job| job.step.place.path.ends_with("SKILL.md"));
        let staged = Vec::from_iter(files.iter().map(|job| self.staging_path(job)));
        let (mut folders, mut written) = (HashSet::new(), Vec::new());
        let mut work = || {
            for (job, staged) in files.iter().zip(&staged) {
                let path = &job.step.place.path;
                let folder = path.parent().filter(|folder| {
                    job.step.observed.found == Found::Nothing && folders.insert(*folder)
                });
                let made = folder.map_or(Ok(()), |folder| self.disk.create_folders(folder));
                made.and_then(|()| self.stage(job, staged, blobs))
                    .map_err(|error| write_problem(path, &error))?;
            }
            for (job, staged) in files.iter().zip(&staged) {
                let path = &job.step.place.path;
                still_as_planned(job.step)?;
                self.replace(staged, job.step).map_err(|error| write_problem(path, &error))?;
                let file = path.symlink_metadata().ok();
                written.push((job.index, file.as_ref().and_then(FileStat::after_renaming)));
            }
            Ok(())
        };
        let result = work();
        for path in &staged[written.len()..] {
            let _ = self.disk.remove_file(path);
        }
        self.report(written, result);
    }

    fn stage(&self, job: &Job<'_>, staged: &Path, blobs: &mut BlobCache) -> io::Result<()> {
        let step = job.step;
        let (bytes, executable): (&[u8], bool) = match step.content() {
            Some(Content::Blob { id, executable }) => {
                if !blobs.contains_key(id) {
                    blobs.insert(*id, job.blobs.ok_or(io::ErrorKind::NotFound)?.read(id)?);
                }
                (&blobs[id], *executable)
            }
            Some(Content::Bytes { bytes, executable }) => (bytes, *executable),
            Some(Content::Entry { .. }) | None => return Err(io::ErrorKind::InvalidInput.into()),
        };
        let mode = match step.observed.found {
            Found::Nothing => {
                step.earlier_mode.map_or(StagedMode::New { executable }, StagedMode::Returned)
            }
            _ => StagedMode::Like(&step.place.path, Some(executable)),
        };
        // The team's files can be delivered again; only the member's own text is worth a flush.
        let holds_members_text = step.now != step.after.as_ref().map(|record| record.fingerprint);
        self.disk.stage(staged, bytes, mode, holds_members_text)
    }

    pub(super) fn remove_files(&self, jobs: &[Job<'_>]) {
        let mut jobs = jobs.to_vec();
        // Once SKILL.md is gone, no tool loads what is left of the skill.
        jobs.sort_by_key(|job| !job.step.place.path.ends_with("SKILL.md"));
        for job in jobs {
            let path = &job.step.place.path;
            let result = still_as_planned(job.step)
                .and_then(|()| self.disk.remove_file(path).map_err(|e| write_problem(path, &e)));
            self.report(result.iter().map(|()| (job.index, None)).collect(), result);
        }
    }

    pub(super) fn documents(&self, jobs: &[Job<'_>], ledger: &LedgerWriter) -> Result<()> {
        // A file is hidden from git before it gets a value, and until it has lost that.
        let guards = |jobs: &[Job<'_>], removed: bool| {
            jobs.iter().any(|job| is_guard(&job.step.place) && job.step.deletes() == removed)
        };
        let documents =
            lists::grouped(jobs.iter().map(|job| (job.step.place.path.as_path(), *job)));
        let mut documents = Vec::from_iter(documents);
        documents.sort_by_key(|(_, jobs)| (!guards(jobs, false), guards(jobs, true)));
        let mut is_value_left = false;
        for (path, jobs) in documents {
            if is_value_left && guards(&jobs, true) {
                continue;
            }
            let mut attempts = (0..ATTEMPTS).map(|_| self.document(path, &jobs, ledger));
            let finished = attempts.find(|it| !matches!(it, Ok(Ok(false)))).transpose()?;
            let result = finished.unwrap_or_else(|| Err(changed_problem(path))).map(drop);
            let mut before = jobs.iter().filter_map(|job| job.step.before.as_ref());
            is_value_left |= result.is_err() && before.any(Record::holds_secret);
            let written = jobs.iter().filter(|_| result.is_ok()).map(|job| (job.index, None));
            self.report(written.collect(), result);
        }
        Ok(())
    }

    /// Edits the document as it is now. `false` if its tool saved it while we were at it.
    fn document(
        &self,
        path: &Path,
        jobs: &[Job<'_>],
        ledger: &LedgerWriter,
    ) -> Result<Result<bool, Box<Problem>>> {
        let steps: Vec<&Step> = jobs.iter().map(|job| job.step).collect();
        let secret = steps.iter().any(|step| step.desired().is_some_and(Record::holds_secret));
        if secret && !is_guarded(path) {
            let message = "git could take this file, so it gets no value of yours";
            let help = "Have git ignore it, and run `teamai pull`.";
            return Ok(Err(file_problem(path, message, help)));
        }
        let earlier_marks = ledger.marks(path)?;
        let mut marks = earlier_marks.clone();
        let read = SharedBytes::take(path).and_then(|snapshot| {
            let places = Vec::from_iter(steps.iter().map(|step| (&step.place, step.subject())));
            for (step, value) in steps.iter().zip(snapshot.values_at(&places)?) {
                if found_value(value.as_ref(), step.subject()) != step.observed.found {
                    return Err(changed_problem(path));
                }
            }
            let bytes = edited(&snapshot, &steps, &mut marks);
            Ok((bytes.map_err(|error| document_problem(path, error))?, snapshot))
        });
        let (mut bytes, snapshot) = match read {
            Ok(read) => read,
            Err(problem) => return Ok(Err(problem)),
        };
        let found = snapshot.bytes.as_deref();
        if let Some(run) = self.reverts {
            if let Some(earlier) = reversal::earlier(ledger, run, &steps, found)? {
                (bytes, marks) = (Some(earlier.0), earlier.1);
            }
        } else {
            reversal::keep(ledger, self.run, &steps, [found, bytes.as_deref()], earlier_marks)?;
        }
        ledger.expect_marks(path, &marks)?;
        let earlier_mode = displace::earlier_mode(&steps, ledger)?;

        let staged = self.staging_path(&jobs[0]);
        let untouched = || {
            path.metadata().ok().map(|file| FileStat::of(&file))
                == snapshot.file.as_ref().map(FileStat::of)
        };
        let write = || -> io::Result<bool> {
            let Some(bytes) = &bytes else {
                return Ok(untouched() && self.disk.remove_file(path).map(|()| true)?);
            };
            let mut documents = steps.iter().filter_map(|step| step.subject().document.as_ref());
            let private = documents.any(|document| document.private);
            let new =
                if private { StagedMode::Private } else { StagedMode::New { executable: false } };
            let earlier = steps.iter().find_map(|step| step.earlier_mode).filter(|_| !private);
            let new = earlier.map_or(new, StagedMode::Returned);
            if let (None, Some(folder)) = (&snapshot.file, path.parent()) {
                self.disk.create_folders(folder)?;
            }
            let mode = match earlier_mode {
                _ if snapshot.file.is_none() => new,
                Some(bits) => StagedMode::Reopened(path, bits),
                None if secret => StagedMode::Closed(path),
                None => StagedMode::Like(path, None),
            };
            let durable = !marks.created_file() || snapshot.file.is_some();
            self.disk.stage(&staged, bytes, mode, durable)?;
            Ok(untouched() && self.replace(&staged, steps[0]).map(|()| true)?)
        };
        let result = write().map_err(|error| write_problem(path, &error));
        if !matches!(result, Ok(true)) {
            let _ = self.disk.remove_file(&staged);
        }
        Ok(result)
    }
}

/// The last look before a whole file is replaced or removed.
fn still_as_planned(step: &Step) -> Result<(), Box<Problem>> {
    let path = &step.place.path;
    let has_stat = |stat| path.symlink_metadata().is_ok_and(|file| FileStat::of(&file) == stat);
    let is_same = step.observed.stat.is_some_and(has_stat)
        || read_file(path).is_ok_and(|(observed, _)| observed.found == step.observed.found);
    if is_same { Ok(()) } else { Err(changed_problem(path)) }
}
