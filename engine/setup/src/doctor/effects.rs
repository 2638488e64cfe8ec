//! Packages to install, and what waits for the member.

use std::collections::BTreeSet;

use teamai_base::Error;
use teamai_plans::{EffectState, Reason};
use teamai_schemas::Address;

use super::CheckContext;
use super::report::{Diagnosis, Weight};

pub(super) fn check(exam: &CheckContext<'_>, report: &mut Diagnosis) -> Result<(), Error> {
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
    // What a tool is kept waiting for is named with that tool.
    let is_named = |it: &Address| {
        exam.plan
            .changes
            .iter()
            .any(|own| own.resource == *it && own.reason == Reason::NeedsApproval)
    };
    let held = exam.plan.approvals.iter().filter(|it| it.held && !is_named(&it.resource));
    let names: BTreeSet<String> = held.map(|it| it.resource.to_string()).collect();
    if !names.is_empty() {
        let message = format!("not approved: {}", Vec::from_iter(names).join(", "));
        report.note(Weight::Step, None, message, Some("See `teamai approve --dry-run`."));
    }
    Ok(())
}
