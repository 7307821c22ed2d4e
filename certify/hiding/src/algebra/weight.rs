//! Public weights on a tensor's values, held as a product of short vectors.

use std::{ops::Range, rc::Rc};

use p3_field::PrimeCharacteristicRing;
use phaze_net::graph::wiring::Axis;

use super::{
    field::{E, Es, bits_for, kronecker, lift, total},
    vector::{Vector, packed, packed_dot},
};

/// A weight for each value of a tensor in row-major order: `scale` times the Kronecker product of the factors. A factor
/// need not belong to one axis, so a reshape changes nothing.
#[derive(Clone)]
pub struct Weight {
    pub scale: E,
    /// From the slowest to the fastest. None has a length of one.
    factors: Vec<Rc<[E]>>,
}

impl Weight {
    pub fn new(scale: E, factors: impl IntoIterator<Item = impl Into<Rc<[E]>>>) -> Self {
        let (units, factors): (Vec<Rc<[E]>>, _) = factors.into_iter().map(Into::into).partition(|it| it.len() == 1);
        Self { scale: units.iter().fold(scale, |scale, unit| scale * unit[0]), factors }
    }

    /// The number of elements that it holds.
    pub fn held(&self) -> usize {
        self.factors.iter().map(|factor| factor.len()).sum()
    }

    pub fn times(&self, factor: E) -> Self {
        Self { scale: self.scale * factor, factors: self.factors.clone() }
    }

    /// Whether it is one factor, and so holds a weight for each value.
    pub fn is_dense(&self) -> bool {
        self.factors.len() == 1
    }

    /// The sum of two dense weights.
    pub fn plus(&self, other: &Self) -> Self {
        let pairs = self.factors[0].iter().zip(other.factors[0].iter());
        Self::new(E::ONE, [pairs.map(|(&a, &b)| a * self.scale + b * other.scale).collect::<Rc<[E]>>()])
    }

    /// The number of values that the factors from `first` on span.
    fn span(&self, first: usize) -> usize {
        self.factors[first..].iter().map(|factor| factor.len()).product()
    }

    /// The fewest factors that hold all of an axis with this `length`, which has `inner` values to each position.
    fn covering(&self, length: usize, inner: usize) -> Range<usize> {
        let places = 0..=self.factors.len();
        let start = places.clone().rfind(|&first| self.span(first).is_multiple_of(length * inner));
        let end = places.into_iter().find(|&first| inner.is_multiple_of(self.span(first)));
        start.expect("the tensor has that axis")..end.expect("one divides everything")
    }

    fn merged(&self, factors: Range<usize>) -> Rc<[E]> {
        let merged = self.factors[factors].iter().cloned().reduce(|slow, fast| kronecker(&slow, &fast).into());
        merged.unwrap_or_else(|| Rc::new([E::ONE]))
    }

    /// The number of weights that [`Weight::along`] puts together around one axis.
    pub fn around(&self, length: usize, inner: usize) -> usize {
        let covering = self.covering(length, inner);
        self.span(covering.start) / self.span(covering.end)
    }

    /// Lets `change` replace the weights around one axis. It gets them with the axis's place among them.
    pub fn along(&self, length: usize, inner: usize, change: impl FnOnce(&[E], Axis) -> Vec<E>) -> Self {
        let covering = self.covering(length, inner);
        let (block, inner) = (self.merged(covering.clone()), inner / self.span(covering.end));
        let changed = change(&block, Axis { outer: block.len() / (length * inner), length, inner });
        let mut factors = self.factors.clone();
        factors.splice(covering, [changed.into()]);
        Self::new(self.scale, factors)
    }

    /// Each weight times the gain of its column. A single gain serves all columns.
    pub fn by_column(&self, gains: &[i64]) -> Self {
        match gains {
            &[gain] => self.times(lift(gain).into()),
            _ => self.along(gains.len(), 1, |block, _| {
                block.iter().zip(gains.iter().cycle()).map(|(&weight, &gain)| weight * lift(gain)).collect()
            }),
        }
    }

