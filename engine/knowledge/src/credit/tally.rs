//! The counts that are kept for each resource and each document.

use std::collections::BTreeMap;

/// What was done with one resource or document. Times are in seconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    /// How often it was used or recalled, and when last.
    pub(super) times: i64,
    pub(super) last: Option<i64>,
    /// Votes up less votes down.
    pub(super) net: i64,
    pub(super) last_upvoted: Option<i64>,
}

/// By a resource's address, or by a document's id.
pub(super) type Tallies<K> = BTreeMap<K, Tally>;

impl Tally {
    pub(super) fn once(at: i64) -> Self {
        Self { times: 1, last: Some(at), ..Self::default() }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.times = self.times.saturating_add(other.times);
        self.last = self.last.max(other.last);
        self.net = self.net.saturating_add(other.net);
        self.last_upvoted = self.last_upvoted.max(other.last_upvoted);
    }
}

pub(super) fn merge<K: Ord>(all: &mut Tallies<K>, more: impl IntoIterator<Item = (K, Tally)>) {
    more.into_iter().for_each(|(key, tally)| all.entry(key).or_default().add(tally));
}
