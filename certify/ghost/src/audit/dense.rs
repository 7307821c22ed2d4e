//! The audit of dense networks, float and integer.

use anyhow::{Result, bail};
use ndarray::{Array1, Array2, ArrayView2, s};
use phaze_net::{Events, Layer, Model, Range, Rounding, random::seeded};
use phaze_onnx::{Activation, Dense, FloatNetwork, Quantiser};

use super::agreement::{Agreement, Search, shake};
use super::layers::{Observed, logits, name, watch};
use super::probes::Probes;
use super::{Audit, Finding, Settings, sparsity};

/// A quantiser from zero to at least this is a rounded ReLU.
const FINE: i64 = 255;
/// The probes on which the effect of that rounding is measured.
const ROUNDING_PROBES: usize = 256;
/// If it is more than this share of the logits' spread, it is part of what the model computes.
const ROUNDING: f64 = 0.1;
/// The widest weights of the integer full model. A trigger rounds every dense network at least so much.
pub const WEIGHT_BITS: u32 = 16;

/// Audits `network` on `events`, row after row, or on generated probes if there are few or none.
///
/// `declared_macs` is the cost of its file, if known. Returns the smallest network found, if that
/// is not `network` itself.
pub fn dense(
    network: &FloatNetwork,
    declared_macs: Option<usize>,
    events: &[f32],
    settings: &Settings,
) -> Result<(Audit, Option<FloatNetwork>)> {
    search(network, declared_macs.unwrap_or(macs(network)), rows(events, network.inputs())?, settings)
}

/// Audits an integer model. The network returned, the smallest found or else the model itself,
/// takes the values that the events' integers stand for.
pub fn integer(model: &Model, events: &Events, settings: &Settings) -> Result<(Audit, FloatNetwork)> {
    let network = floats(model, events)?;
    let (audit, smallest) = search(&network, macs(&network), rows(events.values(), events.width())?, settings)?;
    let mut network = smallest.unwrap_or(network);
    let first = &mut network.layers[0];
    first.weights /= &Array1::from_iter(model.features.iter().map(|feature| feature.format.step));
    first.bias -= &first.weights.dot(&Array1::from_iter(model.features.iter().map(|feature| feature.format.offset)));
    Ok((audit, network))
}

/// The network that takes the integers of `events` to the logits of `model`.
pub(super) fn floats(model: &Model, events: &Events) -> Result<FloatNetwork> {
    if events.width() != model.features.len() {
        bail!("the events have {} features; the model takes {}", events.width(), model.features.len());
    }
    let mut network = FloatNetwork { layers: crate::chain::chain_of(model)?.layers().iter().map(float).collect() };
    // A clamped last layer gives integers, which no weight can scale.
    let last = network.layers.last_mut().expect("a network has a layer");
    if last.activation == Activation::None {
        last.weights *= model.logit_step;
        last.bias *= model.logit_step;
    }
    Ok(network)
}

pub(super) fn rows<A>(values: &[A], width: usize) -> Result<ArrayView2<'_, A>> {
    let Ok(rows) = ArrayView2::from_shape((values.len().div_ceil(width), width), values) else {
        bail!("the events must have {width} features each");
    };
    Ok(rows)
}

/// One, if the first layer only scales and quantises each input; else zero.
pub(super) fn input_layers(network: &FloatNetwork) -> usize {
    let (first, hidden) = (&network.layers[0], network.layers.len() > 1);
    let diagonal = || first.weights.indexed_iter().all(|((row, column), &weight)| row == column || weight == 0.0);
    usize::from(hidden && first.quantiser().is_some() && first.weights.is_square() && diagonal())
}

fn macs(network: &FloatNetwork) -> usize {
    network.layers[input_layers(network)..].iter().map(|layer| layer.weights.len()).sum()
}

