//! `teamai undo`: reverts the last apply.

use crate::args::Yes;
use crate::context::{Context, Outcome};
use crate::execute::{self, Consent};

pub(super) fn run(args: &Yes, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let consent = Consent::by("--yes", args.yes);
    execute::plan_then(context, &install, "undo", consent, &|state| state.plan_undo(), |_| {
        context.ui.info("Automatic pulls now wait for a newer team commit. `teamai pull` applies this one again.");
        Ok(())
    })
}
