//! Takes a stored value out of the tools' configs when the member forgets or replaces it.

use teamai_core::{Secrets, Withdrawal};
use teamai_plans::Action;

use crate::prelude::*;

/// Notes the value that is about to change, so that `finish` can find its copies.
pub(crate) fn begin(context: &Context<'_>, secrets: &Secrets, key: &str) -> Option<Withdrawal> {
    let progress = |progress| context.ui.progress(progress);
    (!context.dry_run).then(|| Withdrawal::begin(context.machine, secrets, key, &progress))?
}

/// Leaves no copy of that value, and names the files that had one.
pub(crate) fn finish(context: &Context<'_>, former: Withdrawal, secrets: &Secrets) -> Outcome {
    let ui = context.ui;
    let plan = former.finish(context.machine, secrets, &|progress| ui.progress(progress))?;
    let Some(plan) = plan else { return Ok(Exit::Done) };
    for change in plan.changes.iter().filter(|change| change.action.writes()) {
        let file = change.path.as_ref().map(|path| ui.path(path)).unwrap_or_default();
        ui.info(match change.action {
            Action::Delete => format!("Removed {}, which held it, from {file}", change.resource),
            _ => format!("Replaced it in {file}, for {}", change.resource),
        });
    }
    ui.problems(&plan.problems);
    if plan.incomplete() {
        ui.warn(
            "The old value is still in a config. Fix that file; `teamai pull` then takes it out.",
        );
    }
    Ok(Exit::of(&plan))
}
