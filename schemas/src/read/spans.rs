//! Finds where each node was written. It costs a second scan, so it runs only on demand.

use std::collections::HashMap;
use std::ops::Range;

use teamai_documents::yaml::{ChildSpan, Content, Node as Written, Outline, Parsed};

/// The places of a document's nodes, by id.
#[derive(Default)]
pub(super) struct Spans(HashMap<usize, Span>);

/// The bytes of a node's key and of its value. One that lacks either has the other twice.
#[derive(Clone, Default)]
pub(super) struct Span {
    pub(super) key: Range<usize>,
    pub(super) value: Range<usize>,
}

impl Spans {
    pub(super) fn find(text: &str, root: &Parsed) -> Self {
        let (mut spans, outline) = (Self::default(), Outline::scan(text).ok());
        spans.walk(text, root, None, outline.as_ref().map(|it| &it.root), &(0..0));
        spans
    }

    pub(super) fn of(&self, id: usize) -> Span {
        self.0.get(&id).cloned().unwrap_or_default()
    }

    /// What came through an alias has no text of its own, and takes the range `around` it.
    fn walk(
        &mut self,
        text: &str,
        node: &Parsed,
        key: Option<Range<usize>>,
        written: Option<&Written>,
        around: &Range<usize>,
    ) {
        let own = written.map(|it| it.span.clone()).filter(|range| !range.is_empty());
        let value = own.or(key.clone()).unwrap_or(around.clone());
        self.0.insert(node.id, Span { key: key.unwrap_or(value.clone()), value: value.clone() });
        let slots = written.map_or(&[][..], |it| &it.slots);
        if let Content::List(items) = &node.content {
            for (at, item) in items.iter().enumerate() {
                self.walk(text, item, None, slots.get(at).map(|slot| &slot.node), &value);
            }
            return;
        }
        let mut keyed: HashMap<_, _> = slots.iter().filter_map(|it| keyed(text, it)).collect();
        let merged = keyed.get("<<").map_or(value, |(key, _)| key.clone());
        for entry in node.children() {
            let (key, written) = keyed.remove(&entry.key).unzip();
            self.walk(text, entry, key, written, &merged);
        }
    }
}

/// A slot's key, where that is written, and its value.
fn keyed<'a>(text: &str, slot: &'a ChildSpan) -> Option<(String, (Range<usize>, &'a Written))> {
    let head = text.get(slot.start..slot.after)?.trim_ascii_end();
    let written = head.strip_suffix(':').unwrap_or(head).trim_ascii_end();
    let is_plain = !written.starts_with(['"', '\'', '&']);
    let key = if is_plain { written.to_owned() } else { serde_yaml::from_str(written).ok()? };
    Some((key, (slot.start..slot.start + written.len(), &slot.node)))
}
