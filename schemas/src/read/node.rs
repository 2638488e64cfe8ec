//! A parsed YAML value. `yaml` builds it, and `spans` finds where it was written.

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// Unique in its document.
    pub(super) id: usize,
    /// The key that it stands under. Empty for a list item and for the root.
    pub(super) key: String,
    pub(super) value: Value,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Null,
    Text(String),
    /// A number or a boolean. `written` tells `1.10` from `1.1`.
    Typed {
        written: String,
        meaning: serde_json::Value,
    },
    List(Vec<Node>),
    Map(Vec<Node>),
}

/// What a problem points at.
#[derive(Clone, Copy)]
pub(super) enum Spot {
    Key(usize),
    Value(usize),
    /// From one byte of the file to another.
    Bytes(usize, usize),
}

impl From<&Node> for Spot {
    fn from(node: &Node) -> Spot {
        if node.is_null() { Spot::Key(node.id) } else { Spot::Value(node.id) }
    }
}

impl Node {
    /// About the bytes that it would take to write out.
    pub(super) fn weight(&self) -> usize {
        let own = match &self.value {
            Value::Null => 0,
            Value::Text(text) | Value::Typed { written: text, .. } => text.len(),
            Value::List(nodes) | Value::Map(nodes) => nodes.iter().map(Node::weight).sum(),
        };
        self.key.len() + own + 2
    }

    pub(super) fn at_key(&self) -> Spot {
        Spot::Key(self.id)
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether it has no value, or is `{}`.
    pub(super) fn is_blank(&self) -> bool {
        self.is_null() || self.is_map() && self.entries().is_empty()
    }

    /// Whether its keys, if it has any, have nothing after them. A file's `version` is no content.
    pub(super) fn is_bare(&self) -> bool {
        let says_nothing = |entry: &Node| entry.is_null() || entry.key == "version";
        self.is_null() || self.is_map() && self.entries().iter().all(says_nothing)
    }

    /// Whether a scalar other than a `version` is anywhere in it.
    pub(super) fn has_value(&self) -> bool {
        let mut inside = self.items().unwrap_or(self.entries()).iter();
        self.text().is_some() || inside.any(|node| node.key != "version" && node.has_value())
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Any scalar but null, as it was written.
    pub(super) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Typed { written: text, .. } => Some(text),
            _ => None,
        }
    }

    pub(super) fn items(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    /// Empty unless it is a mapping.
    pub(super) fn entries(&self) -> &[Node] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(super) fn entry(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    /// Like [`Node::entry`], but a key with no value counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).filter(|entry| !entry.is_null())
    }

    /// The text under `key`, if that is what is there.
    pub(super) fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// The items of a list, or else the value itself.
    pub(super) fn one_or_more(&self) -> &[Node] {
        self.items().unwrap_or(std::slice::from_ref(self))
    }

    /// The entries whose keys are not `known`.
    pub(super) fn others<'n>(&'n self, known: &[&str]) -> impl Iterator<Item = &'n Node> {
        self.entries().iter().filter(|entry| !known.contains(&entry.key.as_str()))
    }

    /// Empty unless a list is under `key`.
    pub(super) fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).and_then(Node::items).unwrap_or_default()
    }

    /// Its type, in the words of a message.
    pub(super) fn sort(&self) -> &'static str {
        match &self.value {
            Value::Null => "empty",
            Value::Text(_) => "text",
            Value::Typed { meaning, .. } if meaning.is_boolean() => "a boolean",
            Value::Typed { .. } => "a number",
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        }
    }

    pub(super) fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Text(text) => text.as_str().into(),
            // JSON has no infinity, and no integers of this size.
            Value::Typed { written, meaning } if meaning.is_null() => written.as_str().into(),
            Value::Typed { meaning, .. } => meaning.clone(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(_) => self.to_object().into(),
        }
    }

    /// Empty unless it is a mapping.
    pub(super) fn to_object(&self) -> serde_json::Map<String, serde_json::Value> {
        self.entries().iter().map(|entry| (entry.key.clone(), entry.to_json())).collect()
    }
}
