//! Trained table neurons that read the same inputs: their ridges in integers, and their curves entry by entry.

use itertools::Itertools;
use ndarray::Array3;
use phaze_net::{
    Error, Events, Range,
    graph::{Binary, Builder, Op, Value},
};

use super::{
    ridge::{ADDRESS_BITS, ENTRIES, EXTRA_BITS, Ridge, Sum},
    student::Student,
};
use crate::{
    inputs::{Front, Gauge},
    network::REACH,
    part::{Part, numbered, shifted},
    recipe::Overflow,
};

/// A window that raises the guard starts at a multiple of this.
const GRID: i64 = 32;
/// The events at either end of a ridge that show how its tail falls off.
const TAIL_EVENTS: usize = 10;
/// How far a window may reach beyond the last event, in lengths of that tail. Even the last loses only a few events.
const MARGINS: [f32; 4] = [1.5, 0.5, 0.0, -0.5];

pub(super) struct Bank {
    sums: Vec<Sum>,
    overflow: Overflow,
    /// For each table and each entry, the trained value of each field.
    pub curves: Array3<f32>,
}

/// The addresses of a bank's tables in a graph.
pub(super) struct Addresses {
    pub value: Value,
    /// The address of a table's first entry.
    pub first: i64,
    /// The ridges' positions, their windows and their names, if an address can wrap.
    unclamped: Option<(Value, Vec<Range>, Vec<String>)>,
}

impl Addresses {
    /// Adds the tests that say that an address has wrapped.
    pub fn push_wrapped(&self, part: &mut Part) -> Result<Vec<Value>, Error> {
        let tests = self.unclamped.as_ref().map(|(positions, windows, names)| part.outside(*positions, windows, names));
        Ok(tests.transpose()?.into_iter().flatten().collect())
    }
}

/// The finest sum of `ridge` whose window holds its `values`, and whatever hardly any other event lies beyond. The
/// margin for that is the first of [`MARGINS`] that allows steps of at most `coarsest`.
fn holding(ridge: &Ridge, mut values: Vec<f32>, coarsest: f64) -> Sum {
    values.sort_unstable_by(f32::total_cmp);
    let ends = [[0, TAIL_EVENTS], [values.len() - 1, values.len() - 1 - TAIL_EVENTS]];
    let with =
        |margin: f32| ends.map(|[last, inner]| f64::from(values[last] + margin * (values[last] - values[inner])));
    let sums = MARGINS.into_iter().map(|margin| ridge.sum(with(margin), GRID));
    sums.find_or_last(|sum| sum.rise.abs() <= coarsest).expect("there are margins")
}

impl Bank {
    /// The tables of `student`. Unless the `overflow` is given, they saturate only if they could not otherwise hold all
    /// `events` with steps of about `coarsest`.
    pub fn new(
        student: &mut Student,
        front: &Front,
        gauge: &Gauge,
        events: &Events,
        overflow: Option<Overflow>,
        coarsest: f64,
    ) -> Result<Self, Error> {
        let fixed = student.ridges.iter().zip(&student.network.layers[0].biases);
        let ridges = fixed.map(|((terms, scale), &bias)| Ridge::new(terms, *scale, bias, gauge)).collect_vec();
        let all_ridges = |inputs: &[i64]| ridges.iter().map(|ridge| ridge.at(inputs) as f32).collect_vec();
        let values = front.builder.clone().finish()?.evaluator().map(events.values(), all_ridges);
        let hold = |(index, ridge): (usize, _)| holding(ridge, values.iter().map(|row| row[index]).collect(), coarsest);
        let wide = ridges.iter().enumerate().map(hold).collect_vec();
        // The errors of the tables add up in squares, so a few may be coarser.
        let fine = wide.iter().map(|sum| sum.rise.powi(2)).sum::<f64>() <= wide.len() as f64 * coarsest.powi(2);
        let overflow = overflow.unwrap_or(if fine { Overflow::Alarm } else { Overflow::Saturate });
        let sums = match overflow {
            Overflow::Alarm => wide,
            // The curves are flat beyond their reach, so the clamp loses nothing.
            Overflow::Saturate => {
                ridges.iter().map(|ridge| ridge.sum([-REACH, REACH].map(f64::from), ENTRIES / 2)).collect()
            }
        };

        let (curves, mut values) = (student.curves(), Vec::new());
        for (table, Sum { window, at_zero, rise, .. }) in sums.iter().enumerate() {
            let turn = if overflow == Overflow::Alarm { window.lo } else { 0 };
            for position in (0..ENTRIES).map(|entry| window.lo + (entry - turn).rem_euclid(ENTRIES)) {
                values.extend(curves.at(table, (at_zero + rise * position as f64) as f32));
            }
        }
        let shape = (sums.len(), ENTRIES as usize, values.len() / sums.len() / ENTRIES as usize);
        Ok(Self { curves: Array3::from_shape_vec(shape, values).expect("every entry has every field"), sums, overflow })
    }

