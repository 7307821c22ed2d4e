//! The honest auxiliary columns of a claim.

use rayon::prelude::*;
use winter_math::{FieldElement, batch_inversion};

use super::{Claim, Trace};
use crate::field::{Cell, Q, int, sum};

/// The running sum and the helpers, row after row.
pub fn columns(trace: &Trace, claim: &Claim, alphas: &[Q]) -> Vec<Q> {
    let (shape, width) = (&claim.shape, claim.auxiliary_width());
    let gap = |table: usize, value: i32| alphas[table] - int(value.into()).lift();
    let invert = |(table, bits): (usize, &u32)| {
        batch_inversion(&(0..1 << bits).map(|value| gap(table, value)).collect::<Vec<_>>())
    };
    let inverses: Vec<Vec<Q>> = claim.tables().par_iter().enumerate().map(invert).collect();
    let fraction = |(&cell, &table): (&i32, &usize)| {
        inverses[table].get(cell as usize).copied().unwrap_or_else(|| gap(table, cell).inv())
    };

    let mut columns = vec![Q::ZERO; shape.rows * width];
    columns.par_chunks_mut(width).enumerate().for_each_init(Vec::new, |elements, (index, row)| {
        let (cells, uses) = trace.row(index).split_at(shape.data_columns());
        let (pairs, tables) = row[1..].split_at_mut(claim.pairs());
        for (helper, (cells, tables)) in pairs.iter_mut().zip(cells.chunks(2).zip(shape.table_of.chunks(2))) {
            *helper = cells.iter().zip(tables).map(fraction).fold(Q::ZERO, |sum, fraction| sum + fraction);
        }
        for ((helper, &uses), inverses) in tables.iter_mut().zip(uses).zip(&inverses) {
            *helper = int((-uses).into()).times(inverses[index & (inverses.len() - 1)]);
        }
        row[0] = sum(&row[1..]);
        if let Some(&weight) = claim.row_weights.get(index) {
            elements.clear();
            elements.extend(cells.iter().map(|&cell| int(cell.into())));
            row[0] += weight * claim.weighted_row(elements);
        }
    });
    // So far the first column holds each row's own step.
    columns.iter_mut().step_by(width).fold(Q::ZERO, |before, cell| before + std::mem::replace(cell, before));
    columns
}
