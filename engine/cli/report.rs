//! Prints a plan, and what applying it did.

use teamai_core::Applied;
use teamai_plans::{EffectState, Plan};

use crate::attention::{PACKAGES_NOTE, leave_note, note_of};
use crate::prelude::*;

/// Prints a plan that is not applied, or not yet.
pub(crate) fn plan(context: &Context<'_>, plan: &Plan) -> Result<()> {
    context.ui.problems(&plan.problems);
    if context.ui.json {
        return context.ui.print_json(plan);
    }
    context.ui.print(&teamai_plans::text(plan, &context.ui.style));
    Ok(())
}

/// Says what an apply did, without repeating the plan that was `shown`. JSON is returned, not printed.
pub(crate) fn applied(
    context: &Context<'_>,
    install: &Install,
    applied: &Applied,
    shown: Option<&Plan>,
) -> Option<Value> {
    let plan = &applied.plan;
    // The member is here and reads this. Packages are mentioned until they are installed.
    let missing = plan.effects_that(EffectState::Deferred).next();
    leave_note(install, note_of(missing.map(|_| PACKAGES_NOTE)));
    let unseen = plan.problems.iter().skip(shown.map_or(0, |shown| shown.problems.len()));
    // A warning about the team's files is news when something arrives, not at every pull after.
    let is_news = plan.summary.pending() || context.ui.style.verbose;
    context.ui.problems(unseen.filter(|problem| problem.is_error() || is_news));
    if context.ui.json {
        let backups = applied.backups.iter().map(|(path, to)| json!({"path": path, "backup": to}));
        return Some(extended(plan, json!({"backups": Value::from_iter(backups)})));
    }
    for (path, backup) in &applied.backups {
        let [path, backup] = [path, backup].map(|it| context.ui.path(it));
        context.ui.line(format!("ℹ Your version of {path} is saved as {backup}"));
    }
    context.ui.print(&teamai_plans::outcome(plan, &context.ui.style, shown.is_none()));
    context.ui.print(&teamai_plans::effects_outcome(plan, &context.ui.style));
    None
}
