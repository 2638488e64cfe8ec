//! TOML. toml_edit says where things are, and never prints: its printer respells the document.

mod editor;
mod inline;
mod outline;
mod syntax;
mod write;

use crate::buffer::Buffer;
use crate::tree::{self, Edits};
use crate::{Entry, Error, Marks, Result, verify};
use editor::Editor;
use outline::Outline;
use serde_json::Value;

pub(crate) fn read(text: &str, entries: &[&Entry]) -> Result<Vec<Option<Value>>> {
    let outline = Outline::parse(text.as_bytes())?;
    entries.iter().map(|entry| Ok(outline.get(entry.path())?.cloned())).collect()
}

pub(crate) fn parse(text: &str) -> Result<Value> {
    Ok(Outline::parse(text.as_bytes())?.value)
}

pub(crate) fn edit(text: &str, request: Edits<'_>, marks: &mut Marks) -> Result<Vec<u8>> {
    let old_marks = marks.clone();
    let before = parse(text)?;
    let mut editor = Editor::new(Buffer::new(text.as_bytes(), marks))?;
    tree::edit(&mut editor, request, marks)?;
    let edited = editor.buffer.finish(marks);
    let after = Outline::parse(&edited).map_err(|_| Error::unverified())?.value;
    verify::check(before, after, request, &old_marks).map(|()| edited)
}
