//! The Reed-Solomon code. A row holds a polynomial's coefficients, and is encoded as its values on a subgroup of twice
//! that many points, in bit-reversed order.

use std::ops::{Add, Mul, Sub};

use p3_field::{PackedValue, PrimeCharacteristicRing, TwoAdicField};
use rayon::prelude::*;

use crate::algebra::{E, Es, F, Fs, LANES, Vector, bits_for, lift};

/// The columns that are queried. A wrong row passes each with a chance of at most (1 + 4320/8192) / 2, so all of them
/// with 2^-87. A proof of work adds 16 bits.
pub const QUERIES: usize = 224;
/// The bits of a row's length.
const ROW_BITS: std::ops::RangeInclusive<usize> = 12..=20;

/// The shape of a committed matrix.
#[derive(Clone, Copy)]
pub struct Grid {
    pub rows: usize,
    /// The cells in each row.
    pub width: usize,
}

impl Grid {
    /// The grid for so many `cells` at which `cost` is least.
    pub fn cheapest(cells: usize, cost: impl Fn(Self) -> usize) -> Self {
        let grids = ROW_BITS.map(|bits| Self { rows: cells.div_ceil(1 << bits).max(1), width: 1 << bits });
        grids.min_by_key(|&grid| cost(grid)).expect("there are some lengths")
    }

    /// The bits of a position in an encoded row.
    pub fn position_bits(self) -> usize {
        bits_for(self.width).max(*ROW_BITS.start()) + 1
    }

    /// A `row` of `cells`, which may end early.
    pub fn row(self, cells: &[i64], row: usize) -> &[i64] {
        cells.chunks(self.width).nth(row).unwrap_or_default()
    }

    /// The sum of the rows of `cells`, under these `weights`.
    pub fn fold(self, cells: &[i64], weights: &[E]) -> Vec<E> {
        let mut sum = Vector::zeros(self.width, bits_for(self.width));
        for (row, &weight) in cells.chunks(self.width).zip(weights) {
            sum.add(0, row, |pack| Es::from(weight) * pack);
        }
        (0..self.width).map(|index| sum.get(index)).collect()
    }
}

/// For each block of a transform of `2^bits` values, the square root of the constant in its modulus.
fn twiddles(bits: usize) -> Vec<F> {
    let mut twiddles = vec![F::ONE];
    for order in 2..=bits {
        let root = F::two_adic_generator(order);
        twiddles.extend(twiddles.clone().into_iter().map(|twiddle| twiddle * root));
    }
    twiddles
}

/// Takes a polynomial modulo x^n - t² to its remainders modulo x^(n/2) - t and x^(n/2) + t, and so on to its values.
fn transform<T>(values: &mut [T], twiddles: &[F], block: usize)
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<F, Output = T>,
{
    /// Blocks of this length lie in the nearest cache, and are finished layer by layer.
    const CACHED: usize = 256;
    let butterflies = |values: &mut [T], twiddle: F| {
        let (low, high) = values.split_at_mut(values.len() / 2);
        for (low, high) in low.iter_mut().zip(high) {
            let product = *high * twiddle;
            (*low, *high) = (*low + product, *low - product);
        }
    };
    if values.len() > CACHED {
        butterflies(values, twiddles[block]);
        let (low, high) = values.split_at_mut(values.len() / 2);
        transform(low, twiddles, 2 * block);
        return transform(high, twiddles, 2 * block + 1);
    }
    for layer in 0..values.len().ilog2() {
        let parts = values.chunks_exact_mut(values.len() >> layer);
        parts.zip(&twiddles[block << layer..]).for_each(|(part, &twiddle)| butterflies(part, twiddle));
    }
}

/// The encoding of one row, on `2^bits` points.
pub fn evaluate(mut row: Vec<E>, bits: usize) -> Vec<E> {
    row.resize(1 << bits, E::ZERO);
    transform(&mut row, &twiddles(bits), 0);
    row
}

/// The weights on a row's coefficients that give the sum of its encoding at some `positions`, under these `weights`.
pub fn power_sums(grid: Grid, positions: &[usize], weights: &[E]) -> Vec<E> {
    let bits = grid.position_bits();
    let reversed = |index: usize| index.reverse_bits() >> (usize::BITS as usize - bits);
    let mut sparse = vec![E::ZERO; 1 << bits];
    positions.iter().zip(weights).for_each(|(&position, &weight)| sparse[reversed(position)] += weight);
    let sums = evaluate(sparse, bits);
    (0..grid.width).map(|power| sums[reversed(power)]).collect()
}

/// An encoded matrix.
pub struct Codeword {
    /// Each holds [`LANES`] rows.
    groups: Vec<Vec<Fs>>,
    rows: usize,
}

impl Codeword {
    /// Each row is given as its cells, and the higher coefficients that follow the grid's width.
    pub fn new(grid: Grid, rows: &[[&[i64]; 2]]) -> Self {
        let (length, twiddles) = (1 << grid.position_bits(), twiddles(grid.position_bits()));
        let encode = |rows: &[[&[i64]; 2]]| {
            let mut values = Vec::with_capacity(length);
            for (part, count) in [grid.width, rows[0][1].len()].into_iter().enumerate() {
                let lanes: [&[i64]; LANES] =
                    std::array::from_fn(|lane| rows.get(lane).map_or(&[][..], |row| row[part]));
                values.extend((0..count).map(|at| Fs::from_fn(|lane| lift(lanes[lane].get(at).copied().unwrap_or(0)))));
            }
            values.resize(length, Fs::ZERO);
            transform(&mut values, &twiddles, 0);
            values
        };
        Self { groups: rows.par_chunks(LANES).map(encode).collect(), rows: rows.len() }
    }

    #[inline]
    pub fn get(&self, row: usize, position: usize) -> F {
        self.groups[row / LANES][position].as_slice()[row % LANES]
    }

    pub fn column(&self, position: usize) -> Vec<F> {
        let mut column = Vec::with_capacity(self.groups.len() * LANES);
        self.groups.iter().for_each(|group| column.extend_from_slice(group[position].as_slice()));
        column.truncate(self.rows);
        column
    }
}
