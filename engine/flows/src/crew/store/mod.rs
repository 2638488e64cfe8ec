//! One crew on the disk, under `~/.teamai/crews/`.
//!
//! | File | Holds |
//! |---|---|
//! | `run.json` | The plan, and what it was started with |
//! | `steps.jsonl` | The task list: claims, progress and results. Only the driver writes it |
//! | `mail.jsonl` | The mailbox |
//! | `decisions/`, `modes/`, `stop` | What other processes ask of the driver |
//! | `before/` | The versions of the member's files that were changed, and that git lacks |

pub(super) mod mail;
pub(super) mod overview;
pub(super) mod queue;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use teamai_agent::text::choices;
use teamai_agent::{Options, Spent};
use teamai_base::access::replace_file;
use teamai_base::process::{self, Stop};
use teamai_base::runs::{self, RunStore};
use teamai_base::{Error, Machine, Result};

use super::{CheckedPlan, PermissionMode};
use crate::schedule::Journal;

/// The journal's key for the crew as a whole. No task can be called so.
pub(super) const CREW: &str = ":crew";

/// Teammates get 5 s to end, and the driver a little longer to record that.
const STOP_TIME: Duration = Duration::from_secs(8);

/// How a plan is to be run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// The budget is the whole crew's. The rest is the lead's, and the default of the teammates.
    pub options: Options,
    /// Whether a model designed the plan, and leads the crew.
    pub is_led: bool,
    pub plan_approval: bool,
    pub delegate: bool,
    /// On the design.
    pub spent: Spent,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) plan: CheckedPlan,
    /// The plan's, masked.
    pub(super) goal: Option<String>,
    pub(super) root: PathBuf,
    /// Where it was started, which decides the team.
    pub(super) cwd: PathBuf,
    #[serde(rename = "orders")]
    pub(super) run_options: RunOptions,
    #[serde(default)]
    pub(super) created_at: String,
    #[serde(default)]
    pub(super) starter: teamai_knowledge::Starter,
}

/// One crew on the disk.
#[derive(Clone)]
pub struct StoredCrew {
    pub(super) id: String,
    pub(super) folder: PathBuf,
    pub(super) header: Header,
    pub(super) machine: Machine,
}

pub(super) fn run_store(machine: &Machine) -> RunStore {
    let folder = machine.data().join("crews");
    RunStore { folder, noun: "crew", list: "teamai crew list", letter: 'c', format_version: 1 }
}

/// The journal's key for a teammate or the lead.
pub(super) fn key_of(name: &str) -> String {
    format!("@{name}")
}

impl StoredCrew {
    /// By its id, or by a start or an end that only one id has.
    pub fn open(machine: &Machine, id: &str) -> Result<Self> {
        Self::read(machine, run_store(machine).find(id)?)
    }

    /// The newest first.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Result<Self>> {
        run_store(machine).ids().into_iter().map(move |id| Self::read(machine, id))
    }

    pub(super) fn read(machine: &Machine, id: String) -> Result<Self> {
        let run_store = run_store(machine);
        let (header, folder) = (run_store.header(&id)?, run_store.folder.join(&id));
        Ok(Self { id, folder, header, machine: machine.clone() })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn root(&self) -> &Path {
        &self.header.root
    }

    /// Where it was started.
    pub fn cwd(&self) -> &Path {
        &self.header.cwd
    }

    pub fn plan(&self) -> &CheckedPlan {
        &self.header.plan
    }

    pub fn is_live(&self) -> bool {
        runs::is_live(&self.folder)
    }

    pub(super) fn copies_folder(&self) -> PathBuf {
        self.folder.join("before")
    }

    /// Fails unless `name` is a teammate's or one of `others`.
    pub(super) fn know(&self, name: &str, others: &[&str]) -> Result<()> {
        let teammates = self.plan().teammates.iter().map(|it| it.name.clone());
        let names = Vec::from_iter(teammates.chain(others.iter().map(|it| it.to_string())));
        if names.iter().any(|it| it == name) {
            return Ok(());
        }
        let help = choices(name, names.iter(), "teammates");
        Err(Error::failed(format!("crew {} has no teammate `{name}`", self.id), help))
    }

    pub fn has_teammate(&self, name: &str) -> Result<()> {
        self.know(name, &[])
    }

    /// The built-in agent follows at its next call, and another tool at its next prompt.
    pub fn set_mode(&self, name: &str, permission: PermissionMode) -> Result<()> {
        self.has_teammate(name)?;
        let path = self.folder.join("modes").join(name);
        replace_file(&path, permission.to_string().as_bytes(), 0o600)
            .map_err(Error::io("write", &path))
    }

    pub(super) fn changed_mode(&self, name: &str) -> Option<PermissionMode> {
        fs::read_to_string(self.folder.join("modes").join(name)).ok()?.parse().ok()
    }

    pub(super) fn stop_file(&self) -> PathBuf {
        self.folder.join("stop")
    }

    /// Returns once its driver has gone. False if it was not running.
    pub fn stop(&self) -> Result<bool> {
        if !self.is_live() {
            return Ok(false);
        }
        let has_gone_within = |time| {
            let start = Instant::now();
            while self.is_live() && start.elapsed() < time {
                // Again each time, since a driver that is just starting clears it.
                _ = fs::write(self.stop_file(), "");
                std::thread::sleep(Duration::from_millis(25));
            }
            !self.is_live()
        };
        if has_gone_within(STOP_TIME) {
            return Ok(true);
        }
        // It still holds the lock, so the id is still its own. What it started dies with it.
        let crew = Journal::peek(&self.folder).remove(CREW).unwrap_or_default();
        crew.note("process").into_iter().for_each(|id| process::stop(id, Stop::Kill));
        has_gone_within(Duration::from_secs(2)).then_some(true).ok_or_else(|| {
            Error::failed(format!("crew {} does not stop", self.id), "End it in its own terminal.")
        })
    }
}
