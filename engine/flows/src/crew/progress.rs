//! How far one task is. It is written to the journal at each change, and a resume goes on from it.

use serde::{Deserialize, Serialize};

use super::CrewRequest;
use crate::schedule::StepRecord;

pub(super) const NOTE: &str = "progress";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// A teammate is about to start from its brief.
    #[default]
    Claimed,
    /// Read-only, for a plan that must be approved.
    Planning,
    Review,
    Working,
    /// Its changes are yet to be told from those that are not its own.
    Answered,
    Checking,
    Merging,
}

/// Its texts are masked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TaskProgress {
    /// Who has claimed it.
    pub(super) teammate: String,
    pub(super) stage: Stage,
    pub(super) session: Option<String>,
    /// Those of replaced teammates too.
    pub(super) sessions: Vec<String>,
    /// What the session is to be told next.
    pub(super) say: Option<String>,
    /// Model calls, over all attempts.
    pub(super) turns: u64,
    /// The teammate's plan or result.
    pub(super) answer: String,
    pub(super) approved_plan: Option<String>,
    pub(super) rejections: u32,
    /// How often mail has called it back after it had answered.
    pub(super) recalls: u32,
    /// Why each attempt failed.
    pub(super) errors: Vec<String>,
    /// From the lead, for one more attempt.
    pub(super) guidance: Option<String>,
    pub(super) asked: Option<CrewRequest>,
    /// The commit that its worktree began at. `None` if it works in place.
    pub(super) base: Option<String>,
    /// What is checked, and then merged.
    pub(super) tree: Option<String>,
    pub(super) files: Vec<String>,
    /// Files that it changed or tried to, and does not own.
    pub(super) refused: Vec<String>,
    /// Its own files that were not merged, since git ignores them.
    pub(super) ignored: Vec<String>,
    /// The ref that holds what was not merged.
    pub(super) kept: Option<String>,
}

impl TaskProgress {
    /// `None` for a task that no one has claimed.
    pub(super) fn of(record: &StepRecord) -> Option<Self> {
        record.note(NOTE)
    }
}

/// Adds those that are new. A build can write more files than anyone would read.
pub(super) fn list(known: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for path in more {
        if known.len() < 200 && !known.contains(&path) {
            known.push(path);
        }
    }
}
