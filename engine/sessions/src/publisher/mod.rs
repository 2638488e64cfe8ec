//! Decides which sessions go to the team's archive, sends them, and has them scored.

mod due;
mod judge;
mod prepare;
mod publish;
mod select;
#[cfg(all(test, unix))]
mod tests;

use std::sync::OnceLock;

use serde::Deserialize;
use teamai_base::{Machine, Result, json};
use teamai_core::Install;
use teamai_knowledge::{Archive, SessionNotes, SessionPolicy};
use teamai_schemas::Team;

use crate::index::{FILE, Listed, parse};

pub use self::due::{Due, Fate};
pub use self::judge::{ArchiveProgress, Recorded, ScoringBatch};
pub use self::publish::{Placed, Sent};

/// The sessions of one install, with the policy that governs them.
pub struct SessionPublisher<'a> {
    machine: &'a Machine,
    install: &'a Install,
    team: Team,
    policy: SessionPolicy,
    notes: SessionNotes<'a>,
    /// Whether the archive can be read with no login, once that has been asked.
    is_public: OnceLock<Result<bool, String>>,
}

impl<'a> SessionPublisher<'a> {
    pub fn open(machine: &'a Machine, install: &'a Install) -> Result<Self> {
        let team = install.team()?.team;
        let policy = SessionPolicy::of(machine, install, &team);
        let notes = SessionNotes::of(machine, install);
        Ok(Self { machine, install, team, policy, notes, is_public: OnceLock::new() })
    }

    pub fn policy(&self) -> &SessionPolicy {
        &self.policy
    }

    pub fn notes(&self) -> &SessionNotes<'a> {
        &self.notes
    }

    pub fn archive(&self) -> Archive<'a> {
        Archive::of(self.machine, self.install)
    }

    /// Every session in the archive as it was last fetched, each with its repo.
    pub fn listed(&self) -> Vec<(String, Listed)> {
        let (archive, mut all) = (self.archive(), Vec::new());
        for name in archive.names_in("sessions/repos") {
            let index = archive.read(&format!("sessions/repos/{name}/{FILE}"));
            let index = index.and_then(|bytes| parse(&bytes)).unwrap_or_default();
            let repo = index["repoIdentity"].as_str().unwrap_or(&name);
            let entries = json::items(&index["sessions"]).iter().flat_map(Listed::deserialize);
            all.extend(entries.map(|entry| (repo.to_owned(), entry)));
        }
        all
    }
}
