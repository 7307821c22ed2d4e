//! A quantiser is a staircase in the integer sum before it. This finds the cheapest arithmetic with the same stairs.

use itertools::Itertools;
use phaze_net::{Range, Rounding};

use super::real::{snapped, snapped_sum};
use crate::float::round;

/// No value of the graph may reach this.
pub const REACH: i128 = 1 << 52;
/// A multiplier with at most so many significant bits is taken as it is.
const CHEAP_BITS: u32 = 8;
/// The most stairs that a multiplier is fitted to.
const MOST_STAIRS: u64 = 1 << 16;
/// Float32 cannot tell sums apart that differ by less than one part in two to this power.
const FLOAT_BITS: u32 = 22;
const MOST_SHIFT: u32 = 52;

/// `clamp(round((multiplier * sum + constant) / 2^shift))`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arithmetic {
    pub multiplier: i64,
    pub constant: i64,
    pub shift: u32,
    pub rounding: Rounding,
    pub clamp: Range,
}

impl Arithmetic {
    pub const IDENTITY: Self =
        Self { multiplier: 1, constant: 0, shift: 0, rounding: Rounding::Floor, clamp: Range::ALL };
}

/// `clamp(round(unit * sum + bias))` for the integers in `sums`. The unit is positive.
pub struct Stairs {
    pub unit: f64,
    pub bias: f64,
    pub sums: Range,
    pub rounding: Rounding,
    pub clamp: Range,
}

impl Stairs {
    /// None if its slope needs more bits than the arithmetic has.
    pub fn arithmetic(&self) -> Option<Arithmetic> {
        let levels = Range::new(self.level(self.sums.lo), self.level(self.sums.hi));
        if levels.span() == 0 {
            return self.checked(0, levels.lo.into(), 0, Rounding::Floor);
        }
        let binary = self.binary();
        let is_cheap = |found: &Arithmetic| found.multiplier >> found.multiplier.trailing_zeros() < 1 << CHEAP_BITS;
        binary.filter(is_cheap).or_else(|| self.fitted(levels)).or(binary)
    }

    fn level(&self, sum: i64) -> i64 {
        self.clamp.clamp_value(round(snapped_sum(self.unit * sum as f64 + self.bias), self.rounding))
    }

    fn checked(&self, multiplier: i128, constant: i128, shift: u32, rounding: Rounding) -> Option<Arithmetic> {
        let reach =
            multiplier.checked_mul(self.sums.magnitude().max(1).into())?.checked_add(constant.checked_abs()?)?;
        let (multiplier, constant) = (multiplier as i64, constant as i64);
        (reach < REACH).then_some(Arithmetic { multiplier, constant, shift, rounding, clamp: self.clamp })
    }

    /// The quantiser's own arithmetic, if its unit is a short binary fraction. The bias can be any number.
    fn binary(&self) -> Option<Arithmetic> {
        let (unit, bias) = (snapped(self.unit), snapped_sum(self.bias));
        let scaled = |value: f64, shift: u32| libm::ldexp(value, shift as i32);
        let shift = (0..=MOST_SHIFT).find(|&shift| scaled(unit, shift).fract() == 0.0)?;
        let with = |shift: u32, bias: f64, rounding| {
            self.checked(scaled(unit, shift) as i128, scaled(bias, shift).floor() as i128, shift, rounding)
        };
        match self.rounding {
            Rounding::Floor => with(shift, bias, Rounding::Floor),
            // Where no sum lies on a tie, adding a half is cheaper.
            Rounding::HalfEven if scaled(bias + 0.5, shift).fract() != 0.0 => with(shift, bias + 0.5, Rounding::Floor),
            Rounding::HalfEven => with(shift.max(1), bias, Rounding::HalfEven),
        }
    }

    /// The shortest multiplier for which some constant puts the stair to each of these `levels` on the same sum.
    fn fitted(&self, levels: Range) -> Option<Arithmetic> {
        if levels.span() > MOST_STAIRS {
            return None;
        }
        let first_sum = |level: i64| {
            let (mut below, mut first) = (self.sums.lo, self.sums.hi);
            while first - below > 1 {
                let middle = below.midpoint(first);
                *if self.level(middle) < level { &mut below } else { &mut first } = middle;
            }
            (i128::from(level), i128::from(first))
        };
        let stairs = (levels.lo + 1..=levels.hi).map(first_sum).collect_vec();
        if let [(level, first)] = stairs[..] {
            return self
                .checked(1, level - first, 0, Rounding::Floor)
                .map(|found| Arithmetic { clamp: levels, ..found });
        }
        let slack = stairs.iter().map(|stair| stair.1.abs()).max()? >> FLOAT_BITS;
        let with = |(shift, side): (u32, i128)| {
            let multiplier = (libm::ldexp(self.unit, shift as i32) as i128).checked_add(side)?;
            self.checked(multiplier, 0, shift, Rounding::Floor).filter(|_| multiplier > 0)?;
            let narrow = |(least, most): (i128, i128), &(level, first): &(i128, i128)| {
                let least = least.max((level << shift) - multiplier * (first + slack));
                let most = most.min((level << shift) - 1 - multiplier * (first - 1 - slack));
                (least <= most).then_some((least, most))
            };
            let (least, _) = stairs.iter().try_fold((i128::MIN, i128::MAX), narrow)?;
            self.checked(multiplier, least, shift, Rounding::Floor).map(|found| Arithmetic { clamp: levels, ..found })
        };
        (0..=MOST_SHIFT).cartesian_product([0, 1]).find_map(with)
    }
}

#[cfg(test)]
mod tests {
    use phaze_net::random::seeded;
    use rand::Rng;

    use super::*;

    #[test]
    fn the_arithmetic_gives_the_quantisers_level_for_every_sum() {
        let mut rng = seeded(1);
        for case in 0..600 {
            let (unit, bias) = match case % 3 {
                0 => (rng.random_range(0.001..3.0), rng.random_range(-20.0..20.0)),
                1 => (f64::from(rng.random_range(1..9)) / 16.0, rng.random_range(-20.0..20.0)),
                _ => (f64::from(rng.random_range(1..40)) / 8.0, f64::from(rng.random_range(-99..99)) / 16.0),
            };
            let rounding = if rng.random() { Rounding::Floor } else { Rounding::HalfEven };
            let clamp = Range::of_bits(rng.random_range(1..9), rng.random());
            let stairs = Stairs { unit, bias, sums: Range::new(-3000, 2000), rounding, clamp };
            let found = stairs.arithmetic().unwrap();
            for sum in -3000..=2000 {
                let own = found.rounding.shift_right(found.multiplier * sum + found.constant, found.shift);
                let wanted = clamp.clamp_value(round(unit * sum as f64 + bias, rounding));
                assert_eq!(found.clamp.clamp_value(own), wanted, "{unit} * {sum} + {bias}: {found:?}");
            }
        }
    }
}
