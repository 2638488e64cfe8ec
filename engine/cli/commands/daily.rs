use teamai_agent::{Options, Setup};

use super::Context;
use crate::{Exit, Outcome};

pub(super) fn report(_: &Setup, _: &Options, _task: Option<&str>, _: &Context<'_>) -> Outcome {
    Ok(Exit::Done)
}
