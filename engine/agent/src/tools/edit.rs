//! Write, Edit and EditAt. Each works out a [`Change`], which is checked, shown or saved.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::builtin::{Field, absolute_paths, answer, number, spec, text};
use super::read::{BOM, FILE_PATH, hash, must_be_text};
use super::{Output, Tool, Workspace, paths};
use crate::spec::{CAP, Class, Spec};

/// The largest file that is loaded to be changed.
const LARGEST: u64 = 16 << 20;

const SAVED: [Field; 3] = [
    ("file_path", "string", "The file, with links followed"),
    ("bytes", "integer", "Its size now"),
    ("hash?", "string", "From EditAt, the new hash of the line"),
];

pub(super) fn write() -> Tool {
    let about = "Creates a file and its folders, or replaces all of a file. At most 200 KB.";
    let input = [FILE_PATH, ("content", "string", "The whole text")];
    editor(Spec { idempotent: true, ..spec("Write", Class::Write, about, &input, &SAVED) }, whole)
}

pub(super) fn edit() -> Tool {
    let about = "Replaces one exact span of a file. Fails if the span is not there exactly once.";
    let input = [
        FILE_PATH,
        ("old_string", "string", "The text as it is, without line numbers"),
        ("new_string", "string", "What to put in its place"),
    ];
    editor(spec("Edit", Class::Write, about, &input, &SAVED), span)
}

pub(super) fn edit_at() -> Tool {
    let about =
        "Changes one line, if it is still as Read with anchors showed it. Gives the new anchor.";
    let input = [
        FILE_PATH,
        ("line", "integer", "The LINE of the anchor"),
        ("hash", "string", "The HASH of the anchor"),
        ("old", "string", "The line's text, or a part that is in it once"),
        ("new", "string", "What to put in its place"),
    ];
    let mut tool = editor(spec("EditAt", Class::Write, about, &input, &SAVED), anchored);
    tool.as_claude = Arc::new(|input, workspace| {
        let input = json!({"file_path": input["file_path"], "old_string": input["old"], "new_string": input["new"]});
        ("Edit".to_owned(), absolute_paths(input, workspace))
    });
    tool
}

