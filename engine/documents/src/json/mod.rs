//! JSON, JSONC and JSON5. An edit parses twice, however many entries it has: before, and to verify.

mod by_hand;
mod editor;
mod meaning;
mod node;
mod syntax;

use crate::buffer::{Buffer, over_newline};
use crate::tree::{self, Edits, Tree};
use crate::{Entry, Error, Format, Marks, Result, verify};
use editor::Editor;
use jsonc_parser::common::Ranged;
use meaning::Touched;
use serde_json::Value;
use syntax::Source;

pub(crate) fn read(format: Format, text: &str, entries: &[&Entry]) -> Result<Vec<Option<Value>>> {
    let source = Source::new(format, text)?;
    let root = source.parse()?;
    let mut editor = Editor::new(text, root.as_ref());
    entries.iter().map(|entry| editor.get(entry)).collect()
}

pub(crate) fn parse(format: Format, text: &str) -> Result<Value> {
    let source = Source::new(format, text)?;
    let root = source.parse()?;
    Ok(Editor::new(text, root.as_ref()).value())
}

pub(crate) fn edit(text: &str, request: Edits<'_>, marks: &mut Marks) -> Result<Vec<u8>> {
    let old_marks = marks.clone();
    let focus = Touched::new(request, marks);
    let source = Source::new(request.format, text)?;
    let root = source.parse()?;
    let before = focus.outline(root.as_ref(), text);

    let mut editor = Editor::new(text, root.as_ref());
    tree::edit(&mut editor, request, marks)?;
    let mut buffer = Buffer::new(text.as_bytes(), marks);
    let end = buffer.bytes().len();
    let new = editor.root.map(|root| root.to_string());
    let splice = match (root.as_ref().map(|root| root.start()..root.end()), new) {
        (Some(old), Some(new)) => Some((old, new)),
        (Some(old), None) => {
            Some((old.start..over_newline(buffer.bytes(), old.end), String::new()))
        }
        (None, Some(new)) => Some((end..end, new + buffer.newline)),
        (None, None) => None,
    };
    // One tree of a large file in memory is enough.
    drop(root);
    buffer.splice(splice);
    let edited = buffer.finish(marks);

    let after = outline(request.format, &edited, &focus).ok_or_else(Error::unverified)?;
    verify::check(before, after, request, &old_marks).map(|()| edited)
}

/// Edits a JSON5 document that is plain JSON, and keeps it so.
pub(crate) fn edit_if_plain(text: &str, request: Edits<'_>, marks: &mut Marks) -> Result<Vec<u8>> {
    match Source::new(Format::Json, text).and_then(|source| source.parse().map(drop)) {
        Ok(()) => edit(text, Edits { format: Format::Json, ..request }, marks),
        Err(error) => by_hand::check(text, request, &error).map(|()| text.into()),
    }
}

fn outline(format: Format, bytes: &[u8], focus: &Touched) -> Option<Value> {
    let text = str::from_utf8(bytes).ok()?;
    let source = Source::new(format, text).ok()?;
    Some(focus.outline(source.parse().ok()?.as_ref(), text))
}
