//! What a team says about sessions: whether they are published, and how they are judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Publish {
    Off,
    Ask,
    Auto,
}

impl Publish {
    pub fn name(self) -> &'static str {
        ["off", "ask", "auto"][self as usize]
    }
}

/// `sessions.publish` as one file has it. An invalid value counts as none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Publishing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attended: Option<Publish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unattended: Option<Publish>,
}

impl Publishing {
    pub fn of(publish: &Value) -> Self {
        let mode =
            |key: &str| Publish::deserialize(publish.get(key).filter(|it| it.is_string())?).ok();
        Self { attended: mode("attended"), unattended: mode("unattended") }
    }
}

/// The folder `scorers/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scoring {
    /// Whether archived sessions are judged.
    pub sessions: bool,
    /// What each scorer asks, by its name. One that cannot be read is left out.
    pub scorers: BTreeMap<String, String>,
}

impl Scoring {
    pub const FOLDER: &str = "scorers/";

    pub fn is_on(&self) -> bool {
        self.sessions && !self.scorers.is_empty()
    }
}
