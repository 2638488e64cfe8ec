//! The trust and approval steps between a file and its tool. They are the member's to take, so
//! only a setting that turns hooks off is a failure.

use teamai_base::CheckFailure;
use teamai_plans::Found;
use teamai_providers::gates::{Obstacle, gates};
use teamai_schemas::Kind;

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    for tool in context.tools {
        let present =
            context.steps_of(tool.id()).filter(|step| step.observed.found != Found::Nothing);
        let wanted = present.filter(|step| step.want.is_some());
        let copies: Vec<_> = wanted.map(|step| (&step.subject().resource, &step.place)).collect();
        for gate in gates(tool, context.facts, &context.machine.cwd, &copies) {
            let weight = match gate.obstacle {
                Obstacle::HooksOff => {
                    let (message, fix) = (format!("it {}", gate.message), gate.fix);
                    let fault = CheckFailure::new(message, fix.unwrap_or_default());
                    report.receives(tool.id(), Kind::Hook.plural(), vec![fault]);
                    continue;
                }
                Obstacle::Waiting => NoteKind::Step,
                Obstacle::Unseen => NoteKind::UnseenStep,
                _ => NoteKind::Note,
            };
            report.note(weight, Some(tool.id()), gate.message, gate.fix.as_deref());
        }
    }
}
