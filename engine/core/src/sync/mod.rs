//! Composes the kernel's parts into what a command does. Start at [`LockedState`].
//!
//! `pull` plans a delivery, and `removal`, `undo` and `withdrawal` the ways back. `takeover`, `models`,
//! `single_repo` and `effects` each amend a pull at one of its stages.

mod agent;
mod effects;
mod local;
mod models;
mod moved;
mod prepared;
mod pull;
mod pushed;
mod removal;
mod single_repo;
mod stages;
mod takeover;
mod undo;
mod withdrawal;

use std::fs::File;
use std::path::PathBuf;

use serde_json::json;
use teamai_base::{Error, Machine, Result, disk};
use teamai_plans::{Notice, Plan};
use teamai_schemas::Kind;

use crate::apply::{Applier, OnProgress, Progress};
use crate::install::Install;
use crate::ledger::{Ledger, LedgerWriter, PastApply};
use crate::plan::{Observer, PlanContext, Request, ids};

pub use self::agent::{AgentResources, TeamPolicy, TeamServer};
pub use self::effects::lock::LOCK_FILE;
pub use self::effects::packages::{Declared, Installation, Packages};
pub use self::effects::post_pull::PostPull;
pub use self::local::Local;
pub use self::models::catalog::{Catalog, NewKey, NewProfile};
pub use self::models::switched::Switched;
pub use self::moved::{follow_moves, merge_into};
pub use self::prepared::{Placement, PreparedPlan};
pub use self::pushed::{Given, remember_copies};
pub use self::removal::Removal;
pub use self::takeover::hooks::has_bare_hook;
pub use self::takeover::needs_takeover;
pub use self::withdrawal::Withdrawal;

/// The home's lock and its ledger, held for as long as a command plans and applies.
pub struct LockedState<'a> {
    pub machine: &'a Machine,
    pub install: Install,
    ledger: LedgerWriter,
    progress: OnProgress<'a>,
    notices: Vec<Notice>,
    /// Declared last, so that the ledger closes first.
    lock: Option<File>,
}

/// What planning holds. Nothing can be written through it.
#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub machine: &'a Machine,
    pub install: &'a Install,
    pub ledger: &'a Ledger,
    notices: &'a [Notice],
}

impl<'a> Planner<'a> {
    fn context(&self) -> Result<PlanContext<'a>> {
        Ok(PlanContext::new(self.machine, self.install, &self.ledger.owners()?))
    }

    /// One that starts with what there is to say of the ledger.
    fn observer(&self) -> Observer {
        let mut observer = Observer::default();
        observer.notices.extend_from_slice(self.notices);
        observer
    }
}

/// What an apply did.
pub struct Applied {
    /// The plan, in which each change that failed has become a hold with a problem.
    pub plan: Plan,
    /// Each file of the member's that was overwritten, and where its copy is.
    pub backups: Vec<(PathBuf, PathBuf)>,
    /// The team's script, if it is due now.
    pub post_pull: Option<self::effects::post_pull::PostPull>,
}

/// Where an install stands.
#[derive(Clone, Debug, Default)]
pub struct InstallStatus {
    /// The last commit that was applied whole.
    pub applied: Option<String>,
    /// Whether an undo came after that.
    pub undone: bool,
}

impl<'a> LockedState<'a> {
    pub fn open(machine: &'a Machine, install: &Install, progress: OnProgress<'a>) -> Result<Self> {
        let path = machine.data().join("ledger.db");
        let (mut install, mut notices) = (install.clone(), Vec::new());
        if !install.saved && !path.exists() {
            let ledger = LedgerWriter::in_memory()?;
            return Ok(Self { machine, install, ledger, progress, notices, lock: None });
        }
        let lock = disk::lock(&machine.data().join("lock"), || progress(Progress::Waiting))?;
        // Whoever held the lock may have changed the selection, or uninstalled.
        if install.saved {
            install = Install::load(machine, install.workspace)?.ok_or(Error::NotJoined)?;
        }
        let (ledger, damaged) = LedgerWriter::open(&path)?;
        crate::apply::recover(&ledger)?;
        if let Some(aside) = damaged.as_ref().map(|path| path.display()) {
            let message = format!("the ledger was damaged and is rebuilt; the old one is {aside}");
            notices.push(Notice::new(message));
        }
        Ok(Self { machine, install, ledger, progress, notices, lock: Some(lock) })
    }

    pub fn install(&self) -> &Install {
        &self.install
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Runs `work`, and again if the records that it read had to be moved.
    fn planning<T>(&self, work: impl Fn(Planner<'_>) -> Result<T>) -> Result<T> {
        let result = work(self.planner());
        if crate::apply::follow_moves(&self.ledger)? { work(self.planner()) } else { result }
    }

    fn planner(&self) -> Planner<'_> {
        let Self { machine, install, ledger, notices, .. } = self;
        Planner { machine, install, ledger, notices }
    }

    fn applier(&self) -> Applier<'_> {
        let Self { machine, install, ledger, progress, .. } = self;
        Applier { machine, install, ledger, progress: *progress }
    }

