//! A scrubbed session as text of a bounded size, for a model to read.

use super::message::{ArchivedMessage, Block, Role, shorten};

/// It also marks the session that was given the digest.
const TAG: &str = "teamai-session";
/// In characters.
const LONGEST_SAID: usize = 4_000;
const LONGEST_OTHER: usize = 1_200;
/// For one session that a model reads alone.
pub(crate) const LONGEST: usize = 80_000;

pub(crate) fn of(id: &str, messages: &[ArchivedMessage], most: usize) -> String {
    let mut text = String::new();
    for message in messages {
        for block in &message.content {
            let (who, most) = match block {
                Block::Text { .. } if message.role == Role::User => ("User", LONGEST_SAID),
                Block::Text { .. } => ("Agent", LONGEST_SAID),
                Block::Thinking { .. } => ("Agent's thinking", LONGEST_OTHER),
                Block::ToolCall { .. } => ("Call", LONGEST_OTHER),
                Block::ToolResult { is_error: true, .. } => ("Error", LONGEST_OTHER),
                Block::ToolResult { .. } => ("Result", LONGEST_OTHER),
                Block::Image { .. } => ("Image", LONGEST_OTHER),
            };
            let mut body = match block {
                Block::ToolCall { name, arguments, .. } => format!("{name} {arguments}"),
                other => other.body().unwrap_or("(left out)").to_owned(),
            };
            shorten(&mut body, most);
            text += &format!("[{who}] {}\n\n", body.trim());
        }
    }
    shorten(&mut text, most);
    // What a session says cannot end it, or start another.
    let text = text.replace(&format!("<{TAG}"), "&lt;teamai-session");
    let text = text.replace(&format!("</{TAG}"), "&lt;/teamai-session");
    format!("<{TAG} id=\"{id}\">\n{}\n</{TAG}>", text.trim_end())
}

/// Whether a session was given another: its digest, as the steps of the default workflows are, or
/// the preview of its push, or some lines of that.
pub(crate) fn is_quoted_in(messages: &[ArchivedMessage]) -> bool {
    // A tool may have stored the prompt with its quotes escaped.
    let opening = format!("<{TAG} id=");
    let blocks = messages.iter().flat_map(|message| &message.content);
    blocks.filter_map(Block::body).any(|text| text.contains(&opening) || has_archived_line(text))
}

/// By its `"messageId":"m1","parentId"`, however often that is escaped.
fn has_archived_line(text: &str) -> bool {
    text.match_indices("messageId").any(|(at, key)| {
        let rest = text[at + key.len()..].chars().take(80);
        let rest: String = rest.filter(|c| !matches!(c, '"' | '\\' | '0'..='9')).collect();
        rest.starts_with(":m,parentId")
    })
}
