//! What stands between two brackets: in JSON, a TOML inline table or a YAML flow collection.
//!
//! A list is cut into pieces that join to the same bytes. `remove` is the exact inverse of `push`
//! and `insert`, in any order. "Trivia" is whitespace and comments.

use crate::Marks;
use std::fmt::{self, Display};
use std::ops::Range;

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
const BREAK: [char; 2] = ['\r', '\n'];

/// The pieces of one list.
pub(crate) struct List<T> {
    pub(crate) slots: Vec<ListSlot<T>>,
    /// Trivia before the closing bracket.
    pub(crate) tail: String,
}

/// One value of a list, with the text around it.
pub(crate) struct ListSlot<T> {
    /// Trivia after the previous comma or the opening bracket.
    lead: String,
    /// The key and all up to the value. Empty in an array.
    pub(crate) head: String,
    pub(crate) value: T,
    /// Trivia between the value and its comma, if it has one.
    comma: Option<String>,
}

/// How the slots of one list are written.
#[derive(Clone)]
pub(crate) struct Spacing {
    pub(crate) newline: &'static str,
    pub(crate) multiline: bool,
    pub(crate) space_after_key: bool,
    space_after_comma: bool,
    trailing_comma: bool,
    indent: String,
    unit: String,
}

impl Spacing {
    /// The surroundings of an outermost list.
    pub(crate) fn new(newline: &'static str, multiline: bool) -> Self {
        Spacing {
            newline,
            multiline,
            space_after_key: true,
            space_after_comma: true,
            trailing_comma: false,
            indent: String::new(),
            unit: "  ".into(),
        }
    }

    pub(crate) fn indented(self, spaces: usize) -> Self {
        Spacing { indent: " ".repeat(spaces), ..self }
    }

    fn line_break(&self) -> String {
        format!("{}{}", self.newline, self.indent)
    }
}

impl<T> List<T> {
    pub(crate) fn new() -> Self {
        List { slots: Vec::new(), tail: String::new() }
    }

    /// Cuts up the list at `range`, brackets included, given where a parser found its values.
    pub(crate) fn split(
        text: &str,
        range: Range<usize>,
        values: impl Iterator<Item = (Range<usize>, T)>,
    ) -> Self {
        let mut at = range.start + 1;
        let mut slots = Vec::new();
        for (span, value) in values {
            let start = at + trivia_len(&text[at..span.start]);
            let (lead, head) = (text[at..start].into(), text[start..span.start].into());
            let next = span.end + trivia_len(&text[span.end..range.end]);
            let comma = text[next..].starts_with(',').then(|| text[span.end..next].to_owned());
            at = if comma.is_some() { next + 1 } else { span.end };
            slots.push(ListSlot { lead, head, value, comma });
        }
        List { slots, tail: text[at..range.end - 1].into() }
    }

    /// This list's habits. What it does not show is taken from the list around it.
    pub(crate) fn layout(&self, outer: &Spacing) -> Spacing {
        let mut layout = outer.clone();
        let indent = self.slots.iter().rev().find_map(|slot| indent_after(&slot.lead));
        layout.multiline = indent.is_some()
            || indent_after(&self.tail).is_some()
            || (self.slots.is_empty() && outer.multiline);
        if let Some(indent) = indent {
            if let Some(unit) = indent.strip_prefix(&outer.indent) {
                layout.unit = unit.into();
            }
            layout.indent = indent.into();
        } else if layout.multiline {
            layout.indent.push_str(&outer.unit);
        }
        if let Some(last) = self.slots.last() {
            layout.trailing_comma = last.comma.is_some();
            if !last.head.is_empty() {
                layout.space_after_key = last.head.ends_with(SPACE);
                layout.space_after_comma = layout.space_after_key;
            }
            if self.slots.len() > 1 {
                layout.space_after_comma = !last.lead.is_empty();
            }
        }
        layout
    }

    /// Notes how an empty list looks, before its first `push`. A bare `{}` needs no mark.
    pub(crate) fn mark_padding(&self, path: &[String], marks: &mut Marks) {
        if self.slots.is_empty() {
            marks.set_padding(path, (!self.tail.is_empty()).then(|| final_space(&self.tail)));
        }
    }

    /// Gives a list that has just become empty the look that it had at first.
    pub(crate) fn restore_padding(&mut self, path: &[String], marks: &mut Marks) {
        if !self.slots.is_empty() {
            return;
        }
        let comments = self.tail.trim_end_matches(SPACE);
        match marks.take_padding(path) {
            Some(space) if space.contains(BREAK) || !ends_in_line_comment(comments) => {
                self.tail = format!("{comments}{space}");
            }
            None if comments.is_empty() => self.tail.clear(),
            _ => {}
        }
    }

    /// Adds a slot after all others and after their comments.
    pub(crate) fn push(&mut self, head: String, value: T, outer: &Spacing) {
        let layout = self.layout(outer);
        let first = self.slots.is_empty();
        let spaced = if first { !self.tail.is_empty() } else { layout.space_after_comma };
        let space = final_space(&self.tail);
        let cut = self.tail.len() - space.len() + space.find(BREAK).unwrap_or(0);
        let mut lead: String = self.tail.drain(..cut).collect();
        if layout.multiline {
            lead.push_str(&layout.line_break());
            if first && !self.tail.contains(BREAK) {
                self.tail = outer.line_break();
            }
        } else if spaced {
            lead.push(' ');
        }
        if let Some(last) = self.slots.last_mut() {
            last.comma.get_or_insert_default();
        }
        let comma = (layout.trailing_comma && (layout.multiline || !first)).then(String::new);
        self.slots.push(ListSlot { lead, head, value, comma });
    }

