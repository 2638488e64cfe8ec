//! Which items hold a term, and how often.
//!
//! FTS5 holds one token for each term of an item: the term, `#`, and a letter each for its counts
//! in the title, the tags and the body. One scan of `term#…` then gives all that BM25 needs. FTS5's
//! own `bm25()` reads a row for each match, and gives no weight to a term that half of the items
//! hold, as most do in a young knowledge base.

use std::collections::HashMap;

use rusqlite::{Connection, Result};

use crate::words::{self, PieceKind};

/// Beyond this a count makes no difference to a score.
const MOST: u8 = 25;

#[derive(Clone, Copy)]
pub(crate) enum Field {
    Title,
    Tags,
    Body,
}

/// By [`Field`].
pub(crate) type Counts = [u8; 3];

/// Counts the terms of one item after another, and remembers each word's stem between them.
#[derive(Default)]
pub(crate) struct Counter {
    /// For each word as written, an index into `terms`.
    words: HashMap<Box<str>, usize>,
    numbers: HashMap<Box<str>, usize>,
    terms: Vec<(Box<str>, Counts)>,
    touched: Vec<usize>,
}

impl Counter {
    /// Gives the number of words in the text.
    pub(crate) fn add(&mut self, field: Field, text: &str) -> u32 {
        let mut length = 0;
        words::split(text, &mut |piece, role| {
            length += u32::from(matches!(role, PieceKind::Word | PieceKind::Pair));
            let number = self.words.get(piece).copied().unwrap_or_else(|| self.learn(piece));
            let counts = &mut self.terms[number].1;
            if *counts == Counts::default() {
                self.touched.push(number);
            }
            counts[field as usize] = MOST.min(counts[field as usize] + 1);
        });
        length
    }

    fn learn(&mut self, word: &str) -> usize {
        let term: Box<str> = words::stem(word).into();
        let number = *self.numbers.entry(term.clone()).or_insert_with(|| {
            self.terms.push((term, Counts::default()));
            self.terms.len() - 1
        });
        self.words.insert(word.into(), number);
        number
    }

    /// The tokens of what was added since the last call.
    pub(crate) fn take(&mut self) -> String {
        let mut tokens = String::new();
        for number in self.touched.drain(..) {
            let (term, counts) = &mut self.terms[number];
            tokens.extend([term, "#"]);
            tokens.extend(std::mem::take(counts).map(|count| char::from(b'a' + count)));
            tokens.push(' ');
        }
        tokens
    }

    /// Every word seen so far.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        self.words.keys().map(AsRef::as_ref)
    }
}

/// The number and counts of every item that holds `term`. With `longer`, of those that hold a term
/// which starts with it and goes on.
pub(crate) fn scan(db: &Connection, term: &str, longer: bool) -> Result<Vec<(u32, Counts)>> {
    // `$` comes right after `#`, and before every letter and digit.
    let range = if longer { ["$", "\u{10ffff}"] } else { ["#", "$"] };
    let mut query =
        db.prepare_cached("SELECT doc, term FROM postings WHERE term BETWEEN ? AND ?")?;
    let rows = query.query_map(range.map(|end| [term, end].concat()), |row| {
        let letters = row.get_ref(1)?.as_bytes()?.last_chunk::<3>();
        Ok(Some(row.get(0)?).zip(letters.map(|all| all.map(|it| it.wrapping_sub(b'a')))))
    });
    rows?.filter_map(Result::transpose).collect()
}

pub(crate) fn exists(db: &Connection, term: &str) -> Result<bool> {
    let mut query = db.prepare_cached("SELECT 1 FROM postings WHERE term BETWEEN ? AND ?")?;
    query.exists(["#", "$"].map(|end| [term, end].concat()))
}
