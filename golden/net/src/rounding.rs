//! The two ways in which integers round.

use serde::{Deserialize, Serialize};

/// How a quotient becomes an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// Toward minus infinity.
    Floor,
    /// To the nearest integer, and to the even one on a tie.
    HalfEven,
}

impl Rounding {
    /// `value / 2^shift`, rounded. Both `|value|` and `2^shift` must be below 2^62.
    #[inline]
    pub fn shift_right(self, value: i64, shift: u32) -> i64 {
        match self {
            Self::HalfEven if shift > 0 => (value + (1 << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift,
            _ => value >> shift,
        }
    }
}
