//! What binds a run that is one of several: its files, its mail, its tools and a shared budget.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::tools::{Class, Output, Spec, Tool, Workspace};
use crate::{Mode, Setup, Spent};

/// Given to [`Setup::tie`]. It binds subagents too, and only ever narrows what the team allows.
pub trait RunConstraints: Send + Sync {
    /// Called before a file tool changes `file`, whose links are followed. Fails with the refusal.
    fn before_write(&self, file: &Path) -> Result<(), String>;

    /// Whether commands may write only what [`RunConstraints::before_command`] gives, not the whole root.
    fn fences_commands(&self) -> bool;

    /// The files and folders that the next fenced command may write.
    fn before_command(&self) -> Vec<PathBuf>;

    /// What the model should be told about the command that has ended.
    fn after_command(&self) -> Option<String>;

    /// Gives `deliver` what has arrived, before each model call. It counts as read if that succeeds.
    fn mail(&self, deliver: &mut dyn FnMut(&str) -> bool);

    /// The mode from now on, which the team's policy still caps.
    fn mode(&self) -> Option<Mode>;

    /// Counts one model call or tool call against the shared budget. Fails with what is used up.
    fn admit(&self, call: &Spent) -> Result<(), String>;

    /// The tokens and the cost of one model call.
    fn charge(&self, spent: &Spent);

    /// The name, description and input schema of each tool that it adds. None needs approval.
    fn tools(&self) -> Vec<(&'static str, &'static str, Value)>;

    /// Whether the run has no tools but those.
    fn has_no_other_tools(&self) -> bool;

    /// `input` fits the tool's schema, and is masked.
    fn call(&self, tool: &str, input: &Value) -> Result<String, String>;
}

struct Tied(Spec, Arc<dyn RunConstraints>);

impl Setup {
    /// Binds every run of this set-up.
    pub fn tie(&mut self, ties: Arc<dyn RunConstraints>) {
        self.ties = Some(ties);
    }

    pub(crate) fn tied_tools(&self) -> Vec<Arc<dyn Tool>> {
        let Some(ties) = &self.ties else { return Vec::new() };
        let tool = |(name, description, input): (&str, &str, Value)| -> Arc<dyn Tool> {
            let spec = Spec {
                name: name.to_owned(),
                description: description.to_owned(),
                input,
                output: None,
                class: Class::Read,
                destructive: false,
                idempotent: false,
            };
            Arc::new(Tied(spec, ties.clone()))
        };
        ties.tools().into_iter().map(tool).collect()
    }

    pub(crate) fn is_tied_tool(&self, name: &str) -> bool {
        self.ties.as_ref().is_some_and(|ties| ties.tools().iter().any(|tool| tool.0 == name))
    }
}

impl Tool for Tied {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        let mut input = input.clone();
        workspace.setup.redactor.value(&mut input);
        self.1.call(&self.0.name, &input).map_or_else(Output::error, Output::text)
    }
}
