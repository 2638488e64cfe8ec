//! `teamai review`: validates a branch.

use super::validate;
use crate::context::{Context, Outcome};

/// Check a branch of the team repo, as `validate` checks a working tree
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The branch. In a checkout, `origin/NAME`, a tag or a commit will do
    #[arg(long, value_name = "NAME")]
    branch: String,
    #[command(flatten)]
    shared: validate::Args,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    validate::check(&args.shared, Some(&args.branch), context)
}
