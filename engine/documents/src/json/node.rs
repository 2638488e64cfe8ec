//! A JSON value during an edit. It stays a slice of the member's text until an edit reaches into
//! it, and then only its outer level is cut up.

use super::{meaning, syntax};
use crate::list::{List, Spacing};
use crate::{Error, Result};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Object,
    Array,
}

/// A value, with its key and its place.
pub(super) struct Node<'a> {
    /// Its key in the object around it, or empty.
    key: String,
    /// Where it began in the document. Zero for a new value.
    pub(super) offset: usize,
    body: Body<'a>,
}

enum Body<'a> {
    /// A parsed value, and the whole document that its ranges refer to.
    Untouched(&'a ast::Value<'a>, &'a str),
    Scalar(Value),
    Open(Kind, List<Node<'a>>),
}

impl<'a> Node<'a> {
    pub(super) fn untouched(key: &str, parsed: &'a ast::Value<'a>, text: &'a str) -> Self {
        Node { key: key.into(), offset: parsed.start(), body: Body::Untouched(parsed, text) }
    }

    /// A new value, written to suit the list that it will stand in.
    pub(super) fn new(key: &str, value: &Value, layout: &Spacing) -> Self {
        let mut list = List::new();
        let body = match value {
            Value::Object(map) => {
                map.iter().for_each(|(key, value)| append(&mut list, Some(key), value, layout));
                Body::Open(Kind::Object, list)
            }
            Value::Array(items) => {
                items.iter().for_each(|value| append(&mut list, None, value, layout));
                Body::Open(Kind::Array, list)
            }
            scalar => Body::Scalar(scalar.clone()),
        };
        Node { key: key.into(), offset: 0, body }
    }

    /// Its children, if it is a container of this kind.
    pub(super) fn open(&mut self, kind: Kind) -> Option<&mut List<Node<'a>>> {
        if let Body::Untouched(parsed, text) = self.body {
            let range = parsed.start()..parsed.end();
            let child = |key, value: &'a ast::Value<'a>| {
                (value.start()..value.end(), Node::untouched(key, value, text))
            };
            let list = match (parsed, kind) {
                (ast::Value::Object(object), Kind::Object) => {
                    let children =
                        object.properties.iter().map(|it| child(it.name.as_str(), &it.value));
                    List::split(text, range, children)
                }
                (ast::Value::Array(array), Kind::Array) => {
                    List::split(text, range, array.elements.iter().map(|it| child("", it)))
                }
                _ => return None,
            };
            self.body = Body::Open(kind, list);
        }
        match &mut self.body {
            Body::Open(found, list) if *found == kind => Some(list),
            _ => None,
        }
    }

    /// Its children, if it is a container of either kind.
    pub(super) fn children(&mut self) -> Option<&mut List<Node<'a>>> {
        let kind = if self.open(Kind::Object).is_some() { Kind::Object } else { Kind::Array };
        self.open(kind)
    }

    pub(super) fn value(&self) -> Value {
        match &self.body {
            Body::Untouched(parsed, _) => meaning::value(parsed),
            Body::Scalar(value) => value.clone(),
            Body::Open(Kind::Array, list) => {
                list.slots.iter().map(|slot| slot.value.value()).collect()
            }
            Body::Open(Kind::Object, list) => {
                list.slots.iter().map(|slot| (&slot.value.key, slot.value.value())).collect()
            }
        }
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.body {
            Body::Untouched(parsed, text) => f.write_str(&text[parsed.start()..parsed.end()]),
            Body::Scalar(value) => write!(f, "{value}"),
            Body::Open(Kind::Object, list) => write!(f, "{{{list}}}"),
            Body::Open(Kind::Array, list) => write!(f, "[{list}]"),
        }
    }
}

/// The index of a key. Readers disagree on which of two equal keys counts, so that is refused.
pub(super) fn find(list: &List<Node<'_>>, key: &str, text: &str) -> Result<Option<usize>> {
    let mut found = list.slots.iter().enumerate().filter(|(_, slot)| slot.value.key == key);
    let first = found.next().map(|(index, _)| index);
    let Some((_, second)) = found.next() else { return Ok(first) };
    Err(Error::duplicate(key).at(text, second.value.offset.saturating_sub(second.head.len())))
}

/// Here and below, `outer` is the layout of the list around this one.
pub(super) fn append(list: &mut List<Node<'_>>, key: Option<&str>, value: &Value, outer: &Spacing) {
    let layout = list.layout(outer);
    let colon = if layout.space_after_key { ": " } else { ":" };
    let head = key.map(|key| format!("{}{colon}", Value::from(key))).unwrap_or_default();
    list.push(head, Node::new(key.unwrap_or_default(), value, &layout), outer);
}

pub(super) fn replace(list: &mut List<Node<'_>>, index: usize, value: &Value, outer: &Spacing) {
    let mut layout = list.layout(outer);
    let old = &mut list.slots[index].value;
    if old.value() == *value {
        return;
    }
    let text = old.to_string();
    if !text.contains('\n') && old.children().is_some_and(|it| !it.slots.is_empty()) {
        layout.multiline = false;
    }
    *old = Node::new(&old.key, value, &layout);
    list.hoist(index, &syntax::comments(&text), layout.newline);
}

pub(super) fn delete(list: &mut List<Node<'_>>, index: usize, outer: &Spacing) {
    let slot = &list.slots[index];
    let text = format!("{}{}", slot.head, slot.value);
    list.remove(index, &syntax::comments(&text), outer.newline);
}
