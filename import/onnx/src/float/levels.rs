//! Trained quantisers.
//!
//! The integer graph rounds down or half to even. Every other mode is `sign * floor(sign * x + shift)` on either
//! side of zero, so a signed quantiser whose sides differ has two pieces.

use phaze_net::{Range, Rounding};

/// `sign * clamp(round(sign * x + shift), range)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub sign: f64,
    pub shift: f64,
    pub range: Range,
}

/// The integer for `x` is `gain * (the sum of the pieces) + offset`.
#[derive(Clone, Debug, PartialEq)]
pub struct Levels {
    pub pieces: Vec<Piece>,
    pub rounding: Rounding,
    pub gain: f64,
    pub offset: f64,
}

impl Levels {
    /// The nearest integer in `range`.
    pub fn nearest(range: Range) -> Self {
        Self::of(vec![Piece { sign: 1.0, shift: 0.0, range }], Rounding::HalfEven)
    }

    /// The plain sum of `pieces`.
    pub fn of(pieces: Vec<Piece>, rounding: Rounding) -> Self {
        Self { pieces, rounding, gain: 1.0, offset: 0.0 }
    }

    /// The next integer towards zero.
    pub fn towards_zero() -> Self {
        let side = |sign| Piece { sign, shift: 0.0, range: Range::new(0, i64::MAX) };
        Self::of(vec![side(1.0), side(-1.0)], Rounding::Floor)
    }

    /// -1 for a negative value, and else 1.
    pub fn bipolar() -> Self {
        let pieces = vec![Piece { sign: 1.0, shift: 1.0, range: Range::new(0, 1) }];
        Self { pieces, rounding: Rounding::Floor, gain: 2.0, offset: -1.0 }
    }

    pub fn integer(&self, x: f64) -> f64 {
        if self.offset != 0.0 {
            // Adding the shift would lose the sign of a tiny weight.
            return if x >= 0.0 { 1.0 } else { -1.0 };
        }
        let level = |piece: &Piece| piece.range.clamp_value(round(piece.sign * x + piece.shift, self.rounding));
        if x.is_nan() { x } else { self.pieces.iter().map(|piece| piece.sign * level(piece) as f64).sum() }
    }
}

pub fn round(value: f64, rounding: Rounding) -> i64 {
    match rounding {
        Rounding::Floor => value.floor() as i64,
        Rounding::HalfEven => value.round_ties_even() as i64,
    }
}
