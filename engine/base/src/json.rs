//! Small helpers for JSON whose shape is not known in advance.

use serde::Serialize;
use serde_json::Value;

/// The string, or an empty one for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The object with the fields of `more` added.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// The name under which serde writes a variant of a plain enum.
pub fn name(variant: &impl Serialize) -> String {
    text(&serde_json::to_value(variant).unwrap_or_default()).to_owned()
}

/// Every string in a value, in order. Keys are not among them.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Replaces each string in a value. Keys stay.
pub fn map_strings(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|it| map_strings(it, change)),
        Value::Object(fields) => fields.values_mut().for_each(|it| map_strings(it, change)),
        _ => {}
    }
}
