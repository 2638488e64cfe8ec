//! Applies a plan: record the intent, write, confirm. `recover` finishes what a kill interrupts.

mod backups;
mod intent;
mod link;
mod mend;
mod recover;
mod reversal;
mod upgrade;
mod write;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use teamai_base::disk::{self, Disk};
use teamai_base::state::read_optional;
use teamai_base::threads::locked;
use teamai_base::{Error, Machine, Result};
use teamai_plans::{Action, Found, Plan, Reason, Summary};
use teamai_providers::Support;
use teamai_schemas::{Blobs, Kind};

use self::recover::{StepOutcome, folder_of};
use self::write::{Job, Writer, Writes};
use crate::install::{Approved, Install};
use crate::ledger::{LedgerWriter, Owner, PastApply, RunState};
use crate::plan::{PlanPart, Receipt, Step, unit};
use crate::repo::Store;

pub(crate) use self::backups::{rewrite, without};
pub(crate) use self::link::is_relay;
pub use self::link::renew_program_copy;
pub use self::mend::applied_permissions_to;
pub(crate) use self::recover::{follow_moves, recover};
pub(crate) use self::upgrade::clean_earlier_release;

/// What it takes to write: the ledger, and so the home's lock.
#[derive(Clone, Copy)]
pub(crate) struct Applier<'a> {
    pub machine: &'a Machine,
    pub install: &'a Install,
    pub ledger: &'a LedgerWriter,
    pub progress: OnProgress<'a>,
}

