//! The tools: one registry, for the agent and for `teamai mcp serve`.

mod added;
mod builtin;
mod edit;
mod inspect;
mod paths;
mod read;
mod search;
mod shell;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;
use teamai_base::Cancel;
use teamai_base::threads::locked;

use crate::spec::Spec;
use crate::{AgentMode, Setup};

pub(crate) use self::added::{constraint_tools, lookups};
pub(crate) use self::paths::Withheld;
pub(crate) use self::shell::{bash, has_changes};

/// The result of one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// For the model.
    pub(crate) text: String,
    pub(crate) structured: Option<Value>,
    pub(crate) is_error: bool,
    /// Why a hook ends the run after this call, if one does.
    pub(crate) halt: Option<String>,
}

impl Output {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

/// A tool's result, or its refusal in words for the model.
type Outcome = Result<Output, String>;

/// One of a tool's functions. It is given arguments that fit [`Spec::input`].
type Step<T> = Arc<dyn Fn(&Value, &Workspace<'_>) -> T + Send + Sync>;

/// Something that a model can call.
#[derive(Clone)]
pub(crate) struct Tool {
    pub(crate) spec: Spec,
    /// The call as Claude Code would make it, which is what rules and hooks are written for.
    pub(crate) as_claude: Step<(String, Value)>,
    /// Refuses what no approval could allow, before anyone is asked. `run` must still check.
    pub(crate) check: Step<Result<(), String>>,
    /// Whether only a person may let it run, whatever rules and hooks allow.
    pub(crate) needs_a_person: fn(&Workspace<'_>) -> bool,
    /// What a person is asked to approve: the command, or a diff.
    pub(crate) preview: Step<String>,
    pub(crate) run: Step<Outcome>,
}

impl Tool {
    /// One that checks nothing beforehand, and shows a call as it is.
    pub(crate) fn new(spec: Spec, run: Step<Outcome>) -> Self {
        let name = spec.name.clone();
        Self {
            spec,
            as_claude: Arc::new(move |input, _| (name.clone(), input.clone())),
            check: Arc::new(|_, _| Ok(())),
            needs_a_person: |_| false,
            preview: Arc::new(|input, _| format!("{input:#}")),
            run,
        }
    }

    pub(crate) fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        (self.run)(input, workspace).unwrap_or_else(Output::error)
    }
}

/// Where a call runs, and how far it may reach.
pub(crate) struct Workspace<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) mode: AgentMode,
    /// Due when the run is cancelled or out of time.
    pub(crate) cancel: Cancel,
    pub(crate) shared: Arc<Shared>,
    /// The `tools:` of the agent that is running and of the one above it. A call must be in each.
    pub(crate) tool_lists: Vec<&'a [String]>,
}

impl<'a> Workspace<'a> {
    /// For calls that belong to no run.
    pub(crate) fn new(setup: &'a Setup, mode: AgentMode, cancel: Cancel) -> Self {
        Self { setup, mode, cancel, shared: Arc::default(), tool_lists: Vec::new() }
    }
}

/// What lasts from one call of a run to the next.
#[derive(Default)]
pub(crate) struct Shared {
    /// Files and folders outside the root that may be read: skills, and what `recall` found.
    readable: Mutex<Vec<PathBuf>>,
    /// The `TMPDIR` of sandboxed commands, made for the first of them.
    temporary: OnceLock<tempfile::TempDir>,
}

impl Shared {
    pub(crate) fn grant(&self, path: &Path) {
        locked(&self.readable).push(teamai_base::real_path(path));
    }

    /// `real` has its links followed.
    pub(crate) fn is_granted(&self, real: &Path) -> bool {
        locked(&self.readable).iter().any(|it| real.starts_with(it))
    }
}

/// Read, Glob, Grep, GitStatus, Inspect, Write, Edit, EditAt and Bash.
pub(crate) fn workspace_tools() -> Vec<Tool> {
    let reading =
        [read::tool(), search::glob(), search::grep(), shell::git_status(), shell::inspect()];
    reading.into_iter().chain([edit::write(), edit::edit(), edit::edit_at(), bash()]).collect()
}
