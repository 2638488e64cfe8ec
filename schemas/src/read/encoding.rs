//! Turns bytes, as editors save them, into text with LF line endings and no byte order mark.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Problem, Source};

/// The most that is parsed of one sort of file.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    megabytes: usize,
    sort: &'static str,
}

pub(super) const YAML: Limit = Limit { megabytes: 2, sort: "YAML" };
pub(super) const MARKDOWN: Limit = Limit { megabytes: 8, sort: "Markdown" };

impl Limit {
    pub(super) fn check(self, path: &str, length: usize) -> Result<(), Box<Problem>> {
        if length <= self.megabytes << 20 {
            return Ok(());
        }
        Err(Box::new(Problem::error(
            Source::file(path),
            format!("{length} bytes of {} is over the limit of {} MB", self.sort, self.megabytes),
            "split the file, or move its bulk to a file of its own",
        )))
    }
}

/// How much of a team has been parsed. Git stores equal files once, so a small repo can stand for
/// more than any memory holds.
#[derive(Clone, Default)]
pub(super) struct Total(Arc<AtomicUsize>);

impl Total {
    const MEGABYTES: usize = 128;
    const REFUSAL: &str = "the team's YAML and Markdown are over the limit";

    pub(super) fn is_refusal(problem: &Problem) -> bool {
        problem.message.starts_with(Self::REFUSAL)
    }

    pub(super) fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Fails once the limit has been passed.
    pub(super) fn check(&self, path: &str) -> Result<(), Box<Problem>> {
        if self.0.load(Ordering::Relaxed) <= Self::MEGABYTES << 20 {
            return Ok(());
        }
        Err(Box::new(Problem::error(
            Source::file(path),
            format!("{} of {} MB in all", Self::REFUSAL, Self::MEGABYTES),
            "move long texts to docs/, or to a skill's other files",
        )))
    }
}

pub(super) fn has_byte_order_mark(bytes: &[u8]) -> bool {
    matches!(bytes, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

pub(super) fn decode(path: &str, bytes: Vec<u8>, limit: Limit) -> Result<String, Box<Problem>> {
    limit.check(path, bytes.len())?;
    let decoded = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            (String::from_utf8_lossy(valid).into_owned(), "UTF-8")
        }),
    };
    let mut text = decoded.map_err(|(before, encoding)| {
        fault(path, &before, format!("the file is not valid {encoding}"))
    })?;
    if let Some(at) = text.find('\0') {
        let message = "the file is not UTF-8 text: it holds a NUL byte, as UTF-16 does";
        return Err(fault(path, &text[..at], message.to_owned()));
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    // A lone CR ends a line too, for YAML and Markdown alike.
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// Fails with the text before the fault, and the name of the encoding.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, (String, &'static str)> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for letter in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match letter {
            Ok(letter) => text.push(letter),
            Err(_) => return Err((text, "UTF-16")),
        }
    }
    if odd.is_empty() { Ok(text) } else { Err((text, "UTF-16")) }
}

fn fault(path: &str, before: &str, message: String) -> Box<Problem> {
    let last_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
    let source = Source {
        path: path.to_owned(),
        line: Some(before.matches('\n').count() + 1),
        column: Some(last_line.chars().count() + 1),
    };
    Box::new(Problem::error(source, message, "save the file as UTF-8"))
}
