//! How a feature becomes an integer.

use serde::{Deserialize, Serialize};

use crate::{Error, Range, Rounding, require};

/// A fixed-point format: the integer `raw` stands for `offset + step * raw`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Format {
    /// The integers that the port carries. They fit an `i32`.
    pub range: Range,
    /// The value of one unit; positive.
    pub step: f64,
    /// The value of zero.
    pub offset: f64,
    /// How a value between two steps is rounded.
    pub rounding: Rounding,
}

/// The result of converting one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantised {
    /// The integer.
    pub raw: i32,
    /// Whether the value lay outside the format and was clamped.
    pub saturated: bool,
}

/// One input of a trigger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's name, if the event file had one.
    pub name: Option<String>,
    /// Its integer format.
    pub format: Format,
}

impl Format {
    /// `ap_fixed<width, integer_bits>`, or `ap_ufixed` if not `signed`. It truncates, as those
    /// types do by default, but saturates where they would wrap.
    pub fn fixed(width: u32, integer_bits: i32, signed: bool) -> Result<Self, Error> {
        let widest = 31 + u32::from(signed);
        require!((1..=widest).contains(&width), "the width is {width}; expected 1 to {widest} bits");
        require!(integer_bits.unsigned_abs() <= 96, "there are {integer_bits} integer bits; expected -96 to 96");
        let step = 2f64.powi(integer_bits - width as i32);
        Ok(Self { range: Range::of_bits(width, signed), step, offset: 0.0, rounding: Rounding::Floor })
    }

    /// Checks a format that was read from a file or put together by hand.
    pub fn check(&self) -> Result<(), Error> {
        require!(self.range.fits_i32(), "the format's range {:?} does not fit 32 bits", self.range);
        require!(
            self.step > 0.0 && self.step.is_finite() && self.offset.is_finite(),
            "the format's step {} must be positive and its offset {} finite",
            self.step,
            self.offset
        );
        Ok(())
    }

    /// Converts `value`, which must not be NaN. Values outside the format saturate.
    #[inline]
    pub fn quantise(&self, value: f32) -> Quantised {
        let units = (f64::from(value) - self.offset) / self.step;
        let rounded = match self.rounding {
            Rounding::Floor => units.floor(),
            Rounding::HalfEven => units.round_ties_even(),
        };
        let raw = self.range.clamp_value(rounded as i64);
        Quantised { raw: raw as i32, saturated: raw != rounded as i64 }
    }

    /// The value that `raw` stands for.
    pub fn value(&self, raw: i32) -> f64 {
        self.offset + self.step * f64::from(raw)
    }
}
