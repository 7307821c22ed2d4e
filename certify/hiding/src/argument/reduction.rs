//! Reduces all the weights on one commitment to a single weighted sum of a fold of its rows.

use std::{collections::BTreeMap, rc::Rc};

use p3_field::PrimeCharacteristicRing;

use super::{claims::Claims, sumcheck::sum_of_products};
use crate::{
    algebra::{E, Es, Vector, Weight, bits_for, dot, eq, eq_run, kronecker},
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

/// Takes the weights on `store` out of the `claims`, by a sumcheck over all its `cells`.
pub fn reduce(claims: &mut Claims, store: Store, layout: &Layout, grid: Grid, cells: Option<&[i64]>) -> Result<Folded> {
    let (row_bits, weights) = (bits_for(grid.rows), claims.take(store));
    let variables = row_bits + bits_for(grid.width);
    let vectors = cells.map(|cells| {
        let [mut dense, mut values] = [(); 2].map(|()| Vector::zeros(cells.len().max(1), variables));
        values.add(0, cells, Es::from);
        for_each_tensor(layout, &weights, |piece, weights| {
            for (weights, rows) in weights.iter().flat_map(|weight| weight.runs(piece)) {
                dense.add_multiples(weights, rows.map(|(row, factor)| (piece.place(row), factor)));
            }
        });
        [dense, values]
    });
    let reduced = sum_of_products(&mut claims.channel, variables, vectors)?;
    claims.owe(reduced.sum * E::NEG_ONE);
    let weight = match reduced.factors {
        Some([weight, _]) => weight,
        None if claims.channel.transcript.rehearses() => E::ZERO,
        None => weight_at(layout, &weights, &reduced.point),
    };
    let (rows, columns) = reduced.point.split_at(row_bits);
    Ok(Folded { rows: eq_run(rows, 0, grid.rows), columns: kronecker(&[weight], &eq(columns)), value: reduced.product })
}

/// Visits each piece with the `weights` on its tensor, tensor after tensor.
fn for_each_tensor(layout: &Layout, weights: &BTreeMap<usize, Vec<Weight>>, mut visit: impl FnMut(&Piece, &[Blocks])) {
    let mut pieces = layout.pieces.clone();
    pieces.sort_by_key(|piece| piece.tensor);
    for pieces in pieces.chunk_by(|a, b| a.tensor == b.tensor) {
        let split = weights.get(&pieces[0].tensor).into_iter().flatten().map(|weight| weight.in_two(pieces[0].stride));
        let split: Vec<Blocks> = split.map(|(factors, block)| Blocks { factors, block }).collect();
        pieces.iter().for_each(|piece| visit(piece, &split));
    }
}

/// The multilinear extension of all the weights, at `point`.
fn weight_at(layout: &Layout, weights: &BTreeMap<usize, Vec<Weight>>, point: &[E]) -> E {
    let (mut sum, mut by_column) = (E::ZERO, BTreeMap::new());
    for_each_tensor(layout, weights, |piece, weights| {
        let (slow, fast) = point.split_at(point.len() - piece.bits);
        let by_column = by_column.entry(piece.bits).or_insert_with(|| eq(fast));
        let by_row = eq_run(slow, piece.start >> piece.bits, piece.rows);
        for (weights, rows) in weights.iter().flat_map(|weight| weight.runs(piece)) {
            sum += dot(weights, by_column) * rows.map(|(row, factor)| by_row[row] * factor).sum::<E>();
        }
    });
    sum
}
