//! Which graphs can become hardware. This is judged from the nodes, before any step is made.

use phaze_net::{
    Graph, Layer,
    graph::{Binary, Op},
};

use crate::Error;

/// The most non-zero weights that an early exit may have; the largest FPGAs hold fewer.
pub const MAX_WEIGHTS: usize = 200_000;
/// The most values that an early exit's tensors may have together.
pub const MAX_VALUES: usize = 1 << 17;
/// The most values that an early exit's tables may hold. A table counts once for each look-up.
pub const MAX_TABLE_VALUES: usize = 1 << 22;

const WEIGHTS: &str = "non-zero weights";

/// Refuses a graph that has an operator with no hardware, or that no FPGA could hold.
pub fn check(graph: &Graph) -> Result<(), Error> {
    let (mut weight_count, mut table_values) = (0usize, 0usize);
    for node in graph.nodes() {
        match &node.op {
            Op::Linear { input, weights, .. } => {
                let tensor = graph.tensor(*input);
                weight_count += tensor.size() / tensor.ranges.len() * non_zero(weights);
            }
            Op::Table { input, entries, fields, .. } => table_values += graph.tensor(*input).size() * entries * fields,
            Op::Binary(Binary::Divide, ..)
            | Op::SquareRoot(_)
            | Op::Convolution { .. }
            | Op::MatMul(..)
            | Op::Trees { .. } => {
                return Err(Error::Unsupported {
                    node: node.name.chars().take(80).collect(),
                    operator: node.op.name(),
                });
            }
            Op::Input(_)
            | Op::Constant { .. }
            | Op::View(..)
            | Op::Binary(..)
            | Op::Select(..)
            | Op::Reduce(..)
            | Op::Requantise { .. } => (),
        }
    }
    within(weight_count, MAX_WEIGHTS, WEIGHTS)?;
    within(graph.size().values, MAX_VALUES, "values for each event")?;
    within(table_values, MAX_TABLE_VALUES, "values in tables")
}

/// Refuses dense layers that no FPGA could hold, before an early exit is made of them.
pub fn check_size(layers: &[Layer]) -> Result<(), Error> {
    within(layers.iter().map(|layer| non_zero(&layer.weights)).sum(), MAX_WEIGHTS, WEIGHTS)
}

fn non_zero(weights: &[i16]) -> usize {
    weights.iter().filter(|&&weight| weight != 0).count()
}

fn within(count: usize, limit: usize, what: &'static str) -> Result<(), Error> {
    if count > limit { Err(Error::TooLarge { count, limit, what }) } else { Ok(()) }
}
