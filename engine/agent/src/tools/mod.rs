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
use crate::{Mode, Setup};

pub(crate) use self::added::{constraint_tools, lookups};
pub(crate) use self::paths::Withheld;
pub(crate) use self::shell::has_changes;

#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// For the model.
    pub(crate) text: String,
    pub(crate) structured: Option<Value>,
    pub(crate) is_error: bool,
}

impl Output {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

/// Every method is given arguments that fit [`Spec::input`].
pub(crate) trait Tool: Send + Sync {
    fn spec(&self) -> &Spec;

    /// The call as Claude Code would make it, which is what rules and hooks are written for.
    fn as_claude(&self, input: &Value, _: &Workspace<'_>) -> (String, Value) {
        (self.spec().name.clone(), input.clone())
    }

    /// Refuses what no approval could allow, before anyone is asked. `call` must still check.
    fn check(&self, _: &Value, _: &Workspace<'_>) -> Result<(), String> {
        Ok(())
    }

    /// Whether only a person may let it run, whatever rules and hooks allow.
    fn needs_a_person(&self, _: &Workspace<'_>) -> bool {
        false
    }

    /// What a person is asked to approve: the command, or a diff.
    fn preview(&self, input: &Value, _: &Workspace<'_>) -> String {
        serde_json::to_string_pretty(input).unwrap_or_default()
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output;
}

/// Where a call runs, and how far it may reach.
pub(crate) struct Workspace<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) mode: Mode,
    /// Due when the run is cancelled or out of time.
    pub(crate) cancel: Cancel,
    pub(crate) shared: &'a Shared,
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

pub(crate) fn bash() -> Arc<dyn Tool> {
    Arc::new(shell::bash())
}

/// Read, Glob, Grep, GitStatus, Inspect, Write, Edit, EditAt and Bash.
pub(crate) fn workspace_tools() -> Vec<Arc<dyn Tool>> {
    let reading =
        [read::tool(), search::glob(), search::grep(), shell::git_status(), shell::inspect()];
    let reading = reading.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>);
    let editing = [edit::write(), edit::edit(), edit::edit_at()].map(|tool| Arc::new(tool) as _);
    reading.chain(editing).chain([bash()]).collect()
}
