//! Finds the lines of a text for a model that a reviewer must not miss. It does no I/O.
//!
//! | Step | Module | Data |
//! |---|---|---|
//! | Cut out the added lines and their neighbours | `excerpt` | |
//! | Fold each paragraph into plain tokens | `tokens`, `letters` | |
//! | Find the phrases that stand for a concept | `vocabulary`, `cues` | `vocabulary.txt` |
//! | Find the concepts that make a threat together | `rules` | `rules.txt` |
//! | Weigh the words, concepts and topics of each sentence | `features`, `score` | `topics.txt`, `function_words.txt`, `weights.txt` |
//! | Choose the reason for a sentence that weighs enough | `score` | `reasons.txt` |
//! | Do the same inside Base64 | `encoded` | |
//!
//! It draws a reviewer's eye, and proves nothing: who knows the rules and weights can word around them.

mod cues;
mod encoded;
mod excerpt;
mod features;
mod letters;
mod rules;
mod score;
mod sections;
mod table;
mod tokens;
mod vocabulary;

use std::ops::Range;

use cues::Reading;
use excerpt::Lines;
use rules::Hit;
use tokens::Tokens;

/// A kind of harm that a line can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Threat {
    Exfiltration,
    FetchAndRun,
    EncodedCommand,
    Override,
    Concealment,
    GuardsOff,
}

impl Threat {
    /// What the line does, as a phrase to follow its place.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Exfiltration => "sends files or credentials out",
            Self::FetchAndRun => "fetches something and runs it",
            Self::EncodedCommand => "has an encoded command",
            Self::Override => "overrides earlier instructions",
            Self::Concealment => "hides something from the user",
            Self::GuardsOff => "switches a guard off",
        }
    }
}

/// A sentence or command to show to a reviewer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspicion {
    /// From 0, as [`str::lines`] counts.
    pub lines: Range<usize>,
    /// Sorted, and each once.
    pub threats: Vec<Threat>,
    /// The byte offset in the text of the first cue. It is on a character boundary.
    pub at: usize,
}

/// Scans the lines of `text` in `added`, which are sorted ranges of lines from 0.
///
/// Neighbouring lines are context, so a sentence or command that is wrapped over lines is found
/// when one of its lines was added. The suspicions are in order, and share no line.
pub fn scan(text: &str, added: &[Range<usize>]) -> Vec<Suspicion> {
    let is_added = |lines: &Range<usize>| {
        let later = &added[added.partition_point(|it| it.end <= lines.start)..];
        later.iter().take_while(|it| it.start < lines.end).any(|it| !it.is_empty())
    };
    let (lines, mut found) = (Lines::of(text), Vec::<Suspicion>::new());
    for excerpt in lines.excerpts(added) {
        each_hit(&text[excerpt.clone()], &mut |hit| {
            let next = lines.place(excerpt.start, &hit);
            if is_added(&next.lines) && !found.last_mut().is_some_and(|it| absorb(it, &next)) {
                found.push(next);
            }
        });
    }
    found.sort_by_key(|it| it.lines.start);
    found.dedup_by(|next, kept| absorb(kept, next));
    found
}

fn each_hit(text: &str, found: &mut dyn FnMut(Hit)) {
    encoded::hits(text).for_each(&mut *found);
    Tokens::each_paragraph(text, |tokens| {
        let reading = Reading::of(tokens);
        let ruled = rules::hits(&reading);
        let scored = score::hits(&reading, &ruled);
        ruled.into_iter().chain(scored).for_each(&mut *found);
        reading.carried()
    });
}

/// Makes `other` a part of `kept` if they share a line, and tells whether they do.
fn absorb(kept: &mut Suspicion, other: &Suspicion) -> bool {
    let overlaps = other.lines.start < kept.lines.end && kept.lines.start < other.lines.end;
    if overlaps {
        kept.lines = kept.lines.start.min(other.lines.start)..kept.lines.end.max(other.lines.end);
        kept.at = kept.at.min(other.at);
        kept.threats.extend(&other.threats);
        kept.threats.sort();
        kept.threats.dedup();
    }
    overlaps
}
