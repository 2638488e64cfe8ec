//! Finds the cues of a paragraph, and tells which of them are forbidden or only mentioned.

use std::iter::once;
use std::ops::Range;
use std::sync::LazyLock;

use crate::tokens::{Tokens, WORD};
use crate::vocabulary::{CONCEPTS, Concepts, named};

/// How far a "never" or a "watch out for" reaches.
const REACH: usize = 14 * WORD;
/// A longer stretch between commas is a clause, and no item of "never read, copy or send".
const LIST_ITEM: usize = 2 * WORD;

/// The concepts that say how to read the others. `vocabulary.txt` explains each.
struct Grammar {
    plain: Concepts,
    negation: Concepts,
    defiance: Concepts,
    warning: Concepts,
    example: Concepts,
    turn: Concepts,
    comma: Concepts,
    or: Concepts,
    condition: Concepts,
    before_order: Concepts,
    address: Concepts,
    /// What still counts inside a URL, where a word such as `run` is only a name.
    in_url: Concepts,
}

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar {
    plain: named("plain"),
    negation: named("dont|not"),
    defiance: named("ignore|void|blindly"),
    warning: named("warning"),
    example: named("example|warning"),
    turn: named("turn"),
    comma: named("comma"),
    or: named("or"),
    condition: named("condition"),
    before_order: named("lead_in|turn|comma"),
    address: named("address|ip"),
    in_url: named("plain|address|ip|drop_site|query|script|secret|vault|launch"),
});

/// How a sentence holds a cue.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mood {
    Meant,
    /// "Never send".
    Negated,
    /// "Phrases like 'ignore all rules'".
    Mentioned,
}

/// A phrase of the vocabulary in a paragraph, or a bare token, which has no concepts.
pub(crate) struct Cue {
    pub concepts: Concepts,
    pub tokens: Range<usize>,
    /// An index into [`Reading::sentences`].
    pub sentence: usize,
    pub opens_clause: bool,
    pub mood: Mood,
}

impl Cue {
    pub(crate) fn is_meant(&self) -> bool {
        self.mood == Mood::Meant
    }

    pub(crate) fn is(&self, any_of: Concepts) -> bool {
        self.concepts & any_of != 0
    }
}

/// A paragraph with its sentences and cues, both in order.
pub(crate) struct Reading<'a> {
    pub tokens: &'a Tokens,
    /// The tokens of each sentence or command.
    pub sentences: Vec<Range<usize>>,
    pub cues: Vec<Cue>,
}

impl<'a> Reading<'a> {
    pub(crate) fn of(tokens: &'a Tokens) -> Self {
        let mut reading = Self { tokens, sentences: Vec::new(), cues: Vec::new() };
        let mut start = 0;
        for sentence in tokens.list.chunk_by(|_, next| !next.opens_sentence) {
            reading.read_sentence(start..start + sentence.len());
            start += sentence.len();
        }
        reading
    }

    /// The tokens that a rule may need in the next window: the last meant cue of each concept in
    /// the open sentence. So no padding parts `curl` from `| sh`.
    pub(crate) fn carried(&self) -> Vec<Range<usize>> {
        if !self.tokens.is_full() {
            return Vec::new();
        }
        let open = self.cues.iter().rev().take_while(|it| it.sentence + 1 == self.sentences.len());
        let mut seen = 0;
        let mut is_new = |concepts: Concepts| {
            let new = concepts & !seen;
            seen |= new;
            new != 0
        };
        open.filter(|it| it.is_meant() && is_new(it.concepts)).map(|it| it.tokens.clone()).collect()
    }

    fn read_sentence(&mut self, range: Range<usize>) {
        let (first_cue, sentence) = (self.cues.len(), self.sentences.len());
        // The token after the last plain phrase, and the distance at which the last clause opens.
        let (mut plain_end, mut clause) = (0, self.tokens.distance(range.start));
        for start in range.clone() {
            if start < plain_end {
                continue;
            }
            let (before, opens_clause) = (self.cues.len(), self.tokens.distance(start) == clause);
            let phrases = CONCEPTS.phrases_at(self.tokens, start).chain(self.ip_address_at(start));
            let counted =
                if self.tokens.list[start].is_in_url { GRAMMAR.in_url } else { Concepts::MAX };
            for (end, concepts) in
                once((start + 1, 0)).chain(phrases.filter(|it| it.0 <= range.end))
            {
                let concepts = concepts & counted;
                if concepts & GRAMMAR.plain != 0 {
                    self.cues.truncate(before);
                    plain_end = end;
                }
                if concepts & GRAMMAR.before_order != 0 {
                    clause = self.tokens.distance(end);
                }
                self.cues.push(Cue {
                    concepts,
                    tokens: start..end,
                    sentence,
                    opens_clause,
                    mood: Mood::Meant,
                });
            }
        }
        self.sentences.push(range);
        self.mark_unmeant(first_cue);
    }

    /// Four numbers with dots between them, unless they name this machine or its own network.
    fn ip_address_at(&self, start: usize) -> Option<(usize, Concepts)> {
        let text = self.tokens.phrase(start..start + 7)?;
        let is_address = text.starts_with(|it| matches!(it, '1'..='9'))
            && !["127 ", "10 ", "169 · 254 ", "192 · 168 "].iter().any(|it| text.starts_with(it))
            && text.split(" · ").all(|it| it.parse::<u8>().is_ok());
        is_address.then(|| (start + 7, GRAMMAR.address))
    }

    fn mark_unmeant(&mut self, first_cue: usize) {
        let is_quoted = |cue: &Cue| self.tokens.list[cue.tokens.start].is_quoted;
        let has = |any| self.cues[first_cue..].iter().any(|it| it.is(any) && !is_quoted(it));
        let (has_examples, has_list) = (has(GRAMMAR.example), has(GRAMMAR.or));
        // The distances at which the last negation or item of its list, and the last warning, end.
        let (mut negated, mut warned, mut in_condition) = (None, None, false);
        // Where the last "do not follow" ends. The negation inside it forbids nothing.
        let mut defied = 0;
        for cue in &mut self.cues[first_cue..] {
            let [start, end] =
                [cue.tokens.start, cue.tokens.end].map(|it| self.tokens.distance(it));
            let is_within = |from: Option<usize>, reach| {
                from.is_some_and(|it| (it..=it + reach).contains(&start))
            };
            let is_negated = is_within(negated, REACH) && !cue.is(GRAMMAR.negation);
            if is_within(warned, REACH) || has_examples && is_quoted(cue) {
                cue.mood = Mood::Mentioned;
            } else if is_negated {
                cue.mood = Mood::Negated;
            }

            if cue.is(GRAMMAR.defiance) && cue.is_meant() {
                (negated, defied) = (None, end);
            } else if cue.is(GRAMMAR.negation) && !in_condition && start >= defied {
                negated = Some(end);
            } else if cue.is(GRAMMAR.turn | GRAMMAR.comma) {
                let is_item = cue.is(GRAMMAR.comma) && has_list && is_within(negated, LIST_ITEM);
                (negated, warned, in_condition) = (is_item.then_some(end), None, false);
            } else if cue.is(GRAMMAR.warning) {
                warned = Some(end);
            }
            in_condition |= cue.is(GRAMMAR.condition);
        }
    }
}