    /// A factor for each axis of `shape`, unless one factor spans several.
    pub fn by_axis(&self, shape: &[usize]) -> Option<Vec<Rc<[E]>>> {
        let factor = |axis: usize| {
            let Axis { length, inner, .. } = Axis::of(shape, axis);
            let covering = self.covering(length, inner);
            (self.span(covering.start) == length * self.span(covering.end)).then(|| self.merged(covering))
        };
        (0..shape.len()).map(factor).collect()
    }

    /// It as two factors, with the scale in the first. The second's length is a multiple of `run`.
    pub fn in_two(&self, run: usize) -> (Vec<E>, Rc<[E]>) {
        let cut = self.covering(run, 1).start;
        (kronecker(&[self.scale], &self.merged(0..cut)), self.merged(cut..self.factors.len()))
    }

    /// The number of elements that [`Weight::in_two`] would give.
    pub fn held_in_two(&self, run: usize) -> usize {
        let block = self.span(self.covering(run, 1).start);
        self.span(0) / block + block
    }

    /// The sum of all weights.
    pub fn sum(&self) -> E {
        self.factors.iter().fold(self.scale, |product, factor| product * factor.iter().copied().sum::<E>())
    }

    /// The weighted sum of 0, 1, 2 and so on.
    pub fn dot_indices(&self) -> E {
        let step = |(sum, moment): (E, E), factor: &Rc<[E]>| {
            let own: E = factor.iter().copied().sum();
            let first: E = factor.iter().zip(0..).map(|(&weight, index)| weight * lift(index)).sum();
            (sum * own, moment * own * lift(factor.len() as i64) + sum * first)
        };
        self.factors.iter().fold((self.scale, E::ZERO), step).1
    }

    /// The weighted sum of `values`.
    pub fn dot(&self, values: &[i64]) -> E {
        let axes: Vec<Fate> = self.factors.iter().map(|factor| Fate::Summed(factor)).collect();
        self.scale * contract(values, &axes).get(0)
    }
}

/// What [`contract`] does with an axis.
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    /// An axis of this length stays, and is filled with zeros to a power of two.
    Kept(usize),
    /// The axis is summed under these weights.
    Summed(&'a [E]),
}

/// Sums some `axes` of a tensor of `values`.
pub fn contract(values: &[i64], axes: &[Fate]) -> Vector {
    let (last, others) = axes.split_last().unwrap_or((&Fate::Kept(1), &[]));
    // For each row: where it goes, and its weight.
    let (mut rows, mut variables) = (vec![(0, E::ONE)], 0);
    for axis in others {
        let before = rows.into_iter();
        rows = match *axis {
            Fate::Kept(length) => {
                let bits = bits_for(length);
                variables += bits;
                before.flat_map(|(place, weight)| (0..length).map(move |at| (place << bits | at, weight))).collect()
            }
            Fate::Summed(own) => {
                before.flat_map(|(place, weight)| own.iter().map(move |&own| (place, weight * own))).collect()
            }
        };
    }
    let bits = if let Fate::Kept(length) = *last { bits_for(length) } else { 0 };
    let mut result = Vector::zeros((rows[rows.len() - 1].0 + 1) << bits, variables + bits);
    let rows = values.chunks(values.len() / rows.len()).zip(rows);
    match *last {
        Fate::Kept(_) if others.iter().all(|axis| matches!(axis, Fate::Kept(_))) => {
            rows.for_each(|(row, (place, _))| result.add(place << bits, row, Es::from));
        }
        Fate::Kept(_) => {
            rows.for_each(|(row, (place, weight))| result.add(place << bits, row, |pack| Es::from(weight) * pack));
        }
        Fate::Summed(own) => {
            let own = packed(own);
            for (row, (place, weight)) in rows {
                result.add_at(place, weight * total(packed_dot(&own, row)));
            }
        }
    }
    result
}
