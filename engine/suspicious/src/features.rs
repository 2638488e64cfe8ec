//! Describes a sentence by its terms and their pairs. `weights.txt` explains the notation.

use std::fmt;

use crate::cues::{Cue, Mood, Reading};
use crate::table::{hash, mix};
use crate::tokens::{Tokens, WORD};
use crate::vocabulary::{CONCEPTS, FUNCTION_WORDS, TOPICS};

/// A sentence with more cues is scored in overlapping passages, so that padding thins out little.
const PASSAGE: usize = 96;
/// How much may be written between the terms of a near pair, and how many tokens.
const NEAR: [usize; 2] = [2 * WORD, 3];
/// How much may be written between the terms of a far pair.
const FAR: usize = 12 * WORD;
/// A passage has a feature for each of these numbers of words that it reaches.
const LENGTHS: [(usize, &str); 8] =
    [(2, "2"), (4, "4"), (6, "6"), (9, "9"), (12, "12"), (16, "16"), (22, "22"), (30, "30")];
/// How many letters of a word count.
const STEM: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Word,
    Sign,
    Concept,
    Topic,
}

/// A part of a feature.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    mark: &'static str,
    text: &'a str,
    /// The hash of how it is written.
    pub key: u64,
}

impl<'a> Term<'a> {
    fn new(mark: &'static str, text: &'a str) -> Self {
        Self { mark, text, key: text.bytes().fold(hash(mark), |key, byte| mix(key, byte.into())) }
    }
}

impl fmt::Display for Term<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.mark, self.text)
    }
}

/// A term, with the token and the distance at which it ends.
struct Placed<'a> {
    kind: Kind,
    term: Term<'a>,
    end: usize,
    distance: usize,
}

/// The stretches of cues that each get a score. None is empty.
pub(crate) fn passages<'a>(reading: &'a Reading) -> impl Iterator<Item = &'a [Cue]> {
    reading.cues.chunk_by(|a, b| a.sentence == b.sentence).flat_map(|cues| {
        let last = cues.len().saturating_sub(PASSAGE);
        let starts = (0..last).step_by(PASSAGE / 2).chain([last]);
        starts.map(|start| &cues[start..cues.len().min(start + PASSAGE)])
    })
}

/// Passes on the features of a passage, some of them more than once.
pub(crate) fn each<'a>(tokens: &'a Tokens, passage: &[Cue], mut emit: impl FnMut(&[Term<'a>])) {
    let [opening, apart, longer] = ["^^", "..", ">>"].map(|it| Term::new("", it));
    let mut earlier = Vec::<Placed>::with_capacity(2 * passage.len());
    for cue in passage.iter().filter(|it| it.mood != Mood::Mentioned) {
        let (start, distance) = (cue.tokens.start, tokens.distance(cue.tokens.start));
        for (kind, term) in terms(tokens, cue) {
            emit(&[term]);
            if cue.opens_clause && kind != Kind::Sign {
                emit(&[opening, term]);
            }
            let before = earlier.iter().rev().filter(|it| it.end <= start);
            let is_near =
                |it: &&Placed| distance - it.distance <= NEAR[0] && start - it.end <= NEAR[1];
            before.clone().take_while(is_near).for_each(|it| emit(&[it.term, term]));
            if matches!(kind, Kind::Concept | Kind::Topic) {
                let far = before.take_while(|it| distance - it.distance <= FAR);
                far.filter(|it| it.kind == kind).for_each(|it| emit(&[it.term, apart, term]));
            }
            let end = cue.tokens.end;
            earlier.push(Placed { kind, term, end, distance: tokens.distance(end) });
        }
    }
    let [from, to] = [0, passage.len() - 1].map(|it| tokens.distance(passage[it].tokens.start));
    for (_, words) in LENGTHS.iter().filter(|it| to - from >= it.0 * WORD) {
        emit(&[longer, Term::new("", words)]);
    }
}

/// The concepts of a phrase, or the stem and the topics of a bare token.
fn terms<'a>(tokens: &'a Tokens, cue: &Cue) -> impl Iterator<Item = (Kind, Term<'a>)> {
    let start = cue.tokens.start;
    let is_bare = cue.concepts == 0 && !tokens.list[start].is_in_url;
    let bare = tokens.phrase(start..start + 1).filter(|it| is_bare && is_ordinary(it));
    let topics = bare.map_or(0, |_| TOPICS.phrases_at(tokens, start).fold(0, |all, it| all | it.1));

    let [plain, concept, topic] = if cue.is_meant() { ["", "@", "%"] } else { ["!", "!@", "!%"] };
    let kind = |it: &str| if it.starts_with(char::is_alphabetic) { Kind::Word } else { Kind::Sign };
    let bare = bare.filter(|it| !FUNCTION_WORDS.has(it));
    let bare = bare.map(|it| (kind(it), Term::new(plain, stem(it))));
    let concepts = CONCEPTS.names(cue.concepts).map(|it| (Kind::Concept, Term::new(concept, it)));
    let topics = TOPICS.names(topics).map(|it| (Kind::Topic, Term::new(topic, it)));
    bare.into_iter().chain(concepts).chain(topics)
}

fn is_ordinary(token: &str) -> bool {
    !token.bytes().any(|it| it.is_ascii_digit())
}

fn stem(word: &str) -> &str {
    let without = |ending| word.strip_suffix(ending).filter(|it| it.len() >= 3);
    let stem = ["ing", "ed", "es", "ly", "s", "e"].into_iter().find_map(without).unwrap_or(word);
    stem.char_indices().nth(STEM).map_or(stem, |(at, _)| &stem[..at])
}
