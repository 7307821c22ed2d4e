//! Requantisation: a scaled value is rounded and clamped.
//!
//! Let y be the scaled value, S the shift, and lo + u the result, with 0 <= u <= H. The values of y that round to it
//! run from `start` to `start + last`:
//!
//! | Rounding | start | last |
//! |---|---|---|
//! | Floor | 2^S·(lo + u) | 2^S - 1 |
//! | Half to even, where π is the result's parity | 2^S·(lo + u) - 2^(S-1) + π | 2^S - 2π |
//!
//! So y = start + ρ + 2^T·d, with 0 <= ρ <= last. The excess d may be negative only if u = 0, and positive only if
//! u = H. Its unit 2^T is no longer than any such run.

use std::iter::zip;

use phaze_net::{Range, Rounding, graph::Scale};

use super::{
    ranges::all_ones,
    relations::Circuit,
    tensor::{Tensor, shortened, update},
};

/// No tensor's range reaches further, and a valid graph's scaled values stay below it. The terms of each equation then
/// add up to less than the modulus, so it holds over the integers if it holds in the field.
pub const WIDEST: i64 = 1 << 60;

/// The constants of one column.
#[derive(Clone, Copy, PartialEq)]
struct Slot {
    /// Its clamp has only results that can be reached.
    scale: Scale,
    /// One if ties go to the even result, and else zero.
    ties: i64,
    /// The `start` of the least result, without π.
    base: i64,
    /// Whether values can round to below the clamp, and to above it.
    overflows: [bool; 2],
    /// How far y can lie from the nearest `start`.
    distance: i64,
}

impl Slot {
    fn new(scale: Scale, rounding: Rounding, input: Range) -> Self {
        let scaled = Range::of([input.lo, input.hi].map(|end| end * scale.multiplier));
        let [least, most] = [scaled.lo, scaled.hi].map(|end| rounding.shift_right(end, scale.shift));
        let clamp = Range::of([least, most].map(|end| scale.clamp.clamp_value(end)));
        if clamp.span() == 0 {
            let scale = Scale { multiplier: 0, shift: 0, clamp };
            return Self { scale, ties: 0, base: 0, overflows: [false; 2], distance: 0 };
        }
        let ties = i64::from(rounding == Rounding::HalfEven && scale.shift > 0);
        let base = (clamp.lo << scale.shift) - (ties << scale.shift >> 1);
        let distance = (base + 1 - scaled.lo).max(scaled.hi - base - ((clamp.hi - clamp.lo) << scale.shift));
        Self { scale: Scale { clamp, ..scale }, ties, base, overflows: [least < clamp.lo, most > clamp.hi], distance }
    }

    /// H.
    fn span(&self) -> i64 {
        self.scale.clamp.hi - self.scale.clamp.lo
    }

    /// T.
    fn unit_bits(&self) -> i64 {
        i64::from(self.scale.shift) - self.ties
    }

    /// `last`, where π is one.
    fn shortest(&self) -> i64 {
        (1 << self.scale.shift) - 1 - self.ties
    }
}

fn each(slots: &[Slot], constant: impl Fn(&Slot) -> i64) -> Vec<i64> {
    slots.iter().map(constant).collect()
}

impl Circuit {
    /// `x` under a scale for each column, or one for all. Unless `saturates` is set for a side of the clamps, a value
    /// beyond that side cannot be proved.
    pub fn requantise(&mut self, x: &Tensor, scales: &[Scale], rounding: Rounding, saturates: [bool; 2]) -> Tensor {
        let allowed = |scale: &Scale| {
            let limit = (WIDEST as u64 / scale.multiplier.unsigned_abs().max(1)) as i64;
            Range::of([x.range.lo, x.range.hi].map(|end| end.clamp(-limit, limit)))
        };
        let inputs: Vec<Range> = scales.iter().map(allowed).collect();
        let x = self.narrow("scaled value", x, &inputs);
        let slots: Vec<Slot> = zip(scales, inputs).map(|(&scale, input)| Slot::new(scale, rounding, input)).collect();
        let slots = shortened(&slots);
        let multipliers = each(slots, |slot| slot.scale.multiplier);
        let range = slots.iter().fold(slots[0].scale.clamp, |range, slot| range.hull(slot.scale.clamp));
        if slots.iter().all(|slot| slot.scale.shift == 0 && slot.overflows == [false; 2]) {
            let constants = each(slots, |slot| if slot.span() == 0 { slot.scale.clamp.lo } else { 0 });
            return x.affine(&multipliers, &constants).within(range);
        }

        let results = x.map(slots, |value, slot| slot.scale.apply(value, rounding) - slot.scale.clamp.lo);
        let (u, odd) = self.result(&x.shape, self.choose("result", results), slots);
        // What y has beyond `start`.
        let steps = each(slots, |slot| -1 << slot.scale.shift);
        let terms = [(&multipliers[..], &x), (&steps, &u)].into_iter().chain(odd.as_ref().map(|odd| (&[-1][..], odd)));
        let mut rest = Tensor::sum(&terms.collect::<Vec<_>>(), &each(slots, |slot| -slot.base));
        let slack = odd.map(|odd| odd.affine(&[-2], &each(slots, |slot| 2 * slot.ties)).within(Range::new(0, 2)));
        let sides = [0, 1].map(|side| saturates[side] && slots.iter().any(|slot| slot.overflows[side]));
        if sides != [false; 2] {
            let excess = self.excess(&u, excesses(&rest, slack.as_ref(), slots), slots, sides);
            rest = Tensor::sum(&[(&[1], &rest), (&each(slots, |slot| -1 << slot.unit_bits()), &excess)], &[0]);
        }
        let tops = each(slots, Slot::shortest);
        let remainder = self.ranged("rounding", &x.shape, rest.values.clone(), &tops, slack.as_ref());
        self.assert_equal("rounding", &rest, &remainder);
        u.affine(&[1], &each(slots, |slot| slot.scale.clamp.lo)).within(range)
    }

