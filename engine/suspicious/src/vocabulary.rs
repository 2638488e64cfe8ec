//! Knows which concepts a phrase stands for. `build.rs` makes its tables from `vocabulary.txt`.

use crate::tokens::{Tokens, hash};

/// A set of concepts, with one bit for each section of the vocabulary.
pub(crate) type Concepts = u128;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// Gives no concepts for what only begins a phrase, and `None` for what begins none.
fn look_up(phrase: &str) -> Option<Concepts> {
    let index = HASHES.binary_search(&hash(phrase)).ok()?;
    Some(SETS[usize::from(SET_OF_HASH[index])])
}

/// The concepts in `one|other`.
pub(crate) fn named(names: &str) -> Concepts {
    let index = |name| NAMES.iter().position(|it| *it == name);
    let bit = |name| 1 << index(name).unwrap_or_else(|| panic!("no concept is named {name}"));
    names.split('|').fold(0, |all, name| all | bit(name))
}

/// The phrases that start at the token `start`, shortest first: their end and their concepts.
pub(crate) fn phrases_at(tokens: &Tokens, start: usize) -> impl Iterator<Item = (usize, Concepts)> {
    let mut goes_on = true;
    let phrases = (start + 1..).map_while(move |end| {
        let phrase = tokens.phrase(start..end).filter(|_| goes_on)?;
        let known = look_up(phrase);
        goes_on = known.is_some();
        Some((end, known.filter(|&it| it != 0).or_else(|| uninflected(phrase))))
    });
    phrases.filter_map(|(end, concepts)| Some((end, concepts?)))
}

/// The concepts of a phrase whose last word has an English ending.
fn uninflected(phrase: &str) -> Option<Concepts> {
    let stem = ["ing", "ed", "es", "s"].iter().find_map(|it| phrase.strip_suffix(it))?;
    // Too short a stem is another word: `its`, `using`, `need`.
    let last_word = stem.rsplit(' ').next().filter(|it| it.len() >= 3)?;
    let is_doubled = matches!(last_word.as_bytes(), [.., a, b] if a == b && a.is_ascii());
    let concepts = |base: &str| look_up(base).filter(|&it| it != 0);
    concepts(&[stem, "e"].concat())
        .or_else(|| concepts(stem))
        .or_else(|| concepts(&stem[..stem.len() - usize::from(is_doubled)]).filter(|_| is_doubled))
}
