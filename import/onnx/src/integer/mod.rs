//! From the float network to the integer full model.

mod calibration;
mod rounded;
mod trained;

use std::borrow::Cow;

use itertools::Itertools;
use ndarray::{Array1, Array2};
use phaze_net::{Chain, Feature, Format, Layer, Model, Range};

use self::calibration::{Calibration, Statistics};
use crate::{Activation, Dense, Error, Imported, Result, fail};

/// Widths with their greatest shift, cheapest to prove first.
const ATTEMPTS: [(u32, u32); 3] = [(8, 16), (16, 16), (16, 32)];
/// A neuron's multiplier, fan-in, inputs and weights together have at most this many bits.
const PRODUCT_BITS: u32 = 60;
/// Without the multiplier they have at most this many, which leaves an `f64` room for the bias.
const SUM_BITS: u32 = 52;

/// The integer full model, with how well it keeps the float model's decisions.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantised {
    /// The model.
    pub model: Model,
    /// The width, 8 or 16, that holds its weights.
    pub bits: u32,
    /// The share of the calibration events on which it decides as the float model does on the
    /// unconverted values. It can be below 99.9%, at 16 bits or a width that was asked for.
    pub float_agreement: f64,
    /// The number of events behind that share.
    pub events: usize,
}

/// A float layer on integer inputs: their steps and offsets are folded in.
struct Folded<'a> {
    weights: Array2<f64>,
    bias: Array1<f64>,
    inputs: &'a [Format],
    statistics: &'a Statistics,
}

impl<'a> Folded<'a> {
    fn new(layer: &Dense, inputs: &'a [Format], statistics: &'a Statistics) -> Self {
        let steps: Array1<f64> = inputs.iter().map(|format| format.step).collect();
        let offsets: Array1<f64> = inputs.iter().map(|format| format.offset).collect();
        Self { weights: &layer.weights * &steps, bias: &layer.bias + layer.weights.dot(&offsets), inputs, statistics }
    }

    /// The bits that a sum has beyond those of its weights.
    fn growth(&self) -> u32 {
        let widest = self.inputs.iter().map(|format| format.range.bits()).max().unwrap_or(1);
        widest + self.inputs.len().next_power_of_two().ilog2()
    }

    /// The greatest weight of at most `bits` that cannot overflow a sum.
    fn greatest_weight(&self, bits: u32) -> f64 {
        Range::of_bits(bits.min(SUM_BITS - self.growth()), true).hi as f64
    }
}

fn peak<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |peak, value| value.abs().max(peak))
}

impl Imported {
    /// The number of features.
    pub fn width(&self) -> usize {
        self.network.inputs()
    }

    /// The formats of the model's own input quantiser, if it has one that a port can apply.
    pub fn input_formats(&self) -> Option<Vec<Format>> {
        let layer = &self.network.layers[0];
        let quantiser = layer.quantiser().filter(|_| layer.weights.is_square())?;
        let scales = layer.weights.indexed_iter().all(
            |((row, column), &weight)| {
                if row == column { weight > 0.0 } else { weight == 0.0 }
            },
        );
        let format = |(index, &gain): (usize, &f64)| {
            let (step, offset) = (gain.recip(), 0.0 - layer.bias[index] / gain);
            Format { range: quantiser.ranges[index], step, offset, rounding: quantiser.rounding }
        };
        scales.then(|| layer.weights.diag().iter().enumerate().map(format).collect())
    }

