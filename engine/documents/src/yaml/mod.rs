//! YAML. `meaning` says what a document holds and `outline` where; neither ever prints it.
//!
//! The reader of a team's files shares [`load()`] and [`Outline`].

mod editor;
mod load;
mod meaning;
mod outline;
mod splices;
mod tree;
mod write;

pub use load::{Limits, LoadError, Refusal, load};
pub use outline::{ChildSpan, Node, Outline};
pub use tree::{Content, Parsed};

use crate::buffer::Buffer;
use crate::tree::{Edits, Tree};
use crate::{Entry, Error, Marks, Result, verify};
use editor::{Document, Editor};
use serde_json::{Value, json};

pub(crate) fn read(text: &str, entries: &[&Entry]) -> Result<Vec<Option<Value>>> {
    let document = Document::parse(text.as_bytes())?;
    entries.iter().map(|entry| document.get(entry)).collect()
}

pub(crate) fn parse(text: &str) -> Result<Value> {
    let mut value = Document::parse(text.as_bytes())?.value;
    meaning::merge(&mut value);
    Ok(if value.is_null() { json!({}) } else { value })
}

pub(crate) fn edit(text: &str, request: Edits<'_>, marks: &mut Marks) -> Result<Vec<u8>> {
    // YAML 1.1 ends a line at these and 1.2 does not, so readers would disagree on an edit's place.
    if let Some(at) = text.find(['\u{85}', '\u{2028}', '\u{2029}']) {
        let help = "replace it with a space or a plain line break; it may be invisible";
        return Err(Error::new("the file holds a Unicode line separator", help).at(text, at));
    }
    let old_marks = marks.clone();
    let mut before = Document::parse(text.as_bytes())?.value;
    let mut editor = Editor::new(Buffer::new(text.as_bytes(), marks))?;
    // A line break after a last `|` or `>` scalar becomes a part of it.
    let ends_in_scalar = editor.value() != before;
    crate::tree::edit(&mut editor, request, marks)?;
    let edited = editor.buffer.finish(marks);
    let mut after = Document::parse(&edited).map_err(|_| Error::unverified())?.value;

    let parents = request.edits.iter().map(|edit| edit.entry.container());
    for path in parents.chain(old_marks.containers.iter().map(Vec::as_slice)) {
        fill_null(&mut before, path);
        fill_null(&mut after, path);
    }
    match verify::check(before, after, request, &old_marks) {
        Err(_) if ends_in_scalar => {
            let message = "the file ends inside a block of text, which a new line would change";
            Err(Error::new(message, "end the file with a line break").at(text, text.len()))
        }
        checked => checked.map(|()| edited),
    }
}

/// On the way to an entry, a key without a value is an empty container.
fn fill_null(value: &mut Value, path: &[String]) {
    if value.is_null() {
        *value = json!({});
    } else if let Some((key, rest)) = path.split_first()
        && let Some(child) = value.get_mut(key)
    {
        fill_null(child, rest);
    }
}
