//! Moves an edit onto a newer version of its file.

use std::collections::HashSet;

use serde_json::{Value, json};
use teamai_documents::{Entry, Format};

use crate::team_yaml::{list_item, set_entries};

/// The fields by which the lists of a team repo name their items.
const NAMING_FIELDS: [&str; 3] = ["key", "id", "name"];

/// The base, the member's and the team's. `None` does not exist.
type Three<'a, T> = [Option<&'a T>; 3];

/// The team's file with the member's edit of `base`, or else what both changed.
pub(crate) fn merge(
    path: &str,
    base: Option<&[u8]>,
    mine: Option<&[u8]>,
    team: Option<&[u8]>,
) -> Result<Option<Vec<u8>>, String> {
    if base == team || mine == team {
        return Ok(mine.map(<[u8]>::to_vec));
    }
    if base == mine {
        return Ok(team.map(<[u8]>::to_vec));
    }
    let (Some(mine), base) = (mine, base.unwrap_or_default()) else {
        return Err("the file".to_owned());
    };
    let by_lines = team.and_then(|team| teamai_plans::merge(base, mine, team));
    let parse = |bytes: &[u8]| teamai_documents::parse(Format::Yaml, bytes);
    let values = is_yaml(path).then(|| [base, mine, team.unwrap_or_default()].map(parse));
    let Some([Some(old), Some(new), Some(theirs)]) = &values else {
        return by_lines.map(Some).ok_or_else(|| "the same lines".to_owned());
    };

    // Lines alone would clash over two new entries at the end of a list, and miss one added twice.
    let mut found = EntryMerge::default();
    found.compare(&[], [Some(old), Some(new), Some(theirs)]);
    if !found.clashes.is_empty() {
        return Err(found.clashes.join(", "));
    }
    let by_entries = set_entries(team, &found.edits).map_err(|_| "the file's layout".to_owned())?;
    let merged = by_entries.as_deref().unwrap_or_default();
    match by_lines.filter(|lines| parse(lines) == parse(merged)) {
        Some(lines) => Ok(Some(lines)),
        None if comments(mine).is_subset(&(&comments(base) | &comments(merged))) => Ok(by_entries),
        None => Err("the lines around your comments".to_owned()),
    }
}

/// Adding an entry and removing it again can leave an empty list, which is not worth proposing.
pub(super) fn says_the_same(path: &str, base: Option<&[u8]>, edited: Option<&[u8]>) -> bool {
    let [old, new] = [base, edited].map(Option::unwrap_or_default);
    let meaning = |bytes| {
        let mut value = teamai_documents::parse(Format::Yaml, bytes)?;
        value.as_object_mut()?.retain(|_, value| !value.is_null() && *value != json!([]));
        Some(value)
    };
    let comparable = is_yaml(path) && edited.is_some() && comments(old) == comments(new);
    base == edited || (comparable && meaning(old).is_some_and(|old| Some(old) == meaning(new)))
}

fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// What follows a `#` on each line.
fn comments(bytes: &[u8]) -> HashSet<&[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n');
    let start = |line: &[u8]| line.iter().position(|byte| *byte == b'#');
    lines.filter_map(|line| Some(line[start(line)?..].trim_ascii())).collect()
}

#[derive(Default)]
struct EntryMerge {
    edits: Vec<(Entry, Option<Value>)>,
    clashes: Vec<String>,
}

impl EntryMerge {
    fn compare(&mut self, path: &[String], values: Three<'_, Value>) {
        let [base, mine, team] = values;
        if base == mine || mine == team {
            return;
        }
        let filled = || values.into_iter().flatten().filter(|value| !value.is_null());
        if mine.is_some() && filled().all(Value::is_object) {
            let own = [mine, base].into_iter().flatten().filter_map(Value::as_object);
            for key in distinct(own.flat_map(|map| map.keys())) {
                let inner = values.map(|value| value?.get(key));
                self.compare(&[path, std::slice::from_ref(key)].concat(), inner);
            }
        } else if !(mine.is_some() && filled().all(Value::is_array) && self.items(path, values)) {
            let name = if path.is_empty() { "the file".to_owned() } else { path.join(".") };
            self.one(Entry::Key(path.to_vec()), name, values);
        }
    }

    /// Compares lists item by item, if each item has a name of its own.
    fn items(&mut self, path: &[String], lists: Three<'_, Value>) -> bool {
        let lists = lists.map(|list| list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
        let names = |field: Option<&str>| {
            let named = lists.iter().map(|list| {
                let names: Vec<&str> = list.iter().filter_map(|item| name(item, field)).collect();
                (distinct(names.iter().copied()).len() == list.len()).then_some(names)
            });
            named.collect::<Option<Vec<_>>>()
        };
        let mut fields = NAMING_FIELDS.map(Some).into_iter().chain([None]);
        let Some((field, names)) = fields.find_map(|field| Some((field, names(field)?))) else {
            return false;
        };
        for text in distinct(names[1].iter().chain(&names[0]).copied()) {
            let entry = list_item(path.to_vec(), field, text);
            let items = lists.map(|list| list.iter().find(|item| name(item, field) == Some(text)));
            self.one(entry, text.to_owned(), items);
        }
        true
    }

    fn one(&mut self, entry: Entry, name: String, [base, mine, team]: Three<'_, Value>) {
        if base != mine && base == team {
            self.edits.push((entry, mine.cloned()));
        } else if base != mine && mine != team {
            self.clashes.push(name);
        }
    }
}

/// The item's `field`, or with none the item itself.
fn name<'a>(item: &'a Value, field: Option<&str>) -> Option<&'a str> {
    field.map_or(Some(item), |field| item.get(field))?.as_str()
}

fn distinct<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(path: &str, texts: [&str; 3]) -> Result<String, String> {
        let [base, mine, team] = texts.map(|text| Some(text.as_bytes()));
        merge(path, base, mine, team).map(|bytes| String::from_utf8(bytes.unwrap()).unwrap())
    }

    #[test]
    fn entries_added_at_the_end_of_one_list_do_not_conflict() {
        let all =
            merged("a.yaml", ["a:\n  - x\n", "a:\n  - x\n  - mine\n", "a:\n  - x\n  - theirs\n"]);
        assert_eq!(all.unwrap(), "a:\n  - x\n  - theirs\n  - mine\n");
    }

    #[test]
    fn a_conflict_names_the_key_or_the_lines() {
        let texts = ["a: {b: 1}\n", "a: {b: 2}\n", "a: {b: 3}\n"];
        assert_eq!(merged("a.yaml", texts).unwrap_err(), "a.b");
        assert_eq!(merged("a.md", texts).unwrap_err(), "the same lines");
        assert_eq!(merge("a.md", Some(b"a"), None, Some(b"b")).unwrap_err(), "the file");
    }

    #[test]
    fn an_empty_list_says_nothing_new_but_a_comment_does() {
        assert!(says_the_same("a.yaml", None, Some(b"variables: []\n")));
        assert!(!says_the_same("a.yaml", None, Some(b"# Why.\nvariables: []\n")));
    }
}
