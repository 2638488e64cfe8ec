//! Finds where each value of a YAML document is written.
//!
//! It judges nothing but depth and decodes nothing: on invalid text it only has to end. A
//! collection's slots are in the order of its children in `meaning`.

use crate::buffer::{line_end, line_start};
use crate::error::MAX_DEPTH;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Scalar,
    BlockMap,
    BlockList,
    /// Between brackets of either kind.
    Flow,
}

/// Where one value is written.
pub struct Node {
    pub(super) kind: Kind,
    /// Without the comment and the line break after it. Empty where no value is written.
    pub span: Range<usize>,
    /// Where its anchor or tag is, or the alias that it is.
    pub(super) link: Option<usize>,
    pub slots: Vec<ChildSpan>,
}

/// A key and its value, or an item.
pub struct ChildSpan {
    pub start: usize,
    /// Just after the colon or the dash.
    pub after: usize,
    pub node: Node,
}

/// Where all the values of a document are written.
pub struct Outline {
    pub root: Node,
    /// Where the document ends: at `...`, or with the file.
    pub(super) end: usize,
    /// The start and end of each comment.
    pub(super) comments: BTreeMap<usize, usize>,
    /// Where anchors, aliases and tags are.
    pub links: BTreeSet<usize>,
}

impl Node {
    fn scalar(span: Range<usize>) -> Self {
        Node { kind: Kind::Scalar, span, link: None, slots: Vec::new() }
    }
}

impl Outline {
    /// Fails with the offset at which the text nests too deeply.
    pub fn scan(text: &str) -> Result<Self, usize> {
        let bytes = text.as_bytes();
        let mut scanner = Scanner { bytes, comments: BTreeMap::new(), links: BTreeSet::new() };
        let mut at = scanner.skip(0);
        while scanner.byte(at) == b'%' {
            at = scanner.skip(line_end(bytes, at));
        }
        let start = if scanner.is_marker(at, b"---") { at + 3 } else { at };
        let root = scanner.block(start, None, false, 0)?;
        let end = scanner.skip(root.span.end);
        Ok(Outline { root, end, comments: scanner.comments, links: scanner.links })
    }

    /// The start of `text`, if so many brackets follow the document's end that a parser would take
    /// long over them. Parsing that start finds the fault as well.
    pub fn before_stray_brackets<'t>(&self, text: &'t str) -> Option<&'t str> {
        let mut beyond = text.match_indices(['[', '{']).filter(|(at, _)| *at >= self.end);
        beyond.nth(MAX_DEPTH).map(|(at, _)| &text[..at])
    }
}

pub(super) fn column(bytes: &[u8], at: usize) -> usize {
    at - line_start(bytes, at)
}

/// How many spaces stand at `at`.
pub(super) fn spaces(bytes: &[u8], at: usize) -> usize {
    bytes[at..].iter().take_while(|&&byte| byte == b' ').count()
}

struct Scanner<'a> {
    bytes: &'a [u8],
    comments: BTreeMap<usize, usize>,
    links: BTreeSet<usize>,
}

