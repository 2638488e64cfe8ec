//! The steps of an edit that JSON, TOML and YAML share: required keys, the entries, then tidying up.

use crate::{Edit, Entry, Format, Marks, Result};
use serde_json::{Map, Value};

/// The edits of one call, their format, and the top-level keys without which the tool ignores the file.
#[derive(Clone, Copy)]
pub(crate) struct Edits<'a> {
    pub(crate) format: Format,
    pub(crate) edits: &'a [Edit<'a>],
    pub(crate) required: &'a Map<String, Value>,
}

impl Edits<'_> {
    pub(crate) fn sets_something(&self) -> bool {
        self.edits.iter().any(|edit| edit.value.is_some())
    }
}

/// A document of nested keys, open for editing.
pub(crate) trait Tree {
    fn get(&mut self, entry: &Entry) -> Result<Option<Value>>;

    /// Sets the entry, or removes it if there is no value.
    fn change(&mut self, edit: Edit<'_>, marks: &mut Marks) -> Result<()>;

    /// Removes the empty containers that we created, and drops marks that no longer apply.
    fn prune(&mut self, marks: &mut Marks) -> Result<()>;

    fn value(&self) -> Value;

    fn remove_key(&mut self, path: &[String], marks: &mut Marks) -> Result<()> {
        self.change(Edit { entry: &Entry::Key(path.to_vec()), value: None }, marks)
    }
}

pub(crate) fn edit(tree: &mut impl Tree, request: Edits<'_>, marks: &mut Marks) -> Result<()> {
    // A required key that the member has changed or deleted is no longer ours.
    marks
        .required
        .retain(|key, value| tree.get(&top(key)).is_ok_and(|found| found.as_ref() == Some(value)));
    if request.sets_something() {
        for (key, value) in request.required {
            if tree.get(&top(key))?.is_none() {
                if !is_unused(&tree.value(), marks) {
                    marks.guests.get_or_insert_default();
                }
                tree.change(Edit { entry: &top(key), value: Some(value) }, marks)?;
                marks.required.insert(key.clone(), value.clone());
            }
        }
    }
    for edit in request.edits {
        tree.change(*edit, marks)?;
        match (&mut marks.guests, edit.value) {
            (Some(guests), Some(_)) => _ = guests.insert(edit.entry.clone()),
            (Some(guests), None) => _ = guests.remove(edit.entry),
            (None, _) => {}
        }
        if let Entry::Key(path) = edit.entry {
            marks.forget(path);
        }
    }
    tree.prune(marks)?;
    let left = marks.guests.take_if(|guests| guests.is_empty()).is_some();
    if !request.sets_something()
        && !marks.required.is_empty()
        && (left || is_unused(&tree.value(), marks))
    {
        for key in std::mem::take(&mut marks.required).keys() {
            tree.remove_key(std::slice::from_ref(key), marks)?;
        }
        tree.prune(marks)?;
    }
    Ok(())
}

fn top(key: &str) -> Entry {
    Entry::Key(vec![key.to_owned()])
}

/// Whether nothing is left that the tool would ignore without our required keys.
fn is_unused(document: &Value, marks: &Marks) -> bool {
    let mut entries = document.as_object().into_iter().flatten();
    // In a file that we created, what outlives pruning is an entry, even if it is only `{}`.
    entries
        .all(|(key, value)| marks.required.contains_key(key) || (!marks.file && is_hollow(value)))
}

fn is_hollow(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(is_hollow),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}
