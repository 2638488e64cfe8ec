//! Notes the sessions that no hook sees: the built-in agent's, and those of steps and teammates.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use teamai_agent::StoredRun;
use teamai_base::Machine;
use teamai_core::Install;
use teamai_knowledge::{SessionNotes, Starter};
use teamai_schemas::Publish;

use crate::{Engine, SessionPublisher, read};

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
pub fn note_run(machine: &Machine, run: &StoredRun) {
    note_turn(machine, run, SystemTime::now());
}

/// The same, after a turn that `began` some time ago.
pub fn note_turn(machine: &Machine, run: &StoredRun, began: SystemTime) {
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

/// Notes that the judge of the latest scoring batch could not start.
pub fn note_no_judge(machine: &Machine, why: &str) {
    let Some(install) = joined(machine, &machine.cwd) else { return };
    _ = SessionPublisher::open(machine, &install).and_then(|it| it.cancel_attempts(why));
}

fn is_under_auto(machine: &Machine, install: &Install) -> bool {
    SessionPublisher::open(machine, install).is_ok_and(|it| it.policy().attended.0 == Publish::Auto)
}

fn joined(machine: &Machine, folder: &Path) -> Option<Install> {
    Install::governing(machine, folder).ok()?.filter(Install::agreed)
}
