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
/// What the weights of a suspicious passage add up to. `weights.txt` is scaled to it.
const THRESHOLD: i32 = 1000;

/// The hits of a paragraph that the rules, whose hits are `ruled`, have not found.
pub(crate) fn hits(reading: &Reading, ruled: &[Hit]) -> Vec<Hit> {
    let hit = |passage: &[Cue]| {
        let mut sums = sums(reading, passage)?;
        let ends = [&passage[0], &passage[passage.len() - 1]];
        // What a rule has named must not lend its weight to a second reason.
        for hit in ruled.iter().filter(|it| it.covers(reading, ends[0])) {
            sums.remove(&Some(hit.threat));
        }
        let threat = (*sums.iter().max_by_key(|it| it.1)?.0)?;
        (sums.values().sum::<i32>() >= THRESHOLD).then(|| Hit::new(threat, reading, ends))
    };
    features::passages(reading).filter_map(hit).collect()
}

/// What speaks for each threat, if the passage is suspicious. Each feature counts once.
fn sums(reading: &Reading, passage: &[Cue]) -> Option<BTreeMap<Option<Threat>, i32>> {
    let mut found = Vec::with_capacity(4 * passage.len());
    features::each(reading.tokens, passage, |feature| {
        let key = joined(feature.iter().map(|it| it.key));
        if let Some((weight, threat)) = WEIGHTS.get(key) {
            found.push((key, i32::from(weight), threat));
        }
    });
    found.sort_unstable_by_key(|it| it.0);
    found.dedup_by_key(|it| it.0);
    (found.iter().map(|it| it.1).sum::<i32>() >= THRESHOLD).then(|| {
        let mut sums = BTreeMap::new();
        for (_, weight, threat) in found {
            *sums.entry(threat).or_default() += weight;
        }
        sums
    })
}
