//! Products with weights, products of two tensors, and embeddings.

use itertools::{Itertools, izip};
use ndarray::Axis;
use phaze_net::Range;
use phaze_net::graph::{Binary, Op, Scale, Value, View, Window};

use super::{
    convert::Offsets,
    fixed::Fixed,
    grid::{Grid, Share, power_of_two},
    lowering::Lowering,
};
use crate::Result;
use crate::float::Tensor;
use crate::integer::units::{common_unit, peak};

/// The bits of a weight, without its sign.
const WEIGHT_BITS: u32 = 15;
const GREATEST_WEIGHT: f64 = i16::MAX as f64;
/// A sum of products has at most this many bits, which leaves room for a bias.
const SUM_BITS: u32 = 52;
const GREATEST_BIAS: f64 = (1u64 << 50) as f64;

fn growth(terms: usize) -> u32 {
    terms.next_power_of_two().ilog2()
}

impl Lowering {
    /// `weights` have a column for each output.
    pub fn linear(&mut self, x: &Fixed, weights: &Tensor, biases: &Tensor) -> Result<Fixed> {
        let offsets = if x.is_by_column(|cell| cell.offset) { Offsets::Keep } else { Offsets::Apply };
        let op = |input, weights, biases| Op::Linear { input, weights, biases };
        self.weighted(x, offsets, weights.t().iter().copied().collect(), biases, 1, op)
    }

    pub fn convolution(
        &mut self,
        x: &Fixed,
        weights: &Tensor,
        biases: &Tensor,
        windows: &[Window],
        groups: usize,
    ) -> Result<Fixed> {
        let op = |input, weights, biases| Op::Convolution { input, windows: windows.to_vec(), groups, weights, biases };
        // The padding stands for zero.
        self.weighted(x, Offsets::Apply, weights.iter().copied().collect(), biases, groups, op)
    }

    /// The product with a row of `weights` for each of the `biases`. A row runs through the columns of its group, once
    /// for each tap.
    fn weighted(
        &mut self,
        x: &Fixed,
        offsets: Offsets,
        mut weights: Vec<f64>,
        biases: &Tensor,
        groups: usize,
        op: impl Fn(Value, Vec<i16>, Vec<i64>) -> Op,
    ) -> Result<Fixed> {
        let (outputs, terms) = (biases.len(), weights.len() / biases.len());
        // Where every column fills its bits, a weight is as precise as its effect is large. Trained integers stay as
        // they are.
        let room = SUM_BITS + 1 - WEIGHT_BITS - growth(terms);
        let grid = self.narrow(Share::Column, room);
        let spare = (room - grid.bits).min(self.precision.spare_bits);
        let grid = Grid { offsets, bits: grid.bits + spare, headroom: grid.headroom * f64::from(1 << spare), ..grid };
        let is_ready = x.cells.iter().map(|cell| cell.gain.abs()).all_equal() && grid.clamp().covers(x.hull());
        let [x] =
            self.align([x], if is_ready { Grid { share: Share::All, ..grid } } else { Grid { fill: true, ..grid } })?;

        // A column that is always zero sets no unit.
        let ranges = &self.builder.tensor(x.value).ranges;
        let columns = izip!(&x.cells, ranges)
            .map(|(cell, range)| (if range.magnitude() > 0 { cell.gain } else { 0.0 }, cell.offset));
        let (columns, seen) = (columns.collect_vec(), x.columns() / groups);
        let mut means = vec![0.0; x.columns()];
        for (column, cell) in (0..x.columns()).cycle().zip(&x.cells) {
            means[column] += (cell.mean - cell.offset) / cell.gain * x.columns() as f64 / x.cells.len() as f64;
        }
        let (mut meanings, mut whole_biases) = (Vec::new(), Vec::new());
        for (index, (row, &bias)) in weights.chunks_mut(terms).zip(biases).enumerate() {
            let first = index / (outputs / groups) * seen;
            let cells = columns[first..][..seen].iter().cycle();
            let bias = bias + izip!(&*row, cells.clone()).map(|(weight, (_, offset))| weight * offset).sum::<f64>();
            izip!(&mut *row, cells).for_each(|(weight, (gain, _))| *weight *= gain);
            let exact = self.trained.then(|| common_unit(&*row, GREATEST_WEIGHT)).flatten();
            let unit = exact.unwrap_or_else(|| {
                power_of_two((peak(&*row) / GREATEST_WEIGHT).max(bias.abs() / GREATEST_BIAS).max(1e-150))
            });
            row.iter_mut().for_each(|weight| *weight /= unit);
            // The bias makes up for the mean error of the rounded weights.
            let errors = izip!(&*row, means[first..][..seen].iter().cycle())
                .map(|(weight, mean)| (weight - weight.round()) * mean);
            let lost = if exact.is_some() || self.precision.split_weights { 0.0 } else { errors.sum() };
            // A quantiser that follows must see the part of a bias that lies between two units.
            let whole = (bias / unit + lost).round().clamp(-GREATEST_BIAS, GREATEST_BIAS);
            meanings.push((unit, if exact.is_some() { bias - whole * unit } else { 0.0 }));
            whole_biases.push(whole as i64);
        }
        let rounded = weights.iter().map(|weight| weight.round() as i16).collect();
        let mut last = op(x.value, rounded, whole_biases);
        if self.precision.split_weights {
            let rest =
                weights.iter().map(|weight| ((weight - weight.round()) * f64::from(1 << WEIGHT_BITS)).round() as i16);
            let (coarse, fine) = (self.push(last)?, self.push(op(x.value, rest.collect(), vec![0; outputs]))?);
            last = Op::Binary(
                Binary::Add,
                coarse,
                self.requantise(fine, vec![Scale { shift: WEIGHT_BITS, ..Scale::IDENTITY }])?,
            );
        }
        self.emit(last, |index| meanings[index % outputs])
    }

