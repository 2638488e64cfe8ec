//! Picks the passage of an item that says most about a query.

use teamai_schemas::redact;

use crate::entry::Metadata;
use crate::query::Query;
use crate::words::{self, PieceKind};

/// In bytes, which makes about two lines of a terminal in any script.
const ROOM: usize = 220;
/// Of a huge text, only this many sentences that may match are looked at closely.
const MOST_READ: usize = 60;

pub(crate) fn of(entry: &Metadata, body: &str, query: &Query) -> String {
    let forms = query.parts.iter().filter(|part| part.role != PieceKind::Character);
    let starts = forms.flat_map(|part| &part.forms).map(|form| start_of(&form.term));
    let mut starts: Vec<&str> = starts.collect();
    starts.sort_unstable();
    starts.dedup();
    let may_match = |(_, sentence): &(usize, &str)| {
        let lower = sentence.to_lowercase();
        starts.iter().any(|start| lower.contains(start))
    };
    // The title is shown already.
    let passages = || sentences(body).filter(|(_, text)| plain(text) != entry.title);
    let scored = passages().filter(may_match).take(MOST_READ).map(|(at, text)| {
        let is_heading = text.starts_with('#');
        (parts_in(text, query, &starts), !is_heading, std::cmp::Reverse(at))
    });
    let best = scored.filter(|(parts, ..)| *parts > 0).max().map(|(.., at)| at.0);
    let described = entry.description.as_deref().filter(|_| best.is_none());
    let first = || passages().find(|(_, text)| !text.starts_with('#')).map(|(at, _)| at);
    let text = described.or_else(|| best.or_else(first).map(|at| &body[at..])).unwrap_or_default();

    // Masked before it is cut, since half a credential is not recognised.
    let text = text.split("\n#").next().unwrap_or_default();
    let text = redact(&text[..text.floor_char_boundary(4 * ROOM)]);
    let text =
        text.lines().map(plain).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    if text.len() <= ROOM {
        return text;
    }
    let end = text.floor_char_boundary(ROOM);
    let end = text[..end].rfind(' ').filter(|space| *space > ROOM - 30).unwrap_or(end);
    format!("{}…", &text[..end])
}

/// What every form of a term starts with.
fn start_of(term: &str) -> &str {
    &term[..term.char_indices().nth(3).map_or(term.len(), |(at, _)| at)]
}

fn parts_in(text: &str, query: &Query, starts: &[&str]) -> u32 {
    let mut held = 0u128;
    words::split(text, &mut |piece, role| {
        // Finding stems is most of the work.
        if !starts.iter().any(|start| piece.starts_with(start)) {
            return;
        }
        let term = words::stem(piece);
        for (at, part) in query.parts.iter().enumerate() {
            if role != PieceKind::Character && part.forms.iter().any(|form| form.covers(&term)) {
                held |= 1 << (at % 128);
            }
        }
    });
    held.count_ones()
}

/// Each with its offset. One too long to show is cut at a space, so that its end can be chosen.
fn sentences(body: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = body[at..].trim_start();
        let start = body.len() - rest.len();
        let room = &rest[..rest.floor_char_boundary(ROOM - 30)];
        let ends = |(at, c): &(usize, char)| match c {
            // Prose is often wrapped, and goes on in lower case.
            '\n' => !rest[at + 1..].starts_with(char::is_lowercase) || rest.starts_with('#'),
            '.' | '?' | '!' => rest[at + 1..].starts_with([' ', '\n']),
            c => "。！？".contains(*c),
        };
        let end = room.char_indices().find(ends).map(|(at, c)| at + c.len_utf8());
        let space = || room.rfind(char::is_whitespace).filter(|_| room.len() < rest.len());
        // A long token stays whole, so that it can be masked.
        let token = || rest.find(|c: char| !c.is_ascii_graphic()).unwrap_or(rest.len());
        at = start + end.or_else(space).unwrap_or_else(|| token().max(room.len()));
        (at > start).then(|| (start, body[start..at].trim_end()))
    })
}

/// A line without the marks that make it a heading, a bullet, a quote or a fence.
fn plain(line: &str) -> &str {
    let line = line.trim();
    let marks = line.split_once(' ').filter(|(marks, _)| marks.chars().all(|c| "#-*>".contains(c)));
    if line.starts_with("```") || line == "---" { "" } else { marks.map_or(line, |(_, rest)| rest) }
}
