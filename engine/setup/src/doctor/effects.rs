//! Packages to install, and what waits for the member.

use std::collections::BTreeSet;

use teamai_plans::{EffectState, Reason};
use teamai_schemas::Address;

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    // What a tool is kept waiting for is named with that tool.
    let waiting = || context.plan.changes.iter().filter(|own| own.reason == Reason::NeedsApproval);
    let is_named = |address: &Address| waiting().any(|own| own.resource == *address);
    let held = context.plan.approvals.iter().filter(|it| it.held && !is_named(&it.resource));
    let held: BTreeSet<String> = held.map(|it| it.resource.to_string()).collect();
    let effects = |state| context.plan.effects_that(state).map(|it| it.resource.to_string());
    let approve = "See `teamai approve --dry-run`.";
    let steps: [(Vec<String>, _, _); 3] = [
        (effects(EffectState::Deferred).collect(), "not installed", "Run `teamai packages`."),
        (effects(EffectState::NeedsApproval).collect(), "not approved", approve),
        (held.into_iter().collect(), "not approved", approve),
    ];
    for (names, words, fix) in steps.iter().filter(|(names, ..)| !names.is_empty()) {
        report.note(NoteKind::Step, None, format!("{words}: {}", names.join(", ")), Some(fix));
    }
}
