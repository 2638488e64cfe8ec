//! Remembers how a value was written, so that it can come back with its quotes, escapes, layout and
//! comments after another has stood in its place.
//!
//! It needs nothing from the editors: it puts a marker in the value's place, and notes what text
//! that took.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Edit, Entry, Format, Marks, Select, edit, parse};

const MARKER: &str = "Zteamai-spelling-7Q";

/// How one value was written in a member's file.
/// A stored format. It holds the member's own text, which may be a token.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    marker: String,
    text: String,
}

impl Spelling {
    /// How the document writes the entry's value.
    pub fn of(format: Format, bytes: &[u8], entry: &Entry) -> Option<Self> {
        let marked = marked(format, bytes, entry)?;
        let start = bytes.iter().zip(&marked).take_while(|(a, b)| a == b).count();
        let (own, marked) = (&bytes[start..], &marked[start..]);
        let end = own.iter().rev().zip(marked.iter().rev()).take_while(|(a, b)| a == b).count();
        let middle = |bytes: &[u8]| String::from_utf8(bytes[..bytes.len() - end].to_vec()).ok();
        Some(Self { marker: middle(marked)?, text: middle(own)? })
    }

    /// The document with the entry's value written that way again. `None` if the text has no place
    /// there any more, or would mean anything else than the document does.
    pub fn apply(&self, format: Format, bytes: &[u8], entry: &Entry) -> Option<Vec<u8>> {
        let marked = String::from_utf8(marked(format, bytes, entry)?).ok()?;
        let respelt = marked.replacen(&self.marker, &self.text, 1).into_bytes();
        let fits = marked.matches(&self.marker).count() == 1
            && parse(format, &respelt)? == parse(format, bytes)?;
        fits.then_some(respelt)
    }
}

fn marked(format: Format, bytes: &[u8], entry: &Entry) -> Option<Vec<u8>> {
    let value = match entry {
        Entry::Key(_) => Value::from(MARKER),
        Entry::Item { select: Select::Field { key, value }, .. } => json!({key: value, MARKER: 0}),
        _ => return None,
    };
    let edits = [Edit { entry, value: Some(&value) }];
    edit(format, Some(bytes), &edits, &Map::new(), &mut Marks::default()).ok()?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read;

    fn comes_back(format: Format, text: &str, entry: &Entry, other: &Value) {
        let set = |bytes: &[u8], value: &Value| {
            let edits = [Edit { entry, value: Some(value) }];
            edit(format, Some(bytes), &edits, &Map::new(), &mut Marks::default()).unwrap().unwrap()
        };
        let spelling = Spelling::of(format, text.as_bytes(), entry).unwrap();
        let value = read(format, text.as_bytes(), &[entry]).unwrap().remove(0).unwrap();
        let plain = set(&set(text.as_bytes(), other), &value);
        let respelt = spelling.apply(format, &plain, entry).expect(text);
        assert_eq!(String::from_utf8(respelt).unwrap(), text);
    }

    #[test]
    fn a_value_comes_back_as_it_was_written() {
        let entry = Entry::Key(vec!["m".to_owned()]);
        for (format, text) in [
            (Format::Json, r#"{"m" : "\u006fpus\/é", "b": 1.50}"#),
            (Format::Jsonc, "\u{feff}{\r\n\t\"m\": { \"a\":[1, /* why */ 2], }, // mine\r\n}"),
            (Format::Toml, "m   = 'gpt'  # mine\n[t]\nm = 1"),
            (Format::Toml, "m = \"\"\"Z\"\"\"\n"),
            (Format::Yaml, "m: 'x' # mine\nb: 1\n"),
        ] {
            comes_back(format, text, &entry, &json!("other"));
        }
        let select = Select::Field { key: "id".to_owned(), value: "m".to_owned() };
        let item = Entry::Item { array: Vec::new(), group: None, select, front: false };
        let text = "[\n  {\"url\":\"u\", /* mine */ \"id\":\"m\"},\n  {\"id\":\"n\"}\n]\n";
        comes_back(Format::Jsonc, text, &item, &json!({"id": "m", "vendor": "v"}));
    }

    #[test]
    fn it_never_changes_what_a_document_means() {
        let entry = Entry::Key(vec!["m".to_owned()]);
        let spelling = Spelling::of(Format::Json, br#"{"m": "a"}"#, &entry).unwrap();
        assert!(spelling.apply(Format::Json, br#"{"m": "b"}"#, &entry).is_none());
    }
}
