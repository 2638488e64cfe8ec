//! JSON5 that is more than plain JSON is not edited. This words what the member should write.

use crate::tree::Edits;
use crate::{Edit, Entry, Error, Format, Result, Select};
use serde_json::{Value, json};

/// Passes only if the document already is as `request` wants it. `as_json` is where the document
/// stops being plain JSON.
pub(super) fn check(text: &str, request: Edits<'_>, as_json: &Error) -> Result<()> {
    let found = |entry: &Entry| Ok(super::read(Format::Json5, text, &[entry])?.pop().flatten());
    let mut steps = Vec::new();
    for (key, value) in request.required.iter().filter(|_| request.sets_something()) {
        let entry = &Entry::Key(vec![key.clone()]);
        if found(entry)?.is_none() {
            steps.push(step(&Edit { entry, value: Some(value) }, false));
        }
    }
    for edit in request.edits {
        let old: Option<Value> = found(edit.entry)?;
        if old.as_ref() != edit.value {
            steps.push(step(edit, old.is_some()));
        }
    }
    if steps.is_empty() {
        return Ok(());
    }
    let message = "the file uses JSON5 syntax, and teamai edits it only while it is plain JSON";
    let error = Error::new(message, steps.join("\n"));
    Err(Error { by_hand: true, position: as_json.position, ..error })
}

fn step(edit: &Edit<'_>, exists: bool) -> String {
    let name = edit.entry.path().join(".");
    let name = match edit.entry {
        Entry::Item { select, .. } => match select {
            Select::Equals(text) => format!("the item `{text}` of `{name}`"),
            Select::Mentions(text) => format!("the item of `{name}` that mentions `{text}`"),
            Select::Field { key, value } => {
                format!("the item of `{name}` whose `{key}` is `{value}`")
            }
        },
        _ => format!("`{name}`"),
    };
    let Some(value) = edit.value else { return format!("remove {name}") };
    let new = match edit.entry.child(value) {
        (Some(_), _) if exists => return format!("set {name} to:\n{value:#}"),
        (None, _) if exists => return format!("replace {name} with:\n{value:#}"),
        (Some(_), child) => child,
        (None, child) => json!([child]),
    };
    let nested = edit.entry.path().iter().rev().fold(new, |inner, key| json!({ key: inner }));
    let place = if edit.entry.goes_first() { ", as the first item of its list" } else { "" };
    format!("merge this into the file{place}:\n{nested:#}")
}
