//! Reduces all the weights on one commitment to a single weighted sum of a fold of its rows.

use std::{collections::BTreeMap, rc::Rc};

use p3_field::PrimeCharacteristicRing;

use super::{
    claims::{Claims, PRODUCTS},
    sumcheck::sum_of_products,
};
use crate::{
    algebra::{E, Es, Vector, Weight, bits_for, dot, eq, eq_run, kronecker, packed},
    channel::Hidden,
    circuit::Store,
    commit::{Grid, Layout, Piece},
    error::Result,
};

/// The claim that the rows under the weights `rows`, and then the columns under `columns`, add up to `value`.
pub struct Folded {
    pub rows: Vec<E>,
    pub columns: Vec<E>,
    pub value: Hidden,
}

/// Those on each tensor.
type Weights = BTreeMap<usize, Vec<Weight>>;

/// A weight on a tensor, as a factor for each of some blocks of rows times the weights within a block.
struct Blocks {
    factors: Vec<E>,
    block: Rc<[E]>,
}

impl Blocks {
    /// For each row of a block on which `piece` has any weight: those weights, and the rows of the tensor that have
    /// them, each with its factor.
    fn runs<'a>(&'a self, piece: &'a Piece) -> impl Iterator<Item = (&'a [E], impl Iterator<Item = (usize, E)>)> {
        let rows = self.block.len() / piece.stride;
        let runs = (0..rows).map(move |row| {
            let factors = (row..).step_by(rows).zip(self.factors.iter().copied());
            (&self.block[piece.source(row)], factors.filter(|(_, factor)| *factor != E::ZERO))
        });
        runs.filter(|(weights, _)| weights.iter().any(|&weight| weight != E::ZERO))
    }
}

/// The prover makes its first rounds from the inner products of up to 2^this segments of the weights and of the cells.
/// It then never holds more than one segment over the extension.
const SEGMENT_BITS: usize = 3;

/// Takes the weights on `store` out of the `claims`, by a sumcheck over all its `cells`.
pub fn reduce(claims: &mut Claims, store: Store, layout: &Layout, grid: Grid, cells: Option<&[i64]>) -> Result<Folded> {
    let (row_bits, weights) = (bits_for(grid.rows), claims.take(store));
    for piece in &layout.pieces {
        // Each weight is cut in two once for its tensor, and then visits each row of each piece.
        let weights = weights.get(&piece.tensor).map_or(&[][..], Vec::as_slice);
        let held = weights.iter().filter(|_| piece.offset == 0).map(|weight| weight.held_in_two(piece.stride)).sum();
        claims.spend(held + weights.len() * piece.rows / PRODUCTS, held)?;
        claims.release(held);
    }
    let variables = row_bits + bits_for(grid.width);
    let first = SEGMENT_BITS.min(variables - layout.pieces.first().map_or(0, |longest| longest.bits));
    let segments = cells.map(|cells| Segments::new(layout, &weights, cells, variables - first));
    let start = sum_of_products(&mut claims.channel, None, first, segments.as_ref().map(|it| it.products(first)))?;
    let vectors = segments.map(|segments| segments.combined(&eq(&start.point)));
    let end = sum_of_products(&mut claims.channel, Some(start.product), variables - first, vectors)?;
    claims.owe(start.sum * E::NEG_ONE);
    let point = [start.point, end.point].concat();
    let weight = match end.factors {
        Some([weight, _]) => weight,
        None if claims.channel.transcript.rehearses() => E::ZERO,
        None => weight_at(layout, &weights, &point),
    };
    let (rows, columns) = point.split_at(row_bits);
    Ok(Folded { rows: eq_run(rows, 0, grid.rows), columns: kronecker(&[weight], &eq(columns)), value: end.product })
}

fn blocks(weights: &Weights, piece: &Piece) -> Vec<Blocks> {
    let split = weights.get(&piece.tensor).into_iter().flatten().map(|weight| weight.in_two(piece.stride));
    split.map(|(factors, block)| Blocks { factors, block }).collect()
}

/// The prover's cells and their weights, in segments of `2^bits`.
struct Segments<'a> {
    layout: &'a Layout,
    weights: BTreeMap<usize, Vec<Blocks>>,
    cells: Vec<&'a [i64]>,
    bits: usize,
}

impl<'a> Segments<'a> {
    fn new(layout: &'a Layout, all: &Weights, cells: &'a [i64], bits: usize) -> Self {
        let mut weights = BTreeMap::new();
        for piece in &layout.pieces {
            weights.entry(piece.tensor).or_insert_with(|| blocks(all, piece));
        }
        Self { layout, weights, cells: cells.chunks(1 << bits).collect(), bits }
    }

    /// Adds the weights of one `segment` to `sum`, times `scale`.
    fn add_weights(&self, sum: &mut Vector, segment: usize, scale: E) {
        let part = segment << self.bits..(segment + 1) << self.bits;
        for piece in self.layout.pieces_in(&part) {
            let wanted = piece.rows_in(&part);
            for (weights, rows) in self.weights[&piece.tensor].iter().flat_map(|weight| weight.runs(piece)) {
                let rows = rows.filter(|(row, _)| wanted.contains(row));
                sum.add_multiples(weights, rows.map(|(row, factor)| (piece.place(row) - part.start, factor * scale)));
            }
        }
    }

    /// The matrix of the inner products of the segments, and the identity matrix. Binding the `variables` of their
    /// rows takes the same messages as binding those of the segments would.
    fn products(&self, variables: usize) -> [Vector; 2] {
        let (count, mut weights) = (1 << variables, Vector::zeros(1 << self.bits, self.bits));
        let mut products = vec![E::ZERO; count * count];
        for (segment, row) in products.chunks_mut(count).take(self.cells.len()).enumerate() {
            weights.packs.fill(Es::ZERO);
            self.add_weights(&mut weights, segment, E::ONE);
            row[..self.cells.len()].copy_from_slice(&weights.dots(&self.cells));
        }
        let identity = (0..count * count).map(|index| E::from_bool(index / count == index % count)).collect();
        [products, identity].map(|matrix| Vector::new(packed(&matrix).into_iter(), 2 * variables))
    }

    /// The sums of the segments' weights and of their cells, each segment times its entry in `scales`.
    fn combined(self, scales: &[E]) -> [Vector; 2] {
        let [mut weights, mut values] = [(); 2].map(|()| Vector::zeros(1 << self.bits, self.bits));
        for (segment, (cells, &scale)) in self.cells.iter().zip(scales).enumerate() {
            self.add_weights(&mut weights, segment, scale);
            values.add(0, cells, |pack| Es::from(scale) * pack);
        }
        [weights, values]
    }
}

/// The multilinear extension of all the weights, at `point`.
fn weight_at(layout: &Layout, weights: &Weights, point: &[E]) -> E {
    let (mut sum, mut by_column, mut pieces) = (E::ZERO, BTreeMap::new(), layout.pieces.clone());
    pieces.sort_by_key(|piece| piece.tensor);
    for pieces in pieces.chunk_by(|a, b| a.tensor == b.tensor) {
        let weights = blocks(weights, &pieces[0]);
        for piece in pieces {
            let (slow, fast) = point.split_at(point.len() - piece.bits);
            let by_column = by_column.entry(piece.bits).or_insert_with(|| eq(fast));
            let by_row = eq_run(slow, piece.start >> piece.bits, piece.rows);
            for (weights, rows) in weights.iter().flat_map(|weight| weight.runs(piece)) {
                sum += dot(weights, by_column) * rows.map(|(row, factor)| by_row[row] * factor).sum::<E>();
            }
        }
    }
    sum
}
