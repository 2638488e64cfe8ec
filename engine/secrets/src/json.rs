//! Walks the texts of a JSON value.

use serde_json::Value;

/// Lets `change` change every key, string and number. It is also given the key or the flag that
/// names the text, if any does.
pub fn each_text(value: &mut Value, name: &str, change: &mut dyn FnMut(&mut String, &str)) {
    match value {
        Value::String(text) => change(text, name),
        Value::Number(number) => {
            let mut text = number.to_string();
            change(&mut text, name);
            if text != number.to_string() {
                *value = text.into();
            }
        }
        Value::Array(items) => {
            let mut flag = None;
            for item in items {
                let is_flag = |text: &&str| text.starts_with("--") && !text.contains('=');
                let next = item.as_str().filter(is_flag).map(str::to_owned);
                each_text(item, flag.as_deref().unwrap_or(name), change);
                flag = next;
            }
        }
        Value::Object(fields) => {
            // As in `{"name": "DB_PASSWORD", "value": "…"}`.
            let paired = fields.get("name").and_then(Value::as_str).map(str::to_owned);
            for (mut key, mut field) in std::mem::take(fields) {
                let name = paired.as_ref().filter(|_| key == "value").unwrap_or(&key);
                each_text(&mut field, name, change);
                change(&mut key, "");
                fields.insert(key, field);
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}
