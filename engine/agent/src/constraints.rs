//! Constraints on a run that is one of several: its files, its mail, its tools and a shared budget.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{AgentMode, NextCall, Spent};

/// Limits and extra tools for a run in a crew. It binds subagents too, and only ever narrows what the team allows.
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
    fn mode(&self) -> Option<AgentMode>;

    /// Counts one model call or tool call against the shared budget. Fails with what is used up.
    fn admit(&self, call: NextCall) -> Result<(), String>;

    /// The tokens and the cost of one model call.
    fn charge(&self, spent: &Spent);

    /// The name, description and input schema of each tool that it adds. None needs approval.
    fn tools(&self) -> Vec<(&'static str, &'static str, Value)>;

    /// Whether the run has no tools but those.
    fn has_no_other_tools(&self) -> bool;

    /// `input` fits the tool's schema, and is masked.
    fn call(&self, tool: &str, input: &Value) -> Result<String, String>;
}
