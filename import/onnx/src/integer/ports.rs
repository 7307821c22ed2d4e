//! Wider input formats.

use phaze_net::{Feature, Format, Range};

/// A score's inputs have this many more bits of range, since an anomaly lies beyond the events that it is built on.
pub const SCORE_BITS: u32 = 2;
/// A format grows by at most this many bits to hold an outlier.
const OUTLIER_BITS: u32 = 4;

/// `format` with up to `bits` more bits, and how many it got.
fn grown(format: Format, bits: u32) -> (Format, u32) {
    let (own, signed) = (format.range.bits(), format.range.signed());
    let width = (own + bits).min(31 + u32::from(signed)).max(own);
    (if width > own { Format { range: Range::of_bits(width, signed), ..format } } else { format }, width - own)
}

/// `features` with the same steps, and `bits` more bits of range.
pub fn longer(features: &[Feature], bits: u32) -> Vec<Feature> {
    features.iter().map(|feature| Feature { format: grown(feature.format, bits).0, ..feature.clone() }).collect()
}

/// `features` with the same reach. Those that are `rough` have `bits` more bits of resolution.
pub fn finer(features: &[Feature], rough: &[bool], bits: u32) -> Vec<Feature> {
    let refine = |(feature, &rough): (&Feature, &bool)| {
        let (format, bits) = grown(feature.format, if rough { bits } else { 0 });
        Feature { format: Format { step: format.step / f64::from(1 << bits), ..format }, ..feature.clone() }
    };
    features.iter().zip(rough).map(refine).collect()
}

/// `features` with the range that `events` need, within reason.
pub fn holding(features: &[Feature], events: &[f32]) -> Vec<Feature> {
    let (mut least, mut greatest) = (vec![f32::MAX; features.len()], vec![f32::MIN; features.len()]);
    for event in events.chunks_exact(features.len()) {
        least.iter_mut().zip(event).for_each(|(least, &value)| *least = least.min(value));
        greatest.iter_mut().zip(event).for_each(|(greatest, &value)| *greatest = greatest.max(value));
    }
    let hold = |(feature, least, greatest): (&Feature, f32, f32)| {
        let holds = |format: &Format| [least, greatest].iter().all(|&value| !format.quantise(value).saturated);
        let format = (0..OUTLIER_BITS).map(|bits| grown(feature.format, bits).0).find(holds);
        Feature { format: format.unwrap_or(grown(feature.format, OUTLIER_BITS).0), ..feature.clone() }
    };
    itertools::izip!(features, least, greatest).map(hold).collect()
}

/// Whether each feature's format rounds a value of `events`.
pub fn rough(features: &[Feature], events: &[f32]) -> Vec<bool> {
    let rounds = |(index, Feature { format, .. }): (usize, &Feature)| {
        let mut values = events[index..].iter().step_by(features.len());
        values.any(|&value| ((f64::from(value) - format.offset) / format.step).fract() != 0.0)
    };
    features.iter().enumerate().map(rounds).collect()
}

/// The `count` events that go furthest towards the end of a format.
pub fn outermost(features: &[Feature], events: &[f32], count: usize) -> Vec<f32> {
    let reach = |Feature { format, .. }: &Feature| (format.step * format.range.magnitude() as f64).recip() as f32;
    let (centres, scales): (Vec<f32>, Vec<f32>) =
        features.iter().map(|feature| (feature.format.offset as f32, reach(feature))).unzip();
    // The bits of floats that are not negative have their order, and a maximum of integers is vectorised.
    let distance = |event: &&[f32]| {
        itertools::izip!(*event, &centres, &scales)
            .map(|(value, centre, scale)| ((value - centre) * scale).abs().to_bits())
            .max()
    };
    let ranked = events.chunks_exact(features.len()).enumerate().map(|(index, event)| (distance(&event), index));
    let chosen = itertools::Itertools::k_largest(ranked, count);
    chosen.flat_map(|(_, index)| &events[index * features.len()..][..features.len()]).copied().collect()
}
