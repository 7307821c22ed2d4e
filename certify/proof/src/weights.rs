//! The weight trace, which the commitment binds.
//!
//! A layer is cut into blocks of one neuron per column. A block has a row for each limb of each weight,
//! then for each limb of the bias. Both are made unsigned by the layer's public offsets. A limb is a
//! byte or, if that is cheaper and every value has whole limbs, two bytes.

use phaze_net::{Digest, Layer};
use winter_math::{FieldElement, get_power_series};

use crate::{
    Checked,
    architecture::{Architecture, Outline},
    field::{Cell, F, Q, int, sum},
    stark::{Claim, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Shape, Trace},
};

/// One layer's inputs and biased sums, each summed over a batch.
pub struct Product {
    pub inputs: Vec<Q>,
    pub sums: Vec<Q>,
}

fn block_rows(layer: &Outline, fan_in: usize, limb_bytes: u32) -> usize {
    (fan_in * layer.weight_bytes as usize + layer.bias_bytes as usize) / limb_bytes as usize
}

fn limb_bytes(shape: &Shape) -> u32 {
    shape.tables[0] / 8
}

/// The cheapest shape that holds the weights.
pub fn shape(architecture: &Architecture) -> Checked<Shape> {
    let even = architecture.layers.iter().all(|layer| layer.weight_bytes % 2 == 0 && layer.bias_bytes % 2 == 0);
    let choices = (1..=1 + u32::from(even)).flat_map(|bytes| (1..=MAX_COLUMNS).map(move |columns| (bytes, columns)));
    let shapes = choices.map(|(bytes, columns)| {
        let layers = architecture.layers.iter().zip(architecture.widths());
        let rows =
            layers.map(|(layer, fan_in)| layer.neurons.len().div_ceil(columns) * block_rows(layer, fan_in, bytes));
        Shape::new((rows.sum::<usize>() + 1).next_power_of_two().max(2 << (8 * bytes)), &vec![8 * bytes; columns])
    });
    let shape = shapes.filter(|shape| shape.rows <= MAX_ROWS && shape.cells() <= MAX_CELLS).min_by_key(Shape::cost);
    shape.ok_or_else(|| format!("its weights do not fit the {MAX_CELLS} cells of one commitment; use a smaller model"))
}

/// The trace of the committed `layers`.
pub fn trace(shape: &Shape, outlines: &[Outline], layers: &[Layer]) -> Trace {
    let (mut trace, width, mut top) = (Trace::zeros(shape.clone()), shape.width(), 0);
    let limb_bytes = limb_bytes(shape);
    for (outline, layer) in outlines.iter().zip(layers) {
        let height = block_rows(outline, layer.fan_in(), limb_bytes);
        for (index, (neuron, weights)) in layer.rows().enumerate() {
            let (block, column) = (index / shape.data_columns(), index % shape.data_columns());
            let mut place = (top + block * height) * width + column;
            let mut write = |value: i64, bytes: u32| {
                for low in (0..bytes).step_by(limb_bytes as usize) {
                    trace.cells[place] = (value >> (8 * low)) as i32 & ((1 << (8 * limb_bytes)) - 1);
                    place += width;
                }
            };
            weights.iter().for_each(|&weight| write(i64::from(weight) + outline.weight_offset(), outline.weight_bytes));
            write(neuron.bias + outline.bias_offset(), outline.bias_bytes);
        }
        top += layer.neurons.len().div_ceil(shape.data_columns()) * height;
    }
    trace
}

/// The claim that every cell is a limb.
pub fn registration(shape: &Shape, commitment: Digest) -> Claim {
    Claim {
        seed: Digest::of("phaze registration 1", &commitment),
        shape: shape.clone(),
        in_range: true,
        clamps: vec![],
        row_weights: vec![],
        column_weights: vec![],
        total: Q::ZERO,
    }
}

/// The claim that the weights take each layer's inputs to its sums. Column `k` of block `n` weighs
/// `s^(n * columns + k)`, and `ones` is the batch's sum of the number 1, which a bias multiplies.
pub fn claim(shape: &Shape, seed: Digest, outlines: &[Outline], products: &[Product], ones: Q, s: Q) -> Claim {
    let column_weights = get_power_series(s, shape.data_columns());
    let block_step = s.exp(shape.data_columns() as u64);
    let (mut row_weights, mut total, mut block_weight) = (Vec::new(), Q::ZERO, Q::ONE);
    for (layer, Product { inputs, sums }) in outlines.iter().zip(products) {
        let limbs = |value: Q, bytes: u32| {
            (0..bytes).step_by(limb_bytes(shape) as usize).map(move |byte| F::new(1 << (8 * byte)).times(value))
        };
        let weights = inputs.iter().flat_map(|&input| limbs(input, layer.weight_bytes));
        let rows: Vec<Q> = weights.chain(limbs(ones, layer.bias_bytes)).collect();
        let offset = int(layer.weight_offset()).times(sum(inputs)) + int(layer.bias_offset()).times(ones);
        for sums in sums.chunks(shape.data_columns()) {
            row_weights.extend(rows.iter().map(|&row| block_weight * row));
            total += block_weight * Q::dot(&column_weights, sums.iter().map(|&sum| sum + offset));
            block_weight *= block_step;
        }
    }
    Claim { seed, shape: shape.clone(), in_range: false, clamps: vec![], row_weights, column_weights, total }
}
