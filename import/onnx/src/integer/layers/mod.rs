//! From a dense float network to a dense chain of integers.

mod folded;
mod rounded;
mod statistics;
mod trained;

use std::borrow::Cow;

use itertools::Itertools;
use phaze_net::{Chain, Feature, Format, Layer, Meaning, Model};

use self::{
    folded::Folded,
    statistics::{Statistics, statistics},
};
use super::{
    ports,
    task::{Quantised, Task},
};
use crate::dense::{Activation, FloatNetwork};
use crate::{Error, Result, fail};

/// Widths with their greatest shift, cheapest to prove first.
const ATTEMPTS: [(u32, u32); 3] = [(8, 16), (16, 16), (16, 32)];
/// One pass over the calibration events takes about this many multiply-accumulates.
const WORK: usize = 20_000_000_000;
/// The bounds on the number of events, where there are that many.
const FEWEST: usize = 2048;
const MOST: usize = 1 << 16;
/// A score lives in the tails, so its hidden values saturate this many bits later.
const SCORE_SPARE_BITS: u32 = 4;

/// The narrowest chain on `features` that safely keeps the decisions of `network`, or else the widest.
pub fn quantise(network: &FloatNetwork, task: &Task, features: Vec<Feature>) -> Result<Quantised> {
    let events = task.sample((WORK / network.macs()).clamp(FEWEST, MOST));
    let reference = task.reference(network.evaluate(&events))?;
    if !reference.outputs.iter().all(|logit| logit.is_finite()) {
        fail!("the model's logits overflow on these events; check its weights");
    }
    let formats = features.iter().map(|feature| feature.format).collect_vec();
    let raw =
        events.iter().zip(formats.iter().cycle()).map(|(&value, format)| format.quantise(value).raw).collect_vec();
    // Ranges come from every other event, so that the judgement also meets events beyond them.
    let seen = raw.chunks(task.width).step_by(if reference.len() >= FEWEST { 2 } else { 1 }).collect_vec();
    let (statistics, is_score) = (statistics(network, &formats, &seen), reference.is_score());
    let calibrated = Calibrated { network, ports: &formats, statistics: &statistics, trained: task.trained };

    let mut last: Option<Quantised> = None;
    let asked = task.bits.or(is_score.then_some(16));
    for (width, shift) in ATTEMPTS.into_iter().filter(|(width, _)| asked.is_none_or(|bits| bits == *width)) {
        let (chain, logit_step) = calibrated.integers((width, shift), if is_score { SCORE_SPARE_BITS } else { 0 })?;
        if last.as_ref().is_some_and(|last| last.model.graph == *chain.graph()) {
            continue;
        }
        let byte = |layer: &Layer| layer.weights.iter().all(|&weight| i8::try_from(weight).is_ok());
        let bits = if chain.layers().iter().all(byte) && (width == 8 || task.trained) { 8 } else { 16 };
        let model = Model { features: features.clone(), graph: chain.into(), logit_step, meaning: reference.meaning };
        let verdict = reference.judge(&model, &events);
        last = Some(Quantised { model, bits, float_agreement: 1.0 - verdict.changed, events: reference.len() });
        if reference.len() >= FEWEST / 2 && verdict.keeps_decisions() && (!is_score || verdict.keeps_outputs()) {
            break;
        }
    }
    Ok(last.expect("each width has an attempt"))
}

/// Starts with the `narrowest` features, and takes those of 18, 20 or 24 bits if rounding changes too many decisions.
pub fn quantise_widening(
    network: &FloatNetwork,
    task: &Task,
    narrowest: Vec<Feature>,
    features: impl Fn(u32) -> Vec<Feature>,
) -> Result<Quantised> {
    // Trained quantisers are exact, so all that such a model loses, it loses at its inputs.
    let tolerated = if task.trained { 0.0001 } else { 0.0006 };
    let lost = |quantised: &Quantised| 1.0 - quantised.float_agreement;
    let mut best = quantise(network, task, narrowest)?;
    let spare = if matches!(best.model.meaning, Meaning::Score(_)) { ports::SCORE_BITS } else { 0 };
    if spare > 0 {
        best = quantise(network, task, ports::longer(&best.model.features, spare))?;
    }
    for width in [18, 20, 24] {
        if lost(&best) <= tolerated {
            break;
        }
        let wider = quantise(network, task, ports::longer(&features(width), spare))?;
        if lost(&wider) <= tolerated || lost(&wider) <= lost(&best) / 2.0 {
            best = wider;
        }
    }
    Ok(best)
}

struct Calibrated<'a> {
    network: &'a FloatNetwork,
    ports: &'a [Format],
    statistics: &'a [Statistics],
    trained: bool,
}

impl Calibrated<'_> {
    /// The chain for one of the [`ATTEMPTS`], and its logits' step.
    fn integers(&self, attempt: (u32, u32), spare_bits: u32) -> Result<(Chain, f64)> {
        let (mut formats, mut layers, mut logit_step) = (Cow::from(self.ports), Vec::new(), 1.0);
        // Ports in the model's own formats have done the work of its input quantiser.
        let done = self.network.input_formats().is_some_and(|own| own == self.ports);
        for (index, (dense, statistics)) in self.network.layers.iter().zip(self.statistics).enumerate() {
            if let Some(quantiser) = dense.quantiser().filter(|_| index == 0 && done) {
                formats = trained::formats(quantiser).into();
                continue;
            }
            let folded = Folded::new(dense, &formats, statistics);
            let (layer, outputs) = match (&dense.activation, self.network.layers.get(index + 1)) {
                (Activation::Relu, Some(next)) => rounded::hidden(&folded, next, attempt, spare_bits),
                (Activation::Quantised(quantiser), Some(_)) => {
                    (trained::hidden(&folded, quantiser), trained::formats(quantiser))
                }
                (Activation::None, None) => {
                    let exact = self.trained.then(|| trained::logits(&folded)).flatten();
                    let (layer, step) = exact.unwrap_or_else(|| rounded::logits(&folded, attempt.0));
                    logit_step = step;
                    (layer, Vec::new())
                }
                _ => fail!("layer {index}: the last layer, and only that, must have no activation"),
            };
            layers.push(layer);
            formats = outputs.into();
        }
        let chain = Chain::new(self.ports.iter().map(|format| format.range).collect(), layers);
        Ok((
            chain.map_err(|error| Error(format!("the model does not fit the integer arithmetic: {error}")))?,
            logit_step,
        ))
    }
}
