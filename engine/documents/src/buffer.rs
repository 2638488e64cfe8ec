//! A document's bytes while they are spliced.
//!
//! Editors may assume that the last line is ended. Where it was not, the buffer lends a line
//! ending, and takes it back as soon as nothing follows it: in this edit or a later one.

use crate::marks::{Marks, Newline};
use std::ops::Range;

/// Replaces a range of bytes.
pub(crate) type Splice = (Range<usize>, String);

pub(crate) struct Buffer {
    bytes: Vec<u8>,
    /// The line ending for new lines.
    pub(crate) newline: &'static str,
    lent: Option<Range<usize>>,
}

impl Buffer {
    pub(crate) fn new(text: &[u8], marks: &Marks) -> Self {
        let newline = newline_of(text);
        let mut bytes = text.to_vec();
        let lent = if text.is_empty() || text.ends_with(b"\n") {
            marks.newline.and_then(|mark| {
                let ending = if mark.crlf { "\r\n" } else { "\n" };
                let end = text.len().checked_sub(mark.from_end).filter(|_| mark.from_end > 0)?;
                text[..end].ends_with(ending.as_bytes()).then(|| end - ending.len()..end)
            })
        } else {
            bytes.extend(newline.as_bytes());
            Some(text.len()..bytes.len())
        };
        Buffer { bytes, newline, lent }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Applies splices in one pass. They are in order and do not overlap.
    pub(crate) fn splice(&mut self, splices: impl IntoIterator<Item = Splice>) {
        let mut out = Vec::with_capacity(self.bytes.len());
        let mut done = 0;
        let lent = self.lent.take();
        let end = self.bytes.len();
        for (range, text) in splices.into_iter().chain([(end..end, String::new())]) {
            let is_kept = |lent: &&Range<usize>| done <= lent.start && lent.end <= range.start;
            if let Some(lent) = lent.as_ref().filter(is_kept) {
                let start = out.len() + lent.start - done;
                self.lent = Some(start..start + lent.len());
            }
            out.extend(&self.bytes[done..range.start]);
            out.extend(text.as_bytes());
            done = range.end;
        }
        self.bytes = out;
    }

    /// Adds whole lines at the end, below a blank line. The blank line is added even after
    /// another, so that removal can always take one without a mark.
    pub(crate) fn append_paragraph(&mut self, lines: &str) {
        if !self.bytes.is_empty() {
            self.bytes.extend(self.newline.as_bytes());
        }
        self.bytes.extend(lines.as_bytes());
    }

    pub(crate) fn finish(mut self, marks: &mut Marks) -> Vec<u8> {
        marks.newline = None;
        if let Some(lent) = self.lent {
            match self.bytes.len() - lent.end {
                0 => self.bytes.truncate(lent.start),
                from_end => marks.newline = Some(Newline { crlf: lent.len() == 2, from_end }),
            }
        }
        self.bytes
    }
}

/// The first line's ending.
pub(crate) fn newline_of(text: &[u8]) -> &'static str {
    if text[..line_end(text, 0)].ends_with(b"\r\n") { "\r\n" } else { "\n" }
}

pub(crate) fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1)
}

/// The offset just after the line's ending.
pub(crate) fn line_end(text: &[u8], offset: usize) -> usize {
    let newline = text[offset..].iter().position(|&byte| byte == b'\n');
    newline.map_or(text.len(), |index| offset + index + 1)
}

/// Moves the start of a line up over one empty line, if there is one.
pub(crate) fn over_blank_above(text: &[u8], start: usize) -> usize {
    let above = line_start(text, start.saturating_sub(1));
    if matches!(&text[above..start], b"\n" | b"\r\n") { above } else { start }
}

/// Goes up from the line at `start` for as long as `passes` holds for the start of the line above.
pub(crate) fn over_lines_above(text: &[u8], start: usize, passes: impl Fn(usize) -> bool) -> usize {
    let above = |at: &usize| Some(line_start(text, at.checked_sub(1)?)).filter(|&it| passes(it));
    std::iter::successors(Some(start), above).last().unwrap_or(start)
}

/// Moves an offset past a line ending that stands right at it, if there is one.
pub(crate) fn over_newline(text: &[u8], offset: usize) -> usize {
    match text[offset..] {
        [b'\n', ..] => offset + 1,
        [b'\r', b'\n', ..] => offset + 2,
        _ => offset,
    }
}
