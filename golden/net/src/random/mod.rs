//! Seeded random graphs and events, to test one back end against another.

mod graph;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Chain, Events, Feature, Format, Layer, Neuron, Range, Rounding};
pub use graph::{Kind, graph};

/// The generator behind every seeded choice. Its stream is the same on every platform.
pub fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Unnamed features of mixed widths and signs.
pub fn features(rng: &mut impl Rng, count: usize) -> Vec<Feature> {
    let feature = |_| {
        let format = Format::fixed(rng.random_range(1..=16), rng.random_range(-2..=10), rng.random());
        Feature { name: None, format: format.expect("the widths are valid") }
    };
    (0..count).map(feature).collect()
}

/// A dense chain with the given layer `widths` that uses every part of the integer layer: sparse signed
/// weights, multipliers, both rounding modes and uneven clamps. Weights and clamps fit `bits`,
/// from 2 to 16. With `logits`, the last layer has no shift or clamp.
pub fn chain(rng: &mut impl Rng, features: &[Feature], widths: &[usize], bits: u32, logits: bool) -> Chain {
    let inputs: Vec<Range> = features.iter().map(|feature| feature.format.range).collect();
    let mut ranges = inputs.clone();
    let mut layers = Vec::new();
    for (index, &width) in widths.iter().enumerate() {
        let limit = Range::of_bits(bits, true);
        let weight = |_| if rng.random_bool(0.3) { 0 } else { rng.random_range(limit.lo..=limit.hi) as i16 };
        let weights: Vec<i16> = (0..width * ranges.len()).map(weight).collect();
        let unclamped = logits && index + 1 == widths.len();
        let neurons =
            weights.chunks(ranges.len()).map(|row| neuron(rng, Layer::dot_range(row, &ranges), bits, unclamped));
        let neurons: Vec<Neuron> = neurons.collect();
        ranges = neurons.iter().map(|neuron| neuron.clamp).collect();
        let rounding = if rng.random() { Rounding::Floor } else { Rounding::HalfEven };
        layers.push(Layer { weights, neurons, rounding });
    }
    Chain::new(inputs, layers).expect("16-bit values cannot overflow")
}

/// A neuron whose sums fall below, inside and above its clamp.
fn neuron(rng: &mut impl Rng, dot: Range, bits: u32, unclamped: bool) -> Neuron {
    let bias = rng.random_range(-3..=3) - dot.lo.midpoint(dot.hi);
    let multiplier: i64 = if rng.random() { 1 } else { [-5, -1, 2, 3, 7][rng.random_range(0..5)] };
    if unclamped {
        return Neuron { bias, multiplier, ..Neuron::IDENTITY };
    }
    let full = Range::of_bits(rng.random_range(2..=bits), rng.random());
    let lo = rng.random_range(full.lo..full.hi);
    let clamp = if rng.random() { full } else { Range::new(lo, rng.random_range(lo + 1..=full.hi)) };
    let shift = (dot.span() * multiplier.unsigned_abs() / (4 * full.span())).max(1).ilog2();
    Neuron { bias, multiplier, shift, clamp }
}

/// Events in `ranges`; a quarter of the values lie on a bound.
pub fn events(rng: &mut impl Rng, ranges: &[Range], count: usize) -> Events {
    let value = |range: &Range| match rng.random_range(0..8) {
        0 => range.lo as i32,
        1 => range.hi as i32,
        _ => rng.random_range(range.lo..=range.hi) as i32,
    };
    Events::new(ranges.len(), ranges.iter().cycle().take(count * ranges.len()).map(value).collect())
}
