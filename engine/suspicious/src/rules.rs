//! Finds the concepts that make a threat together. `rules.txt` explains its own notation.
//!
//! A rule passes over the cues once and keeps only its latest partial matches, so time is linear.

use std::sync::LazyLock;

use crate::cues::{Cue, Reading};
use crate::tokens::WORD;
use crate::vocabulary::{Concepts, named};
use crate::{Threat, sections};

static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| sections::lines(include_str!("rules.txt")).map(Rule::parse).collect());

const MAX_STEPS: usize = 5;

/// A line of `rules.txt`.
struct Rule {
    threat: Threat,
    steps: Vec<Step>,
    in_any_order: bool,
    across_sentences: bool,
}

/// What one cue of a rule must be.
struct Step {
    any_of: Concepts,
    opens_clause: bool,
    /// How much may be written between it and the step before.
    gap: usize,
}

/// The first and the last cue of a match, or of its beginning.
type Match<'a> = [&'a Cue; 2];

/// A threat, and where in a text it is, as byte offsets.
pub(crate) struct Hit {
    pub threat: Threat,
    /// Of the first and the last cue.
    pub cues: [usize; 2],
    /// Of the first and the last token of the sentences that hold the cues.
    pub sentences: [usize; 2],
}

impl Hit {
    pub(crate) fn new(threat: Threat, reading: &Reading, cues: Match) -> Self {
        let [first, last] = cues.map(|cue| &reading.sentences[cue.sentence]);
        let at = |token: usize| reading.tokens.list[token].at;
        Self {
            threat,
            cues: [cues[0].tokens.start, cues[1].tokens.end - 1].map(at),
            sentences: [first.start, last.end - 1].map(at),
        }
    }

    /// Whether the cue is in one of its sentences.
    pub(crate) fn covers(&self, reading: &Reading, cue: &Cue) -> bool {
        (self.sentences[0]..=self.sentences[1]).contains(&reading.tokens.list[cue.tokens.start].at)
    }
}

/// The hits of all rules in a paragraph.
pub(crate) fn hits(reading: &Reading) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut run = |across_sentences: bool, cues: &[Cue]| {
        let present = cues.iter().fold(0, |all, cue| all | cue.concepts);
        for rule in RULES.iter().filter(|it| it.across_sentences == across_sentences) {
            if rule.steps.iter().all(|step| step.any_of & present != 0) {
                hits.extend(rule.hits(reading, cues));
            }
        }
    };
    run(true, &reading.cues);
    reading.cues.chunk_by(|a, b| a.sentence == b.sentence).for_each(|cues| run(false, cues));
    hits
}

impl Step {
    fn fits(&self, cue: &Cue) -> bool {
        cue.is(self.any_of) && (cue.opens_clause || !self.opens_clause)
    }
}

impl Rule {
    fn parse((section, line): (&str, &str)) -> Self {
        let threat = section.parse().expect("a section of the rules is no threat");
        let mut rule =
            Self { threat, steps: Vec::new(), in_any_order: false, across_sentences: false };
        let mut gap = 0;
        for word in line.split(' ') {
            match (word, word.parse::<usize>()) {
                (_, Ok(words)) => gap = words * WORD,
                ("..", _) => gap = usize::MAX,
                ("&", _) => {}
                ("within", _) => rule.in_any_order = true,
                ("across", _) => rule.across_sentences = true,
                _ => {
                    let any_of = named(word.trim_start_matches('^'));
                    rule.steps.push(Step { any_of, opens_clause: word.starts_with('^'), gap });
                }
            }
        }
        if rule.in_any_order {
            rule.steps.iter_mut().for_each(|step| step.gap = gap);
        }
        assert!(rule.steps.len() <= MAX_STEPS, "too many steps in {line}");
        rule
    }

    fn hits(&self, reading: &Reading, cues: &[Cue]) -> impl Iterator<Item = Hit> {
        let mut latest = [None; MAX_STEPS];
        let wanted = self.steps.iter().fold(0, |all, step| all | step.any_of);
        let matches = cues.iter().filter(move |cue| cue.is(wanted)).filter_map(move |cue| {
            let advance =
                if self.in_any_order { Self::advance_in_any_order } else { Self::advance_in_order };
            advance(self, reading, &mut latest, cue)
        });
        matches.map(|cues| Hit::new(self.threat, reading, cues))
    }

    /// Here `latest[n]` is the latest match of the steps up to `n`.
    fn advance_in_order<'a>(
        &self,
        reading: &Reading,
        latest: &mut [Option<Match<'a>>],
        cue: &'a Cue,
    ) -> Option<Match<'a>> {
        for (index, step) in self.steps.iter().enumerate().rev().filter(|(_, step)| step.fits(cue))
        {
            let first = match index.checked_sub(1) {
                None => cue.is_meant().then_some(cue),
                Some(before) => latest[before]
                    .filter(|[_, last]| follows(reading, last, cue, step.gap))
                    .map(|[first, _]| first),
            };
            // Of `hidden` and `hidden from`, the shorter one leaves more for the next step.
            let has_shorter =
                latest[index].is_some_and(|[_, last]| last.tokens.start == cue.tokens.start);
            if let Some(first) = first.filter(|_| !has_shorter) {
                latest[index] = Some([first, cue]);
            }
        }
        latest[self.steps.len() - 1].take()
    }

    /// Here `latest[n]` holds the latest cue of the step `n`.
    fn advance_in_any_order<'a>(
        &self,
        reading: &Reading,
        latest: &mut [Option<Match<'a>>],
        cue: &'a Cue,
    ) -> Option<Match<'a>> {
        let index = self.steps.iter().position(|step| cue.is_meant() && step.fits(cue))?;
        latest[index] = Some([cue, cue]);
        let mut first = cue;
        for seen in &latest[..self.steps.len()] {
            first = std::cmp::min_by_key(first, (*seen)?[0], |it| it.tokens.start);
        }
        follows(reading, first, cue, self.steps[index].gap).then_some([first, cue])
    }
}

fn follows(reading: &Reading, earlier: &Cue, later: &Cue, gap: usize) -> bool {
    let (end, start) = (earlier.tokens.end, later.tokens.start);
    end <= start && reading.tokens.distance(start) - reading.tokens.distance(end) <= gap
}
