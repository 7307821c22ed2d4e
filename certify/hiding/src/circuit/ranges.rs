//! Exact range checks of any width, with a bound for each column.

use std::{iter::zip, sync::Arc};

use phaze_net::Range;

use super::{
    relations::Circuit,
    tensor::{Tensor, Values, shortened, update},
};

/// The bits of a number that is not negative.
pub fn bits_of(number: i64) -> u32 {
    i64::BITS - number.max(0).leading_zeros()
}

/// The least number of the form 2^n - 1 that is not below `number`. A range that ends there is the cheapest.
pub fn all_ones(number: i64) -> i64 {
    i64::MAX >> (i64::BITS - 1 - bits_of(number))
}

impl Circuit {
    /// New cells for `values` that lie from zero to their column's entry in `tops`, plus their small `slack`.
    ///
    /// Each limb but the last fills a table, and has such a gain that the limbs together reach exactly the top. The
    /// last limb is what remains. Unless it too fills a table, its distance from its own top is looked up as well.
    pub fn ranged(
        &mut self,
        name: &str,
        shape: &[usize],
        values: Option<impl Into<Values>>,
        tops: &[i64],
        slack: Option<&Tensor>,
    ) -> Tensor {
        let (values, mut tops) = (values.map(Into::into), shortened(tops).to_vec());
        let greatest = |tops: &[i64]| tops.iter().max().expect("there is a column") + slack.map_or(0, |it| it.range.hi);
        let (range, mut rest, mut limbs) = (Range::new(0, greatest(&tops)), values.clone(), Vec::new());
        if tops == [0] && slack.is_none() {
            return self.public(vec![1; shape.len()], vec![0]).broadcast(shape);
        }
        while bits_of(greatest(&tops)) > self.limb_bits {
            let whole = bits_of(greatest(&tops));
            let bits = whole.div_ceil(whole.div_ceil(self.limb_bits));
            let (most, gains) = ((1 << bits) - 1, tops.iter().map(|top| (top + 1) >> bits).collect::<Vec<_>>());
            let limb = rest.as_mut().map(|rest| take_limb(Arc::<Vec<i64>>::make_mut(rest), &gains, most));
            let limb = self.store(shape, limb);
            self.assert_bits(name, &limb, 0, bits);
            zip(&mut tops, &gains).for_each(|(top, gain)| *top -= gain * most);
            limbs.push((gains, limb));
        }
        let (last, bits) = (self.store(shape, rest), bits_of(greatest(&tops)));
        self.assert_bits(name, &last, 0, bits);
        match slack {
            Some(slack) => self.assert_bits(name, &Tensor::sum(&[(&[-1], &last), (&[1], slack)], &tops), 0, bits),
            None if shortened(&tops) != [(1 << bits) - 1] => {
                self.assert_bits(name, &last.affine(&[-1], &tops), 0, bits)
            }
            None => (),
        }
        if limbs.is_empty() {
            return last.within(range);
        }
        limbs.push((vec![1], last.bare()));
        let terms: Vec<(&[i64], _)> = limbs.iter().map(|(gains, limb)| (&gains[..], limb)).collect();
        Tensor::sum(&terms, &[0]).holding(values).within(range)
    }

    /// New cells for `values` that lie in their column's entry in `ranges`.
    pub fn bounded(&mut self, name: &str, shape: &[usize], values: Option<Values>, ranges: &[Range]) -> Tensor {
        let (lows, tops): (Vec<i64>, Vec<i64>) = ranges.iter().map(|range| (range.lo, range.hi - range.lo)).unzip();
        let offsets = values.as_ref().map(|values| {
            let mut offsets = values.to_vec();
            update(&mut offsets, values, &lows, |offset, _, low| *offset -= low);
            offsets
        });
        let hull = ranges.iter().fold(ranges[0], |hull, &range| hull.hull(range));
        self.ranged(name, shape, offsets, &tops, None).bare().affine(&[1], &lows).holding(values).within(hull)
    }

    /// `x`, after asserting that each value lies in its column's entry in `ranges`.
    pub fn narrow(&mut self, name: &str, x: &Tensor, ranges: &[Range]) -> Tensor {
        if ranges.iter().all(|range| range.covers(x.range)) {
            return x.clone();
        }
        let narrow = self.bounded(name, &x.shape, self.choose_like(name, x), ranges);
        self.assert_equal(name, x, &narrow);
        narrow
    }

    /// `x`, after asserting that it is not negative and has no more bits than `top`.
    pub fn not_negative(&mut self, name: &str, x: &Tensor, top: i64) -> Tensor {
        let limbs = self.ranged(name, &x.shape, self.choose_like(name, x), &[all_ones(top)], None);
        self.assert_equal(name, x, &limbs);
        limbs
    }
}

/// Takes as many times its column's gain from each of `rest` as it holds, but at `most` so many.
fn take_limb(rest: &mut [i64], gains: &[i64], most: i64) -> Vec<i64> {
    let mut limb = vec![0; rest.len()];
    if gains.iter().all(|gain| gain.count_ones() == 1) {
        let shifts: Vec<u32> = gains.iter().map(|gain| gain.trailing_zeros()).collect();
        update(&mut limb, rest, &shifts, |limb, rest, shift| *limb = (rest >> shift).max(0).min(most));
    } else {
        update(&mut limb, rest, gains, |limb, rest, &gain| *limb = rest.checked_div(gain).unwrap_or(0).clamp(0, most));
    }
    update(rest, &limb, gains, |rest, limb, gain| *rest -= limb * gain);
    limb
}
