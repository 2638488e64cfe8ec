//! Spells new values, so that YAML 1.1 and 1.2 read them alike.

use super::outline::{Kind, Node, column};
use serde_json::{Value, json};

/// Words that some reader takes for a boolean, a null or a number.
const RESERVED: [&str; 12] =
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];

/// A document's habits.
pub(super) struct Style {
    pub(super) newline: &'static str,
    map_indent: usize,
    list_indent: usize,
}

impl Style {
    pub(super) fn of(text: &str, root: &Node, newline: &'static str) -> Self {
        let list = first_indent(text, root, Kind::BlockList);
        let map = first_indent(text, root, Kind::BlockMap).or(list).filter(|&width| width > 0);
        let map_indent = map.unwrap_or(2);
        Style { newline, map_indent, list_indent: list.unwrap_or(map_indent) }
    }

    pub(super) fn line_break(&self, column: usize) -> String {
        format!("{}{}", self.newline, " ".repeat(column))
    }

    /// A key and its value, or an item, that starts at `column`. Its last line is not ended.
    pub(super) fn slot(&self, key: Option<&str>, value: &Value, column: usize) -> String {
        let head = key.map_or_else(|| "-".into(), |key| string(key, false) + ":");
        head + &self.after_sign(key.is_some(), value, column)
    }

    /// What follows the colon, or the dash, of a slot at `column`.
    pub(super) fn after_sign(&self, keyed: bool, value: &Value, column: usize) -> String {
        if !is_filled(value) {
            format!(" {}", inline(value, false))
        } else if keyed {
            let column = column + self.indent(value);
            self.line_break(column) + &self.block(value, column)
        } else {
            format!(" {}", self.block(value, column + 2))
        }
    }

    /// How far a collection stands to the right of its key.
    pub(super) fn indent(&self, value: &Value) -> usize {
        if value.is_array() { self.list_indent } else { self.map_indent }
    }

    pub(super) fn block(&self, value: &Value, column: usize) -> String {
        let slots = children(value).map(|(key, child)| self.slot(key, child, column));
        slots.collect::<Vec<_>>().join(&self.line_break(column))
    }
}

/// How far the first collection of this kind that has a key stands to the right of it.
fn first_indent(text: &str, node: &Node, kind: Kind) -> Option<usize> {
    node.slots.iter().find_map(|slot| {
        if node.kind == Kind::BlockMap && slot.node.kind == kind {
            let column = |at| column(text.as_bytes(), at);
            column(slot.node.span.start).checked_sub(column(slot.start))
        } else {
            first_indent(text, &slot.node, kind)
        }
    })
}

pub(super) fn children(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let pairs = value.as_object().into_iter().flatten();
    let items = value.as_array().into_iter().flatten();
    pairs.map(|(key, child)| (Some(key.as_str()), child)).chain(items.map(|item| (None, item)))
}

/// A map with this one key, or without a key a list with this one item.
pub(super) fn holding(key: Option<&str>, value: &Value) -> Value {
    key.map_or_else(|| json!([value]), |key| json!({ key: value }))
}

/// Whether it is a collection with something in it.
pub(super) fn is_filled(value: &Value) -> bool {
    children(value).next().is_some()
}

/// A value on one line. `flow` says that it stands between brackets.
pub(super) fn inline(value: &Value, flow: bool) -> String {
    let inner = || {
        let slots = children(value).map(|(key, child)| flow_head(key) + &inline(child, true));
        slots.collect::<Vec<_>>().join(", ")
    };
    match value {
        Value::String(text) => string(text, flow),
        Value::Object(_) => format!("{{{}}}", inner()),
        Value::Array(_) => format!("[{}]", inner()),
        Value::Number(number) => with_point_and_sign(number.to_string()),
        other => other.to_string(),
    }
}

pub(super) fn flow_head(key: Option<&str>) -> String {
    key.map(|key| string(key, true) + ": ").unwrap_or_default()
}

/// YAML 1.1 reads `1e21` as text, and `1.0e+21` as a number.
fn with_point_and_sign(number: String) -> String {
    let Some((digits, exponent)) = number.split_once('e') else { return number };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
    format!("{digits}{point}e{sign}{exponent}")
}

/// Never a `|` block: that would take in the blank lines and comments that follow it.
fn string(text: &str, flow: bool) -> String {
    let plain = text.starts_with(|c: char| c.is_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./@+=".contains(c) || c == ':' && !flow)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        // `List` would take a key that starts so for a comment.
        && !text.starts_with("//")
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word));
    if plain {
        return text.into();
    }
    // JSON's escapes are YAML's too, but YAML forbids a few more characters or breaks lines at them.
    let is_odd = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    let escape = |c| if is_odd(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    Value::from(text).to_string().chars().map(escape).collect()
}
