//! What the commands of the built-in agent share: its flags, and how a run is shown.

pub(crate) mod lookups;
mod screen;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use teamai_agent::{AgentMode, Budget, Cancel, ContextProfile, Options, Setup};

use crate::args::one_of;
use crate::prelude::*;

pub(crate) use self::screen::{Screen, Showing, cost, exit, totals};

const PROFILES: &[(&str, ContextProfile)] = &[
    ("lean", ContextProfile::Lean),
    ("balanced", ContextProfile::Balanced),
    ("deep", ContextProfile::Deep),
];

/// The flags that set a run's model, mode and budget.
#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct Flags {
    /// A preset such as claude, gpt or ollama, or one of the team's model profiles
    #[arg(long, value_name = "NAME")]
    pub(crate) provider: Option<String>,
    /// A model id, or one of the team's aliases
    #[arg(long, value_name = "ID")]
    pub(crate) model: Option<String>,
    /// Run as one of the team's agents, with its instructions, tools and model
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// read-only, prompt (the default), workspace-write, allow or danger-full-access
    #[arg(long, value_name = "MODE")]
    pub(crate) permission_mode: Option<AgentMode>,
    /// The most model calls [default: 25]
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_iterations: Option<u64>,
    /// The most tool calls [default: 25]
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_tool_calls: Option<u64>,
    /// The most to spend, in US cents [default: 100]
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_cost_cents: Option<u64>,
    /// The most tokens, sent and received
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_tokens: Option<u64>,
    /// The longest that it may work
    #[arg(long, value_name = "SECS", help_heading = "Budget")]
    timeout: Option<u64>,
    /// How many memories and earlier runs the model is given [default: balanced]
    #[arg(long, value_name = "PROFILE", value_parser = one_of(PROFILES))]
    context_profile: Option<ContextProfile>,
    /// Log a tick this often, so that a run which hangs shows as stalled
    #[arg(long, value_name = "SECS")]
    heartbeat: Option<u64>,
    /// Stop with a question, before any model call, if the task is vague
    #[arg(long)]
    clarify: bool,
}

/// The `--root` flag.
#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct Root {
    /// The folder to work in [default: the checkout around the current directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Root {
    pub(crate) fn is_given(&self) -> bool {
        self.root.is_some()
    }

    pub(crate) fn load(&self, machine: &Machine) -> Result<Setup> {
        load(machine, self.root.as_deref())
    }
}

/// Every command gets its [`Setup`] here.
pub(crate) fn load(machine: &Machine, root: Option<&Path>) -> Result<Setup> {
    let mut setup = Setup::load(machine, root)?;
    if setup.has_team() {
        lookups::add(&mut setup);
    }
    Ok(setup)
}

impl Flags {
    pub(crate) fn options(&self) -> Options {
        let Self { provider, model, agent, permission_mode: mode, .. } = self.clone();
        let &Self { context_profile, heartbeat, clarify, timeout, .. } = self;
        let &Self { max_iterations, max_tool_calls, max_cost_cents, max_tokens, .. } = self;
        let budget = Budget { max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout };
        Options { provider, model, agent, mode, budget, context_profile, heartbeat, clarify }
    }
}

/// Set by Ctrl-C or a request to terminate. A second one ends the program at once.
pub(crate) fn interrupt() -> &'static Cancel {
    static CANCEL: OnceLock<Cancel> = OnceLock::new();
    CANCEL.get_or_init(|| {
        // Without a handler the program just dies, and the run can be resumed all the same.
        let _ = ctrlc::set_handler(|| match interrupt().was_asked() {
            true => std::process::exit(130),
            false => interrupt().set(true),
        });
        Cancel::default()
    })
}
