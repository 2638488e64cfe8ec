//! Packages to install, and what waits for the member.

use teamai_plans::EffectState;

use super::{Diagnosis, Exam, Weight};
use crate::Error;

pub(super) fn check(exam: &Exam<'_>, report: &mut Diagnosis) -> Result<(), Error> {
    let steps = [
        (EffectState::Deferred, "not installed", "Run `teamai packages`."),
        (EffectState::NeedsApproval, "not approved", "See `teamai approve --dry-run`."),
    ];
    for (state, words, fix) in steps {
        let names: Vec<String> =
            exam.plan.effects_that(state).map(|it| it.resource.to_string()).collect();
        if !names.is_empty() {
            report.note(Weight::Step, None, format!("{words}: {}", names.join(", ")), Some(fix));
        }
    }
    for it in exam.plan.approvals.iter().filter(|it| it.held) {
        let message = format!("{} waits for you ({})", it.resource, it.what);
        report.note(Weight::Step, None, message, Some("See `teamai approve --dry-run`."));
    }
    Ok(())
}
