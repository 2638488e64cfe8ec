//! Prints a plan, and what applying it did.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::{Applied, Install};
use teamai_plans::{EffectState, Plan};

use crate::attention::{PACKAGES_NOTE, leave_note, note_of};
use crate::context::Context;

/// Prints a plan that is not applied, or not yet.
pub(crate) fn plan(context: &Context<'_>, plan: &Plan) -> Result<(), Error> {
    context.ui.problems(&plan.problems);
    if context.ui.json {
        return context.ui.print_json(plan);
    }
    context.ui.print(&teamai_plans::text(plan, &context.ui.style));
    Ok(())
}

/// Says what an apply did, without repeating the plan that was `shown`.
pub(crate) fn applied(
    context: &Context<'_>,
    install: &Install,
    applied: &Applied,
    shown: Option<&Plan>,
) -> Result<(), Error> {
    applied_or_json(context, install, applied, shown)
        .map_or(Ok(()), |value| context.ui.print_json(&value))
}

/// The same, but JSON is returned and not printed.
pub(crate) fn applied_or_json(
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
    let worth_telling = |problem: &&teamai_schemas::Problem| {
        problem.is_error() || plan.summary.pending() || context.ui.style.verbose
    };
    context.ui.problems(unseen.filter(worth_telling));
    if context.ui.json {
        let backup = |(path, backup): &(_, _)| json!({"path": path, "backup": backup});
        let mut value = json!(plan);
        value["backups"] = applied.backups.iter().map(backup).collect();
        return Some(value);
    }
    for (path, backup) in &applied.backups {
        let [path, backup] = [path, backup].map(|it| context.ui.path(it));
        context.ui.line(format!("ℹ Your version of {path} is saved as {backup}"));
    }
    context.ui.print(&teamai_plans::outcome(plan, &context.ui.style, shown.is_none()));
    context.ui.print(&teamai_plans::effects_outcome(plan, &context.ui.style));
    None
}
