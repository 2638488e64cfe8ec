//! SplitMix64, so that a seed means the same history whatever a dependency does.

pub(super) struct Dice {
    state: u64,
    marks: usize,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self { state: seed, marks: 0 }
    }

    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub(super) fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub(super) fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    pub(super) fn any<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        let mut all: Vec<T> = all.into_iter().collect();
        (!all.is_empty()).then(|| all.swap_remove(self.below(all.len())))
    }

    /// A word that no other text of this history has, such as `TEAM_7`.
    pub(super) fn mark(&mut self, author: &str) -> String {
        self.marks += 1;
        format!("{author}{}", self.marks)
    }
}
