//! Holds the home's lock and its ledger, for as long as a command plans and applies.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::{Value, json};
use teamai_base::{Error, Machine, Workspace, disk};
use teamai_plans::Notice;

use crate::apply::settle;
use crate::ledger::{Ledger, Run};
use crate::plan::PlanContext;
use crate::{Config, Install};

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

pub struct LockedState<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) install: Install,
    pub(crate) ledger: Ledger,
    pub(crate) progress: &'a (dyn Fn(Progress) + Sync),
    pub(crate) notices: Vec<Notice>,
    /// Declared last, so that the ledger closes first.
    lock: Option<File>,
}

/// Where an install stands.
#[derive(Clone, Debug, Default)]
pub struct InstallStatus {
    /// The last commit that was applied whole.
    pub applied: Option<String>,
    /// Whether an undo came after that.
    pub undone: bool,
}

/// The keys of config.yaml that make an install, as opposed to the member's settings.
const INSTALL_KEYS: &[&str] = &[
    "formatVersion",
    "repo",
    "username",
    "scope",
    "projectRoot",
    "primaryRole",
    "additionalRoles",
    "projects",
    "subscribedTags",
    "excludedSkills",
    "enabledAgents",
    "disabledAgents",
    "inheritUserScope",
];

impl<'a> LockedState<'a> {
    pub fn open(
        machine: &'a Machine,
        install: &Install,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Result<Self, Error> {
        let path = machine.data().join("ledger.db");
        let mut install = install.clone();
        if !install.saved && !path.exists() {
            return Ok(Self {
                machine,
                install,
                ledger: Ledger::in_memory()?,
                progress,
                notices: Vec::new(),
                lock: None,
            });
        }
        let lock = disk::lock(&machine.data().join("lock"), || progress(Progress::Waiting))?;
        // Whoever held the lock may have changed the selection, or uninstalled.
        if install.saved {
            let now = Install::load(machine, install.workspace)?.ok_or(Error::NotJoined)?;
            install = Install { taking_over: install.taking_over, ..now };
        }
        let (ledger, damaged) = Ledger::open(&path)?;
        settle(&ledger)?;
        let rebuilt = |aside: std::path::PathBuf| {
            format!("the ledger was damaged and is rebuilt; the old one is {}", aside.display())
        };
        Ok(Self {
            machine,
            install,
            ledger,
            progress,
            notices: damaged.map(rebuilt).map(Notice::new).into_iter().collect(),
            lock: Some(lock),
        })
    }

    pub fn install(&self) -> &Install {
        &self.install
    }

    fn site(&self) -> Result<PlanContext<'_>, Error> {
        Ok(PlanContext::new(self.machine, &self.install, &self.ledger.holders()?))
    }

    pub fn standing(&self) -> Result<InstallStatus, Error> {
        let holder = self.site()?.local;
        Ok(InstallStatus { applied: holder.applied, undone: holder.undone })
    }

    /// Whether automatic pulls must wait: the member undid an apply, and the team has not moved since.
    pub fn paused(&self) -> Result<bool, Error> {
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
    pub fn history(&self) -> Result<Vec<Run>, Error> {
        self.ledger.runs(self.site()?.local.id)
    }

    /// The ids of the tools that are installed and turned on.
    pub fn tools(&self) -> Result<Vec<&'static str>, Error> {
        Ok(self.site()?.chosen_tools().iter().map(|tool| tool.id()).collect())
    }

    /// Notes where the project is, so that its denies follow it through a rename.
    pub(crate) fn note_location(&self) {
        let Some(Workspace { main, .. }) = &self.install.workspace else { return };
        let here = main.to_string_lossy();
        let is_stale = |file: &PathBuf| fs::read_to_string(file).ok().as_deref() != Some(&here);
        if let Some(file) = self.machine.location_file(main).filter(is_stale) {
            // The next pull tries again.
            let _ = disk::save(&file, here.as_bytes());
        }
    }

    /// Stops serving these tools.
    pub fn turn_off(&mut self, tools: &[String]) -> Result<(), Error> {
        let mut disabled = self.install.config.disabled_agents.clone();
        disabled.extend(
            tools
                .iter()
                .filter(|tool| !self.install.config.disabled_agents.contains(tool))
                .cloned(),
        );
        self.install.write_config(self.machine, &[("disabledAgents", json!(disabled))])
    }

    /// Forgets the install, once all that it delivered is gone. Only teamai's own files are removed,
    /// by name: the data folder may also hold backups, edited docs and the member's settings.
    pub fn leave(self) -> Result<(), Error> {
        let Self { machine, install, ledger, lock, .. } = self;
        // Drafts stay, but not those that the team has taken in.
        let _ = crate::Drafts::of(&install).discard(&[]);
        crate::Credit::of(machine, &install).leave(&install.remote)?;
        crate::Queue::of(&install).tidy();
        ledger.atomically(|| ledger.drop_install(&install.id()))?;
        drop(ledger);

        let (data, mut others) = (machine.data(), Install::all(machine));
        others.retain(|other| !other.as_ref().is_ok_and(|other| other.data == install.data));
        let mut own = vec![
            install.data.join("applied"),
            install.data.join(crate::archive::FOLDER),
            install.data.join(crate::ATTENTION_FILE),
            install.data.join(crate::knowledge::FOLDER),
            install.data.join(crate::effects::LOCK_FILE),
        ];
        own.extend(install.workspace.as_ref().and_then(|it| machine.location_file(&it.main)));
        if others.iter().all(|other| other.as_ref().is_ok_and(|other| other.clone != install.clone))
        {
            let endings = ["git", "new", "old", "lock", "drafts-lock"];
            own.extend(endings.map(|ending| install.clone.with_extension(ending)));
        }
        if others.is_empty() {
            own.extend(
                [
                    "ledger.db",
                    "ledger.db-wal",
                    "ledger.damaged",
                    "ledger.suspect",
                    "repos",
                    "usage",
                    "held",
                    "locations",
                    "cache",
                ]
                .map(|name| data.join(name)),
            );
            own.extend([machine.program_link(), data.join("bin").join("hooks")]);
        }
        for path in own {
            disk::own_write().map_err(Error::io("remove", &path))?;
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        // The config goes last: until then, an uninstall that was cut short can be run again.
        let config = install.config_file();
        if install.workspace.is_some() {
            fs::remove_file(&config).map_err(Error::io("remove", &config))?;
        } else {
            Config::write(
                &config,
                &INSTALL_KEYS.iter().map(|key| (*key, Value::Null)).collect::<Vec<_>>(),
            )?;
        }
        let _ = fs::remove_file(install.data.join("anchor"));
        if others.is_empty() {
            let _ = fs::remove_file(data.join("lock"));
        }
        drop(lock);
        for folder in
            [install.data, data.join("projects"), data.join("locations"), data.join("bin"), data]
        {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}