    pub fn matmul(&mut self, a: &Fixed, b: &Fixed) -> Result<Fixed> {
        let grid = self.narrow(Share::All, (SUM_BITS + 2 - growth(a.columns())) / 2);
        let ([a], [b]) = (self.align([a], grid)?, self.align([b], grid)?);
        self.emit(Op::MatMul(a.value, b.value), |_| (a.cells[0].gain * b.cells[0].gain, 0.0))
    }

    /// For each value of `x`, that row of `table`. One beyond the table takes the nearest row.
    pub fn lookup(&mut self, x: &Fixed, table: &Tensor) -> Result<Fixed> {
        let (rows, fields) = (table.shape()[0] as i64, table.shape()[1]);
        if fields == 1 {
            // A table of one field counts as a function, and a certificate shows those.
            let pairs = self.lookup(x, &table.select(Axis(1), &[0, 0]).into_shared())?;
            return self.view(&View::Slice { axis: x.shape.len(), indices: vec![0] }, &[&pairs]);
        }
        let x = self.whole(x, Range::new(-rows, rows - 1))?;
        let Range { lo, hi } = self.builder.tensor(x.value).hull();
        let steps = table.columns().into_iter().map(|column| table_step(peak(column))).collect_vec();
        let entry =
            |(row, field): (i64, usize)| (table[[row.rem_euclid(rows) as usize, field]] / steps[field]).round() as i32;
        let values = (lo..=hi).cartesian_product(0..fields).map(entry).collect();
        let op = Op::Table { input: x.value, first: lo, entries: (hi - lo + 1) as usize, fields, values };
        self.emit(op, |index| (steps[index % fields], 0.0))
    }
}

/// The step at which a table's entries hold values up to `peak`.
pub fn table_step(peak: f64) -> f64 {
    power_of_two(peak.max(1e-150)) / f64::from(1 << 30)
}
