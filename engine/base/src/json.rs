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