fn editor(spec: Spec, change: fn(&Value, &Workspace<'_>) -> Result<Change, String>) -> Tool {
    let name = spec.name.clone();
    Tool {
        as_claude: Arc::new(move |input, it| (name.clone(), absolute_paths(input.clone(), it))),
        check: Arc::new(move |input, it| change(input, it).map(drop)),
        preview: Arc::new(move |input, it| {
            change(input, it).map_or_else(|_| format!("{input:#}"), |change| change.diff(it))
        }),
        ..Tool::new(spec, Arc::new(move |input, it| change(input, it)?.save(it)))
    }
}

/// A file's content before and after an edit.
#[derive(Default)]
struct Change {
    file: PathBuf,
    /// `None` for a new file.
    before: Option<Vec<u8>>,
    after: String,
    /// The number and the new hash of the line that EditAt changed.
    anchor: Option<(usize, String)>,
}

/// A change to the file that the call names, yet to be given its `after`. `key` is the argument with
/// the new text.
fn load(input: &Value, key: &str, workspace: &Workspace<'_>) -> Result<Change, String> {
    let given = text(input, "file_path");
    let file = paths::writable(given, workspace)?;
    if text(input, key).len() > CAP {
        return Err(format!("`{key}` is over 200 KB. Write it in parts."));
    }
    if !file.exists() {
        return Ok(Change { file, ..Change::default() });
    }
    let mut bytes = Vec::new();
    let read = paths::open(given, &file)?.take(LARGEST + 1).read_to_end(&mut bytes);
    if read.map_err(|error| format!("Cannot read {given}: {error}."))? as u64 > LARGEST {
        return Err(format!("{given} is over 16 MiB, too large to change."));
    }
    Ok(Change { file, before: Some(bytes), ..Change::default() })
}

/// The same, with the text that is in the file.
fn load_text(input: &Value, key: &str, it: &Workspace<'_>) -> Result<(Change, String), String> {
    let (given, change) = (text(input, "file_path"), load(input, key, it)?);
    let missing = || format!("{given} does not exist. Write creates a file.");
    let bytes = change.before.clone().ok_or_else(missing)?;
    must_be_text(given, &bytes)?;
    let not_utf8 = |_| format!("{given} is not in UTF-8, and an edit would damage it.");
    Ok((change, String::from_utf8(bytes).map_err(not_utf8)?))
}

fn whole(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let change = load(input, "content", workspace)?;
    let old = change.before.as_deref().and_then(|it| str::from_utf8(it).ok()).unwrap_or_default();
    let new = text(input, "content");
    let bom = if old.starts_with(BOM) && !new.starts_with(BOM) { BOM } else { "" };
    let new = if is_crlf(old, 0) { with_endings(new, true) } else { new.to_owned() };
    Ok(Change { after: format!("{bom}{new}"), ..change })
}

fn span(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let (change, before) = load_text(input, "new_string", workspace)?;
    // The model is shown no carriage returns, so it is not asked for them.
    let old = with_endings(text(input, "old_string"), false);
    let start = only_place(&with_endings(&before, false), &old, "old_string", "the file")?;
    let [start, end] = [start, start + old.len()].map(|at| offset_with_endings(&before, at));
    let new = with_endings(text(input, "new_string"), is_crlf(&before, start));
    Ok(Change { after: format!("{}{new}{}", &before[..start], &before[end..]), ..change })
}

fn anchored(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let (change, before) = load_text(input, "new", workspace)?;
    let number = number(input, "line").unwrap_or(0);
    let body = before.strip_prefix(BOM).unwrap_or(&before);
    let stale = |why: String| Err(format!("{why}. Read the file with anchors again."));
    let line = match number.checked_sub(1).and_then(|index| body.lines().nth(index)) {
        Some(line) if hash(line) == text(input, "hash") => line,
        Some(_) => return stale(format!("Line {number} no longer has that hash")),
        None => return stale(format!("There is no line {number}")),
    };
    let earlier: usize = body.split_inclusive('\n').take(number - 1).map(str::len).sum();
    let (line_start, old) = (before.len() - body.len() + earlier, text(input, "old"));
    let start = line_start + only_place(line, old, "old", "that line")?;
    let new = with_endings(text(input, "new"), is_crlf(&before, start));
    let after = format!("{}{new}{}", &before[..start], &before[start + old.len()..]);
    let anchor = Some((number, hash(after[line_start..].lines().next().unwrap_or_default())));
    Ok(Change { after, anchor, ..change })
}

/// Matches that overlap count as several.
fn only_place(text: &str, part: &str, key: &str, within: &str) -> Result<usize, String> {
    let why = match text.find(part) {
        Some(first) if text.rfind(part) == Some(first) => return Ok(first),
        None => format!("is not in {within}. Read it again, and copy the text exactly"),
        Some(_) if part.is_empty() => "is empty. Give the text to replace".to_owned(),
        Some(_) => format!("is in {within} more than once. Give more of the text around it"),
    };
    Err(format!("`{key}` {why}."))
}

/// By the ending of the line at `at`, or for a last line without one, of the line before.
fn is_crlf(text: &str, at: usize) -> bool {
    let end = text[at..].find('\n').map(|end| at + end).or_else(|| text.rfind('\n'));
    end.is_some_and(|end| text[..end].ends_with('\r'))
}

fn with_endings(text: &str, crlf: bool) -> String {
    let plain = text.replace("\r\n", "\n");
    if crlf { plain.replace('\n', "\r\n") } else { plain }
}

/// Where a place in `text` with plain endings is in `text` itself.
fn offset_with_endings(text: &str, plain: usize) -> usize {
    text.match_indices("\r\n").fold(plain, |at, (ending, _)| at + usize::from(ending < at))
}

impl Change {
    fn diff(&self, workspace: &Workspace<'_>) -> String {
        let name = paths::shown(&self.file, workspace);
        let old = if self.before.is_some() { name.as_str() } else { "/dev/null" };
        let before = self.before.as_deref().unwrap_or_default();
        format!("--- {old}\n+++ {name}\n{}", teamai_plans::diff(before, self.after.as_bytes()))
    }

    fn save(self, workspace: &Workspace<'_>) -> Result<Output, String> {
        let name = paths::shown(&self.file, workspace);
        teamai_base::access::replace_file(&self.file, self.after.as_bytes(), 0o666)
            .map_err(|error| format!("Cannot write {name}: {error}."))?;
        let mut said =
            format!("{} {name}.", if self.before.is_some() { "Changed" } else { "Created" });
        let mut fields =
            json!({"file_path": self.file.to_string_lossy(), "bytes": self.after.len()});
        if let Some((line, hash)) = self.anchor {
            said += &format!(" The anchor is now {line}#{hash}.");
            fields["hash"] = hash.into();
        }
        Ok(answer(said, fields))
    }
}
