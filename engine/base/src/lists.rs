//! Collects items without repeats, or by a key.

use std::collections::BTreeMap;

/// Each once, in the order given.
pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        seen.extend((!seen.contains(&item)).then_some(item));
        seen
    })
}

/// The values of each key, in the order given.
pub fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}
