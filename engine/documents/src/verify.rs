//! Checks an edit of JSON, TOML or YAML by making it a second time, on plain values, and comparing.
//!
//! It shares no code with the editors, so that a fault in a splice cannot hide itself.

use crate::tree::Edits;
use crate::{Edit, Entry, Error, Marks, Result, Select};
use serde_json::{Map, Value, json};

/// Fails unless the edit did exactly what was asked.
/// `old` and `new` are the document's meaning; `marks` are those from before the edit.
pub(crate) fn check(old: Value, mut new: Value, request: Edits<'_>, marks: &Marks) -> Result<()> {
    let mut expected = old;
    if let Some(map) = expected.as_object_mut() {
        if request.sets_something() {
            for (key, value) in request.required {
                map.entry(key).or_insert_with(|| value.clone());
            }
        } else {
            map.retain(|key, _| !marks.required.contains_key(key) || new.get(key).is_some());
        }
    }
    for edit in request.edits {
        apply(&mut expected, edit);
    }
    // Containers on the way to an entry come and go with it.
    let parents = request.edits.iter().map(|edit| edit.entry.container());
    for path in parents.chain(marks.containers.iter().map(Vec::as_slice)) {
        prune(&mut expected, path);
        prune(&mut new, path);
    }
    let holds = expected == new || (is_empty(&expected) && is_empty(&new));
    if holds { Ok(()) } else { Err(Error::unverified()) }
}

fn apply(document: &mut Value, edit: &Edit<'_>) -> Option<()> {
    match edit.entry {
        Entry::Key(path) => {
            let (key, parents) = path.split_last()?;
            let map = descend(document, parents, edit.value.is_some())?.as_object_mut()?;
            match edit.value {
                Some(value) => map.insert(key.clone(), value.clone()),
                None => map.swap_remove(key),
            };
        }
        Entry::Item { array, group, select, front } => {
            let array = descend(document, array, edit.value.is_some())?;
            if edit.value.is_some() && is_empty(array) {
                *array = json!([]);
            }
            let array = array.as_array_mut()?;
            let length = array.len();
            apply_item(array, group.as_deref(), select, edit.value);
            if *front && array.len() > length {
                array.rotate_right(1);
            }
        }
        Entry::Block(_) => {}
    }
    Some(())
}

fn descend<'a>(document: &'a mut Value, path: &[String], create: bool) -> Option<&'a mut Value> {
    path.iter().try_fold(document, |value, key| {
        let map = value.as_object_mut()?;
        if create { Some(map.entry(key).or_insert(json!({}))) } else { map.get_mut(key) }
    })
}

fn apply_item(array: &mut Vec<Value>, group: Option<&str>, select: &Select, value: Option<&Value>) {
    let groups = |name| array.iter().filter_map(move |element| element.get(name)?.as_array());
    let first = match group {
        Some(name) => groups(name).flatten().find(|element| select.matches(element)),
        None => array.iter().find(|element| select.matches(element)),
    };
    let Some(first) = first.cloned() else {
        let added = |value: &Value| group.map_or(value.clone(), |group| json!({ group: [value] }));
        return array.extend(value.map(added));
    };
    let changed = |old: Value| if old == first { value.cloned() } else { Some(old) };
    let change = |all: &mut Vec<Value>| *all = all.drain(..).filter_map(changed).collect();
    let Some(group) = group else { return change(array) };
    array.retain_mut(|element| match element.get_mut(group) {
        Some(Value::Array(elements)) if !elements.is_empty() => {
            change(elements);
            !elements.is_empty()
        }
        _ => true,
    });
}

fn prune(value: &mut Value, path: &[String]) {
    if let Some((key, rest)) = path.split_first()
        && let Some(map) = value.as_object_mut()
        && let Some(child) = map.get_mut(key)
    {
        prune(child, rest);
        if is_empty(child) {
            map.swap_remove(key);
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(after: Value) -> bool {
        let entry = Entry::Key(vec!["servers".into(), "a".into()]);
        let edits = [Edit { entry: &entry, value: Some(&json!(1)) }];
        let request = Edits { format: crate::Format::Json, edits: &edits, required: &Map::new() };
        check(json!({"mine": [], "servers": {"b": 2}}), after, request, &Marks::default()).is_ok()
    }

    #[test]
    fn only_the_intended_change_passes() {
        assert!(accepts(json!({"mine": [], "servers": {"a": 1, "b": 2}})));
        assert!(!accepts(json!({"mine": [], "servers": {"b": 2}})));
        assert!(!accepts(json!({"mine": [], "servers": {"a": 3, "b": 2}})));
        assert!(!accepts(json!({"mine": [], "servers": {"a": 1}})));
        assert!(!accepts(json!({"servers": {"a": 1, "b": 2}})));
    }
}
