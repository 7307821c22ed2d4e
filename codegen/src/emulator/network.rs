//! The early exit and the fingerprint as C++.

use itertools::Itertools;
use phaze_map::{Fingerprinter, canonical};
use phaze_net::{Chain, EarlyExit, Layer, Neuron, Range, Rounding};

use super::rows;

/// A network's layers are written out as code, which runs faster than a table, until they
/// have cost this much compile time. A neuron costs as much as [`NEURON_COST`] weights.
const CODE_BUDGET: usize = 3000;
const NEURON_COST: usize = 8;

/// The function `layer<N>(in, out)` for each layer.
pub fn layers(network: &Chain) -> String {
    let mut budget = CODE_BUDGET;
    let function = |(index, layer): (usize, &Layer)| {
        let cost = layer.weights.iter().filter(|&&weight| weight != 0).count() + NEURON_COST * layer.neurons.len();
        let body = match budget.checked_sub(cost) {
            Some(left) => {
                budget = left;
                as_code(layer, network.ranges_after(index))
            }
            None => as_table(layer),
        };
        let (inputs, outputs) = (layer.fan_in(), layer.neurons.len());
        format!(
            "inline void layer{index}([[maybe_unused]] const Values<{inputs}> &in, Values<{outputs}> &out) {{\n{body}\n}}\n"
        )
    };
    network.layers().iter().enumerate().map(function).join("\n")
}

/// Each non-zero weight, after its input.
fn terms(row: &[i16]) -> impl Iterator<Item = (usize, i16)> {
    row.iter().copied().enumerate().filter(|&(_, weight)| weight != 0)
}

fn neuron(neuron: &Neuron) -> String {
    // Every value of an early exit fits 32 bits, whether or not it has a clamp.
    let [lo, hi] = [neuron.clamp.lo, neuron.clamp.hi].map(|bound| Range::of_bits(32, true).clamp_value(bound));
    format!("{}, {}, {}, {lo}, {hi}", neuron.bias, neuron.multiplier, neuron.shift)
}

/// The layer for inputs in `ranges`.
fn as_code(layer: &Layer, ranges: &[Range]) -> String {
    let used = layer.rows().flat_map(|(_, row)| terms(row)).map(|(input, _)| input).sorted().dedup();
    let loads = used.map(|input| format!("  const Sum x{input} = static_cast<Sum>(in[{input}]);"));
    let outputs = layer.rows().enumerate().map(|(index, (parameters, row))| {
        let term = |(input, weight): (usize, i16)| {
            format!(" {} {}u * x{input}", if weight < 0 { '-' } else { '+' }, weight.unsigned_abs())
        };
        let sum = terms(row).map(term).chunks(7).into_iter().map(String::from_iter).join("\n     ");
        let half_even = layer.rounding == Rounding::HalfEven;
        let (dot, unclamped) = (Layer::dot_range(row, ranges), Neuron { clamp: Range::ALL, ..*parameters });
        let ends = [dot.lo, dot.hi].map(|dot| unclamped.activate(dot, layer.rounding));
        let clamps = ends.iter().any(|&end| parameters.clamp.clamp_value(end) != end);
        format!("  out[{index}] = activate<{half_even}, {clamps}>(\n      0{sum},\n      {});", neuron(parameters))
    });
    loads.chain(outputs).join("\n")
}

fn as_table(layer: &Layer) -> String {
    let all = layer.rows().flat_map(|(_, row)| terms(row)).chain([(0, 0)]);
    let neurons = layer.rows().map(|(parameters, row)| format!("{{{}, {}}}", terms(row).count(), neuron(parameters)));
    format!(
        "  static constexpr Term terms[] = {{\n{}\n  }};\n  static constexpr Row rows[] = {{\n{}\n  }};\n  \
         sparse_layer<{}>(rows, terms, in, out);",
        rows(all.map(|(input, weight)| format!("{{{input}, {weight}}}")), 9),
        rows(neurons, 2),
        layer.rounding == Rounding::HalfEven
    )
}

/// Statements that take `values0` through the layers, and leave the unreduced fingerprint in `sum`.
pub fn fingerprint(early_exit: &EarlyExit) -> String {
    let chain = Chain::of(&early_exit.graph).expect("it was checked");
    let (layers, fingerprinter) = (chain.layers(), Fingerprinter::new(early_exit, phaze_map::Scheme::Goldilocks));
    let calls = layers.iter().enumerate().map(|(index, layer)| {
        let (next, width) = (index + 1, layer.neurons.len());
        format!("  Values<{width}> values{next};\n  layer{index}(values{index}, values{next});")
    });
    // Counting each value from its least keeps every product positive, and below 2^96.
    let least: Vec<i64> = fingerprinter.code().iter().map(|range| range.lo).collect();
    let start = format!("  Wide sum = {:#x}u;", fingerprinter.fingerprint(&least).0);
    let weights = crate::lower::goldilocks(early_exit).weights().to_vec();
    let products = weights.iter().zip(&least).enumerate().map(|(index, (&weight, lo))| {
        let value = format!("std::int64_t{{values{}[{index}]}} + {}", layers.len(), -lo);
        format!("  sum += Wide{{{:#x}u}} * static_cast<Sum>({value});", canonical(weight))
    });
    calls.chain([start]).chain(products).join("\n")
}
