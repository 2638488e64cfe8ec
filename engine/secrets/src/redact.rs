//! Masks secrets in text that a person reads.
//!
//! Reviewers read masked commands, so a mask never covers shell syntax or a reference to a
//! variable. What follows a `;` or a `$` inside a password therefore stays visible.

use std::borrow::Cow;
use std::ops::Range;

use crate::find::find;
use crate::known::{merged, replace};
use crate::matched::Sign;
use crate::shapes::key_lines;

/// What [`redact`] puts in the place of a secret.
pub const STARS: &str = "****";

/// Masks what the shape, the name or the place gives away.
pub fn redact(text: &str) -> Cow<'_, str> {
    let spans: Vec<_> = redacted_ranges(text).into_iter().map(|range| (range, ())).collect();
    if spans.is_empty() { text.into() } else { replace(text, spans, |()| STARS.into()).into() }
}

/// The places that [`redact`] masks, in order and apart.
pub fn redacted_ranges(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut quotes) = (Vec::new(), Quotes::default());
    for found in find(text) {
        let Range { start, end } = found.range;
        match found.label {
            "private-key" => ranges.extend(key_lines(text, &found.range)),
            "key-line" => ranges.push(found.range),
            _ if found.sign == Sign::Hint => {}
            "cookie" => {
                let pairs = text[start..end].match_indices('=').map(|(at, _)| start + at + 1);
                ranges.extend(pairs.map(|at| at..at + literal(&text[at..end], false)));
            }
            _ => {
                ranges.push(start..start + literal(&text[start..end], quotes.is_open(text, start)))
            }
        }
    }
    ranges.retain(|range| !range.is_empty());
    merged(ranges).into_iter().map(|(range, _)| range).collect()
}

/// The length of the start of `value` that a shell takes as it stands.
fn literal(value: &str, is_quoted: bool) -> usize {
    let ends = |c: char| {
        ";|&<>()$`\\\"'{}".contains(c) || c.is_control() || (!is_quoted && c.is_whitespace())
    };
    value[..value.find(ends).unwrap_or(value.len())].trim_end().len()
}

/// Whether a `"` and a `'` are open on the current line, as of the offset `counted`.
#[derive(Default)]
struct Quotes {
    open: [bool; 2],
    counted: usize,
}

impl Quotes {
    /// Whether a quote opens right before `at`. One that closes is followed by more of a command.
    fn is_open(&mut self, text: &str, at: usize) -> bool {
        for byte in text.as_bytes().get(self.counted..at).unwrap_or_default() {
            match byte {
                b'"' => self.open[0] ^= true,
                b'\'' => self.open[1] ^= true,
                b'\n' => self.open = [false; 2],
                _ => {}
            }
        }
        self.counted = self.counted.max(at);
        (text[..at].ends_with('"') && self.open[0]) || (text[..at].ends_with('\'') && self.open[1])
    }
}
