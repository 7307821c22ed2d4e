//! A trained function of an object as nodes of the graph.

use itertools::{Itertools, iproduct};
use phaze_net::{
    Error, Feature, Range,
    graph::{Builder, Op, Reduction, Value, View},
};

use super::{
    collection::Collection,
    function::{CURVE_BITS, CURVES, Function, TERM_BITS},
    ruler::{ADDRESS_BITS, Ruler},
};
use crate::{
    network::Curves,
    part::{Part, numbered, shifted},
};

/// The greatest value of a curve in integers.
const TOP: f32 = ((1 << CURVE_BITS) - 1) as f32;

/// Adds the nodes that give the address of each feature of each object.
pub(super) fn push_addresses(
    builder: &mut Builder,
    features: &[Feature],
    collection: &Collection,
    rulers: &[Ruler],
) -> Result<Value, Error> {
    let inputs = collection.inputs.iter().zip(rulers.iter().cycle());
    let (offsets, scales) = inputs.map(|(&input, ruler)| ruler.reading(features[input].format)).unzip();
    let mut part = Part::new(builder, "objects");
    let inputs = part.slice(Value::INPUT, collection.inputs.clone())?;
    let moved = part.offset(inputs, offsets)?;
    part.scale(moved, scales, &[])
}

/// Adds a table for each column of `input`, whose entry for a `column` and an address `entry` gives. Returns a row of
/// curves for each object.
fn push_tables(part: &mut Part, input: Value, entry: impl Fn(usize, i64) -> Vec<i32>) -> Result<Value, Error> {
    let tensor = part.builder.tensor(input);
    let (Range { lo, hi }, &[objects, columns]) = (tensor.hull(), &tensor.shape[..]) else {
        unreachable!("there is a row for each object")
    };
    let values = iproduct!(0..columns, lo..=hi).flat_map(|(column, address)| entry(column, address)).collect();
    let words =
        part.push(Op::Table { input, first: lo, entries: (hi - lo + 1) as usize, fields: CURVES, values }, &[])?;
    part.push(Op::View(View::Reshape(vec![objects, columns * CURVES]), vec![words]), &[])
}

impl Function {
    /// Adds the nodes that take its `addresses` to its sums.
    pub fn push_to(&self, builder: &mut Builder, addresses: Value) -> Result<Value, Error> {
        let (features, mut part) = (self.rulers.len(), Part::new(builder, "object_curves"));
        let rows =
            part.push(Op::View(View::Reshape(vec![self.inputs() / features, features]), vec![addresses]), &[])?;
        let input = push_tables(&mut part, rows, |feature, address| {
            let curves = self.shapes[feature].at(0, self.rulers[feature].place(address));
            curves.map(|curve| ((curve + 1.0) * TOP / 2.0).round() as i32).collect()
        })?;

        let (mut weights, mut shifts, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for ((terms, scale), &bias) in self.fixed.iter().zip(&self.ridges.biases) {
            let unit = terms.iter().map(|term| term.factor.abs()).fold(1.0, f64::min).max(0.5f64.powi(TERM_BITS));
            let mut row = vec![0i16; CURVES * features];
            terms.iter().for_each(|term| row[term.input] += (term.factor / unit) as i16);
            // The table has an entry for every sum, so nothing is clamped.
            let span = row.iter().map(|&weight| u32::from(weight.unsigned_abs())).sum::<u32>() * (TOP as u32 + 1);
            let shift = span.next_power_of_two().ilog2().saturating_sub(ADDRESS_BITS);
            let (slope, total) = ((scale * unit) as f32, f32::from(row.iter().sum::<i16>()));
            let (rise, size) = (slope * 2.0 / TOP, (1 << shift) as f32);
            lines.push((bias - slope * total + rise * (size - 1.0) / 2.0, rise * size));
            shifts.push(shifted(shift as i32, Range::ALL));
            weights.extend(row);
        }
        let (count, mut part) = (self.tables.len(), Part::new(builder, "object_ridges"));
        let sums = part.push(Op::Linear { input, weights, biases: vec![0; count] }, &numbered("ridge", count))?;
        let addresses = part.scale(sums, shifts, &[])?;

        let ranges = self.tables.iter().map(Curves::ranges).collect_vec();
        let curves = push_tables(&mut Part::new(builder, "object_tables"), addresses, |ridge, address| {
            let curves = self.tables[ridge].at(0, lines[ridge].0 + lines[ridge].1 * address as f32).zip(&ranges[ridge]);
            curves.map(|(curve, [lo, hi])| ((curve - lo) * TOP / (hi - lo).max(1e-6)).round() as i32).collect()
        })?;
        let mut part = Part::new(builder, "pooled");
        let sums = part.push(Op::Reduce(Reduction::Sum, curves, 0), &[])?;
        part.push(Op::View(View::Reshape(vec![self.outputs()]), vec![sums]), &[])
    }
}
