//! JSON5 that is more than plain JSON is not edited. This words what the member should write.

use crate::tree::Edits;
use crate::{Edit, Entry, Error, Format, Select};
use serde_json::{Value, json};

/// Passes only if the document already is as `request` wants it. `position` is where the document
/// stops being plain JSON.
pub(super) fn check(
    text: &str,
    request: Edits<'_>,
    position: Option<(usize, usize)>,
) -> Result<(), Error> {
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
    Err(Error { by_hand: true, position, ..Error::new(message, steps.join("\n")) })
}

fn step(edit: &Edit<'_>, exists: bool) -> String {
    let name = edit.entry.path().join(".");
    let Entry::Item { group, select, front, .. } = edit.entry else {
        return match edit.value {
            Some(value) if exists => format!("set `{name}` to:\n{value:#}"),
            Some(value) => format!("merge this into the file:\n{:#}", nested(edit.entry, value)),
            None => format!("remove `{name}`"),
        };
    };
    let item = match select {
        Select::Equals(text) => format!("the item `{text}` of `{name}`"),
        Select::Mentions(text) => format!("the item of `{name}` that mentions `{text}`"),
        Select::Field { key, value } => format!("the item of `{name}` whose `{key}` is `{value}`"),
    };
    match edit.value {
        Some(value) if exists => format!("replace {item} with:\n{value:#}"),
        Some(value) => {
            let new = group.as_ref().map_or_else(|| json!([value]), |it| json!([{ it: [value] }]));
            let place = if *front { ", as the first item of its list" } else { "" };
            format!("merge this into the file{place}:\n{:#}", nested(edit.entry, &new))
        }
        None => format!("remove {item}"),
    }
}

fn nested(entry: &Entry, value: &Value) -> Value {
    entry.path().iter().rev().fold(value.clone(), |inner, key| json!({ key: inner }))
}
