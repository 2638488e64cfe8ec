//! A model gateway that members can point their tools at.

use serde::{Deserialize, Serialize};

/// An API through which a gateway's models answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Anthropic,
    #[serde(rename = "openai-chat-completions")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    Gemini,
}

impl Protocol {
    /// As `models.yaml` spells them.
    pub const NAMES: &[&str] =
        &["anthropic", "openai-chat-completions", "openai-responses", "gemini"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

/// A model gateway: its address, and the models that it serves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    /// Without a `/` or `/v1` at its end.
    pub base_url: String,
    /// The first is the default.
    pub models: Vec<GatewayModel>,
}

/// A model of a gateway, and the APIs through which it answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GatewayModel {
    pub id: String,
    pub protocols: Vec<Protocol>,
}
