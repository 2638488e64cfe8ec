//! Works out the splices for one step of an edit: by whole lines, except between brackets.

use super::editor::{Document, View};
use super::outline::{ChildSpan, Kind, Node, column, spaces};
use super::write::{self, Style};
use crate::Marks;
use crate::buffer::{Splice, line_end, line_start, over_lines_above};
use crate::list::{List, Spacing};
use serde_json::Value;
use std::ops::Range;

/// Whether the text is one of the ways to write "nothing here".
fn is_blank(text: &str) -> bool {
    let word = text.replace([' ', '\t'], "");
    ["", "~", "null", "Null", "NULL", "{}", "[]"].contains(&word.as_str())
}

/// One collection, about to change. `path` names it in `marks`.
pub(super) struct Splicer<'a> {
    pub(super) document: &'a Document,
    pub(super) style: &'a Style,
    pub(super) view: View<'a>,
    pub(super) path: &'a [String],
    pub(super) marks: &'a mut Marks,
}

impl<'a> Splicer<'a> {
    /// Adds a child before the one at `index`, or after the last.
    pub(super) fn insert(mut self, index: usize, key: Option<&str>, value: &Value) -> Vec<Splice> {
        let View { node, value: old, .. } = self.view;
        if node.slots.is_empty() {
            let whole = write::holding(key, value);
            if let Some(splices) = self.fill_with_lines(&whole) {
                return splices;
            }
            if old.is_null() {
                self.marks.set_blank(self.path, &self.document.text[node.span.clone()]);
                return vec![(node.span.clone(), write::inline(&whole, true))];
            }
        }
        if node.kind == Kind::Flow {
            let mut list = self.list();
            list.mark_padding(self.path, self.marks);
            let indent = spaces(self.bytes(), line_start(self.bytes(), node.span.start));
            let outer = Spacing::new(self.style.newline, false).indented(indent);
            list.insert(index, write::flow_head(key), write::inline(value, true), &outer);
            return vec![self.joined(&list)];
        }
        let column = self.column(node.span.start);
        let text = self.style.slot(key, value, column);
        let at = match node.slots.get(index) {
            Some(next) if !self.starts_line(next.start) => {
                return vec![(next.start..next.start, text + &self.style.line_break(column))];
            }
            // The comments at the top of a file are about the file.
            Some(next) if index == 0 && self.view.holder.is_none() => next.start - column,
            Some(next) => self.above_comments(next.start),
            None if self.view.holder.is_none() => self.document.outline.end,
            None => self.below_comments(node.span.end, column),
        };
        vec![(at..at, self.line(column, &text))]
    }

    /// Gives an empty place its first child, on lines of its own, if lines can stand there.
    fn fill_with_lines(&mut self, whole: &Value) -> Option<Vec<Splice>> {
        let node = self.view.node;
        let Some((outer, slot)) = self.view.holder else {
            let end = self.document.outline.end;
            let lines = self.line(0, &self.style.block(whole, 0));
            return node.span.is_empty().then(|| vec![(end..end, lines)]);
        };
        let blank = slot.after..node.span.end;
        let spelling = self.document.text.get(blank.clone())?;
        if outer.kind != Kind::BlockMap || !is_blank(spelling) {
            return None;
        }
        self.marks.set_blank(self.path, spelling);
        let at = self.below_comments(blank.end, self.column(slot.start));
        let column = self.column(slot.start) + self.style.indent(whole);
        let lines = self.line(column, &self.style.block(whole, column));
        Some(vec![(blank, String::new()), (at..at, lines)])
    }

