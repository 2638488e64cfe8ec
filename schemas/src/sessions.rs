//! What a team says about sessions: whether they are published, and how they are judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Whether finished sessions go to the team's archive.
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

    /// In any letter case, and `off` as any plain no. A yes could be either of the others.
    pub(crate) fn read(value: &Value) -> Option<Self> {
        let is_named = |mode: &Self| {
            value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(mode.name()))
        };
        let no = (crate::yes_or_no(value) == Some(false)).then_some(Self::Off);
        no.or([Self::Ask, Self::Auto].into_iter().find(is_named))
    }
}

/// `sessions.publish` as one file has it. An invalid value counts as none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publishing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attended: Option<Publish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unattended: Option<Publish>,
}

impl Publishing {
    pub fn of(publish: &Value) -> Self {
        let mode = |key: &str| Publish::read(&publish[key]);
        Self { attended: mode("attended"), unattended: mode("unattended") }
    }
}

/// The folder `scorers/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
