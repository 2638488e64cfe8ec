//! The agents whose sessions teamai reads, and which it can run without a terminal.

use serde::{Deserialize, Serialize};

/// The built-in agent, or one of three AI coding tools.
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
