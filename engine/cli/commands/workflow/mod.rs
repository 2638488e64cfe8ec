use super::Context;
use crate::{Exit, Outcome};

/// workflow
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(super) fn run(_: &Args, _: &Context<'_>) -> Outcome {
    Ok(Exit::Incomplete)
}
