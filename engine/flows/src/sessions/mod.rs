//! From an agent's transcript to the team's archive.
//!
//! `read` finds sessions and turns them into `message`s, `due` says which may leave unasked, `scrub`
//! takes out secrets and local paths, `package` lays out the files, and `publish` sends them.
//! `judge` has them scored, from a `digest`. An [`SessionPublisher`] does all that for one install.

mod digest;
mod due;
mod index;
mod judge;
mod message;
mod package;
mod publish;
mod read;
mod scrub;
mod select;

use std::path::Path;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use teamai_agent::Stored;
use teamai_base::{Error, Machine};
use teamai_core::Install;
use teamai_knowledge::{Archive, SessionNotes, SessionPolicy, Starter};
use teamai_schemas::{Publish, Team};

use crate::Engine;

pub use self::due::{Due, Fate};
pub use self::index::Listed;
pub use self::judge::{Progress, Recorded, ScoringBatch};
pub use self::package::Package;
pub use self::publish::{Placed, Sent};
pub use self::read::Session;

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
    pub fn open(machine: &'a Machine, install: &'a Install) -> Result<Self, Error> {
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
}

/// Notes a session in `cwd` that a workflow's or a crew's `run` drives. It belongs to the project in
/// which `machine` stands. A note that cannot be written only keeps the session on this machine.
pub fn note_step(
    machine: &Machine,
    engine: Engine,
    session: &str,
    cwd: &Path,
    (run, starter): (&str, Starter),
) {
    let Some(install) = joined(machine, &machine.cwd) else { return };
    _ = SessionNotes::of(machine, &install).update((engine.id(), session), cwd, |note, is_new| {
        note.touch(machine);
        note.attended |= starter == Starter::Person;
        note.began_under_auto |= is_new && note.attended && is_under_auto(machine, &install);
        note.project = machine.project_of(&machine.cwd);
        note.run = Some((run.to_owned(), std::process::id()));
    });
}

/// Notes a run of the built-in agent, as hooks do for the other tools' sessions.
pub fn note_run(machine: &Machine, run: &Stored) {
    note_turn(machine, run, SystemTime::now());
}

/// The same, after a turn that `began` some time ago.
pub fn note_turn(machine: &Machine, run: &Stored, began: SystemTime) {
    let began = began.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let Some(install) = joined(machine, run.cwd()) else { return };
    let session = (Engine::BuiltIn.id(), run.id());
    _ = SessionNotes::of(machine, &install).update(session, run.cwd(), |note, is_new| {
        note.began_under_auto |= is_new && is_under_auto(machine, &install);
        note.seen_since = note.seen_since.min(began);
        note.transcript = Some(read::transcript_of(run));
        note.touch(machine);
    });
}

/// Notes that the judge of the latest docket could not start.
pub(crate) fn note_no_judge(machine: &Machine, why: &str) {
    let Some(install) = joined(machine, &machine.cwd) else { return };
    _ = SessionPublisher::open(machine, &install).and_then(|it| it.adjourn(why));
}

fn is_under_auto(machine: &Machine, install: &Install) -> bool {
    SessionPublisher::open(machine, install).is_ok_and(|it| it.policy.attended.0 == Publish::Auto)
}

fn joined(machine: &Machine, folder: &Path) -> Option<Install> {
    Install::governing(machine, folder).ok()?.filter(Install::agreed)
}
