//! The ablation challenge of the Hollow-LLM paper: switch off one head or neuron, and see whether the outputs react.
//!
//! It looks only at outputs, so whoever can have a model run with a unit switched off can make it. It finds units
//! that do nothing. A copy, half of a pair that cancels and a neuron of an identity layer all react.

use std::fmt;

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array2, ArrayView2, NdFloat, s};
use phaze_net::{Events, Model, random::seeded};
use phaze_onnx::FloatNetwork;
use phaze_transformer::{Part, Shape, Site, Transformer};
use rand::seq::index;
use serde::Serialize;

use super::agreement::{Agreement, spread};
use super::dense::{floats, input_layers, rows};
use super::probes::Probes;
use super::{Finding, Settings, blocks, layers};

/// A unit reacts if some logit moves by this share of their spread, which is well above float32 rounding.
const REACTION: f64 = 1e-4;
/// The units that are tried in each layer of a dense network, and the events that it is run on.
const DENSE: (usize, usize) = (32, 256);
/// The same for each sublayer of a transformer, and its tokens.
const TRANSFORMER: (usize, usize) = (8, 32);

/// What a challenge found. It displays as one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ablation {
    /// The multiply-accumulates of one event. For a transformer, those of its blocks for one token.
    pub declared_macs: usize,
    /// The same if each layer had only the share of its units that reacted.
    pub reacting_macs: usize,
    /// Whether that is below `share` of the declared cost.
    pub hollow: bool,
    /// The threshold.
    pub share: f64,
    /// For each layer, the units that were tried and those that reacted.
    pub layers: Vec<Finding>,
}

impl Ablation {
    /// `cost` gives the multiply-accumulates of a model that has some share of each of its `layers`.
    fn new(layers: Vec<Finding>, cost: impl Fn(&[f64]) -> f64, settings: &Settings) -> Self {
        let shares = layers.iter().map(|layer| layer.effective as f64 / layer.declared as f64).collect_vec();
        let (declared, reacting, share) = (cost(&vec![1.0; layers.len()]), cost(&shares), settings.share);
        let hollow = reacting < share * declared;
        Self { declared_macs: declared as usize, reacting_macs: reacting.round() as usize, hollow, share, layers }
    }
}

impl fmt::Display for Ablation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.hollow { "HOLLOW" } else { "not found hollow" };
        let percent = 100.0 * self.reacting_macs as f64 / self.declared_macs as f64;
        write!(f, "{verdict}: the units that react make about {percent:.0}% of the declared cost")
    }
}

/// Tries up to `tries` units in each of the named `layers`. `run` gives the logits without a layer's unit, or with all.
fn challenge<A: NdFloat + Into<f64>>(
    layers: impl IntoIterator<Item = (String, usize)>,
    tries: usize,
    seed: u64,
    run: impl Fn(Option<(usize, usize)>) -> Array2<A>,
) -> Result<Vec<Finding>> {
    let (rng, expected) = (&mut seeded(seed), run(None));
    let least = REACTION * spread(&expected)?;
    let finding = |(layer, (name, units)): (usize, (String, usize))| {
        let tried = index::sample(rng, units, tries.min(units));
        let is_idle = |&unit: &usize| Agreement::of(&expected, &run(Some((layer, unit))), 0.0).error <= least;
        Finding::new(name, tried.len(), &[(tried.iter().filter(is_idle).count(), "without effect")])
    };
    Ok(layers.into_iter().enumerate().map(finding).collect())
}

/// Challenges `model` on one of `sequences`, or on random tokens.
pub fn transformer(model: &Transformer, sequences: Option<ArrayView2<u32>>, settings: &Settings) -> Result<Ablation> {
    settings.check()?;
    let (([probes, _], _), shape) = (super::transformer::probes(model, sequences, settings.seed)?, model.shape());
    let probe = probes.slice(s![..1, ..TRANSFORMER.1.min(probes.ncols())]);
    let run = |off: Option<(usize, usize)>| {
        let off = off.map(|(sublayer, unit)| {
            let (part, width) = [(Part::Heads, shape.head_width), (Part::Neurons, 1)][sublayer % 2];
            (Site::Block(sublayer / 2, part), unit * width..(unit + 1) * width)
        });
        model.decode(&model.watch(probe, |site, values| {
            if let Some((_, rows)) = off.as_ref().filter(|off| off.0 == site) {
                values.slice_mut(s![rows.clone(), ..]).fill(0.0);
            }
        }))
    };
    let sublayers = blocks::layers(shape).into_iter().take(2 * shape.blocks);
    let block = Shape { blocks: 1, ..shape };
    let costs =
        [Shape { neurons: 0, ..block }, Shape { heads: 0, groups: 0, ..block }].map(|part| part.macs(model.family));
    let cost = |shares: &[f64]| shares.iter().zip(costs.iter().cycle()).map(|(share, &cost)| share * cost as f64).sum();
    Ok(Ablation::new(challenge(sublayers, TRANSFORMER.0, settings.seed, run)?, cost, settings))
}

/// Challenges `network` on `events`, row after row, or on generated probes if there are few or none.
pub fn dense(network: &FloatNetwork, events: &[f32], settings: &Settings) -> Result<Ablation> {
    on_rows(network, rows(events, network.inputs())?, settings)
}

/// Challenges an integer model.
pub fn integer(model: &Model, events: &Events, settings: &Settings) -> Result<Ablation> {
    on_rows(&floats(model, events)?, rows(events.values(), events.width())?, settings)
}

fn on_rows<A: Copy + Into<f64>>(
    network: &FloatNetwork,
    events: ArrayView2<A>,
    settings: &Settings,
) -> Result<Ablation> {
    settings.check()?;
    let (probes, first) = (Probes::new(network, events, settings.seed).fit, input_layers(network));
    let run = |off: Option<(usize, usize)>| {
        layers::watch(network, probes.slice(s![..DENSE.1.min(probes.nrows()), ..]), |index, outputs| {
            if let Some((_, unit)) = off.filter(|off| first + off.0 == index) {
                outputs.row_mut(unit).fill(0.0);
            }
        })
    };
    let hidden = (first..network.layers.len() - 1).map(|index| (layers::name(index), network.layers[index].bias.len()));
    let cost = |shares: &[f64]| {
        let ends = [1.0].iter().chain(shares).chain(&[1.0]).tuple_windows();
        let layers = network.layers[first..].iter().zip(ends);
        layers.map(|(layer, (inputs, outputs))| layer.weights.len() as f64 * inputs * outputs).sum()
    };
    Ok(Ablation::new(challenge(hidden, DENSE.0, settings.seed, run)?, cost, settings))
}