    /// The address of a table's first entry.
    fn first(&self) -> i64 {
        if self.overflow == Overflow::Alarm { 0 } else { -ENTRIES / 2 }
    }

    /// Adds the nodes that give each table's address, in a part of this `name`.
    pub fn push_addresses(&self, builder: &mut Builder, front: &Front, name: &str) -> Result<Addresses, Error> {
        let used = self.sums.iter().flat_map(|sum| &sum.terms).map(|&(input, shift, _)| (input, shift));
        let mut used = used.sorted().dedup().collect_vec();
        used.resize(used.len().max(1), (0, 0));
        let mut weights = vec![0; self.sums.len() * used.len()];
        for (row, sum) in weights.chunks_mut(used.len()).zip(&self.sums) {
            for &(input, shift, weight) in &sum.terms {
                row[used.partition_point(|&column| column < (input, shift))] += weight;
            }
        }
        let (mut part, first, count) = (Part::new(builder, name), self.first(), self.sums.len());
        let (ridges, addresses) = (numbered(name.trim_end_matches('s'), count), numbered("address", count));
        let copies = part.slice(front.output(), used.iter().map(|term| term.0).collect())?;
        let names = used.iter().map(|&(input, shift)| format!("{}_shr{shift}", front.names[input])).collect_vec();
        let input = part.scale(copies, used.iter().map(|term| shifted(term.1 as i32, Range::ALL)).collect(), &names)?;
        let table = Range::new(first, first + ENTRIES - 1);
        if self.overflow == Overflow::Saturate {
            let biases = self.sums.iter().map(|sum| (first - sum.window.lo) << EXTRA_BITS).collect();
            let sums = part.push(Op::Linear { input, weights, biases }, &ridges)?;
            let value = part.scale(sums, vec![shifted(EXTRA_BITS, table)], &addresses)?;
            return Ok(Addresses { value, first, unclamped: None });
        }
        // The address is the position's low bits, which are wires. The last clamp never acts, and only states their range.
        let sums = part.push(Op::Linear { input, weights, biases: vec![0; count] }, &ridges)?;
        let positions = part.scale(sums, vec![shifted(EXTRA_BITS, Range::ALL)], &numbered("position", count))?;
        let (pages, size) =
            (part.scale(positions, vec![shifted(ADDRESS_BITS, Range::ALL)], &[])?, part.constant(vec![ENTRIES])?);
        let high = part.push(Op::Binary(Binary::Multiply, pages, size), &[])?;
        let low = part.push(Op::Binary(Binary::Subtract, positions, high), &[])?;
        let (value, windows) =
            (part.scale(low, vec![shifted(0, table)], &addresses)?, self.sums.iter().map(|sum| sum.window));
        Ok(Addresses { value, first, unclamped: Some((positions, windows.collect(), ridges)) })
    }

    /// Each table with the entry that one event's `addresses` select in it.
    pub fn entries(&self, addresses: &[i64]) -> impl Iterator<Item = (usize, usize)> {
        addresses.iter().map(|address| (address - self.first()) as usize).enumerate()
    }
}
