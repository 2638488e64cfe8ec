//! `teamai undo`: reverts the last apply.

use crate::args::Yes;
use crate::execute::{self, Confirm};
use crate::prelude::*;

pub(super) fn run(args: &Yes, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let consent = Confirm::by("--yes", args.yes);
    execute::plan(context, &install, "undo", consent, &|state| state.plan_undo(), |_| {
        context.ui.info("Automatic pulls now wait for a newer team commit. `teamai pull` applies this one again.");
        Ok(())
    })
}