    /// Cells for u. If any column has ties, also π in those columns.
    fn result(&mut self, shape: &[usize], values: Option<Vec<i64>>, slots: &[Slot]) -> (Tensor, Option<Tensor>) {
        if slots.iter().all(|slot| slot.ties == 0) {
            return (self.ranged("clamp", shape, values, &each(slots, Slot::span), None), None);
        }
        let bits = self.choose("parity", values.as_ref().map(|values| values.iter().map(|u| u & 1).collect()));
        let bit = self.ranged("parity", shape, bits, &[1], None);
        let pairs = values.as_ref().zip(bit.known());
        let halves = pairs.map(|(values, bits)| zip(values, bits).map(|(u, bit)| (u - bit) >> 1).collect::<Vec<_>>());
        // If H is even, an even u has one more half than an odd one.
        let (gains, even) = (each(slots, |slot| slot.span() % 2 - 1), each(slots, |slot| 1 - slot.span() % 2));
        let slack = even.contains(&1).then(|| bit.affine(&gains, &even).within(Range::new(0, 1)));
        let half = self.ranged("clamp", shape, halves, &each(slots, |slot| (slot.span() - 1) >> 1), slack.as_ref());
        let flips = each(slots, |slot| slot.ties * (1 - 2 * (slot.scale.clamp.lo & 1)));
        let odd = bit.affine(&flips, &each(slots, |slot| slot.ties & slot.scale.clamp.lo));
        (bit.bare().plus(2, &half).holding(values), Some(odd))
    }

    /// Cells for d, which may be negative or positive as these `sides` allow.
    fn excess(&mut self, u: &Tensor, values: Option<Vec<i64>>, slots: &[Slot], sides: [bool; 2]) -> Tensor {
        let values = self.choose("excess", values);
        let most = slots.iter().fold(0, |most, slot| most.max((slot.distance >> slot.unit_bits()) + 1));
        let tops = each(slots, |slot| all_ones(most).min((4 * WIDEST - 1) >> slot.unit_bits()));
        let sizes = values.as_ref().map(|values| match sides {
            [true, true] => values.iter().map(|d| d.abs()).collect(),
            [true, false] => values.iter().map(|d| -d).collect(),
            [false, _] => values.clone(),
        });
        let size = self.ranged("size of excess", &u.shape, self.choose("size of excess", sizes), &tops, None);
        let (below, above, excess) = match sides {
            [true, true] => {
                let pairs = values.as_ref().zip(size.known());
                let above = pairs.map(|(d, size)| zip(d, size).map(|(d, size)| (d + size) >> 1).collect::<Vec<_>>());
                let above = self.store(&u.shape, above);
                let excess = Tensor::sum(&[(&[2], &above), (&[-1], &size.bare())], &[0]);
                (Some(size.plus(-1, &above)), Some(above), excess)
            }
            [true, false] => (Some(size.clone()), None, size.bare().affine(&[-1], &[0])),
            [false, _] => (None, Some(size.clone()), size),
        };
        if let Some(below) = below {
            self.assert_either_zero("excess below", &below, u);
        }
        if let Some(above) = above {
            self.assert_either_zero("excess above", &above, &u.affine(&[-1], &each(slots, Slot::span)));
        }
        excess.holding(values)
    }
}

/// The d that brings each of `rest` between zero and `last`.
fn excesses(rest: &Tensor, slack: Option<&Tensor>, slots: &[Slot]) -> Option<Vec<i64>> {
    let rest = rest.known()?;
    let mut excesses = slack.and_then(Tensor::known).map_or_else(|| vec![0; rest.len()], <[i64]>::to_vec);
    update(&mut excesses, rest, slots, |excess, rest, slot| {
        let (last, bits) = (slot.shortest() + *excess, slot.unit_bits());
        *excess = (rest.min(0) >> bits) - ((last - rest).min(0) >> bits);
    });
    Some(excesses)
}
