//! Gives one prompt to one agent and sees it to its end: the built-in agent, or a tool run headless.

mod built_in;
mod claude;
mod codex;
mod headless;
mod opencode;
pub(crate) mod process;
mod stream;
mod terms;
#[cfg(all(test, unix))]
mod tests;
mod totals;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_agent::{Approval, Budget, Cancel, Failure, Mode, Options, Setup, Spent, Status};
use teamai_base::{Error, Machine};

/// Loads the built-in agent's set-up for a root, with the tools that the program around it adds.
pub type Load<'a> = &'a (dyn Fn(&Machine, Option<&Path>) -> Result<Setup, Error> + Sync);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

    /// As people call it.
    pub fn name(self) -> &'static str {
        ["the built-in agent", "Claude Code", "Codex", "OpenCode"][self as usize]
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
    /// By this call of [`work`] alone, so that the reports of one session add up.
    pub(crate) spent: Spent,
}

/// Fails if the agent cannot be started at all, as when its program is not installed. If `cancel`
/// falls due, by request or by its clock, the status is [`Status::Cancelled`].
pub(crate) fn work(
    job: &Job<'_>,
    observer: &dyn Observer,
    cancel: &Cancel,
) -> Result<Report, Error> {
    let mut options = job.options.clone();
    // A member may have saved full access for the runs that they watch. A job has to ask for it.
    let saved = job.setup.saved_options().mode.unwrap_or_default();
    options.mode = options.mode.or(Some(saved.min(Mode::Allow)));
    let known = &job.setup.outfit().servers;
    for name in job.servers.into_iter().flatten() {
        if known.iter().all(|server| server.name != *name) {
            observer.warn(&format!("You receive no MCP server `{name}` from a team here."));
        }
    }
    let mut report = match job.engine {
        Engine::BuiltIn => built_in::work(job, &options, observer, cancel),
        Engine::Claude => headless::work(&claude::Claude, job, &options, observer, cancel),
        Engine::Codex => headless::work(&codex::Codex, job, &options, observer, cancel),
        Engine::OpenCode => headless::work(&opencode::OpenCode, job, &options, observer, cancel),
    }?;
    // A caller that set no limit has no flag for one, as the agent's hint supposes.
    if let Some(failure) = report.failure.as_mut().filter(|_| options.budget == Budget::default())
        && let Some(flag) = failure.hint.strip_prefix("Resume the run with a higher --")
    {
        let key = flag.trim_end_matches('.').replace('-', "_");
        failure.hint = format!("Set a higher `{key}` in ~/.teamai/agent.yaml, and resume the run.");
    }
    Ok(report)
}

/// Fails as [`work`] would if the engine's program is not installed, so that a caller can refuse
/// before anything has started.
pub(crate) fn check(engine: Engine, setup: &Setup) -> Result<(), Error> {
    match engine {
        Engine::BuiltIn => Ok(()),
        _ => headless::program(engine, setup).map(drop),
    }
}