impl Scanner<'_> {
    /// Past the end, every byte is a line break.
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    fn is_space(&self, at: usize) -> bool {
        self.byte(at).is_ascii_whitespace()
    }

    fn is_sign(&self, at: usize, sign: u8) -> bool {
        self.byte(at) == sign && self.is_space(at + 1)
    }

    fn is_marker(&self, at: usize, marker: &[u8]) -> bool {
        self.bytes[at..].starts_with(marker) && self.is_space(at + 3) && column(self.bytes, at) == 0
    }

    fn is_end(&self, at: usize) -> bool {
        at == self.bytes.len() || self.is_marker(at, b"---") || self.is_marker(at, b"...")
    }

    fn until(&self, from: usize, stop: impl Fn(usize) -> bool) -> usize {
        (from..self.bytes.len()).find(|&at| stop(at)).unwrap_or(self.bytes.len())
    }

    fn line_break(&self, from: usize) -> usize {
        self.until(from, |at| matches!(self.byte(at), b'\r' | b'\n'))
    }

    /// The next offset that is neither space nor comment.
    fn skip(&mut self, mut at: usize) -> usize {
        loop {
            at = self.until(at, |at| !self.is_space(at));
            if self.byte(at) != b'#' {
                return at;
            }
            let end = self.line_break(at);
            self.comments.insert(at, end);
            at = end;
        }
    }

    fn quoted_end(&self, start: usize) -> usize {
        let quote = self.byte(start);
        let mut at = start + 1;
        while at < self.bytes.len() {
            match (self.byte(at), quote) {
                (b'\\', b'"') => at += 2,
                (b'\'', b'\'') if self.byte(at + 1) == b'\'' => at += 2,
                (byte, _) if byte == quote => return at + 1,
                _ => at += 1,
            }
        }
        self.bytes.len()
    }

    /// The end of text without quotes: on its line, or between brackets on any line.
    fn plain_end(&self, start: usize, flow: bool) -> usize {
        let closes = |at| flow && b",[]{}".contains(&self.byte(at));
        let end = self.until(start, |at| match self.byte(at) {
            b'\n' => !flow,
            b':' => self.is_space(at + 1) || closes(at + 1),
            b'#' => at == start || self.is_space(at - 1),
            _ => closes(at),
        });
        start + self.bytes[start..end].trim_ascii_end().len()
    }

    /// The colon of the key at `start`, if a key is there.
    fn colon(&self, start: usize) -> Option<usize> {
        let blanks = |from| self.until(from, |at| !matches!(self.byte(at), b' ' | b'\t'));
        let mut at = start;
        while matches!(self.byte(at), b'&' | b'!') {
            at = blanks(self.until(at, |at| self.is_space(at)));
        }
        let colon = blanks(match self.byte(at) {
            b'"' | b'\'' => self.quoted_end(at),
            b'[' | b'{' | b'|' | b'>' => return None,
            _ => self.plain_end(at, false),
        });
        self.is_sign(colon, b':').then_some(colon)
    }

    fn descend(&self, at: usize, depth: usize) -> Result<usize, usize> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(at) }
    }

    /// The value that follows `end`, in the collection at column `outer`.
    fn block(
        &mut self,
        mut end: usize,
        outer: Option<usize>,
        in_map: bool,
        depth: usize,
    ) -> Result<Node, usize> {
        let mut link = None;
        let node = loop {
            let at = self.skip(end);
            let dash = self.is_sign(at, b'-');
            // A list may stand in the column of its key.
            let outside = self.bytes[end..at].contains(&b'\n')
                && Some(column(self.bytes, at) + usize::from(dash && in_map)) <= outer;
            if outside || self.is_end(at) {
                break Node::scalar(end..end);
            }
            if dash || self.is_sign(at, b'?') || self.colon(at).is_some() {
                break self.collection(at, dash, self.descend(at, depth)?)?;
            }
            match self.byte(at) {
                b'&' | b'!' => {
                    link = Some(at);
                    self.links.insert(at);
                    end = self.until(at, |at| self.is_space(at));
                }
                b'|' | b'>' => break Node::scalar(at..self.text_block_end(at, outer)),
                b'"' | b'\'' | b'[' | b'{' | b'*' => break self.flow(at, depth)?,
                _ => break Node::scalar(at..self.folded_end(at, outer)),
            }
        };
        Ok(Node { link: link.or(node.link), ..node })
    }

    fn collection(&mut self, first: usize, list: bool, depth: usize) -> Result<Node, usize> {
        let indent = Some(column(self.bytes, first));
        let (mut start, mut end, mut slots) = (first, first, Vec::new());
        while !self.is_end(start)
            && Some(column(self.bytes, start)) == indent
            && self.is_sign(start, b'-') == list
        {
            let after = if list {
                start + 1
            } else if self.is_sign(start, b'?') {
                let key = self.block(start + 1, indent, true, depth)?.span.end;
                let colon = self.skip(key);
                if self.is_sign(colon, b':') { colon + 1 } else { key }
            } else {
                let Some(colon) = self.colon(start) else { break };
                colon + 1
            };
            if b"&!*".contains(&self.byte(start)) {
                self.links.insert(start);
            }
            let node = self.block(after, indent, !list, depth)?;
            end = node.span.end;
            slots.push(ChildSpan { start, after, node });
            start = self.skip(end);
        }
        let kind = if list { Kind::BlockList } else { Kind::BlockMap };
        Ok(Node { kind, span: first..end, link: None, slots })
    }

    /// Text without quotes goes on over the lines that are indented below it.
    fn folded_end(&self, start: usize, outer: Option<usize>) -> usize {
        let mut end = self.plain_end(start, false);
        loop {
            let next = self.until(end, |at| !self.is_space(at));
            let more = self.plain_end(next, false);
            if self.is_end(next) || more == next || Some(column(self.bytes, next)) <= outer {
                return end;
            }
            end = more;
        }
    }

    /// The end of a `|` or `>` scalar.
    fn text_block_end(&mut self, start: usize, outer: Option<usize>) -> usize {
        let mut end = self.until(start, |at| self.is_space(at));
        let header = &self.bytes[start..end];
        let digit = header.iter().find(|byte| byte.is_ascii_digit());
        let mut indent = digit.map(|digit| outer.unwrap_or(0) + usize::from(digit - b'0'));
        let header_end = self.line_break(end);
        let comment = self.until(end, |at| at == header_end || self.byte(at) == b'#');
        if comment < header_end {
            self.comments.insert(comment, header_end);
        }
        let mut line = line_end(self.bytes, end);
        while line < self.bytes.len() {
            let (width, stop) = (spaces(self.bytes, line), self.line_break(line));
            if line + width < stop {
                if width <= outer.unwrap_or(0) || width < *indent.get_or_insert(width) {
                    break;
                }
                end = stop;
            } else if header.contains(&b'+') || indent.is_some_and(|indent| width > indent) {
                end = stop;
            }
            line = line_end(self.bytes, line);
        }
        end
    }

    /// A value as it may be written between brackets.
    fn flow(&mut self, mut end: usize, depth: usize) -> Result<Node, usize> {
        let mut link = None;
        let node = loop {
            let at = self.skip(end);
            match self.byte(at) {
                sign @ (b'&' | b'!' | b'*') => {
                    link = Some(at);
                    self.links.insert(at);
                    end = self.until(at, |at| self.is_space(at) || b",]}".contains(&self.byte(at)));
                    if sign == b'*' {
                        break Node::scalar(at..end);
                    }
                }
                b'[' | b'{' => break self.brackets(at, self.descend(at, depth)?)?,
                b'"' | b'\'' => break Node::scalar(at..self.quoted_end(at)),
                _ => match self.plain_end(at, true) {
                    stop if stop == at => break Node::scalar(end..end),
                    stop => break Node::scalar(at..stop),
                },
            }
        };
        Ok(Node { link, ..node })
    }

    fn brackets(&mut self, open: usize, depth: usize) -> Result<Node, usize> {
        let is_map = self.byte(open) == b'{';
        let mut slots = Vec::new();
        let mut at = self.skip(open + 1);
        while !b"]}\n".contains(&self.byte(at)) {
            let (start, mut after) = (at, at);
            let mut node = self.flow(start + usize::from(self.is_sign(start, b'?')), depth)?;
            at = self.skip(node.span.end);
            if self.byte(at) == b':' {
                // A missing value stands after the space, which the colon needs.
                after =
                    at + 1 + usize::from(self.byte(at + 1) == b' ' && self.byte(at + 2) != b'#');
                node = self.flow(after, depth)?;
                at = self.skip(node.span.end);
                if !is_map {
                    // `[a: b]` holds a map without braces, which is only ever replaced whole.
                    node = Node::scalar(start..node.span.end);
                }
            } else if is_map {
                after = node.span.end;
                node = Node::scalar(after..after);
            }
            slots.push(ChildSpan { start, after, node });
            if self.byte(at) != b',' {
                break;
            }
            at = self.skip(at + 1);
        }
        let end = if b"]}".contains(&self.byte(at)) { at + 1 } else { at };
        Ok(Node { kind: Kind::Flow, span: open..end, link: None, slots })
    }
}
