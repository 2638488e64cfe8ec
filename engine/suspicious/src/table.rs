//! A hash table that `build.rs` lays out.

pub(crate) const BUCKETS: usize = 1 << 14;

pub(crate) struct Table<T: 'static> {
    /// Where the keys of each bucket start, and where the last ones end.
    pub starts: &'static [u16],
    pub keys: &'static [u64],
    pub values: &'static [T],
}

impl<T: Copy> Table<T> {
    pub(crate) fn get(&self, key: u64) -> Option<T> {
        let [start, end] = [0, 1].map(|it| usize::from(self.starts[bucket(key) + it]));
        (start..end).find(|&it| self.keys[it] == key).map(|it| self.values[it])
    }
}

/// Keys in order have their buckets in order.
pub(crate) fn bucket(key: u64) -> usize {
    (key >> (u64::BITS - BUCKETS.ilog2())) as usize
}

pub(crate) fn hash(text: &str) -> u64 {
    text.bytes().fold(1, |key, byte| mix(key, byte.into()))
}

/// The key of `part` after what `key` stands for.
pub(crate) fn mix(key: u64, part: u64) -> u64 {
    (key.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The key of a feature, from the hashes of its terms.
pub(crate) fn joined(terms: impl Iterator<Item = u64>) -> u64 {
    terms.fold(1, mix)
}
