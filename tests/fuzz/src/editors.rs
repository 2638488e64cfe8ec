//! An input is the member's file. After a NUL come one byte that picks the entry, and the team's text.

use serde_json::{Map, Value, json};
use teamai_documents::{Edit, Entry, Error, Format, Marks, Select, edit, parse, read};

struct Input<'a> {
    file: &'a [u8],
    choice: usize,
    text: String,
}

fn split(data: &[u8]) -> Input<'_> {
    let mut parts = data.splitn(2, |&byte| byte == 0);
    let file = parts.next().unwrap_or_default();
    let (choice, text) = parts.next().and_then(<[u8]>::split_first).unwrap_or((&0, b"text"));
    Input { file, choice: usize::from(*choice), text: String::from_utf8_lossy(text).into_owned() }
}

fn write(
    format: Format,
    file: &[u8],
    entry: &Entry,
    value: Option<&Value>,
    marks: &mut Marks,
) -> Result<Vec<u8>, Error> {
    let edited = edit(format, Some(file), &[Edit { entry, value }], &Map::new(), marks)?;
    Ok(edited.expect("a file that was there stays"))
}

/// Sets the entry, reads it back and removes it. Gives the file as it was with the entry in it.
fn round_trip(format: Format, file: &[u8], entry: &Entry, value: &Value) -> Option<Vec<u8>> {
    let get = |file: &[u8]| read(format, file, &[entry]).map(|mut found| found.remove(0));
    let (found, mut marks) = (get(file), Marks::default());
    let edited = match write(format, file, entry, Some(value), &mut marks) {
        Ok(edited) => edited,
        Err(error) => {
            assert!(!error.help.is_empty() && marks.is_empty());
            // Only YAML has forms, such as anchors, that are read and not edited.
            assert!(found.is_err() || format == Format::Yaml, "read, but refused: {error}");
            return None;
        }
    };
    assert_eq!(get(&edited), Ok(Some(value.clone())), "the value did not come back");
    let again = write(format, &edited, entry, Some(value), &mut marks);
    assert_eq!(again.as_ref(), Ok(&edited), "a repeated edit changed the file");
    if found == Ok(None) {
        let restored = write(format, &edited, entry, None, &mut marks);
        let text = |bytes: &[u8]| bytes.escape_ascii().to_string();
        assert_eq!(restored.as_deref().map(text), Ok(text(file)), "from {}", text(&edited));
        assert!(marks.is_empty());
    }
    Some(edited)
}

/// `strict` is a reader such as a tool would use. It gives `None` for what it refuses.
pub fn tree(format: Format, data: &[u8], strict: fn(&str) -> Option<Value>) {
    let Input { file, choice, text } = split(data);
    let path = |keys: &[&str]| keys.iter().map(|&key| key.to_owned()).collect::<Vec<_>>();
    let item = |select, front| Entry::Item { array: path(&["list"]), group: None, select, front };
    let id = Select::Field { key: "id".into(), value: "m".into() };
    let (entry, value) = match choice % if format == Format::Toml { 4 } else { 6 } {
        0 => (Entry::Key(path(&["servers", "new"])), json!({"command": text, "args": [1, text]})),
        1 => (Entry::Key(path(&["top"])), json!(text)),
        2 => (Entry::Key(path(&["servers", "m"])), json!({"env": {&text: true}})),
        3 => (Entry::Key(path(&["servers", &text])), json!([text])),
        4 => (item(Select::Equals(text.clone()), true), json!(text)),
        _ => (item(id, false), json!({"id": "m", "text": text})),
    };
    let Some(edited) = round_trip(format, file, &entry, &value) else { return };
    let rest = |document: Value| without(document, &entry);
    assert_eq!(parse(format, file).map(rest), parse(format, &edited).map(rest), "others changed");

    let strict = |bytes| strict(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}'));
    let Some(before) = strict(file) else { return };
    let after = strict(&edited).expect("the strict reader refuses the edited file");
    match &entry {
        Entry::Key(path) => assert_eq!(path.iter().fold(&after, |at, key| &at[key]), &value),
        _ => assert!(after["list"].as_array().is_some_and(|items| items.contains(&value))),
    }
    assert_eq!(rest(before), rest(after), "others changed for the strict reader");
}

/// The document without the entry, and without a container that held nothing else.
fn without(document: Value, entry: &Entry) -> Value {
    let Value::Object(mut top) = document else { return json!({}) };
    let (Entry::Key(path) | Entry::Item { array: path, .. }) = entry else { unreachable!() };
    let is_left = match (top.get_mut(&path[0]), entry) {
        (Some(Value::Object(map)), Entry::Key(path)) if path.len() == 2 => {
            map.remove(&path[1]);
            !map.is_empty()
        }
        (Some(Value::Array(items)), Entry::Item { select, .. }) => {
            items.retain(|item| match select {
                Select::Equals(text) => {
                    item != text && serde_json::from_str::<Value>(text).ok().as_ref() != Some(item)
                }
                _ => item["id"] != "m",
            });
            !items.is_empty()
        }
        _ => false,
    };
    if !is_left {
        top.remove(&path[0]);
    }
    top.into()
}

pub fn blocks(data: &[u8]) {
    let Input { file, choice, text } = split(data);
    let format = [Format::Markdown, Format::Lines][choice % 2];
    // As reading gives it: every line ends in one LF.
    let lines = text.split_terminator('\n').flat_map(|line| [line.trim_end_matches('\r'), "\n"]);
    let [ours, theirs] = ["a", "m"].map(|name| Entry::Block(name.into()));
    let Some(edited) = round_trip(format, file, &ours, &lines.collect::<String>().into()) else {
        return;
    };
    let other = |file| read(format, file, &[&theirs]).ok();
    assert_eq!(other(file), other(&edited), "another block changed");
    if read(format, file, &[&ours]) == Ok(vec![None]) {
        assert!(edited.starts_with(file), "a new block changed the text above it");
    }
}
