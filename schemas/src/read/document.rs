//! A file together with its parsed YAML, which is the whole file or its frontmatter.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use teamai_documents::yaml::Parsed;

use super::check::Field;
use super::page::{Page, line_starts};
use super::size::YAML;
use super::spans::Spans;
use super::yaml;
use crate::Fallible;

/// A page and its YAML. [`Self::root`] is the way in.
pub(super) struct Document {
    pub(super) page: Page,
    root: Parsed,
    /// Whether an error has been reported in it.
    pub(super) failed: Cell<bool>,
    /// What was parsed, if not the whole page. It has the page's lines, some perhaps respelled.
    head: Option<String>,
    head_lines: OnceCell<Vec<usize>>,
    spans: OnceCell<Spans>,
}

impl Document {
    /// Reads a YAML file that is no part of a team.
    pub(super) fn read(path: &str, bytes: &[u8]) -> Fallible<Self> {
        Self::parse(Page::decode(path, bytes, YAML)?)
    }

    pub(super) fn parse(page: Page) -> Fallible<Self> {
        let root = yaml::parse(&page.text).map_err(|fault| page.fault(fault))?;
        Ok(Self::new(page, root, None))
    }

    pub(super) fn new(page: Page, root: Parsed, head: Option<String>) -> Self {
        // Aliases make it larger than its text, which is counted already.
        page.found.total.add(weight(&root).saturating_sub(page.text.len()));
        let (failed, head_lines, spans) = Default::default();
        Self { page, root, failed, head, head_lines, spans }
    }

    pub(super) fn root(&self) -> Field<'_> {
        Field::new(self, &self.root)
    }

    /// The text that `root` was parsed from.
    pub(super) fn yaml(&self) -> &str {
        self.head.as_ref().unwrap_or(&self.page.text)
    }

    /// Where a value, or its key, is in the page.
    pub(super) fn range(&self, parsed: &Parsed, is_of_key: bool) -> Range<usize> {
        let span = self.spans.get_or_init(|| Spans::find(self.yaml(), &self.root)).of(parsed.id);
        let range = if is_of_key { span.key } else { span.value };
        let Some(head) = &self.head else { return range };
        self.page.place_of(self.head_lines.get_or_init(|| line_starts(head)), range)
    }
}

/// About the bytes that a value would take to write out.
fn weight(parsed: &Parsed) -> usize {
    let below: usize = parsed.children().iter().map(weight).sum();
    parsed.key.len() + parsed.text().map_or(0, str::len) + below + 2
}
