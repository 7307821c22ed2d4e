//! What a STARK says about a trace, and the constraints that say it.
//!
//! The auxiliary columns are a running sum, a helper for each pair of data columns, and a helper for
//! each table. With a challenge `alpha` for each table, every row but the last obeys:
//!
//! | Name | Constraint |
//! |---|---|
//! | clamp | `excess * output * room = 0` |
//! | pair | `helper = 1 / (alpha - cell) + 1 / (alpha' - cell')` |
//! | table | `helper = -uses / (alpha - value)` |
//! | step | `sum' = sum + row_weight * weighted_row + helpers` |
//!
//! The sum starts at zero and ends at the claimed total. The helpers' share is a rational function of
//! the challenges that vanishes at infinity, so it can be constant only by being zero. One column
//! therefore shows both the ranges (LogUp) and the weighted sum.

use std::ops::Range;

use phaze_net::Digest;
use winter_math::FieldElement;

use super::Shape;
use crate::field::{Cell, F, PHI, Q, sum};

/// The columns that hold one number, lowest limb first.
#[derive(Clone)]
pub struct Limbs {
    pub columns: Range<usize>,
    pub radix: F,
}

impl Limbs {
    #[inline(always)]
    pub fn value<C: Cell>(&self, row: &[C]) -> C {
        let limbs = row[self.columns.clone()].iter().rev().copied();
        limbs.reduce(|high, limb| high * C::from(self.radix) + limb).unwrap_or(C::ZERO)
    }
}

/// How far an output lies below the top of its clamp.
pub enum Room {
    /// This constant minus the output.
    Below(F),
    Stored(Limbs),
}

/// Allows an excess only where the output is on a bound.
pub struct Clamp {
    pub output: Limbs,
    pub excess: Limbs,
    pub room: Room,
    /// The weight of `excess * output` in the row's sum.
    pub product_weight: Q,
}

impl Clamp {
    #[inline(always)]
    pub fn product<C: Cell>(&self, row: &[C]) -> C {
        self.excess.value(row) * self.output.value(row)
    }
}

/// A statement about a committed trace. The `seed` must determine everything else.
pub struct Claim {
    pub seed: Digest,
    pub shape: Shape,
    /// Whether every data cell is shown to lie in its table.
    pub in_range: bool,
    pub clamps: Vec<Clamp>,
    /// The weights of the first rows; the rest have none.
    pub row_weights: Vec<Q>,
    /// The weights of the first columns; the rest have none.
    pub column_weights: Vec<Q>,
    /// The weighted sum of the whole trace.
    pub total: Q,
}

impl Claim {
    /// The widths of the tables that this claim uses.
    pub(super) fn tables(&self) -> &[u32] {
        if self.in_range { &self.shape.tables } else { &[] }
    }

    pub(super) fn pairs(&self) -> usize {
        if self.in_range { self.shape.data_columns().div_ceil(2) } else { 0 }
    }

    pub(super) fn auxiliary_width(&self) -> usize {
        1 + self.pairs() + self.tables().len()
    }

    /// The columns that the verifier knows: both parts of the row's weight, then the tables.
    pub(super) fn public_width(&self) -> usize {
        2 + self.tables().len()
    }

    pub(super) fn public_cell(&self, row: usize, column: usize) -> F {
        match column.checked_sub(2) {
            None => self.row_weights.get(row).map_or(F::ZERO, |weight| weight.base_element(column)),
            Some(table) => F::new(row as u64 & ((1 << self.shape.tables[table]) - 1)),
        }
    }

    #[inline]
    pub(super) fn weighted_row<C: Cell>(&self, row: &[C]) -> Q {
        let linear = C::dot(&self.column_weights, row.iter().copied());
        self.clamps.iter().fold(linear, |sum, clamp| sum + clamp.product(row).times(clamp.product_weight))
    }

    /// The clamp constraints.
    #[inline]
    pub(super) fn main_constraints<C: Cell>(&self, row: &[C]) -> impl Iterator<Item = C> {
        self.clamps.iter().map(|clamp| {
            let room = match &clamp.room {
                Room::Below(top) => C::from(*top) - clamp.output.value(row),
                Room::Stored(limbs) => limbs.value(row),
            };
            clamp.product(row) * room
        })
    }

    /// The step, pair and table constraints, one for each auxiliary column.
    #[inline]
    pub(super) fn auxiliary_constraints<C: Cell>(&self, frame: &Frame<C>, alphas: &[Q], results: &mut [Q]) {
        let Frame { row, public, auxiliary, next_sum } = *frame;
        let row_weight = public[0].lift() + public[1].times(PHI);
        results[0] = next_sum - sum(auxiliary) - row_weight * self.weighted_row(row);
        let (cells, uses) = row.split_at(self.shape.data_columns());
        let gap = |column: usize| alphas[self.shape.table_of[column]] - cells[column].lift();
        for pair in 0..self.pairs() {
            let first = gap(2 * pair);
            let rest = auxiliary[1 + pair] * first - Q::ONE;
            results[1 + pair] = if 2 * pair + 1 < cells.len() { rest * gap(2 * pair + 1) - first } else { rest };
        }
        for (table, column) in (1 + self.pairs()..auxiliary.len()).enumerate() {
            results[column] = auxiliary[column] * (alphas[table] - public[2 + table].lift()) + uses[table].lift();
        }
    }
}

/// The columns' values at one point.
pub(super) struct Frame<'a, C> {
    pub row: &'a [C],
    pub public: &'a [C],
    pub auxiliary: &'a [Q],
    /// The running sum one row on.
    pub next_sum: Q,
}
