//! Packages to install, and what waits for the member.

use std::collections::BTreeSet;

use teamai_plans::{EffectState, Reason};
use teamai_schemas::Address;

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let steps = [
        (EffectState::Deferred, "not installed", "Run `teamai packages`."),
        (EffectState::NeedsApproval, "not approved", "See `teamai approve --dry-run`."),
    ];
    for (state, words, fix) in steps {
        let names: Vec<String> =
            context.plan.effects_that(state).map(|it| it.resource.to_string()).collect();
        if !names.is_empty() {
            report.note(NoteKind::Step, None, format!("{words}: {}", names.join(", ")), Some(fix));
        }
    }
    // What a tool is kept waiting for is named with that tool.
    let waiting = || context.plan.changes.iter().filter(|own| own.reason == Reason::NeedsApproval);
    let is_named = |address: &Address| waiting().any(|own| own.resource == *address);
    let held = context.plan.approvals.iter().filter(|it| it.held && !is_named(&it.resource));
    let names: BTreeSet<String> = held.map(|it| it.resource.to_string()).collect();
    if !names.is_empty() {
        let message = format!("not approved: {}", Vec::from_iter(names).join(", "));
        report.note(NoteKind::Step, None, message, Some("See `teamai approve --dry-run`."));
    }
}
