//! A parsed YAML document, with its keys in the order written. `load` builds it.

use serde_json::Value;

/// One value of a document.
#[derive(Debug, Default)]
pub struct Parsed {
    /// Unique in its document.
    pub id: usize,
    /// The key that it stands under, where `<<` is one like any other. Empty for an item or the root.
    pub key: String,
    pub content: Content,
}

/// What a YAML value holds.
#[derive(Debug, Default)]
pub enum Content {
    #[default]
    Null,
    Text(String),
    /// A number or a boolean, as text and as JSON. The second is null for what JSON cannot hold,
    /// such as infinity. The parser drops the spelling, so for the rest the text starts empty.
    Typed(String, Value),
    List(Vec<Parsed>),
    Map(Vec<Parsed>),
}

impl Parsed {
    /// Its items or its entries.
    pub fn children(&self) -> &[Parsed] {
        match &self.content {
            Content::List(children) | Content::Map(children) => children,
            _ => &[],
        }
    }

    /// Any scalar but null.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) | Content::Typed(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Text(text) | Content::Typed(text, Value::Null) => text.as_str().into(),
            Content::Typed(_, meaning) => meaning.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => entries.iter().map(|it| (&it.key, it.to_json())).collect(),
        }
    }
}
