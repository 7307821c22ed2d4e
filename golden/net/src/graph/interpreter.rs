//! The meaning of a graph: each operator as its definition reads, on one event.

use std::cmp::Reverse;

use super::{
    Graph, Op, Reduction, Value,
    wiring::{self, Axis},
};

impl Graph {
    /// The values of every node for one `event`, which must lie in the inputs' ranges.
    pub fn trace(&self, event: &[i32]) -> Vec<Vec<i64>> {
        self.trace_with(event, |_, _| None)
    }

    /// The same, but a node is computed only if `known`, which sees the earlier values, has none for it.
    pub fn trace_with(
        &self,
        event: &[i32],
        mut known: impl FnMut(Value, &[Vec<i64>]) -> Option<Vec<i64>>,
    ) -> Vec<Vec<i64>> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for (node, tensor) in self.nodes.iter().zip(&self.tensors) {
            let known = known(Value(values.len()), &values);
            values.push(known.unwrap_or_else(|| self.compute(&node.op, &tensor.shape, &values, event)));
        }
        values
    }

    fn compute(&self, op: &Op, shape: &[usize], earlier: &[Vec<i64>], event: &[i32]) -> Vec<i64> {
        let shape_of = |value: &Value| &self.tensor(*value).shape[..];
        let columns_of = |value: &Value| self.tensor(*value).ranges.len();
        let stretched = |value: &Value| {
            let values = &earlier[value.0];
            wiring::broadcast(shape_of(value), shape).into_iter().map(|index| values[index as usize])
        };
        match op {
            Op::Input(_) => event.iter().map(|&value| value.into()).collect(),
            Op::Constant { values, .. } => values.clone(),
            Op::View(view, inputs) => {
                let sources = wiring::view(view, &inputs.iter().map(shape_of).collect::<Vec<_>>());
                sources
                    .into_iter()
                    .map(|(operand, index)| earlier[inputs[operand as usize].0][index as usize])
                    .collect()
            }
            Op::Binary(kind, a, b) => stretched(a).zip(stretched(b)).map(|(a, b)| kind.apply(a, b)).collect(),
            Op::Select(condition, a, b) => {
                let choices = stretched(a).zip(stretched(b));
                stretched(condition)
                    .zip(choices)
                    .map(|(condition, (a, b))| if condition == 1 { a } else { b })
                    .collect()
            }
            Op::SquareRoot(input) => earlier[input.0].iter().map(|value| value.isqrt()).collect(),
            Op::Reduce(kind, input, axis) => {
                let runs = Axis::of(shape_of(input), *axis).runs();
                runs.map(|run| reduce(*kind, run.map(|index| earlier[input.0][index]))).collect()
            }
            Op::Linear { input, weights, biases } => {
                let rows = || weights.chunks(columns_of(input)).zip(biases);
                let positions = earlier[input.0].chunks(columns_of(input));
                positions.flat_map(|values| rows().map(move |(row, bias)| bias + dot(row, values))).collect()
            }
            Op::Convolution { input, windows, groups, weights, biases } => {
                let (channels, row) = (columns_of(input), weights.len() / biases.len());
                let (seen, rows_in_group) = (channels / groups, biases.len() / groups);
                let mut outputs = Vec::new();
                for taps in wiring::taps(windows, shape_of(input)).chunks(row / seen) {
                    for (index, (row, bias)) in weights.chunks(row).zip(biases).enumerate() {
                        let at = |tap: u32| &earlier[input.0][tap as usize * channels + index / rows_in_group * seen..];
                        let terms =
                            taps.iter().zip(row.chunks(seen)).filter_map(|(tap, row)| Some(dot(row, at((*tap)?))));
                        outputs.push(bias + terms.sum::<i64>());
                    }
                }
                outputs
            }
            Op::MatMul(a, b) => {
                let (rows, inner, columns) = (shape[shape.len() - 2], columns_of(a), columns_of(b));
                let entry = |index: usize| {
                    let (row, matrix) = (index / columns, index / columns / rows);
                    let right = earlier[b.0][matrix * inner * columns + index % columns..].iter().step_by(columns);
                    earlier[a.0][row * inner..][..inner].iter().zip(right).map(|(a, b)| a * b).sum()
                };
                (0..shape.iter().product()).map(entry).collect()
            }
            Op::Requantise { input, scales, rounding } => earlier[input.0]
                .iter()
                .zip(scales.iter().cycle())
                .map(|(&x, scale)| scale.apply(x, *rounding))
                .collect(),
            Op::Table { input, first, entries, fields, values } => {
                let lookups = earlier[input.0].iter().zip(values.chunks(entries * fields).cycle());
                let found =
                    lookups.flat_map(|(address, table)| &table[(address - first) as usize * fields..][..*fields]);
                found.map(|&value| value.into()).collect()
            }
            Op::Trees { input, outputs, trees } => {
                let mut sums = vec![0; *outputs];
                for tree in trees {
                    let leaf = tree.leaf(&earlier[input.0]);
                    sums[tree.first_output..].iter_mut().zip(leaf).for_each(|(sum, &value)| *sum += i64::from(value));
                }
                sums
            }
        }
    }
}

fn dot(weights: &[i16], values: &[i64]) -> i64 {
    weights.iter().zip(values).map(|(&weight, value)| i64::from(weight) * value).sum()
}

fn reduce(kind: Reduction, values: impl Iterator<Item = i64>) -> i64 {
    let result = match kind {
        Reduction::Sum => Some(values.sum()),
        Reduction::Max => values.max(),
        Reduction::ArgMax => (0..).zip(values).min_by_key(|&(_, value)| Reverse(value)).map(|(position, _)| position),
        Reduction::Or => values.reduce(|a, b| a | b),
    };
    result.expect("no axis is empty")
}
