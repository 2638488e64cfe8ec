//! A model gateway that members can point their tools at.

use serde::{Deserialize, Serialize};

/// An API through which a gateway's models answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    #[serde(rename = "anthropic")]
    Anthropic,
    #[serde(rename = "openai-chat-completions")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    #[serde(rename = "gemini")]
    Gemini,
}

impl Protocol {
    /// As `models.yaml` spells them.
    pub const NAMES: &[&str] =
        &["anthropic", "openai-chat-completions", "openai-responses", "gemini"];
    const ALL: [Self; 4] = [Self::Anthropic, Self::Chat, Self::Responses, Self::Gemini];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name() == name)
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
