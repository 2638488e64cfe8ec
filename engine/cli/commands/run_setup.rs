use teamai_agent::{Options, Setup};

use super::Context;
use crate::{Exit, Outcome};

pub(super) fn run(_: &Setup, _: &Options, _write_env: bool, _: &Context<'_>) -> Outcome {
    Ok(Exit::Done)
}
