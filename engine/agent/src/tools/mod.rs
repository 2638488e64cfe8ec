//! The tools: one registry, for the agent and for `teamai mcp serve`.

mod builtin;
mod edit;
mod inspect;
mod paths;
mod read;
mod search;
mod shell;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

pub(crate) use self::paths::Withheld;
pub(crate) use self::shell::has_changes;
use crate::{Cancel, Mode, Setup};

/// The most bytes that one call reads, writes or prints.
pub(crate) const CAP: usize = 200_000;

/// The row of the mode table that a tool is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Read,
    /// Changes files in the root.
    Write,
    /// May do anything.
    Execute,
}

#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) description: String,
    /// JSON Schema. The gate checks every call against it.
    pub(crate) input: Value,
    /// The schema of [`Output::structured`].
    pub(crate) output: Option<Value>,
    /// [`Class::Read`] is also the read-only hint.
    pub(crate) class: Class,
    pub(crate) destructive: bool,
    pub(crate) idempotent: bool,
}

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
        self.readable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(teamai_base::real_path(path));
    }

    /// `real` has its links followed.
    pub(crate) fn is_granted(&self, real: &Path) -> bool {
        self.readable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .any(|it| real.starts_with(it))
    }
}

pub(crate) fn bash() -> Arc<dyn Tool> {
    Arc::new(shell::bash())
}

/// Read, Glob, Grep, GitStatus, Inspect, Write, Edit, EditAt and Bash.
pub(crate) fn workspace_tools() -> Vec<Arc<dyn Tool>> {
    let tools = [
        read::tool(),
        search::glob(),
        search::grep(),
        shell::git_status(),
        shell::inspect(),
        edit::write(),
        edit::edit(),
        edit::edit_at(),
        shell::bash(),
    ];
    tools.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
}
