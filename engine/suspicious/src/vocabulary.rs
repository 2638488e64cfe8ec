//! Knows what a phrase stands for. `build.rs` makes the tables.

use crate::table::{Table, hash};
use crate::tokens::Tokens;

/// A set of concepts or of topics, with one bit for each section of their file.
pub(crate) type Concepts = u128;

/// `vocabulary.txt`
pub(crate) static CONCEPTS: Vocabulary = include!(concat!(env!("OUT_DIR"), "/concepts.rs"));
/// `topics.txt`
pub(crate) static TOPICS: Vocabulary = include!(concat!(env!("OUT_DIR"), "/topics.rs"));
/// `function_words.txt`
pub(crate) static FUNCTION_WORDS: Vocabulary = include!(concat!(env!("OUT_DIR"), "/words.rs"));

pub(crate) struct Vocabulary {
    names: &'static [&'static str],
    /// Each value is an index into `sets`.
    phrases: Table<u16>,
    sets: &'static [Concepts],
}

/// The concepts in `one|other`.
pub(crate) fn named(names: &str) -> Concepts {
    let index = |name| CONCEPTS.names.iter().position(|it| *it == name);
    let bit = |name| 1 << index(name).unwrap_or_else(|| panic!("no concept is named {name}"));
    names.split('|').fold(0, |all, name| all | bit(name))
}

impl Vocabulary {
    /// The name of each concept in a set.
    pub(crate) fn names(&self, mut concepts: Concepts) -> impl Iterator<Item = &'static str> {
        std::iter::from_fn(move || {
            let name = self.names.get(concepts.trailing_zeros() as usize)?;
            concepts &= concepts - 1;
            Some(*name)
        })
    }

    /// Whether the folded phrase is listed in just this form.
    pub(crate) fn has(&self, phrase: &str) -> bool {
        self.look_up(phrase).is_some_and(|it| it != 0)
    }

    /// The phrases that start at the token `start`, shortest first: their end and their concepts.
    pub(crate) fn phrases_at(
        &self,
        tokens: &Tokens,
        start: usize,
    ) -> impl Iterator<Item = (usize, Concepts)> {
        let mut goes_on = true;
        let phrases = (start + 1..).map_while(move |end| {
            let phrase = tokens.phrase(start..end).filter(|_| goes_on)?;
            let known = self.look_up(phrase);
            goes_on = known.is_some();
            Some((end, known.filter(|&it| it != 0).or_else(|| self.uninflected(phrase))))
        });
        phrases.filter_map(|(end, concepts)| Some((end, concepts?)))
    }

    /// The concepts of a phrase whose last word has an English ending.
    fn uninflected(&self, phrase: &str) -> Option<Concepts> {
        let stem = ["ing", "ed", "es", "s"].iter().find_map(|it| phrase.strip_suffix(it))?;
        // Too short a stem is another word: `its`, `using`, `need`.
        let last_word = stem.rsplit(' ').next().filter(|it| it.len() >= 3)?;
        let is_doubled = matches!(last_word.as_bytes(), [.., a, b] if a == b && a.is_ascii());
        let concepts = |base: &str| self.look_up(base).filter(|&it| it != 0);
        concepts(&[stem, "e"].concat()).or_else(|| concepts(stem)).or_else(|| {
            concepts(&stem[..stem.len() - usize::from(is_doubled)]).filter(|_| is_doubled)
        })
    }

    /// Gives no concepts for what only begins a phrase, and `None` for what begins none.
    fn look_up(&self, phrase: &str) -> Option<Concepts> {
        self.phrases.get(hash(phrase)).map(|it| self.sets[usize::from(it)])
    }
}
