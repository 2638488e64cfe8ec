//! Adds to a learning's frontmatter, and leaves what the member wrote as it is.

use serde_json::{Map, Value, json};
use teamai_documents::{Edit, Entry, Format, Marks};
use teamai_schemas::{read_markdown, split_frontmatter};

type Fields = Map<String, Value>;

fn fields_of(text: &str) -> Option<Fields> {
    read_markdown("", text.as_bytes()).ok().map(|(fields, _)| fields)
}

/// Whether it is blank, apart from a frontmatter that is.
pub(super) fn says_nothing(text: &str) -> bool {
    split_frontmatter(text).1.trim().is_empty() && fields_of(text).is_some_and(|all| all.is_empty())
}

/// The heading that the body starts with.
pub(super) fn heading(text: &str) -> Option<&str> {
    let line = split_frontmatter(text).1.lines().next()?.strip_prefix('#')?;
    Some(line.trim_start_matches('#').strip_prefix([' ', '\t'])?.trim()).filter(|it| !it.is_empty())
}

/// The text with those of `fields` that it lacks, and with these relations too. `None` if its
/// frontmatter cannot be read, or not be added to.
pub(super) fn filled(
    text: &str,
    fields: &[(&str, Option<&str>)],
    related: &[(String, String)],
) -> Option<String> {
    let written = fields_of(text)?;
    let lacks = |key: &str| !written.keys().any(|other| other.eq_ignore_ascii_case(key));
    let mut wanted = written.clone();
    let new = fields.iter().filter(|(key, _)| lacks(key));
    wanted.extend(new.filter_map(|&(key, value)| Some((key.to_owned(), value?.into()))));
    for (name, target) in related {
        relate(&mut wanted, name, target)?;
    }
    if wanted == written {
        return Some(text.to_owned());
    }
    let head = split_frontmatter(text).0.trim_end();
    let Some(yaml) = head.strip_suffix("---") else {
        return Some(format!("---\n{}---\n\n{text}", lines(&wanted, &written)));
    };
    let rest = &text[yaml.len()..];
    let sound = |new: &String| fields_of(new).as_ref() == Some(&wanted);
    // New lines at the end suit loose YAML too, which the editor cannot read.
    let appended = Some([yaml, &lines(&wanted, &written), rest].concat()).filter(sound);
    appended.or_else(|| Some(edited(yaml, &wanted, &written)? + rest).filter(sound))
}

fn relate(fields: &mut Fields, name: &str, target: &str) -> Option<()> {
    let block = fields.entry("related").or_insert(Value::Null);
    if block.is_null() {
        *block = json!({});
    }
    let block = block.as_object_mut()?;
    let key = block.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned();
    let targets = block.entry(key.unwrap_or_else(|| name.to_uppercase())).or_insert(Value::Null);
    match targets {
        Value::Null => *targets = json!(target),
        Value::Array(all) if all.contains(&json!(target)) => {}
        Value::Array(all) => all.push(json!(target)),
        one if *one == target => {}
        one => *one = json!([one, target]),
    }
    Some(())
}

/// The keys that are not `written`, as YAML.
fn lines(wanted: &Fields, written: &Fields) -> String {
    let line = |(key, value): (&String, &Value)| match value {
        Value::Object(block) => block.iter().fold(format!("{key}:\n"), |text, (name, targets)| {
            let plain = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            let name = if plain { name.clone() } else { json!(name).to_string() };
            format!("{text}  {name}: {targets}\n")
        }),
        value => format!("{key}: {value}\n"),
    };
    wanted.iter().filter(|(key, _)| !written.contains_key(*key)).map(line).collect()
}

fn edited(yaml: &str, wanted: &Fields, written: &Fields) -> Option<String> {
    let mut changes = Vec::new();
    for (key, value) in wanted.iter().filter(|(key, value)| written.get(*key) != Some(value)) {
        match (value, written.get(key)) {
            (Value::Object(new), Some(Value::Object(old))) => changes.extend(
                new.iter()
                    .filter(|(name, targets)| old.get(*name) != Some(targets))
                    .map(|(name, targets)| (Entry::Key(vec![key.clone(), name.clone()]), targets)),
            ),
            _ => changes.push((Entry::Key(vec![key.clone()]), value)),
        }
    }
    let edits: Vec<Edit<'_>> =
        changes.iter().map(|(entry, value)| Edit { entry, value: Some(value) }).collect();
    let (bytes, marks) = (Some(yaml.as_bytes()), &mut Marks::default());
    let edited = teamai_documents::edit(Format::Yaml, bytes, &edits, &Map::new(), marks);
    String::from_utf8(edited.ok()??).ok()
}
