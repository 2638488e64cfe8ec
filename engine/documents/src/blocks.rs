//! Blocks between marker lines in Markdown and other text.
//!
//! The member's text is handled as bytes, so any encoding that extends ASCII survives. A line of a
//! value that looks like a marker is written as `[teamai\:...]`, and reading takes the backslash out.

use crate::buffer::{Buffer, newline_of, over_blank_above, over_newline};
use crate::tree::Edits;
use crate::{Edit, Entry, Error, Format, Marks, Result};
use serde_json::Value;
use std::collections::HashMap;
use std::ops::Range;

pub(crate) fn read(format: Format, text: &[u8], entries: &[&Entry]) -> Result<Vec<Option<Value>>> {
    let blocks = Blocks::scan(format, text);
    let value = |entry| Ok(blocks.find(name_of(entry))?.map(|block| blocks.value(&block).into()));
    entries.iter().copied().map(value).collect()
}

pub(crate) fn edit(text: &[u8], request: Edits<'_>, marks: &mut Marks) -> Result<Vec<u8>> {
    let (format, wanted) = (request.format, last_values(request.edits));
    let syntax = Syntax::of(format);
    let mut buffer = Buffer::new(text, marks);
    let blocks = Blocks::scan(format, buffer.bytes());
    let (mut present, mut missing) = (Vec::new(), Vec::new());
    for (name, value) in &wanted {
        match blocks.find(name)? {
            Some(block) => present.push((block, value)),
            None => missing.extend(value.as_ref().map(|value| (name, value))),
        }
    }
    present.sort_by_key(|(block, _)| block.lines.start);

    let mut splices = Vec::new();
    // All before this offset is being removed.
    let mut top = 0;
    for (block, value) in present {
        let Range { start, end } = block.lines;
        match value {
            Some(value) if *value == blocks.value(&block) => {}
            Some(value) => {
                let newline = newline_of(&blocks.text[start..]);
                splices.push((block.body, syntax.escape(value, newline)));
            }
            // A block at the very top has no blank line above it, so the next block's goes instead.
            None if start == top => {
                let next = over_newline(blocks.text, end);
                let is_block_next = blocks.text[next..].starts_with(syntax.open.as_bytes());
                top = if is_block_next { next } else { end };
                splices.push((start..top, String::new()));
            }
            None => splices.push((over_blank_above(blocks.text, start)..end, String::new())),
        }
    }
    buffer.splice(splices);
    for (name, value) in missing {
        buffer.append_paragraph(&syntax.block(name, value, buffer.newline));
    }
    let edited = buffer.finish(marks);
    if !is_faithful(&Blocks::scan(format, text), &Blocks::scan(format, &edited), &wanted) {
        return Err(Error::unverified());
    }
    Ok(edited)
}

/// A block's name and the text that it should hold, if it should exist.
type Wanted<'a> = (&'a str, Option<String>);

fn name_of(entry: &Entry) -> &str {
    if let Entry::Block(name) = entry { name } else { "" }
}

/// One value for each block, in the form that reading gives. Of several edits the last counts.
fn last_values<'a>(edits: &[Edit<'a>]) -> Vec<Wanted<'a>> {
    let last: HashMap<_, _> =
        edits.iter().enumerate().map(|(index, edit)| (edit.entry, index)).collect();
    let edits = edits.iter().enumerate().filter(|(index, edit)| last[edit.entry] == *index);
    let ended = |text| lines(text).flat_map(|line| [line, "\n"]).collect();
    let value = |edit: &Edit<'a>| edit.value.and_then(Value::as_str).map(ended);
    edits.map(|(_, edit)| (name_of(edit.entry), value(edit))).collect()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator('\n').map(|line| line.trim_end_matches('\r'))
}

fn is_faithful(before: &Blocks<'_>, after: &Blocks<'_>, wanted: &[Wanted<'_>]) -> bool {
    let holds = |(name, value): &Wanted<'_>| {
        after.find(name).is_ok_and(|block| block.map(|block| after.value(&block)) == *value)
    };
    wanted.iter().all(holds) && before.other_lines(wanted) == after.other_lines(wanted)
}

/// A marker is `{open}:NAME:start{close}` or `{open}:NAME:end{close}`, at the start of a line.
#[derive(Clone, Copy)]
struct Syntax {
    open: &'static str,
    close: &'static str,
}

struct Marker<'a> {
    name: &'a [u8],
    starts: bool,
    /// Backslashes after `open`. Only a line with none is a real marker.
    escapes: usize,
}

impl Syntax {
    fn of(format: Format) -> Self {
        match format {
            Format::Markdown => Syntax { open: "<!-- [teamai", close: "] -->" },
            _ => Syntax { open: "# [teamai", close: "]" },
        }
    }

