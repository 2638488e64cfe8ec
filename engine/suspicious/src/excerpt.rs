//! Cuts the added lines out of a text, and gives what is found in them its place.

use std::iter::once;
use std::ops::Range;

use crate::{Hit, Suspicion};

/// How many lines on each side of the added ones are read with them.
const CONTEXT_LINES: usize = 6;
/// How much of those lines is read, so that a huge old line costs nothing. Added lines have no limit.
const CONTEXT_BYTES: usize = 4096;

/// A run of added lines with their neighbours.
pub(crate) struct Excerpt<'a> {
    pub text: &'a str,
    /// Where it starts in the whole text.
    offset: usize,
    first_line: usize,
    /// The offsets of its line feeds.
    feeds: Vec<usize>,
}

impl<'a> Excerpt<'a> {
    pub(crate) fn all(text: &'a str, added: &[Range<usize>]) -> impl Iterator<Item = Self> {
        let needed = added.last().map_or(0, |it| it.end.saturating_add(CONTEXT_LINES));
        let after_feeds = text.match_indices('\n').map(|(at, _)| at + 1).take(needed);
        let starts = Vec::from_iter(once(0).chain(after_feeds));
        let start = |line: usize| starts.get(line).copied().unwrap_or(text.len());

        let mut cuts = Vec::from_iter(added.iter().filter(|it| !it.is_empty()).map(|lines| {
            let from = start(lines.start.saturating_sub(CONTEXT_LINES))
                .max(start(lines.start).saturating_sub(CONTEXT_BYTES));
            let to = start(lines.end.saturating_add(CONTEXT_LINES))
                .min(start(lines.end) + CONTEXT_BYTES);
            text.floor_char_boundary(from)..text.ceil_char_boundary(to)
        }));
        cuts.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        cuts.into_iter().map(move |cut| Self {
            offset: cut.start,
            first_line: starts.partition_point(|&it| it <= cut.start) - 1,
            feeds: text[cut.clone()].match_indices('\n').map(|(at, _)| at).collect(),
            text: &text[cut],
        })
    }

    /// Gives a hit the lines of its sentences, as far as they are near its cues.
    pub(crate) fn place(&self, hit: &Hit) -> Suspicion {
        let line = |at: usize| self.first_line + self.feeds.partition_point(|&it| it < at);
        let ([first, last], [start, end]) = (hit.cues.map(line), hit.sentences.map(line));
        Suspicion {
            lines: start.max(first.saturating_sub(CONTEXT_LINES))
                ..end.min(last + CONTEXT_LINES) + 1,
            threats: vec![hit.threat],
            at: self.offset + hit.cues[0],
        }
    }
}
