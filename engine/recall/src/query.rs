//! Reads a query as plain words, and finds the terms of the index that may stand for each.

use rusqlite::Connection;

use crate::postings;
use crate::store::Result;
use crate::words::{self, PieceKind};

/// An agent may paste a whole task.
const MOST_PARTS: usize = 64;
/// What a match is worth beside one on the very word.
const TYPO: f32 = 0.85;
const LONGER_OR_SHORTER: f32 = 0.5;
const CHARACTER: f32 = 0.25;
const SHORTEST_PREFIX: usize = 4;

/// A query, as the terms of the index that stand for its words.
pub(crate) struct Query {
    /// As typed, without fillers.
    pub(crate) words: Vec<String>,
    pub(crate) parts: Vec<QueryPart>,
}

/// One piece of a query. An item scores for the best of its forms that it holds.
pub(crate) struct QueryPart {
    /// An index into [`Query::words`].
    pub(crate) word: usize,
    pub(crate) role: PieceKind,
    pub(crate) weight: f32,
    /// The piece's own term comes first.
    pub(crate) forms: Vec<Variant>,
}

/// One term that may stand for a piece.
pub(crate) struct Variant {
    pub(crate) term: String,
    pub(crate) worth: f32,
    /// Whether it stands for the terms that start with it, and not for itself.
    pub(crate) longer: bool,
}

impl Variant {
    fn of(word: &str, worth: f32) -> Self {
        Self { term: words::stem(word).into_owned(), worth, longer: false }
    }

    pub(crate) fn covers(&self, term: &str) -> bool {
        if self.longer { term.starts_with(&self.term) } else { term == self.term }
    }
}

impl Query {
    pub(crate) fn read(db: &Connection, text: &str) -> Result<Self> {
        let typed = text.split(|c: char| c.is_whitespace() || ",;，。、；？！".contains(c));
        let typed: Vec<&str> =
            typed.map(|w| w.trim_matches(|c: char| !c.is_alphanumeric())).collect();
        let mut pieces: Vec<(usize, String, PieceKind)> = Vec::new();
        for (at, word) in typed.iter().enumerate().take(4 * MOST_PARTS) {
            words::split(word, &mut |piece, role| pieces.push((at, piece.to_owned(), role)));
        }
        let only_fillers = pieces.iter().all(|(_, piece, _)| words::is_filler(piece));

        let mut query = Self { words: Vec::new(), parts: Vec::new() };
        for (position, (at, piece, role)) in pieces.iter().enumerate() {
            let own = Variant::of(piece, 1.0);
            let repeats = query.parts.iter().any(|part| part.forms[0].term == own.term);
            if repeats || (words::is_filler(piece) && !only_fillers) {
                continue;
            }
            let mut forms = vec![own];
            if *role == PieceKind::Word {
                // "roll back" for "rollback".
                let word = |at: usize| pieces.get(at).filter(|(.., role)| *role == PieceKind::Word);
                let before =
                    position.checked_sub(1).and_then(word).map(|it| format!("{}{piece}", it.1));
                let after = word(position + 1).map(|it| format!("{piece}{}", it.1));
                forms.extend(before.iter().chain(&after).map(|joined| Variant::of(joined, 1.0)));
            }
            if query.words.last().is_none_or(|last| last != typed[*at]) {
                query.words.push(typed[*at].to_owned());
            }
            let word = query.words.len() - 1;
            let part = |forms, weight| QueryPart { word, role: *role, weight, forms };
            match role {
                PieceKind::Word => {
                    let wanted = widened(db, piece, forms)?;
                    let share = 1.0 / (wanted.len() as f32).sqrt();
                    query.parts.extend(wanted.into_iter().map(|forms| part(forms, share)));
                }
                PieceKind::Character => query.parts.push(part(forms, CHARACTER)),
                PieceKind::Whole | PieceKind::Pair => query.parts.push(part(forms, 1.0)),
            }
            if query.parts.len() >= MOST_PARTS {
                break;
            }
        }
        Ok(query)
    }
}

/// The forms of a word; or those of its two halves, if only they are known.
fn widened(db: &Connection, word: &str, mut forms: Vec<Variant>) -> Result<Vec<Vec<Variant>>> {
    if !allows_typos(word) {
        return Ok(vec![forms]);
    }
    let term = forms[0].term.clone();
    if !postings::exists(db, &term)? {
        let corrections = corrections(db, word)?;
        if corrections.is_empty() {
            // "rollback" for "roll back".
            for (start, end) in (3..word.len() - 1).filter_map(|at| word.split_at_checked(at)) {
                let halves = [start, end].map(|half| Variant::of(half, 1.0));
                if postings::exists(db, &halves[0].term)? && postings::exists(db, &halves[1].term)?
                {
                    return Ok(halves.into_iter().map(|half| vec![half]).collect());
                }
            }
        }
        forms.extend(corrections.iter().map(|word| Variant::of(word, TYPO)));
    }
    // "auth" for "authentication", and "configuration" for "config".
    if term.len() >= SHORTEST_PREFIX {
        let form =
            |term: &str, longer| Variant { term: term.into(), worth: LONGER_OR_SHORTER, longer };
        let starts = (SHORTEST_PREFIX..term.len()).rev().take(6).filter_map(|end| term.get(..end));
        forms.extend(starts.map(|start| form(start, false)).chain([form(&term, true)]));
    }
    Ok(vec![forms])
}

/// Whether a word can be mistyped, or be what a typo meant. Numbers and short words cannot.
pub(crate) fn allows_typos(word: &str) -> bool {
    (4..=30).contains(&word.chars().count()) && word.chars().all(char::is_alphabetic)
}

/// The known words nearest to one that no item holds: one slip away, or two for a long word.
fn corrections(db: &Connection, word: &str) -> rusqlite::Result<Vec<String>> {
    let length = word.chars().count() as u32;
    let slips = if length >= 9 { 2 } else { 1 };
    // Which letters it has. Each slip changes at most two, which rules out most words at once.
    let letters = |word: &str| word.chars().fold(0u32, |set, c| set | 1 << (c as u32 % 32));
    let (own, mut near) = (letters(word), Vec::new());
    let mut query = db.prepare_cached("SELECT word FROM words WHERE length BETWEEN ? AND ?")?;
    let mut rows = query.query([length - slips, length + slips])?;
    while let Some(row) = rows.next()? {
        let other = row.get_ref(0)?.as_str()?;
        // Among short words, one with another letter is most often another word.
        let most = if length == 4 { 1 } else { 2 * slips };
        if (own ^ letters(other)).count_ones() <= most {
            near.push((strsim::osa_distance(word, other), other.to_owned()));
            near.pop_if(|(distance, _)| *distance > slips as usize);
        }
    }
    let least = near.iter().map(|(distance, _)| *distance).min();
    let nearest = near.into_iter().filter(|(distance, _)| Some(*distance) == least);
    Ok(nearest.take(8).map(|(_, word)| word).collect())
}
