//! Gives one prompt to one agent and sees it to its end: the built-in agent, or a tool run headless.

mod built_in;
mod claude;
mod codex;
mod headless;
mod opencode;

mod policy;
mod stream;
#[cfg(all(test, unix))]
mod tests;
mod totals;

use std::collections::BTreeMap;
use std::path::Path;

use teamai_agent::{AgentMode, Budget, Ending, Options, Setup, Watcher};
use teamai_base::{Cancel, Machine, Result};
use teamai_sessions::Engine;

/// Loads the built-in agent's set-up for a root, with the tools that the program around it adds.
pub type Load<'a> = &'a (dyn Fn(&Machine, Option<&Path>) -> Result<Setup> + Sync);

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
    /// Given the session's id, as soon as it has one.
    pub(crate) started: &'a dyn Fn(&str),
}

/// By the id that [`Job::started`] was given.
#[derive(Clone, Copy)]
pub(crate) enum Session<'a> {
    New,
    /// Goes on with the prompt that was cut short, or starts anew if the session is gone.
    Resume(&'a str),
    /// Gives the prompt to an agent that has answered an earlier one, and still has that context.
    Continue(&'a str),
}

/// Fails if the agent cannot be started at all, as when its program is not installed. If `cancel`
/// falls due, by request or by its clock, the status is `Cancelled`.
///
/// The ending's `run_id` is the session's, or empty if it has none. It counts the spending of this
/// call alone, so that those of one session add up. The watcher's events have the form of
/// `teamai run --json-stream`, whatever the engine.
pub(crate) fn work(mut job: Job<'_>, watcher: &dyn Watcher, cancel: &Cancel) -> Result<Ending> {
    // A member may have saved full access for the runs that they watch. A job has to ask for it.
    let saved = job.setup.saved_options().mode.unwrap_or_default();
    job.options.mode.get_or_insert(saved.min(AgentMode::Allow));
    let known = &job.setup.resources().servers;
    for name in job.servers.into_iter().flatten() {
        if known.iter().all(|server| server.name != *name) {
            watcher.warn(&format!("You receive no MCP server `{name}` from a team here."));
        }
    }
    tracing::debug!(engine = job.engine.id(), mode = ?job.options.mode, "start a job");
    let mut ending = match job.engine {
        Engine::BuiltIn => built_in::work(&job, watcher, cancel),
        Engine::Claude => headless::work(claude::TOOL, &job, watcher, cancel),
        Engine::Codex => headless::work(codex::TOOL, &job, watcher, cancel),
        Engine::OpenCode => headless::work(opencode::TOOL, &job, watcher, cancel),
    }?;
    // A caller that set no limit has no flag for one, as the agent's hint supposes.
    if job.options.budget == Budget::default()
        && let Some(failure) = &mut ending.failure
        && let Some(flag) = failure.hint.strip_prefix("Resume the run with a higher --")
    {
        let key = flag.trim_end_matches('.').replace('-', "_");
        failure.hint = format!("Set a higher `{key}` in ~/.teamai/agent.yaml, and resume the run.");
    }
    Ok(ending)
}

/// Fails as [`work`] would if the engine's program is not installed, so that a caller can refuse
/// before anything has started.
pub(crate) fn check(engine: Engine, setup: &Setup) -> Result<()> {
    if engine == Engine::BuiltIn { Ok(()) } else { headless::program(engine, setup).map(drop) }
}
