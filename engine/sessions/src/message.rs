//! A conversation in the archive's form, which belongs to no tool.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teamai_base::json::text;

/// One session's messages, as a reader found them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transcript {
    /// One that the person gave it.
    pub(crate) title: Option<String>,
    /// Where it began.
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) messages: Vec<ArchivedMessage>,
    /// Lines that are torn or damaged.
    pub(crate) skipped: usize,
}

/// One line of an archived session.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ArchivedMessage {
    pub(crate) role: Role,
    pub(crate) content: Vec<Block>,
    pub(crate) timestamp: Option<String>,
    pub(crate) message_id: String,
    pub(crate) parent_id: Option<String>,
    pub(crate) metadata: Map<String, Value>,
}

/// A tool's result counts as the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    User,
    Assistant,
}

/// One part of a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Block {
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    ToolCall {
        call_id: String,
        name: String,
        arguments: Value,
    },
    ToolResult {
        call_id: String,
        content: String,
        is_error: bool,
    },
    /// Without its data, which cannot be scrubbed.
    Image {
        media_type: Option<String>,
    },
}

impl Block {
    pub(crate) fn text(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Text { text: text.to_owned() })
    }

    pub(crate) fn thinking(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Thinking { text: text.to_owned() })
    }

    pub(crate) fn call(id: &Value, name: &Value, arguments: Value) -> Self {
        Self::ToolCall { call_id: text(id).into(), name: text(name).into(), arguments }
    }

    pub(crate) fn result(id: &Value, content: String, is_error: bool) -> Self {
        Self::ToolResult { call_id: text(id).into(), content, is_error }
    }

    pub(crate) fn image(media_type: &Value) -> Self {
        Self::Image { media_type: media_type.as_str().map(str::to_owned) }
    }

    /// What was said or returned.
    pub(crate) fn body(&self) -> Option<&str> {
        match self {
            Self::Text { text } | Self::Thinking { text } => Some(text),
            Self::ToolResult { content, .. } => Some(content),
            Self::ToolCall { .. } | Self::Image { .. } => None,
        }
    }
}

impl Transcript {
    /// Adds a message that follows the last, unless it is empty.
    pub(crate) fn push(&mut self, role: Role, content: Vec<Block>, time: &Value, model: &Value) {
        if content.is_empty() {
            return;
        }
        let model = model.as_str().filter(|_| role == Role::Assistant);
        // As teamai writes times, so that nothing else can travel in this field.
        let time = time.as_str().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        self.messages.push(ArchivedMessage {
            role,
            content,
            timestamp: time.map(|it| format!("{it:.3}")),
            message_id: format!("m{}", self.messages.len() + 1),
            parent_id: self.messages.last().map(|last| last.message_id.clone()),
            metadata: model.map(|model| ("model".to_owned(), model.into())).into_iter().collect(),
        });
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.messages.iter().flat_map(|message| &message.content)
    }

    /// The first time that a message has.
    pub(crate) fn began(&self) -> Option<jiff::Timestamp> {
        self.messages.iter().find_map(|message| message.timestamp.as_ref()?.parse().ok())
    }

    /// The first thing that the person wrote. A tool's own notes are in tags.
    pub(crate) fn first_prompt(&self) -> Option<&str> {
        let own = self.messages.iter().filter(|message| message.role == Role::User);
        let mut texts = own.flat_map(|message| &message.content).filter_map(|block| match block {
            Block::Text { text } => Some(text.trim()),
            _ => None,
        });
        let is_note =
            |text: &&str| text.starts_with('<') && text.ends_with('>') && text.contains("</");
        texts.clone().find(|text| !is_note(text)).or_else(|| texts.next())
    }
}

/// At most `most` characters: the start and the end, and how many are left out between them.
pub(crate) fn shorten(text: &mut String, most: usize) {
    let Some(extra @ 1..) = text.chars().count().checked_sub(most) else { return };
    let mut starts = text.char_indices().map(|(at, _)| at);
    let head = starts.nth(most - most / 4).unwrap_or(text.len());
    let tail = starts.nth(extra - 1).unwrap_or(text.len());
    text.replace_range(head..tail, &format!("\n[… {extra} characters left out …]\n"));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_text_keeps_both_ends() {
        let short = |text: &str| {
            let mut text = text.to_owned();
            super::shorten(&mut text, 4);
            text
        };
        assert_eq!(short("缓存击穿"), "缓存击穿");
        assert_eq!(short("缓存击穿ab"), "缓存击\n[… 2 characters left out …]\nb");
    }
}
