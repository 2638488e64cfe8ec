use crate::context::{Context, Outcome};
use crate::execute::{self, Consent};

/// Revert the last apply. What you have edited since stays
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let consent = if args.yes { Consent::Given } else { Consent::Ask("--yes") };
    execute::plan_then(context, &install, "undo", consent, &|state| state.plan_undo(), |_| {
        context.ui.info("Automatic pulls now wait for a newer team commit. `teamai pull` applies this one again.");
        Ok(())
    })
}
