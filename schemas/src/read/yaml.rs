//! Parses a team's YAML within limits, and words what is wrong with it.

use std::collections::HashSet;
use std::fmt;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess,
    Visitor,
};
use teamai_documents::yaml::{Builder, LoadError, Outline, Parsed, Refusal, load};

use super::node::{Node, Value};
use crate::did_you_mean;

const MOST_ALIASES: usize = 1000;
const MOST_UNCHECKED_BRACKETS: usize = 1000;
const DEEPEST: usize = 64;
/// These two bound a document with its aliases expanded, which no count of aliases can.
const MOST_VALUES: usize = 200_000;
const MOST_BYTES: usize = 8 << 20;

/// Why a text cannot be read. Only with [`YamlCause::Type`] may the words quote it.
#[derive(Debug)]
pub(super) struct YamlError {
    pub(super) offset: usize,
    pub(super) message: String,
    pub(super) help: String,
    pub(super) cause: YamlCause,
}

#[derive(Debug, PartialEq)]
pub(super) enum YamlCause {
    Syntax,
    Limit,
    /// This key was written twice.
    Repeated(String),
    /// The YAML is sound, and not of the wanted type.
    Type,
}

impl YamlError {
    fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { offset, message: message.into(), help: help.into(), cause: YamlCause::Syntax }
    }

    fn over_limit(offset: usize, message: impl Into<String>, help: &str) -> Self {
        Self { cause: YamlCause::Limit, ..Self::new(offset, message, help) }
    }

    fn refused(offset: usize, refusal: Refusal) -> Self {
        match refusal {
            Refusal::TooDeep => {
                let message =
                    format!("the YAML is nested deeper than the limit of {DEEPEST} levels");
                Self::over_limit(offset, message, "flatten it")
            }
            Refusal::TooLarge => {
                let limit = format!("{MOST_VALUES} values or {} MB", MOST_BYTES >> 20);
                let message = format!("the YAML expands past the limit of {limit}");
                Self::over_limit(offset, message, "use fewer aliases, or split the file")
            }
            Refusal::RepeatedKey(key) => Self {
                cause: YamlCause::Repeated(key),
                ..Self::new(offset, "duplicate key", "keep one of the two")
            },
            Refusal::Tag => {
                let message = "invalid YAML: a leading `!` makes a tag";
                Self::new(offset, message, "put the value in quotes")
            }
            Refusal::BadMerge => {
                let message = "`<<` must merge a mapping, or a list of mappings";
                Self::new(offset, message, "write `<<: *anchor`")
            }
        }
    }
}

/// Parses one document, with its `<<` keys merged.
pub(super) fn parse(text: &str) -> Result<Node, YamlError> {
    let mut state = State::default();
    let mut root = build(text, &mut state)?;
    if state.has_typed {
        // The parser gives a scalar's type or its spelling, never both at once.
        Spell(&mut root)
            .deserialize(serde_yaml::Deserializer::from_str(text))
            .map_err(|error| syntax_fault(text, &error))?;
    }
    if state.has_merges {
        merge(&mut root);
    }
    Ok(root)
}

/// Parses into a type, within the same limits.
pub(super) fn parse_as<T: DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    let mut state = State { allow_tags: true, ..State::default() };
    let root = build(text, &mut state)?;
    let typed = if root.is_null() {
        serde_yaml::from_str("{}")
    } else if state.has_merges {
        serde_yaml::from_str(text).and_then(|mut value: serde_yaml::Value| {
            value.apply_merge()?;
            serde_yaml::from_value(value)
        })
    } else {
        serde_yaml::from_str(text)
    };
    typed.map_err(|error| {
        let message = without_position(&error);
        // "unknown field `a`, expected one of `b`, `c`"
        let mut names = message.split('`').skip(1).step_by(2);
        let meant = names.next().and_then(|name| did_you_mean(name, names));
        let help = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if message.contains("missing field") => "add the key".to_owned(),
            None => "correct it, or remove the key".to_owned(),
        };
        YamlError { offset: offset_of(&error), message, help, cause: YamlCause::Type }
    })
}

fn build(text: &str, state: &mut State) -> Result<Node, YamlError> {
    let fault = |error| match error {
        LoadError::Refused(offset, refusal) => YamlError::refused(offset, refusal),
        LoadError::Syntax(error) => syntax_fault(text, &error),
    };
    // The parser's time is quadratic in open brackets, so a text with many is looked over first.
    let count = |wanted: u8| text.bytes().filter(|&byte| byte == wanted).count();
    if count(b'[') + count(b'{') > MOST_UNCHECKED_BRACKETS || count(b'*') > MOST_ALIASES {
        let outline = Outline::scan(text).map_err(|at| YamlError::refused(at, Refusal::TooDeep))?;
        let mut aliases = outline.links.iter().filter(|&&at| text[at..].starts_with('*'));
        if let Some(&at) = aliases.nth(MOST_ALIASES).filter(|_| text.contains('&')) {
            let message = format!("the YAML has more than the limit of {MOST_ALIASES} aliases");
            return Err(YamlError::over_limit(at, message, "write the values out"));
        }
        if let Some(start) = outline.before_stray_brackets(text) {
            load(start, state).map_err(fault)?;
        }
    }
    load(text, state).map_err(fault)
}

fn offset_of(error: &serde_yaml::Error) -> usize {
    error.location().map_or(0, |at| at.index())
}

fn without_position(error: &serde_yaml::Error) -> String {
    let mut message = error.to_string();
    for marker in [" at line ", " at position "] {
        message.truncate(message.find(marker).unwrap_or(message.len()));
    }
    message
}

