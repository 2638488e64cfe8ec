//! Cuts the added lines out of a text, and gives what is found in them its place.

use std::ops::Range;

use crate::Suspicion;
use crate::rules::Hit;

/// How many lines on each side of the added ones are read with them.
const CONTEXT_LINES: usize = 6;
/// How much of those lines is read, so that a huge old line costs nothing. Added lines have no limit.
const CONTEXT_BYTES: usize = 4096;
/// Lines are counted once for each block of so many bytes, so that short lines take no memory.
const BLOCK: usize = 256;

/// Turns the lines of a text into byte offsets, and back.
pub(crate) struct Lines<'a> {
    text: &'a str,
    /// The line in which each block starts, and the last line.
    of_block: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        let mut of_block = vec![0];
        for (index, block) in text.as_bytes().chunks(BLOCK).enumerate() {
            of_block.push(of_block[index] + feeds(block).count());
        }
        Self { text, of_block }
    }

    fn line(&self, at: usize) -> usize {
        self.of_block[at / BLOCK] + feeds(&self.text.as_bytes()[at - at % BLOCK..at]).count()
    }

    /// Where `line` starts, or the end of the text.
    fn start(&self, line: usize) -> usize {
        let Some(block) = self.of_block.partition_point(|&it| it < line).checked_sub(1) else {
            return 0;
        };
        let rest = self.text.as_bytes().get(block * BLOCK..).unwrap_or_default();
        let feed = feeds(rest).nth(line - self.of_block[block] - 1);
        feed.map_or(self.text.len(), |at| block * BLOCK + at + 1)
    }

    /// The bytes of each run of added lines with their neighbours.
    pub(crate) fn excerpts(&self, added: &[Range<usize>]) -> Vec<Range<usize>> {
        let start = |line| self.start(line);
        let mut cuts = Vec::from_iter(added.iter().filter(|it| !it.is_empty()).map(|lines| {
            let from = start(lines.start.saturating_sub(CONTEXT_LINES))
                .max(start(lines.start).saturating_sub(CONTEXT_BYTES));
            let to = start(lines.end.saturating_add(CONTEXT_LINES))
                .min(start(lines.end) + CONTEXT_BYTES);
            self.text.floor_char_boundary(from)..self.text.ceil_char_boundary(to)
        }));
        cuts.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        cuts
    }

    /// Gives a hit in the excerpt at `offset` the lines of its sentences, as far as they are near
    /// its cues.
    pub(crate) fn place(&self, offset: usize, hit: &Hit) -> Suspicion {
        let line = |at| self.line(offset + at);
        let ([first, last], [start, end]) = (hit.cues.map(line), hit.sentences.map(line));
        Suspicion {
            lines: start.max(first.saturating_sub(CONTEXT_LINES))
                ..end.min(last + CONTEXT_LINES) + 1,
            threats: vec![hit.threat],
            at: offset + hit.cues[0],
        }
    }
}

fn feeds(bytes: &[u8]) -> impl Iterator<Item = usize> {
    (0..bytes.len()).filter(|&at| bytes[at] == b'\n')
}