impl Applier<'_> {
    /// `command` names the run in the history, and `reverts` is the run that it undoes. Each change
    /// that fails becomes a hold in `plan`. Returns each file that it backed up, with the copy.
    pub(crate) fn apply(
        &self,
        plan: &mut Plan,
        parts: &mut [PlanPart],
        reverts: Option<i64>,
        command: &str,
    ) -> Result<Vec<(PathBuf, PathBuf)>> {
        let disk = Disk::new(self.machine);
        recover::sweep(self, &disk)?;
        link::copy_program(self.machine)?;
        self.install.note_location(self.machine)?;
        // The npm release's script goes, or comes back, as a change of the plan.
        let mut steps = parts.iter().flat_map(|part| &part.steps);
        if !steps.any(|step| step.writes() && step.is_at_program_path()) {
            link::relay_program(self.machine)?;
        }

        // An inferred record is not in the ledger yet, even where it is to stay as it is.
        let changed = |step: &&Step| {
            step.writes() || step.inferred || (!step.is_settled() && step.after != step.before)
        };
        // A rebuild that cannot see everything must be taken up again, or what it missed would
        // later pass for the member's own.
        for part in parts.iter_mut().filter(|part| part.rebuilds && plan.incomplete()) {
            part.owners.last_mut().into_iter().for_each(|owner| owner.applied = None);
        }
        let reads_blobs =
            |part: &PlanPart| part.commit.is_some() && part.steps.iter().any(Step::writes);
        let stores =
            parts.iter().map(|it| reads_blobs(it).then(|| Store::open(&it.clone)).transpose());
        let stores = stores.collect::<Result<Vec<_>, _>>()?;
        let blobs = stores.iter().map(|store| store.as_ref().map(Store::blobs).transpose());
        let blobs = blobs.collect::<Result<Vec<_>, _>>()?;
        let mut jobs: Vec<Job<'_>> = Vec::new();
        for (part, blobs) in parts.iter().zip(&blobs) {
            let blobs = blobs.as_ref().map(|blobs| blobs as &(dyn Blobs + Sync));
            for step in part.steps.iter().filter(changed) {
                jobs.push(Job { index: jobs.len(), step, blobs });
            }
        }

        let owner = parts.first().and_then(|part| part.owners.last()).map_or(0, |owner| owner.id);
        // First, or a kill could leave a receipt alone, which would pass for an earlier release's.
        parts.iter().try_for_each(PlanPart::save_approved)?;
        let (run, journal) = self.ledger.atomically(|| {
            self.remember(parts, false)?;
            if reverts.is_some() {
                self.revoke(&jobs)?;
            }
            let journal = intent::journal(self, &jobs)?;
            let (command, commit) = (command.to_owned(), plan.target.commit.clone());
            let summary = plan.summary;
            let about = PastApply { command, commit, summary, reverts, ..PastApply::default() };
            let worth_listing = summary.pending() || reverts.is_some();
            let run = worth_listing.then(|| self.ledger.start_run(owner, about, &journal));
            Ok((run.transpose()?, journal))
        })?;
        let backups = intent::back_up(self, &jobs)?;
        let writing: Vec<Job<'_>> = jobs.iter().copied().filter(|job| job.step.writes()).collect();
        let writer = Writer {
            disk: &disk,
            run: run.unwrap_or_default(),
            reverts,
            parts,
            progress: self.progress,
            total: writing.len(),
            deduplicated: Default::default(),
            outcome: Default::default(),
        };
        let outcome = self.write(&writer, &writing)?;

        let failed = writing.iter().filter(|job| !outcome.written.contains_key(&job.index));
        let failed: HashSet<_> =
            failed.map(|job| (Some(&job.step.place.path), job.step.place.entry_name())).collect();
        if !failed.is_empty() {
            for change in &mut plan.changes {
                if failed.contains(&(change.path.as_ref(), change.entry.clone())) {
                    (change.action, change.reason, change.detail) =
                        (Action::Hold, Reason::WriteFailed, None);
                }
            }
            plan.summary = Summary::of(&plan.changes);
            plan.problems.extend(outcome.problems);
        }
        self.ledger.atomically(|| {
            let outcomes = jobs.iter().zip(&journal).map(|(job, logged)| {
                let (step, written) = (job.step, outcome.written.get(&job.index));
                let recorded = step.after.as_ref().map(|after| Found::Content(after.fingerprint));
                let seen = step.observed.stat.filter(|_| recorded == Some(step.observed.found));
                let landed = !step.writes() || written.is_some();
                StepOutcome { step: logged, landed, stat: written.copied().unwrap_or(seen) }
            });
            let outcomes: Vec<StepOutcome<'_>> = outcomes.collect();
            recover::confirm(self.ledger, &outcomes)?;
            // A file that the member has already deleted leaves its folder behind too.
            let empties = jobs.iter().zip(&outcomes).filter(|(job, outcome_of_step)| {
                !outcome_of_step.landed || job.step.deletes() || job.step.after.is_none()
            });
            let empties = empties.filter_map(|(job, _)| folder_of(&job.step.place)).collect();
            recover::prune(self.ledger, &disk, empties)?;
            self.remember(parts, true)?;
            let Some(run) = run else { return Ok(()) };
            if !failed.is_empty() {
                self.ledger.set_summary(run, &plan.summary)?;
            }
            match reverts {
                // An undo that could not finish can be run again.
                Some(undone) if !plan.incomplete() => self.ledger.mark_undone(undone)?,
                // A write that fails at every session start must not push real runs out of reach.
                None if !plan.summary.pending() => self.ledger.drop_run(run)?,
                _ => {}
            }
            self.ledger.set_state(run, RunState::Done)?;
            self.ledger.sweep()
        })?;
        parts.iter().take(1).try_for_each(write_receipt)?;
        Ok(backups)
    }

    /// Code that the member undoes is no longer approved.
    fn revoke(&self, jobs: &[Job<'_>]) -> Result<()> {
        let undone = jobs.iter().filter(|job| job.step.writes()).map(|job| job.step.subject());
        let undone: HashSet<_> = undone.map(|record| &record.resource).collect();
        Approved::revoke(&self.install.data, &undone)?;
        let install = self.install.id();
        undone.into_iter().try_for_each(|resource| self.ledger.revoke(&install, resource))
    }

    /// A script is written before the hook that calls it, and removed after it.
    fn write(&self, writer: &Writer<'_>, jobs: &[Job<'_>]) -> Result<Writes> {
        let disk = writer.disk;
        let only =
            |wanted: &dyn Fn(&Job<'_>) -> bool| Vec::from_iter(jobs.iter().copied().filter(wanted));
        let is = |job: &Job<'_>, kind| job.step.kind() == kind;
        let is_file = |job: &Job<'_>| job.step.place.entry.is_none();

        let shim = |job: &Job<'_>| job.step.is_at_program_path();
        if let Some(job) = jobs.iter().find(|job| shim(job)) {
            let link = self.machine.program_link();
            if job.step.deletes() {
                writer.remove_files(&[*job]);
                link::relay_program(self.machine)?;
            } else if link.is_symlink() || link::is_relay(&link) {
                disk.remove_file(&link).map_err(Error::io("remove", &link))?;
            }
        }
        // `~/.agents` never holds a file without its mark, or it would pass for an installed tool.
        let is_mark = |job: &Job<'_>| job.step.is_for(Support::SharedHome);
        let (marks, files): (Vec<_>, Vec<_>) = (jobs.iter())
            .filter(|job| is_file(job) && !job.step.deletes() && !job.step.late)
            .partition(|job| is_mark(job));
        writer.files(&marks);
        let under = |marks: &[Job<'_>], job: &Job<'_>| {
            marks.iter().any(|mark| job.step.place.path.starts_with(&mark.step.subject().root))
        };
        let unmarked = if writer.missed(&marks, Kind::Builtin) { marks } else { Vec::new() };
        writer.files(&Vec::from_iter(files.iter().copied().filter(|job| !under(&unmarked, job))));
        let no_hooks = writer.missed(&files, Kind::Script);
        let waits = |job: &Job<'_>| no_hooks && is(job, Kind::Hook);
        let entries = only(&|job| !is_file(job) && !waits(job) && !under(&unmarked, job));
        writer.documents(&entries, self.ledger)?;
        let keep_scripts = writer.missed(jobs, Kind::Hook);
        // An old skill that could not be updated still needs its old files.
        let stuck = writer.missed_units(&files);
        let free =
            |job: &Job<'_>| !shim(job) && (stuck.is_empty() || !stuck.contains(&unit(job.step)));
        let goes = |job: &Job<'_>| is_file(job) && job.step.deletes() && free(job);
        writer.remove_files(&only(&|job| {
            goes(job) && !is_mark(job) && !(keep_scripts && is(job, Kind::Script))
        }));
        let marks = only(&|job| goes(job) && is_mark(job));
        if writer.missed_units(&only(&|job| under(&marks, job) && !is_mark(job))).is_empty() {
            writer.remove_files(&marks);
        }

        let late = only(&|job| job.step.late && free(job));
        if !late.is_empty() {
            let removed = jobs.iter().filter(|job| job.step.deletes());
            let mut folders = intent::folders_in_the_way(&late);
            folders.extend(removed.filter_map(|job| folder_of(&job.step.place)));
            recover::prune(self.ledger, disk, folders)?;
            intent::note_folders(self.ledger, &late)?;
            writer.files(&late);
        }
        Ok(std::mem::take(&mut locked(&writer.outcome)))
    }

    /// Stores what the plan learnt besides its records. Before the writes are `done`, that is only
    /// who the owners are, which recovery needs, and that automatic pulls are to wait.
    fn remember(&self, parts: &[PlanPart], done: bool) -> Result<()> {
        let (ledger, known) = (self.ledger, self.ledger.owners()?);
        for part in parts {
            for owner in part.owners.iter().filter(|owner| !known.contains(owner)) {
                if done || owner.undone {
                    ledger.put_owner(owner)?;
                } else if known.iter().all(|other| other.id != owner.id) {
                    ledger.put_owner(&Owner { applied: None, ..owner.clone() })?;
                }
            }
            let Some(local) = part.owners.last().filter(|_| done) else { continue };
            part.anchors.iter().try_for_each(|anchor| ledger.put_anchor(&local.install, anchor))?;
            part.approvals.iter().try_for_each(|it| ledger.approve(&local.install, it))?;
            let tip = part.commit.as_deref().unwrap_or_default();
            part.searched.iter().try_for_each(|search| ledger.put_search(local.id, search, tip))?;
            for step in part.steps.iter().filter(|step| step.observed.stat != step.stat) {
                if let Some(stat) = step.observed.stat.filter(|_| step.is_settled()) {
                    ledger.update_stat(&step.place, step.subject().owner, stat)?;
                }
            }
        }
        if done { ledger.drop_gone_owners(&known) } else { Ok(()) }
    }
}

fn write_receipt(part: &PlanPart) -> Result<()> {
    let is_whole = |owner: &&Owner| part.commit.is_some() && owner.applied == part.commit;
    let Some(owner) = part.owners.last().filter(is_whole) else { return Ok(()) };
    let path = Receipt::path(&part.data, owner);
    let old: Option<Receipt> = read_optional(&path);
    let adopted = part.steps.iter().filter_map(Step::outcome).filter(|record| record.members_first);
    let mut members_first: BTreeSet<_> = adopted.map(|record| record.resource.clone()).collect();
    // This set only grows, since a partial plan does not see all. A stale name merely prevents a delete.
    members_first.extend(old.iter().flat_map(|old| old.members_first.iter().cloned()));
    let earlier = old.iter().flat_map(|old| &old.unseen);
    let mut unseen: BTreeSet<_> = earlier.chain(&part.unseen).cloned().collect();
    for record in part.steps.iter().filter_map(Step::outcome) {
        unseen.remove(&record.resource);
    }
    let told =
        part.told.as_ref().or(old.as_ref().map(|old| &old.told)).cloned().unwrap_or_default();
    let commit = part.commit.clone();
    let receipt = Receipt { format_version: 1, commit, members_first, unseen, told };
    if old.as_ref() == Some(&receipt) {
        return Ok(());
    }
    disk::save(&path, &serde_json::to_vec(&receipt).unwrap_or_default())
        .map_err(Error::io("write", &path))
}

/// Whoever tells the member of [`Progress`].
pub(crate) type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

/// What takes long enough to tell a person about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Another teamai holds the lock.
    Waiting,
    Writing {
        done: usize,
        total: usize,
    },
}
