//! Turns parsed JSON into plain values: whole, or only the parts that an edit may touch.

use crate::Marks;
use crate::tree::Edits;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Number, Value};
use std::collections::BTreeMap;

pub(super) fn value(node: &ast::Value<'_>) -> Value {
    match node {
        ast::Value::StringLit(string) => string.value.as_ref().into(),
        ast::Value::NumberLit(literal) => number(literal.value),
        ast::Value::BooleanLit(boolean) => boolean.value.into(),
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::Array(array) => array.elements.iter().map(value).collect(),
        ast::Value::Object(object) => {
            object.properties.iter().map(|it| (it.name.as_str(), value(&it.value))).collect()
        }
    }
}

/// A number beyond the range of a float is kept as its text.
fn number(text: &str) -> Value {
    let radix = if text.contains(['x', 'X']) { 16 } else { 10 };
    let signed = i64::from_str_radix(&text.replace(['x', 'X'], ""), radix).map(Number::from);
    let integer = signed.or_else(|_| text.parse::<u64>().map(Number::from));
    let number = integer.ok().or_else(|| Number::from_f64(text.parse().ok()?));
    number.map_or_else(|| text.into(), Value::Number)
}

/// The paths that an edit may touch, as a tree of keys.
#[derive(Default)]
pub(super) struct Touched {
    whole: bool,
    keys: BTreeMap<String, Touched>,
}

impl Touched {
    pub(super) fn new(request: Edits<'_>, marks: &Marks) -> Self {
        let entries = request.edits.iter().map(|edit| edit.entry.path());
        let required =
            request.required.keys().chain(marks.required.keys()).map(std::slice::from_ref);
        let containers = marks.containers.iter().map(Vec::as_slice).filter(|path| !path.is_empty());
        let mut root = Touched::default();
        for path in entries.chain(required).chain(containers) {
            let last =
                path.iter().fold(&mut root, |at, key| at.keys.entry(key.clone()).or_default());
            last.whole = true;
        }
        root
    }

    /// The document, with each value out of focus standing as its own text. That is quicker than
    /// converting it, and stricter to compare.
    pub(super) fn outline(&self, node: Option<&ast::Value<'_>>, text: &str) -> Value {
        match node {
            None => Map::new().into(),
            Some(ast::Value::Object(object)) if !self.whole => {
                let child = |key, child: &ast::Value<'_>| match self.keys.get(key) {
                    Some(focus) => (key, focus.outline(Some(child), text)),
                    None => (key, text[child.start()..child.end()].into()),
                };
                object.properties.iter().map(|it| child(it.name.as_str(), &it.value)).collect()
            }
            Some(node) => value(node),
        }
    }
}
