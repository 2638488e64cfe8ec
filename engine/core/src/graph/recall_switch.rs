//! Whether a member gets the recall agent and its rule, and which setting says so.

use serde::Serialize;
use teamai_schemas::Settings;

/// Whether recall is on, and which setting says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecallSwitch {
    pub enabled: bool,
    pub decided_by: DecidedBy,
}

/// The setting that turned recall on or off. The first that is set decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DecidedBy {
    /// `TEAMAI_RECALL_DISABLED`.
    Environment,
    /// `recallEnabled` in this scope's config.
    Config,
    /// For a workspace, `recallEnabled` in `~/.teamai/config.yaml`.
    UserConfig,
    /// `sharing.recall.enabled`.
    Team,
    Default,
}

impl RecallSwitch {
    /// For a member who has not chosen.
    pub(crate) fn of_team(settings: &Settings) -> Self {
        let decided_by = settings.recall.map_or(DecidedBy::Default, |_| DecidedBy::Team);
        Self { enabled: settings.recall == Some(true), decided_by }
    }

    /// For asking what a member would have, were it on.
    pub const ON: Self = Self { enabled: true, decided_by: DecidedBy::Config };

    /// Why it is off, and the way to turn it on.
    pub(crate) fn why_off(self) -> &'static str {
        match self.decided_by {
            DecidedBy::Environment => "recall is off, since TEAMAI_RECALL_DISABLED is set",
            DecidedBy::Config | DecidedBy::UserConfig => {
                "you turned recall off; `teamai recall enable` turns it on"
            }
            DecidedBy::Team | DecidedBy::Default => {
                "recall is off in this team; `teamai recall enable` turns it on for you"
            }
        }
    }
}
