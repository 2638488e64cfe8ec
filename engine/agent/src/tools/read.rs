//! Read, and the lines of a text file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use teamai_base::Cancel;

use super::builtin::{Field, Page, answer, number, reader, spec, text};
use super::{Output, Tool, Workspace, paths};
use crate::spec::{CAP, Class};

pub(super) const FILE_PATH: Field =
    ("file_path", "string", "Absolute, or from the working directory");
pub(super) const BOM: &str = "\u{feff}";

pub(super) fn tool() -> Tool {
    let about =
        "Reads a text file, up to 200 KB at a time. Each line starts with its number and a tab.";
    let input = [
        FILE_PATH,
        ("offset?", "integer", "The first line to read, counted from 1"),
        ("limit?", "integer", "How many lines to read"),
        ("anchors?", "boolean", "Print each line as LINE#HASH|text, for EditAt"),
    ];
    let output = [
        ("file_path", "string", "The file, with links followed"),
        ("content", "string", "The numbered lines"),
        ("lines", "integer", "How many were read"),
        ("truncated", "boolean", "Whether the size limit cut it short"),
    ];
    reader(spec("Read", Class::Read, about, &input, &output), "file_path", Arc::new(read))
}

/// Of a line without its ending.
pub(super) fn hash(line: &str) -> String {
    hex::encode(&Sha256::digest(line)[..3])
}

fn read(input: &Value, workspace: &Workspace<'_>) -> Result<Output, String> {
    let given = text(input, "file_path");
    let real = paths::readable(given, workspace)?;
    workspace.setup.redactor.learn_file(&real);
    let mut lines = Lines::open(given, &real, &workspace.cancel)?;
    let first = number(input, "offset").unwrap_or(1).max(1);
    let limit = number(input, "limit").filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let (mut page, mut at) = (Page::default(), 0);
    while page.lines < limit
        && !page.truncated
        && let Some(line) = lines.line()?
    {
        at += 1;
        if at >= first && input["anchors"] == true {
            page.push(&format!("{at}#{}|{line}", hash(&line)));
        } else if at >= first {
            page.push(&format!("{at}\t{line}"));
        }
    }
    let Page { text: content, lines, truncated } = page;
    let note = match lines {
        0 if at == 0 => "The file is empty.".to_owned(),
        0 => format!("The file ends at line {at}."),
        _ if truncated => format!("[truncated at 200 KB: go on with offset {}]", first + lines),
        _ => String::new(),
    };
    let file = real.to_string_lossy();
    let fields =
        json!({"file_path": file, "content": content, "lines": lines, "truncated": truncated});
    Ok(answer(content + &note, fields))
}

/// Fails, with the cause, for the start of a file that is not text.
pub(super) fn must_be_text(given: &str, start: &[u8]) -> Result<(), String> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Err(format!("{given} is in UTF-16. Convert it to UTF-8 first."))
        }
        _ if start.contains(&0) => Err(format!("{given} is a binary file.")),
        _ => Ok(()),
    }
}

/// A file of any size, without its BOM and line endings. A line is cut at [`CAP`].
pub(super) struct Lines<'a> {
    given: &'a str,
    reader: BufReader<File>,
    cancel: &'a Cancel,
    in_long_line: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn open(given: &'a str, real: &Path, cancel: &'a Cancel) -> Result<Self, String> {
        let mut reader = BufReader::new(paths::open(given, real)?);
        let start = reader.fill_buf().map_err(|error| format!("Cannot read {given}: {error}."))?;
        must_be_text(given, start)?;
        if start.starts_with(BOM.as_bytes()) {
            reader.consume(BOM.len());
        }
        Ok(Self { given, reader, cancel, in_long_line: false })
    }

    pub(super) fn line(&mut self) -> Result<Option<String>, String> {
        while !self.cancel.is_due() {
            let mut bytes = Vec::new();
            let read = self.reader.by_ref().take(CAP as u64).read_until(b'\n', &mut bytes);
            if read.map_err(|error| format!("Cannot read {}: {error}.", self.given))? == 0 {
                return Ok(None);
            }
            let whole = bytes.strip_suffix(b"\n").map(|it| it.strip_suffix(b"\r").unwrap_or(it));
            if !std::mem::replace(&mut self.in_long_line, whole.is_none()) {
                return Ok(Some(String::from_utf8_lossy(whole.unwrap_or(&bytes)).into_owned()));
            }
        }
        Err(format!("Reading {} was stopped.", self.given))
    }
}
