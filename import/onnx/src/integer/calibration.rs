//! What the float model does on typical events, and how close an integer model comes.

use itertools::{Itertools, izip};
use ndarray::{Array1, Array2, Axis, Zip};
use phaze_map::{MAX_DECISION_BITS, Rule};
use phaze_net::{Format, Model};
use rayon::prelude::*;

use super::peak;
use crate::float::BLOCK;
use crate::{FloatNetwork, Result, fail};

/// One pass over the calibration events takes about this many multiply-accumulates.
const WORK: usize = 20_000_000_000;
/// The bounds on the number of events, where there are that many.
const FEWEST: usize = 2048;
const MOST: usize = 1 << 16;
/// The share of changed decisions that counts as safe: well below the promised 0.1%.
const SAFE: f64 = 0.0005;
/// The number of closest calls from which the density of close calls is estimated.
const CLOSE_CALLS: usize = 32;

/// One layer on the calibration events.
pub struct Statistics {
    /// The mean of each input, and of its square.
    pub mean: Array1<f64>,
    pub square: Array1<f64>,
    /// The extremes of each neuron's sum.
    pub least: Array1<f64>,
    pub greatest: Array1<f64>,
}

pub struct Calibration {
    pub statistics: Vec<Statistics>,
    /// The events in the ports' formats.
    events: Vec<i32>,
    /// The float model's logits on the unconverted events.
    logits: Vec<f64>,
    classes: usize,
}

impl Calibration {
    pub fn new(network: &FloatNetwork, formats: &[Format], events: &[f32]) -> Result<Self> {
        let (width, classes) = (formats.len(), network.outputs());
        if events.is_empty() || !events.len().is_multiple_of(width) || !events.iter().all(|value| value.is_finite()) {
            fail!("calibration needs whole events of {width} finite values, and at least one");
        }
        if classes > MAX_DECISION_BITS {
            fail!("the model has {classes} outputs; a decision has at most {MAX_DECISION_BITS} classes");
        }
        let rows = events.len() / width;
        let count = (WORK / network.macs()).clamp(FEWEST, MOST).min(rows);
        let events =
            (0..count).flat_map(|index| &events[index * rows / count * width..][..width]).copied().collect_vec();
        let logits = network.evaluate(&events);
        if !logits.iter().all(|logit| logit.is_finite()) {
            fail!("the model's logits overflow on these events; check its weights");
        }
        let events = events.iter().zip(formats.iter().cycle()).map(|(&value, format)| format.quantise(value).raw);
        let events = events.collect_vec();
        // Ranges come from every other event, so that the judgement also meets events beyond them.
        let seen = events.chunks(width).step_by(if count >= FEWEST { 2 } else { 1 }).collect_vec();
        Ok(Self { statistics: statistics(network, formats, &seen), events, logits, classes })
    }

    pub fn len(&self) -> usize {
        self.logits.len() / self.classes
    }

    /// The share of decisions that `model` keeps, and whether 99.9% is safe on unseen events.
    ///
    /// A count of rare changes is noisy, so their rate is also estimated smoothly: the density of
    /// close calls times half the mean error of the margin between the two best classes.
    pub fn judge(&self, model: &Model) -> (f64, bool) {
        let (rule, step) = (Rule::highest_logit(self.classes), model.logit_step);
        let integers = model.graph.evaluator().evaluate(&self.events);
        let (mut changed, mut error, mut margins) = (0, 0.0, Vec::new());
        for (float, integer) in izip!(self.logits.chunks(self.classes), integers.chunks(self.classes)) {
            // At float32's resolution, logits that tie in the model tie here too.
            let fine = peak(float).max(f64::MIN_POSITIVE) / f64::from(1 << 24);
            let reference = float.iter().map(|logit| (logit / fine).round() as i64).collect_vec();
            changed += usize::from(rule.decide(&reference, fine) != rule.decide(integer, step));
            let best = (0..self.classes).k_largest_by_key(2, |&class| reference[class]).collect_vec();
            let margin = |logit: &dyn Fn(usize) -> f64| logit(best[0]) - best.get(1).map_or(0.0, |&class| logit(class));
            let exact = margin(&|class| float[class]);
            error += (exact - margin(&|class| integer[class] as f64 * step)).abs();
            margins.push(exact.abs());
        }
        let count = self.len() as f64;
        let close = margins.into_iter().k_smallest_by(CLOSE_CALLS, f64::total_cmp).collect_vec();
        let expected = close.len() as f64 / count / close[close.len() - 1] * error / count / 2.0;
        let safe = self.len() >= FEWEST / 2 && changed as f64 <= SAFE * count && (error == 0.0 || expected <= SAFE);
        (1.0 - changed as f64 / count, safe)
    }
}

/// Blocks are merged in order, so the result does not depend on the number of threads.
fn statistics(network: &FloatNetwork, formats: &[Format], events: &[&[i32]]) -> Vec<Statistics> {
    let share = (events.len() as f64).recip();
    let block = |events: &[&[i32]]| {
        let shape = (events.len(), formats.len());
        let mut values = Array2::from_shape_fn(shape, |(event, input)| formats[input].value(events[event][input]));
        let mut layers = Vec::new();
        for layer in &network.layers {
            let sums = layer.sums(values.view());
            layers.push(Statistics {
                mean: values.sum_axis(Axis(0)) * share,
                square: values.fold_axis(Axis(0), 0.0, |sum, value| sum + value * value * share),
                least: sums.fold_axis(Axis(0), f64::INFINITY, |least, &sum| least.min(sum)),
                greatest: sums.fold_axis(Axis(0), f64::NEG_INFINITY, |greatest, &sum| greatest.max(sum)),
            });
            values = layer.activate(sums);
        }
        layers
    };
    let merge = |(a, b): (Statistics, Statistics)| Statistics {
        mean: a.mean + b.mean,
        square: a.square + b.square,
        least: Zip::from(&a.least).and(&b.least).map_collect(|a, b| a.min(*b)),
        greatest: Zip::from(&a.greatest).and(&b.greatest).map_collect(|a, b| a.max(*b)),
    };
    let blocks: Vec<Vec<Statistics>> = events.par_chunks(BLOCK).map(block).collect();
    blocks.into_iter().reduce(|a, b| a.into_iter().zip(b).map(merge).collect()).expect("there is an event")
}
