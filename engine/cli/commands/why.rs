//! `teamai why`: its arguments. `explain` does the work.

use crate::context::{Context, Outcome};
use crate::explain::explain;

/// Explain why you have a resource, or why you do not
#[derive(clap::Args)]
pub(crate) struct Args {
    /// An address such as skill.deploy, a bare name, or the path of a file in one of your tools
    #[arg(value_name = "ADDRESS|PATH")]
    subject: String,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    explain(&args.subject, context)
}
