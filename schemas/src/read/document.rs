//! A file together with its parsed YAML, which is the whole file or its frontmatter.

use std::cell::OnceCell;
use std::ops::Range;

use super::node::{Node, Spot};
use super::page::{Page, line_starts};
use super::size::YAML;
use super::spans::Spans;
use super::yaml;
use crate::{Problem, Source};

pub(super) struct Document {
    pub(super) page: Page,
    pub(super) root: Node,
    /// What was parsed, if not the whole page. It has the page's lines, some perhaps respelled.
    head: Option<String>,
    head_lines: OnceCell<Vec<usize>>,
    spans: OnceCell<Spans>,
}

impl Document {
    /// Reads a YAML file that is no part of a team.
    pub(super) fn read(path: &str, bytes: &[u8]) -> Result<Self, Box<Problem>> {
        Self::parse(Page::decode(path, bytes, YAML)?)
    }

    pub(super) fn parse(page: Page) -> Result<Self, Box<Problem>> {
        let root = yaml::parse(&page.text).map_err(|fault| page.fault(fault))?;
        Ok(Self::new(page, root, None))
    }

    pub(super) fn new(page: Page, root: Node, head: Option<String>) -> Self {
        // Aliases make it larger than its text, which is counted already.
        if let Some(total) = &page.total {
            total.add(root.weight().saturating_sub(page.text.len()));
        }
        Self { page, root, head, head_lines: OnceCell::new(), spans: OnceCell::new() }
    }

    /// The text that `root` was parsed from.
    pub(super) fn yaml(&self) -> &str {
        self.head.as_ref().unwrap_or(&self.page.text)
    }

    pub(super) fn source(&self, spot: Spot) -> Source {
        self.page.source(self.range(spot).start)
    }

    /// Where a node is in the page.
    pub(super) fn range(&self, spot: Spot) -> Range<usize> {
        let spans = || self.spans.get_or_init(|| Spans::find(self.yaml(), &self.root));
        let range = match spot {
            Spot::Key(id) => spans().of(id).key,
            Spot::Value(id) => spans().of(id).value,
            Spot::Bytes(start, end) => return start..end,
        };
        let Some(head) = &self.head else { return range };
        let starts = self.head_lines.get_or_init(|| line_starts(head));
        let number = starts.partition_point(|&start| start <= range.start) - 1;
        let line = self.page.line(number);
        // Respelling leaves the key alone, so a value starts where it did.
        let start = (line.start + range.start - starts[number]).min(line.end);
        start..(start + range.len()).min(line.end)
    }
}
