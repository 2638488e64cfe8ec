//! Gives one prompt to one agent and sees it to its end: the built-in agent, or a tool run headless.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_agent::{Approval, Cancel, Failure, Options, Setup, Spent, Status};
use teamai_core::{Error, Machine};

/// Loads the built-in agent's set-up for a root, with the tools that the program around it adds.
pub type Load<'a> = &'a (dyn Fn(&Machine, Option<&Path>) -> Result<Setup, Error> + Sync);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Engine {
    #[default]
    #[serde(rename = "teamai")]
    BuiltIn,
    Claude,
    Codex,
    OpenCode,
}

impl Engine {
    pub const ALL: [Self; 4] = [Self::BuiltIn, Self::Claude, Self::Codex, Self::OpenCode];

    /// Its tool id.
    pub fn id(self) -> &'static str {
        ["teamai", "claude", "codex", "opencode"][self as usize]
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.id() == id)
    }
}

pub(crate) struct Job<'a> {
    pub(crate) engine: Engine,
    /// The team's set-up and policy. Its root and its machine's directory are where the agent works.
    pub(crate) setup: &'a Setup,
    pub(crate) prompt: &'a str,
    /// The model, the team's agent, the mode and the budget. The team's policy caps them.
    pub(crate) options: Options,
    pub(crate) session: Session<'a>,
    /// Only these of the team's MCP servers. `None` for all.
    pub(crate) servers: Option<&'a [String]>,
    /// Added to the environment of a headless tool.
    pub(crate) variables: BTreeMap<String, String>,
}

/// By the id that [`Observer::started`] was given.
#[derive(Clone, Copy)]
pub(crate) enum Session<'a> {
    New,
    /// Goes on with the prompt that was cut short, or starts anew if the session is gone.
    Resume(&'a str),
    /// Gives the prompt to an agent that has answered an earlier one, and still has that context.
    Continue(&'a str),
}

pub(crate) trait Observer: Sync {
    /// As soon as the session has an id.
    fn started(&self, session: &str);

    /// A line in the form of `teamai run --json-stream`, whatever the engine.
    fn event(&self, event: &Value);

    fn warn(&self, text: &str);

    /// Whether a call of the built-in agent may run. `None` pauses the job.
    fn ask(&self, approval: &Approval) -> Option<bool>;
}

/// Its texts are masked.
pub(crate) struct Report {
    pub(crate) session: Option<String>,
    pub(crate) status: Status,
    pub(crate) answer: Option<String>,
    pub(crate) failure: Option<Failure>,
    pub(crate) approval: Option<Approval>,
    pub(crate) spent: Spent,
}

/// Fails if the agent cannot be started at all, as when its program is not installed.
pub(crate) fn work(
    job: &Job<'_>,
    observer: &dyn Observer,
    cancel: &Cancel,
) -> Result<Report, Error> {
    let _ = (job, observer, cancel);
    Err(Error::failed("no worker", ""))
}
