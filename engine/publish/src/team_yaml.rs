//! Reads and edits a team's YAML files, and keeps their comments and layout.

use serde_json::{Map, Value};
use teamai_base::{Error, Result};
use teamai_documents::{Edit, Entry, Error as Malformed, Format, Marks, Select};
use teamai_schemas::Source;

pub(crate) fn read(bytes: Option<&[u8]>) -> Result<Value, Malformed> {
    let bytes = bytes.unwrap_or_default();
    teamai_documents::read(Format::Yaml, bytes, &[])?;
    Ok(teamai_documents::parse(Format::Yaml, bytes).unwrap_or_default())
}

pub(crate) fn set_entries(
    bytes: Option<&[u8]>,
    entries: &[(Entry, Option<Value>)],
) -> Result<Option<Vec<u8>>, Malformed> {
    let edits: Vec<Edit<'_>> =
        entries.iter().map(|(entry, value)| Edit { entry, value: value.as_ref() }).collect();
    teamai_documents::edit(Format::Yaml, bytes, &edits, &Map::new(), &mut Marks::default())
}

/// The item of a list whose `field` is `name`, or with no field, that is `name` itself.
pub(crate) fn list_item(array: Vec<String>, field: Option<&str>, name: &str) -> Entry {
    let select = match field {
        Some(key) => Select::Field { key: key.to_owned(), value: name.to_owned() },
        None => Select::Equals(name.to_owned()),
    };
    Entry::Item { array, group: None, select, front: false }
}

pub(crate) fn place(path: &str, error: &Malformed) -> Source {
    let (line, column) = error.position.unzip();
    Source { line, column, ..Source::file(path) }
}

/// What a team's YAML file says, which is `{}` for one that does not exist.
pub fn read_yaml(path: &str, bytes: Option<&[u8]>) -> Result<Value> {
    read(bytes).map_err(|error| refusal(path, error))
}

/// The file with these entries set, or for `None` removed.
pub fn edit_yaml(path: &str, bytes: &[u8], entries: &[(Entry, Option<Value>)]) -> Result<Vec<u8>> {
    let edited = set_entries(Some(bytes), entries).map_err(|error| refusal(path, error))?;
    Ok(edited.unwrap_or_default())
}

fn refusal(path: &str, error: Malformed) -> Error {
    Error::refused(format!("{}: {}", place(path, &error), error.message), error.help)
}
