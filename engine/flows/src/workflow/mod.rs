//! Runs workflows.
//!
//! The `library` finds one. A `run` records it with its inputs, and a `frame` gives one list of steps
//! to the scheduler. A `step` asks, gets its workspace, acts, and delivers.

mod frame;
mod library;

mod record;
mod run;
mod step;
mod stop;

use serde::{Deserialize, Serialize};
use teamai_base::Result;
use teamai_core::{Install, Network};

use crate::StepRecord;

pub use self::library::{Library, Runnable, WorkflowOrigin};
pub use self::record::{WorkflowOutcome, WorkflowRecord};
pub use self::run::{Choices, WorkflowRun};

/// The default workflow that archives and judges sessions.
pub const FINISHED_SESSIONS: &str = "teamai-finished-sessions";

/// The program around a run. Steps call it from their own threads, and all text is masked.
pub trait RunHost: Sync {
    fn network(&self) -> Network;

    /// A step, by its id from the top, has a new state.
    fn changed(&self, step: &str, record: &StepRecord);

    /// What a step's agent does, as a line of `teamai run --json-stream`.
    fn event(&self, step: &str, event: &serde_json::Value);

    fn warn(&self, text: &str);

    /// `None` leaves the step waiting. `again` if the run has stopped on this very question before.
    fn ask(&self, step: &str, question: &Question, again: bool) -> Option<Answer>;

    /// Opens or updates a pull request, and gives its address. `None` on a host that has none.
    fn propose(&self, request: &PullRequest<'_>) -> Result<Option<String>>;
}

/// What a step asks a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    Approve {
        message: String,
        required: bool,
    },
    Choose {
        message: String,
        options: Vec<String>,
    },
    /// The built-in agent wants to make a call that its mode or the team's policy asks about.
    Call {
        message: String,
        token: String,
    },
}

/// A person's answer to a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    Choice(String),
}

/// A pushed branch for which a step wants a pull request.
pub struct PullRequest<'a> {
    /// The address of the repo.
    pub remote: &'a str,
    /// Set if that is this team's repo.
    pub team: Option<&'a Install>,
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub markdown: &'a str,
}
