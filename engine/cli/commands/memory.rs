use teamai_agent::Setup;

use super::Context;
use crate::{Exit, Outcome};

/// What follows `/memory`: nothing, `add TEXT`, or words to search for.
pub(super) fn in_chat(_: &Setup, _words: &str, _: &Context<'_>) -> Outcome {
    Ok(Exit::Done)
}
