//! The five permission modes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use teamai_schemas::{Mode as TeamMode, RuleEffect};

use crate::spec::Class;

/// What a run may do without asking. They are in the order of `maxMode`, the strictest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub enum AgentMode {
    ReadOnly,
    #[default]
    Prompt,
    WorkspaceWrite,
    Allow,
    DangerFullAccess,
}

/// Each with its name here, and the mode of Claude Code that stands for it.
const MODES: [(AgentMode, &str, TeamMode); 5] = [
    (AgentMode::ReadOnly, "read-only", TeamMode::Plan),
    (AgentMode::Prompt, "prompt", TeamMode::Default),
    (AgentMode::WorkspaceWrite, "workspace-write", TeamMode::AcceptEdits),
    (AgentMode::Allow, "allow", TeamMode::Auto),
    (AgentMode::DangerFullAccess, "danger-full-access", TeamMode::BypassPermissions),
];

impl AgentMode {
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
    pub(crate) fn effect(self, class: Class) -> RuleEffect {
        match (self, class) {
            (_, Class::Read) | (Self::Allow | Self::DangerFullAccess, _) => RuleEffect::Allow,
            (Self::WorkspaceWrite, Class::Write) => RuleEffect::Allow,
            (Self::Prompt, _) => RuleEffect::Ask,
            (Self::ReadOnly, _) | (Self::WorkspaceWrite, Class::Execute) => RuleEffect::Deny,
        }
    }

    /// Whether tools stay inside the root, and commands in a sandbox.
    pub(crate) fn is_confined(self) -> bool {
        self != Self::DangerFullAccess
    }
}

impl fmt::Display for AgentMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for AgentMode {
    type Err = String;

    /// Claude Code's names are taken too.
    fn from_str(text: &str) -> Result<Self, String> {
        let known = MODES.iter().find(|(_, name, team)| [*name, team.name()].contains(&text));
        let names = MODES.map(|(_, name, _)| name).join(", ");
        known.map(|it| it.0).ok_or_else(|| format!("`{text}` is no mode; choose from {names}"))
    }
}

impl TryFrom<String> for AgentMode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
