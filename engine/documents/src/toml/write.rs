//! Spells new keys and values in TOML 1.0. Each takes one line, so a file's line endings cannot
//! change a string.

use crate::{Error, Result};
use serde_json::Value;

pub(super) fn path(keys: &[String]) -> String {
    keys.iter().map(|it| key(it)).collect::<Vec<_>>().join(".")
}

pub(super) fn key(key: &str) -> String {
    let bare = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    if !key.is_empty() && key.bytes().all(bare) { key.into() } else { string(key) }
}

pub(super) fn pair(name: &str, item: &Value) -> Result<String> {
    Ok(format!("{} = {}", key(name), value(item)?))
}

pub(super) fn value(item: &Value) -> Result<String> {
    Ok(match item {
        Value::Null => return Err(Error::unwritable("TOML has no null value")),
        Value::Number(number) if number.is_u64() && !number.is_i64() => {
            return Err(Error::unwritable("a number is too large for TOML"));
        }
        Value::Bool(_) | Value::Number(_) => item.to_string(),
        Value::String(text) => string(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(value).collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Value::Object(map) if map.is_empty() => "{}".into(),
        Value::Object(map) => {
            let pairs = map.iter().map(|(name, item)| pair(name, item));
            format!("{{ {} }}", pairs.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
    })
}

/// JSON's escapes are all TOML's too; TOML adds only that DEL needs one.
fn string(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}
