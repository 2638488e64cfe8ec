//! The source line that a diagnostic shows under its message, made safe to print.

use std::ops::Range;

use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use teamai_secrets::{STARS, redacted_ranges};

use crate::printable;

/// A longer line would fill the screen, and is not shown.
const LONGEST_LINE: usize = 2000;

#[derive(Debug)]
pub(crate) struct Excerpt {
    path: String,
    /// Counted from 0.
    line: usize,
    text: String,
    pub(crate) span: SourceSpan,
}

impl Excerpt {
    /// `span` is in bytes of `text`, which is line `line` of the file, counted from 1.
    pub(crate) fn new(path: &str, line: usize, text: &str, span: Range<usize>) -> Option<Self> {
        if text.len() > LONGEST_LINE {
            return None;
        }
        let secrets = redacted_ranges(text);
        let mut shown = String::new();
        let (mut start, mut end) = (None, 0);
        let mut at = 0;
        while let Some(letter) = text[at..].chars().next() {
            let before = shown.len();
            let secret = secrets.iter().find(|secret| secret.start == at);
            let next = secret.map_or(at + letter.len_utf8(), |secret| secret.end);
            shown += &secret.map_or_else(|| printable(&text[at..next]), |_| STARS.into());
            if next > span.start {
                start.get_or_insert(before);
            }
            if at < span.end {
                end = shown.len();
            }
            at = next;
        }
        let start = start.unwrap_or(shown.len());
        let span = (start..end.max(start)).into();
        let path = printable(path).into_owned();
        // The newline gives a span at the very end something to point at.
        Some(Self { path, line: line.saturating_sub(1), text: shown + "\n", span })
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let inner = self.text.read_span(span, before, after)?;
        Ok(Box::new(MietteSpanContents::new_named(
            self.path.clone(),
            inner.data(),
            *inner.span(),
            self.line + inner.line(),
            inner.column(),
            inner.line_count(),
        )))
    }
}
