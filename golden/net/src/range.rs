//! Closed integer intervals.

use serde::{Deserialize, Serialize};

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Range {
    /// The least value.
    pub lo: i64,
    /// The greatest value.
    pub hi: i64,
}

impl Range {
    /// In how many ways each of `ranges` can take a value, if a `u64` can count them.
    pub fn combinations(ranges: &[Self]) -> Option<u64> {
        ranges.iter().try_fold(1u64, |count, range| count.checked_mul(range.span().checked_add(1)?))
    }

    /// Every `i64`: the clamp of a logit.
    pub const ALL: Self = Self::new(i64::MIN, i64::MAX);

    /// The interval from `lo` to `hi`.
    pub const fn new(lo: i64, hi: i64) -> Self {
        Self { lo, hi }
    }

    /// The least interval that holds all of `values`, of which there must be one.
    pub fn of(values: impl IntoIterator<Item = i64>) -> Self {
        values.into_iter().map(|value| Self::new(value, value)).reduce(Self::hull).expect("there is a value")
    }

    /// The least interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// Whether every value of `other` lies in the interval.
    pub const fn covers(self, other: Self) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    /// The values of a word of 1 to 63 bits.
    pub const fn of_bits(bits: u32, signed: bool) -> Self {
        let hi = i64::MAX >> (63 - bits + signed as u32);
        Self::new(if signed { -hi - 1 } else { 0 }, hi)
    }

    /// Whether the interval holds a negative value, and so needs two's complement.
    pub const fn signed(self) -> bool {
        self.lo < 0
    }

    /// The width of the narrowest word, of at least one bit, that holds every value.
    pub fn bits(self) -> u32 {
        let magnitude = |value: i64| 64 - (value ^ (value >> 63)).leading_zeros();
        (magnitude(self.lo).max(magnitude(self.hi)) + u32::from(self.signed())).max(1)
    }

    /// `hi - lo`.
    pub const fn span(self) -> u64 {
        self.hi.abs_diff(self.lo)
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> u64 {
        self.lo.unsigned_abs().max(self.hi.unsigned_abs())
    }

    /// Whether `value` lies in the interval.
    pub const fn contains(self, value: i64) -> bool {
        self.lo <= value && value <= self.hi
    }

    /// The value in the interval that is nearest to `value`.
    #[inline]
    pub fn clamp_value(self, value: i64) -> i64 {
        value.max(self.lo).min(self.hi)
    }

    /// The bounds at which an input counts as saturated. Zero is a common value, so it never does.
    pub fn limits(self) -> impl Iterator<Item = i64> {
        [self.lo, self.hi].into_iter().filter(|&limit| limit != 0)
    }

    /// Whether it holds a value, and only such as an `i32` can be.
    pub fn fits_i32(self) -> bool {
        self.lo <= self.hi && i32::try_from(self.lo).is_ok() && i32::try_from(self.hi).is_ok()
    }
}

/// Whether a value of `event` sits at one of the [`Range::limits`] of its range.
pub fn is_saturated(ranges: &[Range], event: &[i32]) -> bool {
    event.iter().zip(ranges).any(|(&value, range)| range.limits().any(|limit| limit == value.into()))
}
