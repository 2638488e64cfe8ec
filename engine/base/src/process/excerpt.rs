//! Keeps a bounded part of a program's output.

use std::collections::VecDeque;

/// How many bytes a cut gives up in order to fall between two lines.
const LINE_SEARCH: usize = 4096;

/// The start and the end of a stream. A build says what failed at the end.
pub struct Excerpt {
    limit: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
}

impl Excerpt {
    /// One that keeps `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, start: Vec::new(), end: VecDeque::new(), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total = self.total.saturating_add(bytes.len());
        let (start, end) = bytes.split_at(bytes.len().min(self.limit / 2 - self.start.len()));
        self.start.extend(start);
        self.end.extend(end);
        self.end.drain(..self.end.len().saturating_sub(self.limit.div_ceil(2)));
    }

    /// The length of the whole stream.
    pub fn total(&self) -> usize {
        self.total
    }

    /// At most `room` bytes of the stream, with a note where its middle is left out. No cut falls
    /// inside a word, since half a secret could not be masked.
    pub fn text(self, room: usize) -> String {
        let (mut bytes, room) = (self.start, room.min(self.limit));
        bytes.extend(self.end);
        if self.total <= room {
            return String::from_utf8_lossy(&bytes).into_owned();
        }
        let (start, end) = (&bytes[..room / 2], &bytes[bytes.len() - room / 2..]);
        let start = &start[..start.len() - to_boundary(start.iter().rev())];
        let end = &end[to_boundary(end.iter())..];
        let left_out = self.total - start.len() - end.len();
        let [start, end] = [start, end].map(String::from_utf8_lossy);
        let (start, end) = (start.trim_end_matches('\n'), end.trim_start_matches('\n'));
        format!("{start}\n[truncated: {left_out} bytes left out]\n{end}")
    }
}

/// How many bytes come before a line break nearby, or else before the first end of a word.
fn to_boundary<'a>(mut bytes: impl ExactSizeIterator<Item = &'a u8> + Clone) -> usize {
    let (all, line) = (bytes.len(), bytes.clone().take(LINE_SEARCH).position(|it| *it == b'\n'));
    line.or_else(|| bytes.position(|it| it.is_ascii_whitespace() || *it == b'"')).unwrap_or(all)
}
