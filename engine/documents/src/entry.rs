//! Names one entry of a document.

use crate::error::{Error, MAX_DEPTH, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The syntax that a document's reader accepts. Of related ones, the strictest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// No comments and no trailing commas.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    /// Read as JSON5, but edited only while the file is plain JSON: see [`Error::by_hand`].
    Json5,
    Toml,
    Yaml,
    /// Text with blocks between `<!-- [teamai:NAME:start] -->` and `<!-- [teamai:NAME:end] -->`.
    Markdown,
    /// Shell profiles, ignore files and other text, with blocks between
    /// `# [teamai:NAME:start]` and `# [teamai:NAME:end]`.
    Lines,
}

/// The part of a document that one edit sets or removes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The value at a path of keys.
    Key(Vec<String>),
    /// An element of the array at a path of keys, found by content and never by index.
    Item {
        array: Vec<String>,
        /// When set, the array holds groups, and the element is in some group's array of this
        /// name. A new element gets a group of its own.
        group: Option<String>,
        select: Select,
        /// A new element goes before all others, for lists in which the first match wins.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        front: bool,
    },
    /// The text between the markers of this name.
    Block(String),
}

/// How an array element is recognised.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Select {
    /// It is this string, or the object or array that this text spells in JSON.
    Equals(String),
    /// It is an object, and some string in it contains this text.
    Mentions(String),
    /// It is an object whose field `key` has this text. A number or boolean counts as its text.
    Field { key: String, value: String },
}

impl Entry {
    /// What to set in place of removing this item of a group, so that no later item moves. `None`
    /// if none would.
    pub(crate) fn vacated(&self, document: &Value, filler: &Value) -> Option<(Entry, Value)> {
        let Entry::Item { array, group: Some(name), select, .. } = self else { return None };
        let groups = array.iter().try_fold(document, |value, key| value.get(key))?.as_array()?;
        let (index, items, at) = groups.iter().enumerate().find_map(|(index, group)| {
            let items = group.get(name)?.as_array()?;
            Some((index, items, items.iter().position(|item| select.matches(item))?))
        })?;
        if items.len() > 1 {
            return (at + 1 < items.len()).then(|| (self.clone(), filler.clone()));
        }
        let select = Select::exactly(&groups[index]);
        let whole = Entry::Item { array: array.clone(), group: None, select, front: false };
        (index + 1 < groups.len()).then(|| (whole, json!({name: []})))
    }

    /// The keys that lead to the value or to its array. A block has none.
    pub(crate) fn path(&self) -> &[String] {
        match self {
            Entry::Key(path) | Entry::Item { array: path, .. } => path,
            Entry::Block(_) => &[],
        }
    }

    /// The keys that lead to the map or array that holds it.
    pub(crate) fn container(&self) -> &[String] {
        match self {
            Entry::Key(path) => &path[..path.len().saturating_sub(1)],
            entry => entry.path(),
        }
    }

    /// What adding it with `value` puts in its container: a key, if that is a map, and the child.
    pub(crate) fn child(&self, value: &Value) -> (Option<&str>, Value) {
        match self {
            Entry::Item { group: Some(group), .. } => (None, json!({ group: [value] })),
            Entry::Item { .. } => (None, value.clone()),
            _ => (self.path().last().map(String::as_str), value.clone()),
        }
    }

    /// Whether it is added before all others.
    pub(crate) fn goes_first(&self) -> bool {
        matches!(self, Entry::Item { front: true, .. })
    }

    /// Refuses an entry, or a value for it, that could not be found again in this format.
    pub(crate) fn check(&self, format: Format, value: Option<&Value>) -> Result<()> {
        let is_text = matches!(format, Format::Markdown | Format::Lines);
        let fault = match self {
            Entry::Key(path) if !is_text => {
                path.is_empty().then_some("an entry needs at least one key")
            }
            Entry::Item { select, .. } if !is_text && format != Format::Toml => value
                .is_some_and(|value| !select.matches(value))
                .then_some("the new element lacks the text by which it is recognised"),
            Entry::Block(name) if is_text => {
                if name.is_empty() || name.contains(char::is_control) || name.contains("-->") {
                    Some("a block's name must be one line, without `-->`")
                } else {
                    value.is_some_and(|value| !value.is_string()).then_some("a block holds text")
                }
            }
            _ => Some("this kind of entry does not exist in this format"),
        };
        let room = MAX_DEPTH.checked_sub(self.path().len());
        let fits = room.is_some_and(|room| value.is_none_or(|value| fits(value, room)));
        let fault = fault.or((!fits).then_some("the entry is nested too deeply"));
        fault.map_or(Ok(()), |message| Err(Error::unwritable(message)))
    }
}

fn fits(value: &Value, room: usize) -> bool {
    match value {
        Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
        Value::Object(map) => room > 0 && map.values().all(|item| fits(item, room - 1)),
        _ => true,
    }
}

impl Select {
    /// Recognises exactly this string, object or array, whatever the order of its keys.
    pub fn exactly(element: &Value) -> Self {
        let mut sorted = element.clone();
        sorted.sort_all_objects();
        Select::Equals(element.as_str().map_or_else(|| sorted.to_string(), str::to_owned))
    }

    pub(crate) fn matches(&self, element: &Value) -> bool {
        match self {
            Select::Equals(text) if element.is_object() || element.is_array() => {
                serde_json::from_str::<Value>(text).is_ok_and(|value| value == *element)
            }
            Select::Equals(text) => element.as_str() == Some(text),
            Select::Field { key, value } => match element.get(key) {
                Some(Value::String(text)) => text == value,
                Some(Value::Number(number)) => number.to_string() == *value,
                Some(Value::Bool(flag)) => value.parse() == Ok(*flag),
                _ => false,
            },
            Select::Mentions(text) => element.is_object() && mentions(element, text),
        }
    }
}

fn mentions(value: &Value, text: &str) -> bool {
    match value {
        Value::String(own) => own.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, text)),
        Value::Object(map) => map.values().any(|item| mentions(item, text)),
        _ => false,
    }
}