    /// Makes the integer model that takes `features`. `calibration` holds typical events, row
    /// after row, as the float model takes them; a bounded number of them is used.
    ///
    /// Without `bits`, it takes 8 if that keeps 99.9% of the float model's decisions with a margin
    /// for unseen events, and else 16. Trained quantisers keep their own widths.
    pub fn quantise(&self, features: Vec<Feature>, calibration: &[f32], bits: Option<u32>) -> Result<Quantised> {
        if features.len() != self.width() {
            fail!("the model takes {} features, but there are {} formats", self.width(), features.len());
        }
        if let Some(bits) = bits.filter(|bits| ![8, 16].contains(bits)) {
            fail!("the full model cannot have {bits} bits; expected 8 or 16");
        }
        let formats = features.iter().map(|feature| feature.format).collect_vec();
        formats.iter().try_for_each(Format::check).map_err(|error| Error(error.to_string()))?;
        let calibration = Calibration::new(&self.network, &formats, calibration)?;
        let mut last: Option<Quantised> = None;
        for (width, shift) in ATTEMPTS.into_iter().filter(|(width, _)| bits.is_none_or(|bits| bits == *width)) {
            let (network, logit_step) = self.integers(&formats, &calibration.statistics, width, shift)?;
            if last.as_ref().is_some_and(|last| last.model.graph == *network.graph()) {
                continue;
            }
            let byte = |layer: &Layer| layer.weights.iter().all(|&weight| i8::try_from(weight).is_ok());
            let bits =
                if network.layers().iter().all(byte) && (width == 8 || self.trained_quantisers) { 8 } else { 16 };
            let model = Model::of_logits(features.clone(), network, logit_step);
            let (float_agreement, safe) = calibration.judge(&model);
            last = Some(Quantised { model, bits, float_agreement, events: calibration.len() });
            if safe {
                break;
            }
        }
        Ok(last.expect("each width has an attempt"))
    }

    /// Like [`Imported::quantise`], where the formats are ours to choose: `features` gives them for
    /// a width in bits. Inputs stay at 16 bits unless rounding them changes too many decisions;
    /// then they take 18, 20 or 24.
    pub fn quantise_widening(
        &self,
        features: impl Fn(u32) -> Vec<Feature>,
        calibration: &[f32],
        bits: Option<u32>,
    ) -> Result<Quantised> {
        // Trained quantisers are exact, so all that such a model loses, it loses at its inputs.
        let tolerated = if self.trained_quantisers { 0.0001 } else { 0.0006 };
        let lost = |quantised: &Quantised| 1.0 - quantised.float_agreement;
        let mut best = self.quantise(features(16), calibration, bits)?;
        for width in [18, 20, 24] {
            if lost(&best) <= tolerated {
                break;
            }
            let wider = self.quantise(features(width), calibration, bits)?;
            if lost(&wider) <= tolerated || lost(&wider) <= lost(&best) / 2.0 {
                best = wider;
            }
        }
        Ok(best)
    }

    /// The integer network at `bits` with shifts of at most `shift`, and its logits' step.
    fn integers(&self, ports: &[Format], statistics: &[Statistics], bits: u32, shift: u32) -> Result<(Chain, f64)> {
        let (mut formats, mut layers, mut logit_step) = (Cow::from(ports), Vec::new(), 1.0);
        // Ports in the model's own formats have done the work of its input quantiser.
        let done = self.input_formats().is_some_and(|own| own == ports);
        for (index, (dense, statistics)) in self.network.layers.iter().zip(statistics).enumerate() {
            if let Some(quantiser) = dense.quantiser().filter(|_| index == 0 && done) {
                formats = trained::formats(quantiser).into();
                continue;
            }
            let folded = Folded::new(dense, &formats, statistics);
            let (layer, outputs) = match (&dense.activation, self.network.layers.get(index + 1)) {
                (Activation::Relu, Some(next)) => rounded::hidden(&folded, next, bits, shift),
                (Activation::Quantised(quantiser), Some(_)) => {
                    (trained::hidden(&folded, quantiser), trained::formats(quantiser))
                }
                (Activation::None, None) => {
                    let exact = self.trained_quantisers.then(|| trained::logits(&folded)).flatten();
                    let (layer, step) = exact.unwrap_or_else(|| rounded::logits(&folded, bits));
                    logit_step = step;
                    (layer, Vec::new())
                }
                _ => fail!("layer {index}: the last layer, and only that, must have no activation"),
            };
            layers.push(layer);
            formats = outputs.into();
        }
        let network = Chain::new(ports.iter().map(|format| format.range).collect(), layers);
        Ok((
            network.map_err(|error| Error(format!("the model does not fit the integer arithmetic: {error}")))?,
            logit_step,
        ))
    }
}
