//! How a tool is described to a model, and how much one call may return.

use serde_json::{Value, json};

use crate::conversation::tokens;

/// The most bytes that one call reads, writes or prints.
pub(crate) const CAP: usize = 200_000;

/// What a tool can do, which decides whether a mode allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Read,
    /// Changes files in the root.
    Write,
    /// May do anything.
    Execute,
}

/// A tool's name, arguments and kind.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) description: String,
    /// JSON Schema. Every call is checked against it.
    pub(crate) input: Value,
    /// The schema of its structured output.
    pub(crate) output: Option<Value>,
    /// [`Class::Read`] is also the read-only hint.
    pub(crate) class: Class,
    pub(crate) destructive: bool,
    pub(crate) idempotent: bool,
}

impl Spec {
    /// A tool that only reads counts as harmless and repeatable, and any other as neither.
    pub(crate) fn new(name: &str, class: Class, description: &str, input: Value) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            input,
            output: None,
            class,
            destructive: class != Class::Read,
            idempotent: class == Class::Read,
        }
    }

    /// As a model's API takes it. The two formats differ in the `schema_key`.
    pub(crate) fn to_wire(&self, schema_key: &str) -> Value {
        json!({"name": self.name, "description": self.description, schema_key: self.input})
    }

    /// An estimate of what offering the tool adds to a request.
    pub(crate) fn tokens(&self) -> u64 {
        tokens(&self.description) + tokens(&self.input.to_string())
    }
}

/// At most [`CAP`] bytes of the text, with a note if it is cut.
pub(crate) fn capped(mut text: String) -> String {
    if text.len() > CAP {
        let (all, end) = (text.len(), text.floor_char_boundary(CAP));
        text.replace_range(end.., &format!("\n[truncated: {end} of {all} bytes shown]"));
    }
    text
}

/// The JSON Schema of an object.
pub fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}
