//! Reads and edits single entries of a member's config, and leaves every other byte as it is.
//!
//! Nothing here touches the disk: `teamai-core` passes bytes in and writes the bytes that come out.

mod blocks;
mod buffer;
mod encoding;
mod entry;
mod error;
mod json;
mod list;
mod marks;
mod spelling;
mod toml;
mod tree;
mod verify;
pub mod yaml;

pub use entry::{Entry, Format, Select};
pub use error::Error;
pub use marks::Marks;
pub use spelling::Spelling;

use error::Result;
use serde_json::{Map, Value};
use tree::Edits;

/// One entry to set, or to remove when `value` is `None`. A block's value is a string.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    pub entry: &'a Entry,
    pub value: Option<&'a Value>,
}

/// The value of each entry, or `None` where the document lacks it.
pub fn read(format: Format, bytes: &[u8], entries: &[&Entry]) -> Result<Vec<Option<Value>>> {
    entries.iter().try_for_each(|entry| entry.check(format, None))?;
    let (_, body) = encoding::split_bom(bytes)?;
    let text = || encoding::text(format, body);
    match format {
        Format::Json | Format::Jsonc | Format::Json5 => json::read(format, text()?, entries),
        Format::Yaml => yaml::read(text()?, entries),
        Format::Toml => toml::read(text()?, entries),
        Format::Markdown | Format::Lines => blocks::read(format, body, entries),
    }
}

/// The whole document as a value, or `None` if it does not parse or is plain text.
pub fn parse(format: Format, bytes: &[u8]) -> Option<Value> {
    let (_, body) = encoding::split_bom(bytes).ok()?;
    let text = encoding::text(format, body).ok()?;
    match format {
        Format::Json | Format::Jsonc | Format::Json5 => json::parse(format, text).ok(),
        Format::Toml => toml::parse(text).ok(),
        Format::Yaml => yaml::parse(text).ok(),
        Format::Markdown | Format::Lines => None,
    }
}

/// Applies `edits` to a document. `None`, in or out, is a file that does not exist.
///
/// `required` holds top-level keys without which the tool ignores the file, such as `version`.
/// After an error, `marks` is as it was.
pub fn edit(
    format: Format,
    bytes: Option<&[u8]>,
    edits: &[Edit<'_>],
    required: &Map<String, Value>,
    marks: &mut Marks,
) -> Result<Option<Vec<u8>>> {
    edits.iter().try_for_each(|edit| edit.entry.check(format, edit.value))?;
    apply(bytes, Edits { format, edits, required }, marks)
}

/// The same, for a reader that knows grouped items by their position: none that stays is moved.
/// An item that goes from before others leaves its group empty, or `filler` in a group it shares.
pub fn edit_in_place(
    format: Format,
    bytes: Option<&[u8]>,
    edits: &[Edit<'_>],
    required: &Map<String, Value>,
    marks: &mut Marks,
    filler: &Value,
) -> Result<Option<Vec<u8>>> {
    edits.iter().try_for_each(|edit| edit.entry.check(format, edit.value))?;
    // Sets come first, so that an item whose selector has changed is replaced where it stands.
    let (sets, removals): (Vec<Edit<'_>>, Vec<_>) = edits.iter().partition(|it| it.value.is_some());
    let mut next = marks.clone();
    let mut bytes = bytes.map(<[u8]>::to_vec);
    if !sets.is_empty() {
        bytes = apply(bytes.as_deref(), Edits { format, edits: &sets, required }, &mut next)?;
    }
    for removal in removals {
        let document = bytes.as_deref().and_then(|bytes| parse(format, bytes));
        let vacated = document.and_then(|document| removal.entry.vacated(&document, filler));
        let one = vacated.as_ref().map_or(removal, |(entry, to)| Edit { entry, value: Some(to) });
        bytes = apply(bytes.as_deref(), Edits { format, edits: &[one], required }, &mut next)?;
    }
    *marks = next;
    Ok(bytes)
}

fn apply(bytes: Option<&[u8]>, request: Edits<'_>, marks: &mut Marks) -> Result<Option<Vec<u8>>> {
    let (bom, body) = encoding::split_bom(bytes.unwrap_or_default())?;
    let new_file = Marks { file: true, ..Marks::default() };
    let mut next = if bytes.is_some() { marks.clone() } else { new_file };
    let text = || encoding::text(request.format, body);
    let edited = match request.format {
        Format::Json5 => json::edit_if_plain(text()?, request, &mut next)?,
        Format::Json | Format::Jsonc => json::edit(text()?, request, &mut next)?,
        Format::Yaml => yaml::edit(text()?, request, &mut next)?,
        Format::Toml => toml::edit(text()?, request, &mut next)?,
        Format::Markdown | Format::Lines => blocks::edit(body, request, &mut next)?,
    };
    if next.file && edited.trim_ascii().is_empty() {
        *marks = Marks::default();
        return Ok(None);
    }
    *marks = next;
    Ok(Some(if bom.is_empty() { edited } else { [bom, &edited].concat() }))
}