    /// What it would take to bring this machine to the team's commit.
    pub fn plan(&self, request: &Request) -> Result<PreparedPlan> {
        self.planning(|planner| planner.plan(request))
    }

    pub fn plan_removal(&self, removal: &Removal) -> Result<PreparedPlan> {
        self.planning(|planner| planner.plan_removal(removal))
    }

    pub fn plan_undo(&self) -> Result<PreparedPlan> {
        self.planning(|planner| planner.plan_undo())
    }

    /// The skills, rules and agents that the tools hold.
    pub fn local(&self, settings: &teamai_schemas::Settings) -> Result<Vec<Local>> {
        self.planner().local(settings)
    }

    /// `command` names the run in the history.
    pub fn apply(&self, prepared: PreparedPlan, command: &str) -> Result<Applied> {
        let PreparedPlan { mut plan, mut parts, reverts, post_pull, revision } = prepared;
        let backups = self.applier().apply(&mut plan, &mut parts, reverts, command)?;
        tracing::debug!(command, summary = ?plan.summary, "applied");
        let marks = parts.iter().filter_map(|part| part.takeover_mark.as_deref());
        for mark in marks.filter(|_| !plan.incomplete()) {
            disk::save(mark, b"").map_err(Error::io("write", mark))?;
        }
        let post_pull = post_pull.and_then(|script| script.after(&mut plan));
        // Freeing a large team takes a tenth of a pull, and the process is about to end.
        let _ = std::thread::Builder::new().spawn(move || drop((parts, revision)));
        Ok(Applied { plan, backups, post_pull })
    }

    /// Whether the plan met applied state that has been touched since a pull last saw it.
    pub fn may_need_mending(&self, prepared: &PreparedPlan) -> bool {
        let entries = prepared.steps().filter(|step| step.place.entry.is_some());
        let mut touched =
            entries.filter(|it| it.stat.is_none() || it.stat != it.observed.stat).peekable();
        let folder = touched.peek().map(|_| self.install.applied_folder());
        touched.any(|step| step.place.path.parent() == folder.as_deref())
    }

    /// Puts the applied state back as the ledger has it, and returns the files that needed it.
    pub fn mend(&self) -> Result<Vec<PathBuf>> {
        self.applier().mend()
    }

    /// Agrees to the uses that the team has for a value which the member has just given for the
    /// first time, and says what they are. A use that has moved to another host still waits.
    pub fn bind_value(&self, name: &str) -> Result<Vec<teamai_plans::Approval>> {
        let request =
            Request { automatic: true, given: Some(name.to_owned()), ..Request::default() };
        let mut prepared = self.plan(&request)?;
        prepared.parts.iter().take(1).try_for_each(crate::plan::PlanPart::save_approved)?;
        prepared.plan.approvals.retain(|it| !it.held && it.resource.kind() != Kind::Secret);
        Ok(prepared.plan.approvals)
    }

    /// Takes the install out of the ledger and closes that. The lock lasts until its file is dropped.
    pub fn forget(self) -> Result<Option<File>> {
        self.ledger.atomically(|| self.ledger.drop_install(&self.install.id()))?;
        Ok(self.lock)
    }

    pub fn standing(&self) -> Result<InstallStatus> {
        let owner = self.planner().context()?.local;
        Ok(InstallStatus { applied: owner.applied, undone: owner.undone })
    }

    /// Whether automatic pulls must wait: the member undid an apply, and the team has not moved since.
    pub fn paused(&self) -> Result<bool> {
        let standing = self.standing()?;
        if !standing.undone {
            return Ok(false);
        }
        // A run that was interrupted, or applied only a part, left `applied` at an older commit.
        let runs = self.history()?;
        let reverted = runs.iter().find_map(|run| run.reverts);
        let undone = runs.into_iter().find(|run| Some(run.id) == reverted);
        let head = Some(self.install.store()?.head()?);
        Ok(standing.applied == head || undone.is_some_and(|run| run.commit == head))
    }

    /// Past applies in this checkout, the newest first.
    pub fn history(&self) -> Result<Vec<PastApply>> {
        self.ledger.runs(self.planner().context()?.local.id)
    }

    /// The ids of the tools that are installed and turned on.
    pub fn tools(&self) -> Result<Vec<&'static str>> {
        Ok(ids(&self.planner().context()?.chosen_tools()))
    }

    /// Stops serving these tools.
    pub fn turn_off(&mut self, tools: &[String]) -> Result<()> {
        let old = &self.install.config.disabled_agents;
        let disabled =
            Vec::from_iter(old.iter().chain(tools.iter().filter(|it| !old.contains(it))));
        self.install.write_config(self.machine, &[("disabledAgents", json!(disabled))])
    }
}