fn search<A: Copy + Into<f64>>(
    network: &FloatNetwork,
    declared_macs: usize,
    events: ArrayView2<A>,
    settings: &Settings,
) -> Result<(Audit, Option<FloatNetwork>)> {
    settings.check()?;
    let (Probes { fit, fresh, generated }, fixed) =
        (Probes::new(network, events, settings.seed), input_layers(network));
    let hidden = network.layers[..network.layers.len() - 1].iter().enumerate();
    let whole = hidden.map(|(index, layer)| Finding::new(name(index), layer.bias.len(), &[])).collect();
    let mut search = Search::new(logits(network, fresh.view()), declared_macs, whole, settings)?;
    search.audit.generated_probes = generated;
    search.audit.sparsity = sparsity(network.layers[fixed..].iter().flat_map(|layer| &layer.weights));

    // Rounding hides that neurons are multiples of each other, so it is left out if it matters little.
    let mut smooth = unrounded(network, fixed);
    if let Some(unrounded) = &smooth {
        let few = fit.slice(s![..ROUNDING_PROBES.min(fit.nrows()), ..]);
        let rounding = Agreement::of(&logits(network, few), &logits(unrounded, few), 0.0).error;
        if rounding > ROUNDING * search.spread {
            smooth = None;
        } else {
            search.tolerate(rounding);
        }
    }
    let shaken = || {
        let rng = &mut seeded(settings.seed);
        watch(network, fresh.view(), |index, outputs| {
            if network.layers[index].quantiser().is_none() {
                shake(outputs, WEIGHT_BITS, rng);
            }
        })
    };
    for start in smooth.iter().chain([network]) {
        let ladder = search.ladder();
        let (observed, mut tried) = (Observed::new(start, fit.view(), ladder[1].error), Vec::new());
        for rigour in ladder {
            let (mut smaller, findings) = observed.reduce(fixed, search.spread, rigour);
            if search.wants(macs(&smaller)) && !tried.contains(&findings) {
                // What is confirmed is what an ONNX file holds.
                for layer in smaller.layers.iter_mut().filter(|layer| layer.quantiser().is_none()) {
                    layer.weights.iter_mut().chain(&mut layer.bias).for_each(|value| *value = f64::from(*value as f32));
                }
                tried.push(findings.clone());
                let (logits, macs) = (logits(&smaller, fresh.view()), macs(&smaller));
                search.offer(&logits, smaller, macs, findings, shaken);
            }
        }
        if search.smallest.is_some() {
            break;
        }
    }
    Ok((search.audit, search.smallest))
}

/// `network` with ReLUs for its fine quantisers, if it has any.
fn unrounded(network: &FloatNetwork, fixed: usize) -> Option<FloatNetwork> {
    let fine = |quantiser: &&Quantiser| quantiser.ranges.iter().all(|range| range.lo == 0 && range.hi >= FINE);
    let mut smooth = None;
    for index in fixed..network.layers.len() - 1 {
        if let Some(quantiser) = network.layers[index].quantiser().filter(fine) {
            let layer = &mut smooth.get_or_insert_with(|| network.clone()).layers[index];
            layer.bias -= if quantiser.rounding == Rounding::Floor { 0.5 } else { 0.0 };
            layer.activation = Activation::Relu;
        }
    }
    smooth
}

/// The float layer with the outputs of `layer`.
fn float(layer: &Layer) -> Dense {
    let units: Vec<f64> = layer.neurons.iter().map(|neuron| 0.5f64.powi(neuron.shift as i32)).collect();
    let gain = |neuron: usize| layer.neurons[neuron].multiplier as f64 * units[neuron];
    let (fan_in, clamped) = (layer.fan_in(), layer.neurons.iter().any(|neuron| neuron.clamp != Range::ALL));
    let weight = |(neuron, input): (usize, usize)| f64::from(layer.weights[neuron * fan_in + input]) * gain(neuron);
    // Half a unit keeps sums off the steps, where float rounding could tip them.
    let nudge = if clamped && layer.rounding == Rounding::Floor { 0.5 } else { 0.0 };
    let bias = |neuron: usize| layer.neurons[neuron].bias as f64 * gain(neuron) + nudge * units[neuron];
    let quantiser =
        Quantiser { ranges: layer.neurons.iter().map(|neuron| neuron.clamp).collect(), rounding: layer.rounding };
    Dense {
        weights: Array2::from_shape_fn((units.len(), fan_in), weight),
        bias: Array1::from_shape_fn(units.len(), bias),
        activation: if clamped { Activation::Quantised(quantiser) } else { Activation::None },
    }
}
