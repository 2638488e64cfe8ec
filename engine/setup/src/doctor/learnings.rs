//! Whether all that the member contributed has reached the team.

use teamai_base::{CheckFailure, Machine};
use teamai_core::Install;
use teamai_knowledge::LearningQueue;

use super::report::{Diagnosis, NoteKind};

pub(super) fn check(machine: &Machine, install: &Install, report: &mut Diagnosis) {
    let queue = LearningQueue::of(install);
    let held = queue.held(machine);
    let mut waiting = queue.waiting();
    waiting.retain(|path| held.iter().all(|problem| *path != *problem.source.path));
    let mut faults: Vec<CheckFailure> = held.iter().map(CheckFailure::from).collect();
    faults.extend(waiting.iter().map(|path| {
        let fix =
            "Run `teamai pull` while the remote can be reached; it sends it, or says why not.";
        CheckFailure::new(format!("the learning {} is unpublished", path.display()), fix)
    }));
    report.check("no learning waits to be published", faults);

    for folder in queue.abandoned(machine) {
        let message =
            format!("{} holds unpublished learnings for a team that you left", folder.display());
        let fix = "Join it again and pull, or send each with `teamai contribute --file`.";
        report.note(NoteKind::Note, None, message, Some(fix));
    }
}