    /// Takes a child out, and keeps its comments.
    pub(super) fn delete(self, index: usize) -> Vec<Splice> {
        let View { node, value, holder } = self.view;
        let slot = &node.slots[index];
        let is_last = node.slots.len() == 1;
        let blank = is_last.then(|| self.marks.take_blank(self.path)).flatten();
        let blank = blank.filter(|blank| is_blank(blank));
        if node.kind == Kind::Flow {
            if let Some(blank) = blank.filter(|_| self.comments(node.span.clone()).is_empty()) {
                return vec![(node.span.clone(), blank)];
            }
            let mut list = self.list();
            list.remove(index, &self.comments(slot.start..slot.node.span.end), self.style.newline);
            list.restore_padding(self.path, self.marks);
            return vec![self.joined(&list)];
        }
        let column = self.column(slot.start);
        if let Some(next) = node.slots.get(index + 1).filter(|_| !self.starts_line(slot.start)) {
            // The first child shares its line with a dash, and the next takes its place.
            let comments = self.comments(slot.start..next.start).into_iter();
            let kept = comments.map(|it| it.to_owned() + &self.style.line_break(column));
            return vec![(slot.start..next.start, kept.collect())];
        }
        let empty = if value.is_array() { " []" } else { " {}" };
        if !self.starts_line(slot.start) {
            let range = slot.start..slot.node.span.end;
            return vec![self.hoist(slot, range.clone()), (range, empty.trim_start().into())];
        }
        let lines = slot.start - column..line_end(self.bytes(), slot.node.span.end);
        let kept = self.comment_lines(column, lines.clone());
        let emptied = holder
            .filter(|_| is_last)
            .map(|(_, holder)| (holder.after..holder.after, blank.unwrap_or_else(|| empty.into())));
        emptied.into_iter().chain([(lines, kept)]).collect()
    }

    /// Gives a child another value, and keeps its comments.
    pub(super) fn replace(self, index: usize, value: &Value) -> Vec<Splice> {
        let node = self.view.node;
        let slot = &node.slots[index];
        let old = slot.node.span.clone();
        if node.kind == Kind::Flow {
            let mut list = self.list();
            list.slots[index].value = write::inline(value, true);
            list.hoist(index, &self.comments(old), self.style.newline);
            return vec![self.joined(&list)];
        }
        let same_line = !old.is_empty() && !self.bytes()[slot.after..old.start].contains(&b'\n');
        let (range, text) = if same_line && !write::is_filled(value) {
            (old, write::inline(value, false))
        } else {
            let (keyed, column) = (node.kind == Kind::BlockMap, self.column(slot.start));
            (slot.after..old.end, self.style.after_sign(keyed, value, column))
        };
        vec![self.hoist(slot, range.clone()), (range, text)]
    }

    fn bytes(&self) -> &'a [u8] {
        self.document.text.as_bytes()
    }

    fn column(&self, at: usize) -> usize {
        column(self.bytes(), at)
    }

    fn starts_line(&self, at: usize) -> bool {
        spaces(self.bytes(), line_start(self.bytes(), at)) == self.column(at)
    }

    fn line(&self, column: usize, text: &str) -> String {
        format!("{}{text}{}", " ".repeat(column), self.style.newline)
    }

    fn comments(&self, range: Range<usize>) -> Vec<&'a str> {
        let Document { text, outline, .. } = self.document;
        outline.comments.range(range).map(|(&start, &end)| &text[start..end]).collect()
    }

    fn comment_lines(&self, column: usize, range: Range<usize>) -> String {
        self.comments(range).into_iter().map(|comment| self.line(column, comment)).collect()
    }

    /// Copies the comments in `range` to above a slot.
    fn hoist(&self, slot: &ChildSpan, range: Range<usize>) -> Splice {
        let at = line_start(self.bytes(), slot.start);
        (at..at, self.comment_lines(spaces(self.bytes(), at), range))
    }

    /// The indent of the line at `start`, if it holds only a comment.
    fn comment_indent(&self, start: usize) -> Option<usize> {
        let indent = spaces(self.bytes(), start);
        self.document.outline.comments.contains_key(&(start + indent)).then_some(indent)
    }

    /// The start of the comment lines that introduce the slot at `start`.
    fn above_comments(&self, start: usize) -> usize {
        let is_comment = |line| self.comment_indent(line) == Some(self.column(start));
        over_lines_above(self.bytes(), line_start(self.bytes(), start), is_comment)
    }

    /// The line after `end`, or after the comments there that are indented beyond `column`.
    fn below_comments(&self, end: usize, column: usize) -> usize {
        let mut at = line_end(self.bytes(), end);
        while self.comment_indent(at) > Some(column) {
            at = line_end(self.bytes(), at);
        }
        at
    }

    fn list(&self) -> List<String> {
        let (text, Node { span, slots, .. }) = (&self.document.text, self.view.node);
        let spans = slots.iter().map(|slot| slot.node.span.clone());
        List::split(text, span.clone(), spans.map(|span| (span.clone(), text[span].to_owned())))
    }

    fn joined(&self, list: &List<String>) -> Splice {
        let span = &self.view.node.span;
        (span.start + 1..span.end - 1, list.to_string())
    }
}
