//! Which device owns a fingerprint, when a map is split between several.

use phaze_map::{Layout, Scheme};

/// The most devices that one map can be split between.
pub const MAX_SHARDS: usize = 64;

/// A number of devices: a power of two from 2 to [`MAX_SHARDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shards {
    bits: u32,
}

impl Shards {
    /// `count` devices, if a map can be split between that many.
    pub fn new(count: usize) -> Option<Self> {
        (count.is_power_of_two() && (2..=MAX_SHARDS).contains(&count)).then(|| Self { bits: count.ilog2() })
    }

    /// How many there are.
    pub fn count(self) -> usize {
        1 << self.bits
    }

    /// The width of a device's number.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The layout that each has of a map with the layout `whole`. A direct map keeps its size, since the code is
    /// still the address, and each has the whole fallback.
    pub fn layout(self, whole: Layout) -> Layout {
        let slots = if whole.scheme() == Scheme::Direct { whole.slots() } else { whole.slots() / self.count() };
        whole.with_slots(slots).expect("it is no larger")
    }

    /// For each bit of the owner's number, lowest first, the fingerprint bits that it is the parity of.
    /// Each spans the whole fingerprint, so a shard's keys still spread over all addresses of every bank.
    fn masks(self) -> impl DoubleEndedIterator<Item = u64> {
        (0..self.bits).map(move |first| (first..64).step_by(self.bits as usize).map(|bit| 1 << bit).sum())
    }

    /// The device that holds `fingerprint`, if any does.
    pub fn owner(self, fingerprint: u64) -> usize {
        self.masks().rev().fold(0, |owner, mask| (owner << 1) | ((fingerprint & mask).count_ones() as usize & 1))
    }
}
