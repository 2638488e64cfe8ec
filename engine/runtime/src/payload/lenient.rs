//! Parses a payload, and keeps what it can of one that a strict parser refuses.
//!
//! JavaScript writes half a surrogate pair as an escape, and nests without limit. Neither may cost
//! a call its `cwd` and `tool_name`, or it would pass every guard.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Object;

/// How far down a value that nests too deeply is followed: to the fields of `tool_input`.
const LEVELS: u8 = 2;

/// Empty if the bytes do not start with a JSON object.
pub(crate) fn parse(bytes: &[u8]) -> Object {
    let text = &*teamai_secrets::decode(bytes).0;
    first(text).or_else(|| salvage(&without_lone_surrogates(text), LEVELS)).unwrap_or_default()
}

fn first<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

fn salvage(text: &str, levels: u8) -> Option<Object> {
    let fields: BTreeMap<String, Box<RawValue>> = first(text).filter(|_| levels > 0)?;
    let field = |(key, raw): (String, Box<RawValue>)| {
        let value = serde_json::from_str(raw.get()).ok();
        Some((key, value.or_else(|| salvage(raw.get(), levels - 1).map(Value::Object))?))
    };
    Some(fields.into_iter().filter_map(field).collect())
}

fn without_lone_surrogates(mut text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    while let Some(at) = text.find('\\') {
        mended.push_str(&text[..at]);
        text = &text[at..];
        let (kept, length) = match (unit(text), text.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (&text[..12], 12),
            (Some(0xD800..=0xDFFF), _) => ("\u{fffd}", 6),
            _ if text.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.push_str(kept);
        text = &text[length..];
    }
    mended + text
}