fn syntax_fault(text: &str, error: &serde_yaml::Error) -> YamlError {
    let reason = without_position(error);
    let offset = text.floor_char_boundary(offset_of(error));
    let line_start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    if reason.contains("control characters") {
        let forbidden = |c: char| c.is_control() && !"\t\n\r\u{85}".contains(c);
        let offset = text.find(forbidden).unwrap_or(offset);
        return YamlError::new(offset, "invalid YAML: it holds a control character", "delete it");
    }
    if let Some(tab) = indent.find('\t') {
        let message = "invalid YAML: the line is indented with a tab";
        return YamlError::new(line_start + tab, message, "indent with spaces");
    }
    if line.starts_with("```") {
        let message = "invalid YAML: the line is a Markdown code fence";
        return YamlError::new(line_start, message, "delete it");
    }
    if reason.contains("more than one document") {
        let offset = text.rfind("\n---").map_or(0, |at| at + 1);
        let message = "the file holds more than one YAML document";
        return YamlError::new(offset, message, "remove `---`");
    }
    if reason.contains("repetition limit") {
        let message = "the YAML's aliases expand past the limit";
        return YamlError::over_limit(offset, message, "write the values out");
    }
    let quote = "put the value in quotes";
    let (reason, help) = if reason.contains("invalid type") || reason.contains("invalid value") {
        // The parser's own words would quote the value.
        ("a key is not text, or a value does not fit its `!!` tag", quote)
    } else if reason.contains("mapping values") {
        (reason.as_str(), "put a value that holds `: ` in quotes, and line up the keys")
    } else if reason.contains("anchor") || reason.contains("alphabetic") {
        (reason.as_str(), "put a value that starts with `*` or `&` in quotes")
    } else if reason.contains("escape") || reason.contains("hexdecimal") {
        (reason.as_str(), "put a value that holds a backslash in single quotes")
    } else if reason.contains("cannot start") {
        (reason.as_str(), quote)
    } else if reason.contains("',' or") || reason.contains("end of stream") {
        (reason.as_str(), "close the bracket or quote that is open here or above")
    } else {
        (reason.as_str(), "check the indentation and the quotes, here and on the line above")
    };
    // An open bracket or quote is noticed at the very end, where there is no line to show.
    let last = text.trim_end().char_indices().next_back().map_or(0, |(at, _)| at);
    YamlError::new(offset.min(last), format!("invalid YAML: {reason}"), help)
}

/// A mapping's own keys win, then those of the earlier sources.
fn merge(node: &mut Node) {
    let (Value::List(children) | Value::Map(children)) = &mut node.value else { return };
    children.iter_mut().for_each(merge);
    let Some(at) = children.iter().position(|child| child.key == "<<") else { return };
    let mut keys: HashSet<String> = children.iter().map(|child| child.key.clone()).collect();
    let sources = match children.remove(at) {
        Node { value: Value::List(sources), .. } => sources,
        source => vec![source],
    };
    let merged = sources.into_iter().flat_map(|source| match source.value {
        Value::Map(entries) => entries,
        _ => Vec::new(),
    });
    children.splice(at..at, merged.filter(|entry| keys.insert(entry.key.clone())));
}

/// Builds nodes, and notes which further passes the document needs.
#[derive(Default)]
struct State {
    allow_tags: bool,
    last_id: usize,
    has_typed: bool,
    has_merges: bool,
}

impl Builder for State {
    type Value = Node;
    const DEEPEST: usize = DEEPEST;

    /// Dropping a tag would turn `! grep x` into `grep x`.
    fn drops_tags(&self) -> bool {
        self.allow_tags
    }

    fn has_room(&self, values: usize, bytes: usize) -> bool {
        values <= MOST_VALUES && bytes <= MOST_BYTES
    }

    fn build(&mut self, key: &str, parsed: Parsed<'_, Node>) -> Result<Node, Refusal> {
        let typed = |meaning| Value::Typed { written: String::new(), meaning };
        let value = match parsed {
            Parsed::Text(text) => Value::Text(text.to_owned()),
            Parsed::Scalar(serde_json::Value::Null) => Value::Null,
            Parsed::Scalar(meaning) => typed(meaning),
            Parsed::Huge(_) => typed(serde_json::Value::Null),
            Parsed::List(items) => Value::List(items),
            Parsed::Map(entries) => {
                Value::Map(entries.into_iter().map(|(key, node)| Node { key, ..node }).collect())
            }
        };
        self.has_typed |= matches!(value, Value::Typed { .. });
        self.has_merges |= key == "<<";
        self.last_id += 1;
        let node = Node { id: self.last_id, key: String::new(), value };
        let is_sound = key != "<<" || node.one_or_more().iter().all(Node::is_map);
        if is_sound { Ok(node) } else { Err(Refusal::BadMerge) }
    }
}

/// Walks the document a second time, to fill in how each number and boolean was written.
struct Spell<'a>(&'a mut Node);

impl<'de> DeserializeSeed<'de> for Spell<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match &mut self.0.value {
            Value::Typed { written, .. } => *written = de::Deserialize::deserialize(deserializer)?,
            Value::List(_) | Value::Map(_) => deserializer.deserialize_any(self)?,
            Value::Null | Value::Text(_) => _ = deserializer.deserialize_ignored_any(IgnoredAny)?,
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Spell<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Value::List(items) = &mut self.0.value {
            for item in items {
                list.next_element_seed(Spell(item))?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Value::Map(entries) = &mut self.0.value {
            for entry in entries {
                map.next_key::<IgnoredAny>()?;
                map.next_value_seed(Spell(entry))?;
            }
        }
        Ok(())
    }
}
