//! The programs that a plan runs: installers, and the team's script after a pull.

use std::path::PathBuf;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teamai_schemas::{Address, redact};
use teamai_secrets::Gate;

/// A program that is run. teamai cannot know what it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    pub resource: Address,
    pub kind: EffectKind,
    pub state: EffectState,
    /// The program and its arguments, with credential-shaped text masked. No shell reads them.
    pub command: Vec<String>,
    /// The project that it installs into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<PathBuf>,
    /// Whether `undo` and `uninstall` take it back.
    pub reversible: bool,
    /// Why it is held or failed, or what came of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// How the code that a script can load has changed since it last ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The last lines that it printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// What the program is run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffectKind {
    InstallPackage,
    /// A plugin or a marketplace that the team has dropped.
    RemovePackage,
    RunScript,
}

/// Whether a program will run, waits, or has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffectState {
    /// Carrying out this plan runs it.
    Planned,
    /// Only `teamai packages` runs it.
    Deferred,
    /// It waits for `teamai approve`.
    NeedsApproval,
    /// It cannot run yet.
    Held,
    Done,
    Failed,
}

/// How much of a program's output is kept.
const OUTPUT_LINES: usize = 20;
const OUTPUT_COLUMNS: usize = 400;

impl Effect {
    pub fn new(resource: Address, kind: EffectKind, command: &[String]) -> Self {
        let command = command.iter().map(|word| redact(word).into_owned()).collect();
        let (directory, reversible, detail, diff, output) = Default::default();
        let state = EffectState::Planned;
        Self { resource, kind, state, command, directory, reversible, detail, diff, output }
    }

    pub fn set(&mut self, state: EffectState, detail: impl Into<String>) {
        (self.state, self.detail) = (state, Some(detail.into()).filter(|text| !text.is_empty()));
    }

    /// Keeps the end of what it printed, with secrets masked.
    pub fn printed(&mut self, text: &str, gate: &Gate) {
        let text = gate.redact(text);
        let lines = text.lines().filter(|line| !line.trim().is_empty()).tail(OUTPUT_LINES);
        let output =
            lines.map(|line| String::from_iter(line.chars().take(OUTPUT_COLUMNS))).join("\n");
        self.output = Some(output).filter(|text| !text.is_empty());
    }
}

/// A word of a command, quoted where a reader could take it for two. It is for showing only.
pub fn shell_word(word: &str) -> String {
    let plain = !word.is_empty()
        && word.chars().all(|c| c.is_alphanumeric() || "${}@%+=:,./-_~".contains(c));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}
