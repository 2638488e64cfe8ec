//! Write, Edit and EditAt. Each works out a [`Change`], which is checked, shown or saved.

use std::io::Read;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::builtin::{self, Field, answer, number, spec, text};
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

pub(super) fn write() -> Editor {
    let mut spec = spec(
        "Write",
        Class::Write,
        "Creates a file and its folders, or replaces all of a file. At most 200 KB.",
        &[FILE_PATH, ("content", "string", "The whole text")],
        &SAVED,
    );
    spec.idempotent = true;
    Editor { spec, change: whole }
}

pub(super) fn edit() -> Editor {
    let spec = spec(
        "Edit",
        Class::Write,
        "Replaces one exact span of a file. Fails if the span is not there exactly once.",
        &[
            FILE_PATH,
            ("old_string", "string", "The text as it is, without line numbers"),
            ("new_string", "string", "What to put in its place"),
        ],
        &SAVED,
    );
    Editor { spec, change: span }
}

pub(super) fn edit_at() -> Editor {
    let spec = spec(
        "EditAt",
        Class::Write,
        "Changes one line, if it is still as Read with anchors showed it. Gives the new anchor.",
        &[
            FILE_PATH,
            ("line", "integer", "The LINE of the anchor"),
            ("hash", "string", "The HASH of the anchor"),
            ("old", "string", "The line's text, or a part that is in it once"),
            ("new", "string", "What to put in its place"),
        ],
        &SAVED,
    );
    Editor { spec, change: anchored }
}

/// One of the three tools.
pub(super) struct Editor {
    spec: Spec,
    change: fn(&Value, &Workspace<'_>) -> Result<Change, String>,
}

impl Tool for Editor {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn as_claude(&self, input: &Value, workspace: &Workspace<'_>) -> (String, Value) {
        let (name, input) = match self.spec.name.as_str() {
            "EditAt" => (
                "Edit",
                json!({"file_path": input["file_path"], "old_string": input["old"], "new_string": input["new"]}),
            ),
            name => (name, input.clone()),
        };
        (name.to_owned(), builtin::with_absolute_paths(input, workspace))
    }

    fn check(&self, input: &Value, workspace: &Workspace<'_>) -> Result<(), String> {
        (self.change)(input, workspace).map(drop)
    }

    fn preview(&self, input: &Value, workspace: &Workspace<'_>) -> String {
        (self.change)(input, workspace)
            .map_or_else(|_| format!("{input:#}"), |it| it.diff(workspace))
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        (self.change)(input, workspace)
            .and_then(|it| it.save(workspace))
            .unwrap_or_else(Output::error)
    }
}

/// A file's content before and after an edit.
struct Change {
    file: PathBuf,
    /// `None` for a new file.
    before: Option<Vec<u8>>,
    after: String,
    /// The number and the new hash of the line that EditAt changed.
    anchor: Option<(usize, String)>,
}

/// The file that the call names, and what is in it. `key` is the argument with the new text.
fn load(
    input: &Value,
    key: &str,
    workspace: &Workspace<'_>,
) -> Result<(PathBuf, Option<Vec<u8>>), String> {
    let given = text(input, "file_path");
    let file = paths::writable(given, workspace)?;
    if text(input, key).len() > CAP {
        return Err(format!("`{key}` is over 200 KB. Write it in parts."));
    }
    if !file.exists() {
        return Ok((file, None));
    }
    let mut bytes = Vec::new();
    let read = paths::open(given, &file)?.take(LARGEST + 1).read_to_end(&mut bytes);
    if read.map_err(|error| format!("Cannot read {given}: {error}."))? as u64 > LARGEST {
        return Err(format!("{given} is over 16 MiB, too large to change."));
    }
    Ok((file, Some(bytes)))
}

fn load_text(input: &Value, key: &str, it: &Workspace<'_>) -> Result<(PathBuf, String), String> {
    let (given, (file, bytes)) = (text(input, "file_path"), load(input, key, it)?);
    let bytes = bytes.ok_or_else(|| format!("{given} does not exist. Write creates a file."))?;
    must_be_text(given, &bytes)?;
    let not_utf8 = |_| format!("{given} is not in UTF-8, and an edit would damage it.");
    Ok((file, String::from_utf8(bytes).map_err(not_utf8)?))
}

fn whole(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let (file, before) = load(input, "content", workspace)?;
    let old = before.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default();
    let new = text(input, "content");
    let bom = if old.starts_with(BOM) && !new.starts_with(BOM) { BOM } else { "" };
    let new = if is_crlf(old, 0) { with_endings(new, true) } else { new.to_owned() };
    Ok(Change { file, before, after: format!("{bom}{new}"), anchor: None })
}

fn span(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let (file, before) = load_text(input, "new_string", workspace)?;
    // The model is shown no carriage returns, so it is not asked for them.
    let old = with_endings(text(input, "old_string"), false);
    let start = only_place(&with_endings(&before, false), &old, "old_string", "the file")?;
    let [start, end] = [start, start + old.len()].map(|at| offset_with_endings(&before, at));
    let new = with_endings(text(input, "new_string"), is_crlf(&before, start));
    let after = format!("{}{new}{}", &before[..start], &before[end..]);
    Ok(Change { file, before: Some(before.into_bytes()), after, anchor: None })
}

fn anchored(input: &Value, workspace: &Workspace<'_>) -> Result<Change, String> {
    let (file, before) = load_text(input, "new", workspace)?;
    let number = number(input, "line").unwrap_or(0);
    let body = before.strip_prefix(BOM).unwrap_or(&before);
    let Some(line) = number.checked_sub(1).and_then(|index| body.lines().nth(index)) else {
        return Err(format!("There is no line {number}. Read the file with anchors again."));
    };
    if hash(line) != text(input, "hash") {
        return Err(format!(
            "Line {number} no longer has that hash. Read the file with anchors again."
        ));
    }
    let earlier: usize = body.split_inclusive('\n').take(number - 1).map(str::len).sum();
    let (line_start, old) = (before.len() - body.len() + earlier, text(input, "old"));
    let start = line_start + only_place(line, old, "old", "that line")?;
    let new = with_endings(text(input, "new"), is_crlf(&before, start));
    let after = format!("{}{new}{}", &before[..start], &before[start + old.len()..]);
    let anchor = Some((number, hash(after[line_start..].lines().next().unwrap_or_default())));
    Ok(Change { file, before: Some(before.into_bytes()), after, anchor })
}

/// Matches that overlap count as several.
fn only_place(text: &str, part: &str, key: &str, within: &str) -> Result<usize, String> {
    match text.find(part) {
        None => {
            Err(format!("`{key}` is not in {within}. Read it again, and copy the text exactly."))
        }
        Some(first) if text.rfind(part) == Some(first) => Ok(first),
        Some(_) if part.is_empty() => Err(format!("`{key}` is empty. Give the text to replace.")),
        Some(_) => {
            Err(format!("`{key}` is in {within} more than once. Give more of the text around it."))
        }
    }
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
