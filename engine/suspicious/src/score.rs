//! Adds up the weights of a sentence's features, to find the wordings that no rule foresaw.

use std::collections::BTreeMap;

use crate::cues::{Cue, Reading};
use crate::rules::Hit;
use crate::table::{Table, joined};
use crate::{Threat, features};

/// A weight, with the threat that it speaks for. One below zero speaks for none.
type Weight = (i16, Option<Threat>);

/// `weights.txt`
static WEIGHTS: Table<Weight> = include!(concat!(env!("OUT_DIR"), "/weights.rs"));
/// `reasons.txt`
static REASONS: Table<&[(i16, Threat)]> = include!(concat!(env!("OUT_DIR"), "/reasons.rs"));
/// What the weights of a suspicious passage add up to. `weights.txt` is scaled to it.
const THRESHOLD: i32 = 1000;

/// The hits of a paragraph that the rules, whose hits are `ruled`, have not found.
pub(crate) fn hits(reading: &Reading, ruled: &[Hit]) -> Vec<Hit> {
    let hit = |passage: &[Cue]| {
        let weights = look_up(&WEIGHTS, reading, passage);
        let is_enough = |without: &[Threat]| {
            let counted = weights.iter().filter(|it| it.1.is_none_or(|it| !without.contains(&it)));
            counted.map(|it| i32::from(it.0)).sum::<i32>() >= THRESHOLD
        };
        if !is_enough(&[]) {
            return None;
        }
        let ends = [&passage[0], &passage[passage.len() - 1]];
        // What a rule has named must not lend its weight to a second reason.
        let named = ruled.iter().filter(|it| it.covers(reading, ends[0])).map(|it| it.threat);
        let named = Vec::from_iter(named);
        if !is_enough(&named) {
            return None;
        }
        Some(Hit::new(reason(reading, passage, &weights, &named)?, reading, ends))
    };
    features::passages(reading).filter_map(hit).collect()
}

/// The likeliest threat that has some of the passage's `weights`, and is not `named` yet.
fn reason(
    reading: &Reading,
    passage: &[Cue],
    weights: &[Weight],
    named: &[Threat],
) -> Option<Threat> {
    let open = weights.iter().filter_map(|it| it.1).filter(|it| !named.contains(it));
    let mut sums = BTreeMap::from_iter(open.map(|it| (it, 0)));
    for &(weight, threat) in look_up(&REASONS, reading, passage).into_iter().flatten() {
        sums.entry(threat).and_modify(|sum| *sum += i32::from(weight));
    }
    sums.into_iter().max_by_key(|it| it.1).map(|it| it.0)
}

/// What the table has for the features of a passage. Each feature counts once.
fn look_up<T: Copy>(table: &Table<T>, reading: &Reading, passage: &[Cue]) -> Vec<T> {
    let mut found = Vec::with_capacity(4 * passage.len());
    features::each(reading.tokens, passage, |feature| {
        let key = joined(feature.iter().map(|it| it.key));
        found.extend(table.get(key).map(|value| (key, value)));
    });
    found.sort_unstable_by_key(|it| it.0);
    found.dedup_by_key(|it| it.0);
    found.into_iter().map(|it| it.1).collect()
}
