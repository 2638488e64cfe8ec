//! `teamai approve`: applies what automatic pulls hold back for approval.

use teamai_core::PlanFilter;

use crate::execute::{self, Confirm};
use crate::prelude::*;

/// Apply the changes that a pull holds back for your approval
///
/// It holds back a secret of yours that would go to a new host or be put to a new use, new code from
/// a source that is not pinned, and in single-repo mode what a branch would run, loosen or redirect. With
/// `approvals: executables` in your config, an automatic pull holds all new code. This does not fetch, so it
/// approves exactly what `--dry-run` shows.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this resource, and the scripts and secrets that it needs
    address: Option<Address>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let request = execute::only(PlanFilter::Waiting(args.address.clone()));
    let plan = context.plan(&install, &request)?;
    let waits = !plan.code.is_empty()
        || !plan.effects.is_empty()
        || plan.approvals.iter().any(|it| !it.held);
    match (&args.address, waits) {
        (Some(address), false) => Err(Error::failed(
            format!("{address} does not wait for approval"),
            "`teamai approve --dry-run` lists what does.",
        )),
        (None, false) if !context.ui.json => {
            context.ui.done("Nothing waits for approval");
            Ok(Exit::Done)
        }
        _ => execute::request(context, &install, "approve", Confirm::Given, &request),
    }
}
