//! Tests through the public interface, and the in-memory file that they share.

mod blocks;
mod json;
mod json5;
mod limits;
mod order;
mod properties;
mod saved;
mod toml;
mod yaml;

use serde_json::{Map, Value};
use teamai_documents::{Edit, Entry, Error, Format, Marks, Select, edit, read};

/// A file and its marks. As in real use, the marks are stored between any two edits.
struct File {
    format: Format,
    bytes: Option<Vec<u8>>,
    marks: Marks,
    required: Map<String, Value>,
}

impl File {
    fn new(format: Format, bytes: impl AsRef<[u8]>) -> Self {
        File { bytes: Some(bytes.as_ref().to_vec()), ..File::missing(format) }
    }

    fn missing(format: Format) -> Self {
        File { format, bytes: None, marks: Marks::default(), required: Map::new() }
    }

    fn edit(&mut self, edits: &[(Entry, Option<Value>)]) -> Result<(), Error> {
        let edits: Vec<_> =
            edits.iter().map(|(entry, value)| Edit { entry, value: value.as_ref() }).collect();
        self.bytes =
            edit(self.format, self.bytes.as_deref(), &edits, &self.required, &mut self.marks)?;
        self.marks = serde_json::from_str(&serde_json::to_string(&self.marks).unwrap()).unwrap();
        Ok(())
    }

    #[track_caller]
    fn set(&mut self, entry: &Entry, value: impl Into<Value>) -> &mut Self {
        self.edit(&[(entry.clone(), Some(value.into()))]).unwrap();
        self
    }

    #[track_caller]
    fn remove(&mut self, entry: &Entry) -> &mut Self {
        self.edit(&[(entry.clone(), None)]).unwrap();
        self
    }

    #[track_caller]
    fn get(&self, entry: &Entry) -> Option<Value> {
        read(self.format, self.bytes.as_deref().unwrap_or_default(), &[entry]).unwrap().remove(0)
    }

    #[track_caller]
    fn text(&self) -> &str {
        str::from_utf8(self.bytes.as_deref().expect("the file exists")).unwrap()
    }

    /// The member edits the file by hand.
    #[track_caller]
    fn retype(&mut self, old: &str, new: &str) -> &mut Self {
        assert!(self.text().contains(old), "{old:?} is not in {:?}", self.text());
        self.bytes = Some(self.text().replacen(old, new, 1).into());
        self
    }
}

fn path(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.into()).collect()
}

fn key(keys: &[&str]) -> Entry {
    Entry::Key(path(keys))
}

fn item(array: &[&str], text: &str) -> Entry {
    Entry::Item {
        array: path(array),
        group: None,
        select: Select::Equals(text.into()),
        front: false,
    }
}

fn field(array: &[&str], key: &str, value: &str) -> Entry {
    let select = Select::Field { key: key.into(), value: value.into() };
    Entry::Item { array: path(array), group: None, select, front: false }
}

fn first(array: &[&str], value: &Value) -> Entry {
    Entry::Item { array: path(array), group: None, select: Select::exactly(value), front: true }
}

fn hook(event: &str, text: &str) -> Entry {
    Entry::Item {
        array: path(&["hooks", event]),
        group: Some("hooks".into()),
        select: Select::Mentions(text.into()),
        front: false,
    }
}

fn block(name: &str) -> Entry {
    Entry::Block(name.into())
}

/// Checks the text after setting an entry, and that removing it gives `before` back.
#[track_caller]
fn assert_round_trip(
    format: Format,
    before: &str,
    entry: &Entry,
    value: impl Into<Value>,
    after: &str,
) {
    let value = value.into();
    let mut file = File::new(format, before);
    assert_eq!(file.set(entry, value.clone()).text(), after);
    assert_eq!(file.get(entry), Some(value));
    assert_eq!(file.remove(entry).text(), before);
    assert_eq!(file.marks, Marks::default());
}

/// The error that reading and removing both give.
#[track_caller]
fn refusal(format: Format, bytes: impl AsRef<[u8]>, entry: &Entry) -> Error {
    let error = read(format, bytes.as_ref(), &[entry]).unwrap_err();
    assert_eq!(File::new(format, bytes).edit(&[(entry.clone(), None)]), Err(error.clone()));
    assert!(!error.help.is_empty());
    assert!(!format!("{error:?}").to_lowercase().contains("s3cret"), "{error:?}");
    error
}
