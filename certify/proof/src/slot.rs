//! One clamped neuron on one event, as range-checked numbers.
//!
//! The scaled sums `y` that round to `a` form an interval from `start(a)` to `start(a) + last(a)`.
//! The neuron gives `a = lo + output` exactly if, with `0 <= output <= span` and `0 <= remainder <= last(a)`,
//!
//! ```text
//! y = start(a) + remainder + 2^unit * excess * (2 * output / span - 1)
//! 0 = excess * output * (span - output)
//! ```
//!
//! for some `excess >= 0`: the interval is extended downward at the lower bound and upward at the upper.
//! The second equation is the STARK's clamp constraint. All the rest is linear in the parts and in
//! `excess * output`, so the verifier checks it on their sums over a batch, with each neuron's own constants.

use std::ops::Index;

use phaze_net::{Range, Rounding};
use winter_math::FieldElement;

use crate::{
    Checked,
    architecture::Activation,
    ensure,
    field::{Cell, F, Q, int},
};

/// `|y| + |start + remainder|` stays within this. So does a logit, which thus equals no other `i64` in the field.
const REACH: u64 = 1 << 62;
/// `2^unit * excess` stays below 2 to this power. With [`REACH`], no equation can wrap around the prime.
pub const EXCESS_BITS: u32 = 63;

/// The numbers in a slot. The last four are there only if some neuron of the model needs them.
#[derive(Clone, Copy)]
pub enum Part {
    Output,
    Excess,
    Remainder,
    /// `span - output`, unless every span fills the output's bits.
    OutputRoom,
    /// `last - remainder`, unless every neuron can be scaled so that `last` fills the remainder's bits.
    RemainderRoom,
    /// The lowest bit of `a`, which settles ties when rounding half to even.
    Parity,
    /// The rest of `output + (lo mod 2)`, which shows the parity to be right.
    Half,
}

pub const PARTS: usize = 7;

/// One value for each [`Part`].
#[derive(Clone, Copy)]
pub struct Parts<T>(pub [T; PARTS]);

impl<T> Index<Part> for Parts<T> {
    type Output = T;

    fn index(&self, part: Part) -> &T {
        &self.0[part as usize]
    }
}

/// The constants of one clamped neuron.
pub struct Slot {
    /// The neuron's own, or both raised by the same power of two.
    multiplier: i64,
    shift: u32,
    clamp: Range,
    half_even: bool,
    reach: u128,
    over_multiplier: F,
    over_span: F,
}

impl Slot {
    /// A neuron whose biased sum has a magnitude of at most `sum_bound`.
    pub fn new(neuron: &Activation, rounding: Rounding, sum_bound: u64) -> Checked<Self> {
        let &Activation { multiplier, shift, clamp } = neuron;
        let reach = scaled_bound(neuron, sum_bound)? + (u128::from(clamp.magnitude() + 1) << shift);
        ensure!(reach <= REACH.into(), "its scaled sum and shifted clamp can pass 2^62; use a smaller shift or clamp");
        let half_even = rounding == Rounding::HalfEven && shift > 0;
        let (over_multiplier, over_span) = (int(multiplier).inv(), F::new(clamp.span()).inv());
        Ok(Self { multiplier, shift, clamp, half_even, reach, over_multiplier, over_span })
    }

    /// Chooses the bits of each part for all `slots`, with room for the worst excess.
    pub fn unify(slots: &mut [Self]) -> Parts<u32> {
        let highest = |slots: &[Self], value: fn(&Self) -> u32| slots.iter().map(value).max().unwrap_or(0);
        let output = highest(slots, |slot| bits(slot.clamp.span())).max(1);
        let remainder = highest(slots, |slot| slot.shift + u32::from(slot.half_even));
        let ties = slots.iter().any(|slot| slot.half_even);
        let spans_fill = slots.iter().all(|slot| slot.clamp.span() + 1 == 1 << output);
        let scalable = !ties && slots.iter().all(|slot| slot.reach << (remainder - slot.shift) <= REACH.into());
        for slot in slots.iter_mut().filter(|_| scalable) {
            let raise = remainder - slot.shift;
            slot.multiplier <<= raise;
            slot.over_multiplier /= F::new(1 << raise);
            slot.reach <<= raise;
            slot.shift = remainder;
        }
        let excess = highest(slots, |slot| bits((slot.reach as u64).div_ceil(1 << slot.unit(0)))).max(1);
        let when = |needed: bool, bits: u32| if needed { bits } else { 0 };
        let rooms = [when(!spans_fill, output), when(!scalable, remainder)];
        Parts([output, excess, remainder, rooms[0], rooms[1], when(ties, 1), when(ties, output)])
    }

