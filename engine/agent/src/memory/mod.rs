//! What the agent remembers between runs.

use std::sync::Arc;

use crate::Setup;
use crate::tools::Tool;

/// The texts of at most `most` memories that match the task, the best first.
pub(crate) fn matching(_: &Setup, _task: &str, _most: usize) -> Vec<String> {
    Vec::new()
}

/// The tool with which the agent appends to its own `MEMORY.md`.
pub(crate) fn tools() -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
