//! Turns a member's YAML into plain values, and words what is wrong without quoting any of it.

use super::load::{Limits, LoadError, Refusal, load};
use crate::error::MAX_DEPTH;
use crate::{Error, Result};
use serde_json::Value;

pub(super) const MERGE_KEY: &str = "<<";

/// How much aliases may add to a document: a value costs `VALUE_COST`, and text its length.
const MOST_EXPANSION: usize = 8 << 20;
const VALUE_COST: usize = 64;

/// Keys keep their order, and `<<` stays a key, so that children line up with the outline's.
pub(super) fn value(text: &str) -> Result<Value> {
    let room = MOST_EXPANSION.saturating_add(text.len().saturating_mul(VALUE_COST));
    let has_room = &|values, bytes| values * VALUE_COST + bytes <= room.min(32 * MOST_EXPANSION);
    let limits = Limits { deepest: MAX_DEPTH, drops_tags: true, checks_merges: false, has_room };
    load(text, &limits).map(|root| root.to_json()).map_err(|error| match error {
        LoadError::Refused(at, Refusal::TooDeep) => Error::too_deep().at(text, at),
        LoadError::Refused(at, Refusal::RepeatedKey(_)) => {
            Error::new("a key appears twice", "merge the two into one").at(text, at)
        }
        LoadError::Refused(at, _) => too_large().at(text, at),
        LoadError::Syntax(error) => {
            reword(&error.to_string(), text, error.location().map_or(0, |at| at.index()))
        }
    })
}

/// Puts in place what each `<<` key stands for.
pub(super) fn merge(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(merge),
        Value::Object(map) => {
            map.values_mut().for_each(merge);
            let sources = match map.shift_remove(MERGE_KEY) {
                Some(Value::Array(sources)) => sources,
                source => source.into_iter().collect(),
            };
            for (key, value) in sources.iter().filter_map(Value::as_object).flatten() {
                map.entry(key).or_insert_with(|| value.clone());
            }
        }
        _ => {}
    }
}

/// The parser's own wording can quote the document, so none of it is passed on.
fn reword(reason: &str, text: &str, offset: usize) -> Error {
    let says = |words| reason.contains(words);
    if says("more than one document") {
        let error = Error::new("the file holds more than one YAML document", "keep only one");
        return error.at(text, text.rfind("\n---").map_or(0, |at| at + 1));
    }
    let (message, help) = if says("recursion limit") {
        return Error::too_deep().at(text, offset);
    } else if says("repetition limit") {
        return too_large().at(text, offset);
    } else if says("unknown anchor") {
        ("an alias names no anchor", "put text that starts with `*` in quotes")
    } else if says("control characters") {
        ("the file holds a control character", "remove it; it may be invisible")
    } else if says("cannot start any token") || says("tab character") {
        ("invalid YAML", "indent with spaces, not tabs, and quote text that starts with a symbol")
    } else if says("mapping values are not allowed") {
        ("invalid YAML", "correct the indent, or put text that holds `: ` in quotes")
    } else {
        ("invalid YAML", "check the indent, quotes and brackets at this place and above it")
    };
    Error::new(message, help).of_syntax(text, offset)
}

fn too_large() -> Error {
    Error::new("the file is too large once its aliases are expanded", "use fewer aliases")
}
