//! Finds and names the items of lists in the team's YAML files.

use serde_json::Value;
use teamai_documents::{Entry, Select};

/// The items of a value that may be a list, one item alone, or nothing.
pub(crate) fn items(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.clone(),
        Value::Null => Vec::new(),
        one => vec![one.clone()],
    }
}

/// Whether a YAML value is this name, which may have been written as a number.
pub(crate) fn spells(value: &Value, name: &str) -> bool {
    let plain = (value.is_number() || value.is_boolean()).then(|| value.to_string());
    value.as_str().or(plain.as_deref()) == Some(name)
}

/// The item of the list at `keys` whose `field` is `name`.
pub(crate) fn item(keys: &[&str], field: &str, name: &str) -> Entry {
    let select = Select::Field { key: field.to_owned(), value: name.to_owned() };
    let array = keys.iter().map(|key| (*key).to_owned()).collect();
    Entry::Item { array, group: None, select, front: false }
}