    /// Adds a slot before the one at `index` and its comments, or else after all others.
    pub(crate) fn insert(&mut self, index: usize, head: String, value: T, outer: &Spacing) {
        let layout = self.layout(outer);
        let Some(ListSlot { lead: next, .. }) = self.slots.get_mut(index) else {
            return self.push(head, value, outer);
        };
        let lead = match first_break(next) {
            Some(cut) => next.drain(..cut).collect::<String>() + &layout.line_break(),
            None => {
                let cut = next.len() - next.trim_start_matches(SPACE).len();
                let lead = next.drain(..cut).collect();
                next.insert_str(0, if layout.space_after_comma { " " } else { "" });
                lead
            }
        };
        self.slots.insert(index, ListSlot { lead, head, value, comma: Some(String::new()) });
    }

    /// Puts comments in front of a slot, out of reach of a change to it.
    pub(crate) fn hoist(&mut self, index: usize, comments: &[&str], newline: &str) {
        let lead = &mut self.slots[index].lead;
        let line_break = indent_after(lead).map(|indent| format!("{newline}{indent}"));
        for &comment in comments {
            let inline = if ends_in_line_comment(comment) { newline } else { " " };
            lead.extend([comment, line_break.as_deref().unwrap_or(inline)]);
        }
    }

    /// Takes a slot out, and keeps the comments around it. `inside` are those in head and value.
    pub(crate) fn remove(&mut self, index: usize, inside: &[&str], newline: &str) {
        let gap = self.slots[index].comma.clone().unwrap_or_default();
        self.hoist(index, inside, newline);
        self.hoist(index, &split_comments(&gap, &SPACE).0, newline);
        let ListSlot { lead, comma, .. } = self.slots.remove(index);
        let was_last = index == self.slots.len();
        let next = self.slots.get_mut(index).map_or(&mut self.tail, |slot| &mut slot.lead);
        let rest = next.trim_start_matches([' ', '\t']);
        let ends_line = rest.starts_with(BREAK);
        let kept = without_separator(&lead);
        let shares_line = !(ends_line || (rest.is_empty() && was_last));
        *next = if shares_line || (!ends_line && ends_in_line_comment(kept)) {
            format!("{lead}{rest}")
        } else {
            format!("{kept}{next}")
        };
        if comma.is_none()
            && let Some(gap) = self.slots.last_mut().and_then(|last| last.comma.take())
        {
            self.tail.insert_str(0, &gap);
        }
    }
}

/// All but the brackets.
impl<T: Display> Display for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ListSlot { lead, head, value, comma } in &self.slots {
            write!(f, "{lead}{head}{value}")?;
            comma.iter().try_for_each(|gap| write!(f, "{gap},"))?;
        }
        f.write_str(&self.tail)
    }
}

fn final_space(trivia: &str) -> &str {
    &trivia[trivia.trim_end_matches(SPACE).len()..]
}

/// The first line break that is not inside a comment.
fn first_break(trivia: &str) -> Option<usize> {
    let (_, rest) = split_comments(trivia, &[' ', '\t']);
    rest.starts_with(BREAK).then(|| trivia.len() - rest.len())
}

/// The indent of what follows the trivia, if that starts a line.
fn indent_after(trivia: &str) -> Option<&str> {
    final_space(trivia).rsplit_once(BREAK).map(|(_, indent)| indent)
}

/// A lead without the line break or spaces that `push` put at its end.
fn without_separator(lead: &str) -> &str {
    let Some(indent) = indent_after(lead) else { return lead.trim_end_matches(SPACE) };
    let lines = &lead[..lead.len() - indent.len()];
    lines.strip_suffix("\r\n").unwrap_or(&lines[..lines.len() - 1])
}

/// The length of the comment, of either language, at the start of `text`.
pub(crate) fn comment_len(text: &str) -> Option<usize> {
    if let Some(body) = text.strip_prefix("/*") {
        Some(body.find("*/").map_or(text.len(), |end| end + 4))
    } else if text.starts_with("//") || text.starts_with('#') {
        Some(text.find(BREAK).unwrap_or(text.len()))
    } else {
        None
    }
}

/// The comments at the start of `text`, with only `spaces` between them, and what follows.
fn split_comments<'t>(text: &'t str, spaces: &[char]) -> (Vec<&'t str>, &'t str) {
    let (mut comments, mut rest) = (Vec::new(), text.trim_start_matches(spaces));
    while let Some(len) = comment_len(rest) {
        comments.push(&rest[..len]);
        rest = rest[len..].trim_start_matches(spaces);
    }
    (comments, rest)
}

fn trivia_len(text: &str) -> usize {
    text.len() - split_comments(text, &SPACE).1.len()
}

/// Whether text put right after the trivia would become part of a comment.
fn ends_in_line_comment(trivia: &str) -> bool {
    indent_after(trivia).is_none()
        && split_comments(trivia, &SPACE).0.last().is_some_and(|comment| !comment.starts_with("/*"))
}
