//! Chooses a model's steps, from its weights and from what it does on fixed tokens.

use std::collections::BTreeMap;

use ndarray::Array2;
use phaze_net::random::seeded;
use rand::Rng;

use super::weights::{Rows, WEIGHT_BITS, peak, query_scale};
use super::{Outline, Span};
use crate::{Family, Part, Positions, Result, Site, Transformer, require};

/// The number and the length of the sequences that a model is watched on.
const SEQUENCES: (usize, usize) = (4, 32);
/// A tensor saturates at this many times its greatest value on those, or later.
const HEADROOM: f32 = 3.0;
/// A tensor or a matrix that is nearly zero is given room for this much, which bounds every shift.
const LEAST_PEAK: f32 = 1.0 / 256.0;
/// The sums that are added to the stream have at most this many bits below its step.
const FINEST: i8 = 30;

impl Outline {
    /// The outline of `model`, if its graph for `span` can be made. The outline does not depend on the span.
    pub fn of(model: &Transformer, span: Span) -> Result<Self> {
        let mut outline = Self {
            family: model.family,
            activation: model.activation,
            epsilon: model.epsilon,
            shape: model.shape(),
            vocabulary: model.vocabulary(),
            positions: if let Positions::Learned(table) = &model.positions { table.nrows() } else { 0 },
            frequencies: model.positions.frequencies().to_vec(),
            weights: BTreeMap::new(),
            values: BTreeMap::new(),
        };
        outline.check(span)?;
        let mut peaks = Vec::new();
        model.watch(sequences(model).view(), |site, values| {
            let peak = peak(values.as_slice_memory_order().expect("the pass makes whole arrays"));
            peaks.push((site, peak * query_scale(model, site)));
        });
        for &(site, peak) in &peaks {
            require!(peak.is_finite(), "the model's values overflow at {site}; check its weights");
            // An average of values, and a plain neuron's output, are no greater than what they are made from.
            let plain = model.family == Family::Gpt2 && matches!(site, Site::Block(_, Part::Neurons));
            if !plain && !matches!(site, Site::Block(_, Part::Heads)) {
                outline.values.insert(site, step(HEADROOM * peak, outline.bits(site)));
            }
        }
        let sites = [Site::Tokens, Site::Positions, Site::Logits].into_iter().chain(peaks.iter().map(|seen| seen.0));
        let (mut stream, mut units) = (i8::MIN, 0);
        for site in sites {
            let values = outline.values.get(&site).copied();
            if let Some(rows) = Rows::at(model, site) {
                let least =
                    if site.is_stream() { stream.saturating_sub(FINEST).saturating_sub(units) } else { i8::MIN };
                outline.weights.insert(site, step(rows.peak(), WEIGHT_BITS).max(least));
            }
            match (site, values) {
                (_, Some(step)) if site.is_stream() => stream = step,
                (Site::Block(_, Part::Values | Part::Sums | Part::Neurons), Some(step)) => units = step,
                _ => (),
            }
        }
        Ok(outline)
    }
}

/// Tokens with low numbers are the common ones, so they are drawn more often.
fn sequences(model: &Transformer) -> Array2<u32> {
    let (rng, last) = (&mut seeded(0), model.vocabulary() as u32 - 1);
    Array2::from_shape_simple_fn((SEQUENCES.0, SEQUENCES.1.min(model.context())), || {
        let greatest = last >> rng.random_range(0..=last.max(1).ilog2() / 2);
        rng.random_range(0..=greatest)
    })
}

/// The finest step at which a word of so many `bits` holds `peak`.
fn step(peak: f32, bits: u32) -> i8 {
    let greatest = f64::from((1 << (bits - 1)) - 1);
    libm::frexp(f64::from(peak.clamp(LEAST_PEAK, f32::MAX)) / greatest).1 as i8
}