    /// The exponent of one unit of an excess of `excess_bits`. No interval is shorter than a unit.
    #[inline]
    fn unit(&self, excess_bits: u32) -> u32 {
        (self.shift - u32::from(self.half_even)).min(EXCESS_BITS - excess_bits)
    }

    /// The neuron's output for a biased `sum`.
    #[inline]
    pub fn activate(&self, sum: i64) -> i64 {
        let rounding = if self.half_even { Rounding::HalfEven } else { Rounding::Floor };
        self.clamp.clamp_value(rounding.shift_right(self.multiplier * sum, self.shift))
    }

    /// The parts that tie the biased `sum` to the output `a`. They keep the rules only if `a` is right.
    #[inline]
    pub fn split(&self, sum: i64, a: i64, excess_bits: u32) -> Parts<i64> {
        let (step, parity, unit) = (1 << self.shift, a & 1, self.unit(excess_bits));
        let (start, last) =
            if self.half_even { (a * step - step / 2 + parity, step - 2 * parity) } else { (a * step, step - 1) };
        let offset = self.multiplier * sum - start;
        let distance = (-offset).max(offset - last).max(0);
        let excess = (distance + (1 << unit) - 1) >> unit;
        let remainder = offset - offset.signum() * (excess << unit);
        let output = a - self.clamp.lo;
        let half = (output + (self.clamp.lo & 1)) >> 1;
        Parts([output, excess, remainder, self.clamp.hi - a, last - remainder, parity, half])
    }

    /// Checks the linear rules on sums over a batch, and returns the sums of the biased sum and of `a`.
    /// `product` is the sum of `excess * output`, and `ones` that of the number 1.
    pub fn join(&self, parts: &Parts<Q>, product: Q, ones: Q, bits: &Parts<u32>) -> Checked<(Q, Q)> {
        let constant = |value: i64| int(value).times(ones);
        let (step, parity, output) = (1 << self.shift, parts[Part::Parity], parts[Part::Output]);
        let a = output + constant(self.clamp.lo);
        let (lead, last) = if self.half_even {
            (constant(step / 2) - parity, constant(step) - parity.double())
        } else {
            (Q::ZERO, constant(step - 1))
        };
        let holds = |part: Part, left: Q, right: Q| bits[part] == 0 || left == right;
        let span = constant(self.clamp.hi - self.clamp.lo);
        ensure!(holds(Part::OutputRoom, output + parts[Part::OutputRoom], span), "an output is outside its clamp");
        let remainders = parts[Part::Remainder] + parts[Part::RemainderRoom];
        ensure!(holds(Part::RemainderRoom, remainders, last), "a remainder is too large");
        let halves = parity + parts[Part::Half].double();
        ensure!(holds(Part::Parity, output + constant(self.clamp.lo & 1), halves), "a parity is wrong");
        let excess = self.over_span.times(product.double()) - parts[Part::Excess];
        let excess = F::new(1 << self.unit(bits[Part::Excess])).times(excess);
        let scaled = int(step).times(a) - lead + parts[Part::Remainder] + excess;
        Ok((self.over_multiplier.times(scaled), a))
    }
}

/// The greatest magnitude of a neuron's scaled sum, if it is within [`REACH`].
pub fn scaled_bound(neuron: &Activation, sum_bound: u64) -> Checked<u128> {
    let bound = u128::from(neuron.multiplier.unsigned_abs()) * u128::from(sum_bound);
    ensure!(
        bound <= REACH.into(),
        "with any weights of this layer's width, its scaled sum can pass 2^62; use a smaller multiplier"
    );
    Ok(bound)
}

/// The width of an unsigned `value`.
pub fn bits(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}
