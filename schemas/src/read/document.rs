//! A file together with its parsed YAML, which is the whole file or its frontmatter.

use std::cell::OnceCell;
use std::ops::Range;

use super::node::{Node, Spot};
use super::page::{Page, line_starts};
use super::spans::Spans;
use super::yaml;
use crate::{Problem, Source};

pub(super) struct Document {
    pub(super) page: Page,
    pub(super) root: Node,
    /// What was parsed, if not the whole page. It has the page's lines, some perhaps respelled.
    head: Option<Head>,
    spans: OnceCell<Spans>,
}

struct Head {
    text: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl Document {
    pub(super) fn parse(page: Page) -> Result<Self, Box<Problem>> {
        let root = yaml::parse(&page.text).map_err(|fault| page.fault(fault))?;
        Ok(Self::new(page, root, None))
    }

    pub(super) fn with_head(page: Page, root: Node, text: String) -> Self {
        let head = Head { text, line_starts: OnceCell::new() };
        Self::new(page, root, Some(head))
    }

    fn new(page: Page, root: Node, head: Option<Head>) -> Self {
        // Aliases make it larger than its text, which is counted already.
        if let Some(total) = &page.total {
            total.add(root.weight().saturating_sub(page.text.len()));
        }
        Self { page, root, head, spans: OnceCell::new() }
    }

    /// The text that `root` was parsed from.
    pub(super) fn yaml(&self) -> &str {
        self.head.as_ref().map_or(&self.page.text, |head| &head.text)
    }

    pub(super) fn source(&self, spot: Spot) -> Source {
        self.page.source(self.range(spot).start)
    }

    /// Where a node is in the page.
    pub(super) fn range(&self, spot: Spot) -> Range<usize> {
        let range = self.spans.get_or_init(|| Spans::find(self.yaml(), &self.root)).of(spot);
        let Some(head) = &self.head else { return range };
        let starts = head.line_starts.get_or_init(|| line_starts(&head.text));
        let number = starts.partition_point(|&start| start <= range.start) - 1;
        let line = self.page.line(number);
        // Respelling leaves the key alone, so a value starts where it did.
        let start = (line.start + range.start - starts[number]).min(line.end);
        start..(start + range.len()).min(line.end)
    }
}
