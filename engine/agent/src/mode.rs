//! The five permission modes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use teamai_schemas::{Effect, Mode as TeamMode};

use crate::spec::Class;

/// What a run may do without asking. They are in the order of `maxMode`, the strictest first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub enum Mode {
    ReadOnly,
    #[default]
    Prompt,
    WorkspaceWrite,
    Allow,
    DangerFullAccess,
}

/// Each with its name here, and the mode of Claude Code that stands for it.
const MODES: [(Mode, &str, TeamMode); 5] = [
    (Mode::ReadOnly, "read-only", TeamMode::Plan),
    (Mode::Prompt, "prompt", TeamMode::Default),
    (Mode::WorkspaceWrite, "workspace-write", TeamMode::AcceptEdits),
    (Mode::Allow, "allow", TeamMode::Auto),
    (Mode::DangerFullAccess, "danger-full-access", TeamMode::BypassPermissions),
];

impl Mode {
    pub fn name(self) -> &'static str {
        MODES[self as usize].1
    }

    pub(crate) fn of_team(mode: TeamMode) -> Self {
        MODES[mode as usize].0
    }

    pub(crate) fn claude_name(self) -> &'static str {
        MODES[self as usize].2.name()
    }

    /// What becomes of a call that no rule is about.
    pub(crate) fn effect(self, class: Class) -> Effect {
        match (self, class) {
            (_, Class::Read) | (Self::Allow | Self::DangerFullAccess, _) => Effect::Allow,
            (Self::WorkspaceWrite, Class::Write) => Effect::Allow,
            (Self::Prompt, _) => Effect::Ask,
            (Self::ReadOnly, _) | (Self::WorkspaceWrite, Class::Execute) => Effect::Deny,
        }
    }

    /// Whether tools stay inside the root, and commands in a sandbox.
    pub(crate) fn is_confined(self) -> bool {
        self != Self::DangerFullAccess
    }
}

impl FromStr for Mode {
    type Err = String;

    /// Claude Code's names are taken too.
    fn from_str(text: &str) -> Result<Self, String> {
        let known = MODES.iter().find(|(_, name, team)| [*name, team.name()].contains(&text));
        let names = MODES.map(|(_, name, _)| name).join(", ");
        known.map(|it| it.0).ok_or_else(|| format!("`{text}` is no mode; choose from {names}"))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
