//! Helpers that read a limited stretch of text around an offset. The bounds keep every scan linear.

use std::borrow::Cow;
use std::ops::Range;

/// In bytes. How far a value is followed.
pub(crate) const LONGEST: usize = 4096;
pub(crate) const BLANKS: [char; 2] = [' ', '\t'];

/// How many bytes at the start of `text` fit.
pub(crate) fn run(text: &str, fits: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !fits(byte)).unwrap_or(text.len())
}

/// Each longest stretch of bytes that fit, which must all be ASCII.
pub(crate) fn runs(
    text: &str,
    fits: impl Fn(u8) -> bool + Copy,
) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text.as_bytes()[at..].iter().position(|&byte| fits(byte))?;
        at = start + run(&text[start..], fits);
        // The letter of an escaped line break belongs to no word.
        let is_escape = text[..start].ends_with('\\') && text[start..].starts_with(['n', 'r', 't']);
        let is_glued = text[start + 1..at].starts_with(|c: char| c.is_ascii_alphabetic());
        Some(start + usize::from(is_escape && is_glued)..at)
    })
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Whether `word` is one of the space-separated `words`, in any case.
pub(crate) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|other| other.eq_ignore_ascii_case(word))
}

/// What follows the first of `starts` that `text` begins with.
pub(crate) fn after_any<'t>(text: &'t str, starts: &[&str]) -> Option<&'t str> {
    starts.iter().find_map(|start| text.strip_prefix(start))
}

pub(crate) fn ahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LONGEST)]
}

pub(crate) fn behind(text: &str, end: usize, most: usize) -> &str {
    &text[text.ceil_char_boundary(end.saturating_sub(most))..end]
}

/// The rest of the line.
pub(crate) fn line_after(text: &str, start: usize) -> &str {
    let rest = ahead(text, start);
    rest.split_once('\n').map_or(rest, |(line, _)| line).trim_end_matches('\r')
}

/// The line so far, or its last 160 bytes.
pub(crate) fn line_before(text: &str, end: usize) -> &str {
    let near = behind(text, end, 160);
    let line = near.rsplit('\n').next().unwrap_or(near);
    line.rsplit("\\n").next().unwrap_or(line)
}

/// Each line without its break, and where it starts.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |at, line| {
        let start = std::mem::replace(at, *at + line.len());
        Some((start, line.trim_end_matches(['\n', '\r'])))
    })
}

/// A line without its indentation and the number, diff sign or list mark that a tool put before it.
pub(crate) fn without_margin(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = numbered.len() < line.len();
    let line = numbered.strip_prefix(['\t', ':', '→', '|']).filter(|_| is_numbered).unwrap_or(line);
    let line = line.trim_start_matches(BLANKS);
    let signed = line.strip_prefix(['+', '-', '>', '#']).filter(|rest| !rest.starts_with('-'));
    signed.unwrap_or(line).trim_start_matches(BLANKS)
}

/// A value as it is written.
pub(crate) struct Value {
    /// Without its quotes.
    pub(crate) range: Range<usize>,
    pub(crate) is_quoted: bool,
}

/// The value at `start`: up to its closing quote, or else up to a space or one of `stops`.
pub(crate) fn value_at(text: &str, start: usize, stops: &[char]) -> Value {
    let line = &text[start..];
    // Such as Python's `b"…"`, C#'s `@"…"` and T-SQL's `N'…'`.
    let marked = line.strip_prefix(['b', 'r', 'u', 'f', 'N', '@']).unwrap_or(line);
    let opening = ["\"\"\"", "\\\"", "\"", "'", "`"].into_iter().find(|it| marked.starts_with(it));
    if let Some(quote) = opening {
        let start = start + line.len() - marked.len() + quote.len();
        let inside = line_after(text, start);
        let mut ends = inside.match_indices(quote).map(|(at, _)| at);
        return match ends.find(|at| !inside[..*at].ends_with('\\')) {
            Some(length) => Value { range: start..start + length, is_quoted: true },
            None => Value { range: word_at(text, start, stops), is_quoted: false },
        };
    }
    Value { range: word_at(text, start, stops), is_quoted: false }
}

fn word_at(text: &str, start: usize, stops: &[char]) -> Range<usize> {
    let ends = |c: char| c.is_whitespace() || "\"'`，。".contains(c) || stops.contains(&c);
    let word = ahead(text, start).split(ends).next().unwrap_or_default();
    if word.len() >= LONGEST {
        return start..start + run(&text[start..], is_base64).max(word.len());
    }
    let word = ["\\n", "</"].iter().fold(word, |word, end| word.split(end).next().unwrap_or(word));
    start..start + word.trim_end_matches(['.', ',', ';', ')', '}', ']', '\\']).len()
}

/// Colours, as from `grep`, would split a secret in two.
pub(crate) fn without_escapes(text: &str) -> Cow<'_, str> {
    let mut pieces = text.split("\x1b[");
    let Some(first) = pieces.next().filter(|first| first.len() < text.len()) else {
        return text.into();
    };
    let rest = pieces.map(|piece| {
        let end = piece.trim_start_matches(|c: char| matches!(c, ' '..='?'));
        end.strip_prefix(|c: char| matches!(c, '@'..='~')).unwrap_or(piece)
    });
    [first].into_iter().chain(rest).collect::<String>().into()
}