    fn marker(self, line: &[u8]) -> Option<Marker<'_>> {
        let rest = line.strip_prefix(self.open.as_bytes())?;
        let rest = rest.trim_ascii_end().strip_suffix(self.close.as_bytes())?;
        let escapes = rest.iter().take_while(|&&byte| byte == b'\\').count();
        let rest = rest[escapes..].strip_prefix(b":")?;
        let start = rest.strip_suffix(b":start");
        let name = start.or(rest.strip_suffix(b":end"))?;
        Some(Marker { name, starts: start.is_some(), escapes })
    }

    fn block(self, name: &str, value: &str, newline: &str) -> String {
        let Syntax { open, close } = self;
        let body = self.escape(value, newline);
        format!("{open}:{name}:start{close}{newline}{body}{open}:{name}:end{close}{newline}")
    }

    fn escape(self, value: &str, newline: &str) -> String {
        let pieces = lines(value).flat_map(|line| match self.marker(line.as_bytes()) {
            Some(_) => [self.open, "\\", &line[self.open.len()..], newline],
            None => ["", "", line, newline],
        });
        pieces.collect()
    }

    fn unescape(self, body: &str) -> String {
        let pieces = lines(body).flat_map(|line| match self.marker(line.as_bytes()) {
            Some(marker) if marker.escapes > 0 => [self.open, &line[self.open.len() + 1..], "\n"],
            _ => ["", line, "\n"],
        });
        pieces.collect()
    }
}

struct Block {
    /// With the marker lines.
    lines: Range<usize>,
    body: Range<usize>,
}

/// The markers of a text. A broken block is an error only for those who ask for it.
struct Blocks<'a> {
    syntax: Syntax,
    text: &'a [u8],
    markers: Vec<MarkerLine>,
    by_name: HashMap<&'a [u8], Vec<usize>>,
}

struct MarkerLine {
    range: Range<usize>,
    starts: bool,
    /// Whether it stands between the two markers of another block.
    enclosed: bool,
}

impl<'a> Blocks<'a> {
    fn scan(format: Format, text: &'a [u8]) -> Self {
        let syntax = Syntax::of(format);
        let mut markers: Vec<MarkerLine> = Vec::new();
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
        // For each start marker, the index of its end marker; for others, zero.
        let mut ends = Vec::new();
        let mut offset = 0;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if let Some(Marker { name, starts, escapes: 0 }) = syntax.marker(line) {
                let same = by_name.entry(name).or_default();
                if let Some(&start) = same.last().filter(|&&last| markers[last].starts && !starts) {
                    ends[start] = markers.len();
                }
                same.push(markers.len());
                ends.push(0);
                let range = offset..offset + line.len();
                markers.push(MarkerLine { range, starts, enclosed: false });
            }
            offset += line.len();
        }
        let mut reach = 0;
        for (index, marker) in markers.iter_mut().enumerate() {
            marker.enclosed = index < reach;
            reach = reach.max(ends[index]);
        }
        Blocks { syntax, text, markers, by_name }
    }

    fn find(&self, name: &str) -> Result<Option<Block>> {
        let Some(indices) = self.by_name.get(name.as_bytes()) else { return Ok(None) };
        let markers = &self.markers;
        let put_back = |marker| format!("put the {marker} marker back, or delete this line");
        let (index, fault, help): (_, _, &str) = match indices[..] {
            [] => return Ok(None),
            [first, ..] if !markers[first].starts => {
                (first, "has an end marker but no start", &put_back("start"))
            }
            [only] => (only, "has a start marker but no end", &put_back("end")),
            [_, second, ..] if markers[second].starts => {
                (second, "starts twice", "delete the extra marker")
            }
            [_, _, third, ..] => {
                (third, "is marked more than once", "keep one start and one end marker")
            }
            [start, end] if end != start + 1 => {
                (start + 1, "holds another block's marker", "move the other block out of this one")
            }
            [start, _] if markers[start].enclosed => {
                (start, "is inside another block", "move it out of that block")
            }
            [start, end] => {
                let (start, end) = (&markers[start].range, &markers[end].range);
                return Ok(Some(Block { lines: start.start..end.end, body: start.end..end.start }));
            }
        };
        Err(Error::new(format!("the block `{name}` {fault}"), help)
            .at(self.text, markers[index].range.start))
    }

    fn value(&self, block: &Block) -> String {
        self.syntax.unescape(&String::from_utf8_lossy(&self.text[block.body.clone()]))
    }

    /// The lines outside the wanted blocks, without the blank ones, which come and go with blocks.
    fn other_lines(&self, wanted: &[Wanted<'_>]) -> Vec<&'a [u8]> {
        let found = wanted.iter().filter_map(|(name, _)| self.find(name).ok()?);
        let mut cuts: Vec<_> = found.map(|block| block.lines).collect();
        cuts.sort_by_key(|cut| cut.start);
        cuts.push(self.text.len()..self.text.len());
        let mut lines = Vec::new();
        let mut done = 0;
        for cut in cuts {
            let between = self.text[done..cut.start].split(|&byte| byte == b'\n');
            lines.extend(between.map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()));
            done = cut.end;
        }
        lines
    }
}
