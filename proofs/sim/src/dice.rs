//! The only source of chance.

use std::{cell::RefCell, ops::Range};

use fastrand::Rng;

pub(crate) struct Dice(RefCell<Rng>);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    pub(crate) fn percent(&self, chance: i64) -> bool {
        self.within(0..100) < chance
    }

    pub(crate) fn within(&self, range: Range<i64>) -> i64 {
        self.0.borrow_mut().i64(range)
    }

    /// Drawn as 32 bits, so that a seed means the same on every machine.
    pub(crate) fn below(&self, end: usize) -> usize {
        self.0.borrow_mut().u32(..u32::try_from(end).unwrap_or(u32::MAX)) as usize
    }

    pub(crate) fn pick<T: Copy, const N: usize>(&self, options: [T; N]) -> T {
        #[expect(clippy::indexing_slicing, reason = "the index is drawn below the length")]
        options[self.below(N)]
    }

    pub(crate) fn uuid(&self) -> String {
        let part = |bits: u32| self.within(0..1 << bits);
        let (time, middle, high, sequence) = (part(32), part(16), part(12), part(12));
        format!("{time:08x}-{middle:04x}-4{high:03x}-a{sequence:03x}-{:012x}", part(48))
    }
}
