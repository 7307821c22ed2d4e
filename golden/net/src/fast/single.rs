//! Fast, exact evaluation of one large event, such as a sequence of tokens.

use rayon::prelude::*;

use super::lanes::{LANES, Lanes, Product};
use crate::{Graph, graph::Op};

/// The rows of weights that are prepared at once. They stay in the cache while every position passes.
const ROWS: usize = 32;

impl Graph {
    /// What [`Graph::trace`] gives. The positions of a product with weights fill the vector units, which an
    /// [`Evaluator`](super::Evaluator) fills with events.
    pub fn trace_one(&self, event: &[i32]) -> Vec<Vec<i64>> {
        self.trace_with(event, |value, earlier| match &self.nodes()[value.0].op {
            Op::Linear { input, weights, biases } => Some(linear(weights, biases, &earlier[input.0])),
            _ => None,
        })
    }
}

fn linear(weights: &[i16], biases: &[i64], input: &[i64]) -> Vec<i64> {
    let columns = weights.len() / biases.len();
    let (positions, tiles) = (input.len() / columns, (input.len() / columns).div_ceil(LANES));
    let mut lanes = vec![Lanes::default(); tiles * columns];
    for (position, values) in input.chunks(columns).enumerate() {
        let tile = lanes[position / LANES * columns..].iter_mut();
        tile.zip(values).for_each(|(lanes, &value)| lanes.0[position % LANES] = value as f64);
    }
    let part = |(weights, biases): (&[i16], &[i64])| {
        let mut sums = vec![Lanes::default(); tiles * biases.len()];
        Product::linear(weights, &Vec::from_iter(biases.iter().map(|&bias| bias as f64))).apply(&lanes, &mut sums);
        sums
    };
    let parts: Vec<_> = weights.par_chunks(ROWS * columns).zip(biases.par_chunks(ROWS)).map(part).collect();
    let mut output = Vec::with_capacity(positions * biases.len());
    for position in 0..positions {
        for sums in &parts {
            let rows = sums.len() / tiles;
            output.extend(sums[position / LANES * rows..][..rows].iter().map(|sum| sum.0[position % LANES] as i64));
        }
    }
    output
}
