//! A first look at the events, and the formats that follow from it.

use itertools::Itertools;
use phaze_net::{Feature, Format, Range, Rounding, random::seeded};
use rand::{Rng, seq::SliceRandom};

use crate::{Result, Source, choice::Expected};

/// The sample holds at most this many events, and at most [`SAMPLE_VALUES`] values.
const SAMPLE_EVENTS: usize = 1 << 16;
const SAMPLE_VALUES: usize = 1 << 23;
/// The bulk of a feature leaves out one value in this many on either side.
const TAIL: usize = 1000;
/// A format reaches at least this many times as far as the bulk.
const HEADROOM: f64 = 4.0;
/// It reaches further for values that were seen, up to this many times as far as the bulk.
const OUTLIER: f64 = 32.0;
/// A bulk that lies this many half-widths from zero gets an offset.
const FAR: f64 = 16.0;

/// One feature over all events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The least value.
    pub min: f32,
    /// The greatest value.
    pub max: f32,
    /// Whether every value is a whole number.
    pub whole: bool,
}

/// What [`Source::scan`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// The features' names, if the files have them.
    pub names: Option<Vec<String>>,
    /// The number of features.
    pub width: usize,
    /// The shape of one event in the first file, such as `[32, 3]`; `[width]` in a flat table.
    pub shape: Vec<usize>,
    /// The number of events.
    pub rows: usize,
    /// Events drawn uniformly from all files, in random order, row after row, as the files hold
    /// them. See [`Survey::calibration`].
    pub sample: Vec<f32>,
    /// Each feature's extremes.
    pub spreads: Vec<Spread>,
    /// How each file was understood and which columns were left out, a sentence each.
    pub notes: Vec<String>,
    /// Whether the files hold raw integers.
    pub raw: bool,
}

impl Source {
    /// Reads the files once, in bounded memory. `seed` draws the sample.
    pub fn scan(&self, seed: u64) -> Result<Survey> {
        self.survey(Expected { names: None, width: self.width, inputs: &self.inputs }, seed)
    }

    /// Like [`Source::scan`], for the columns that [`Source::read`] takes as `features`.
    pub fn scan_as(&self, features: &[Feature], seed: u64) -> Result<Survey> {
        self.survey(self.expecting(features), seed)
    }

    fn survey(&self, expected: Expected, seed: u64) -> Result<Survey> {
        let mut rng = seeded(seed);
        let (mut sample, mut spreads, mut seen) = (Vec::<f32>::new(), Vec::new(), 0u32);
        let summary = self.walk(expected, |batch| {
            spreads.resize(batch.width, Spread { min: f32::INFINITY, max: f32::NEG_INFINITY, whole: true });
            let capacity = SAMPLE_EVENTS.min(SAMPLE_VALUES / batch.width);
            for row in batch.features() {
                let values = || row.iter().map(|&value| value as f32);
                for (spread, value) in spreads.iter_mut().zip(values()) {
                    (spread.min, spread.max) = (spread.min.min(value), spread.max.max(value));
                    spread.whole &= value.trunc() == value;
                }
                seen += 1;
                if seen as usize <= capacity {
                    sample.extend(values());
                } else if let Some(slot) = sample.chunks_exact_mut(batch.width).nth(rng.random_range(0..seen) as usize)
                {
                    slot.iter_mut().zip(values()).for_each(|(slot, value)| *slot = value);
                }
            }
            Ok(())
        })?;
        let mut sample = sample.chunks_exact(spreads.len().max(1)).collect_vec();
        sample.shuffle(&mut rng);
        let (names, width, rows, notes) = (summary.names, summary.width, summary.rows, summary.notes);
        Ok(Survey { names, width, shape: summary.shape, rows, sample: sample.concat(), spreads, notes, raw: self.raw })
    }
}

impl Survey {
    /// Automatic 16-bit formats. Raw integers are taken at face value.
    pub fn features(&self) -> Vec<Feature> {
        self.features_of_width(16)
    }

    /// Automatic signed formats of 16 to 32 `bits`, each with a power-of-two step.
    pub fn features_of_width(&self, bits: u32) -> Vec<Feature> {
        let range = Range::of_bits(bits.clamp(16, 32), true);
        let unit = Format { range, step: 1.0, offset: 0.0, rounding: Rounding::HalfEven };
        // Pixels share one scale, so that the weights of a dim pixel are as precise as any other's.
        let bytes = self.spreads.iter().all(|spread| spread.whole && spread.min >= -255.0 && spread.max <= 255.0);
        let format = |index: usize| {
            let spread = self.spreads[index];
            if self.raw {
                let bits = Range::new(spread.min as i64, spread.max as i64).bits() + 1;
                Format { range: Range::of_bits(bits.clamp(range.bits(), 32), true), ..unit }
            } else if bytes {
                unit
            } else {
                fitted(self.sample.iter().skip(index).step_by(self.width).copied().collect(), spread, unit)
            }
        };
        self.with_formats((0..self.width).map(format))
    }

    /// The features with the user's or the model's `formats`, one each, under the columns' names.
    pub fn with_formats(&self, formats: impl IntoIterator<Item = Format>) -> Vec<Feature> {
        let name = |index: usize| self.names.as_ref().and_then(|names| names.get(index).cloned());
        formats.into_iter().enumerate().map(|(index, format)| Feature { name: name(index), format }).collect()
    }

    /// The sample as the values that a model takes: raw integers are scaled by `features`.
    pub fn calibration(&self, features: &[Feature]) -> Vec<f32> {
        if !self.raw {
            return self.sample.clone();
        }
        let pairs = self.sample.iter().zip(features.iter().cycle());
        pairs.map(|(&raw, feature)| feature.format.value(raw as i32) as f32).collect_vec()
    }
}

/// The format like `unit` that suits a feature with this `sample`.
fn fitted(mut sample: Vec<f32>, spread: Spread, unit: Format) -> Format {
    let (min, max) = (f64::from(spread.min), f64::from(spread.max));
    let (tail, last) = (sample.len() / TAIL, sample.len() - 1);
    let mut rank = |index| f64::from(*sample.select_nth_unstable_by(index, f32::total_cmp).1);
    let (lo, hi) = Some((rank(tail), rank(last - tail))).filter(|(lo, hi)| lo < hi).unwrap_or((min, max));
    let (middle, half) = (lo.midpoint(hi), (hi - lo) / 2.0);
    // A few events say little about how far a feature strays from them.
    let far = half > 0.0 && middle.abs() > FAR * half && last >= 100;
    let centre = if far { middle } else { 0.0 };
    let bulk = Some((hi - centre).max(centre - lo)).filter(|&bulk| bulk > 0.0).unwrap_or(1.0);
    let extreme = (max - centre).max(centre - min);
    let reach = (HEADROOM * bulk).max((2.0 * extreme).min(OUTLIER * bulk));
    let fits = |step: &f64| step * unit.range.hi as f64 >= reach;
    let step = (-200..200).map(|exponent| 2f64.powi(exponent)).find(fits).expect("a float32 is below 2^128");
    let exact = spread.whole && 2.0 * extreme <= unit.range.hi as f64;
    let step = if exact { step.min(1.0) } else { step };
    Format { step, offset: (centre / step).round() * step, ..unit }
}
