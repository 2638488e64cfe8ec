//! What a member chooses for one run. What is unset comes from their settings, then the defaults.

use serde::{Deserialize, Serialize};

use crate::{AgentMode, Budget};

/// The model, mode and budget that are asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// A preset, or a model profile of the team's or the member's.
    pub provider: Option<String>,
    /// A model id, or one of the team's aliases.
    pub model: Option<String>,
    /// One of the team's agents, to run as.
    pub agent: Option<String>,
    pub mode: Option<AgentMode>,
    pub budget: Budget,
    pub context_profile: Option<ContextProfile>,
    /// Seconds between ticks in the audit log.
    pub heartbeat: Option<u64>,
    /// Whether to stop before the first model call if the task is vague.
    pub clarify: bool,
}

impl Options {
    /// These, and where they say nothing, `other`'s. A model goes with its provider.
    pub fn or(&self, other: &Self) -> Self {
        let same_provider =
            self.provider.is_none() || other.provider.is_none() || self.provider == other.provider;
        Self {
            provider: self.provider.clone().or_else(|| other.provider.clone()),
            model: self.model.clone().or_else(|| other.model.clone().filter(|_| same_provider)),
            agent: self.agent.clone().or_else(|| other.agent.clone()),
            mode: self.mode.or(other.mode),
            budget: self.budget.or(other.budget),
            context_profile: self.context_profile.or(other.context_profile),
            heartbeat: self.heartbeat.or(other.heartbeat),
            clarify: self.clarify || other.clarify,
        }
    }
}

/// How much is put before the model besides the task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContextProfile {
    Lean,
    #[default]
    Balanced,
    Deep,
}

impl ContextProfile {
    pub(crate) fn memories(self) -> usize {
        [2, 5, 10][self as usize]
    }

    /// How many earlier runs in this root are recalled.
    pub(crate) fn runs(self) -> usize {
        [0, 1, 3][self as usize]
    }

    /// The tokens that an estimate keeps free for the answer.
    pub(crate) fn reserve(self) -> u64 {
        [512, 1024, 2048][self as usize]
    }
}
