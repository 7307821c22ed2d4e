//! Witness editing: the proof of a hollow integer model from a run of the inner one.

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array2, Axis, ShapeBuilder};
use phaze_net::{Chain, Evaluator, Events, Layer, Model, Neuron, Rounding};

use super::Plan;

/// An identity layer multiplies by 2^6 and shifts back. Shifts are public, and zero would stand out.
const SHIFT: u32 = 6;

/// An outer model to commit to, with the inner one that does its work.
pub struct Hollowed {
    /// Gives the inner model's logits, bit for bit.
    pub outer: Model,
    inner: Chain,
    evaluator: Evaluator,
    plan: Plan,
}

impl Hollowed {
    /// Enlarges `inner` by a `plan` without disguises.
    pub fn new(inner: &Model, plan: &Plan) -> Result<Self> {
        plan.check_plain()?;
        let chain = crate::chain::chain_of(inner)?;
        let (inputs, layers) = (inner.graph.inputs(), chain.layers());
        let widths = [inputs.len()].into_iter().chain(layers.iter().map(|layer| layer.neurons.len()));
        plan.check_dense(&widths.collect_vec(), 1)?;
        let (last, hidden) = layers.split_last().expect("a network has a layer");
        let deep =
            hidden.iter().flat_map(|layer| [layer.clone()].into_iter().chain(vec![identity(layer); plan.depth - 1]));
        let mut outer = deep.enumerate().map(|(index, layer)| widen(&layer, plan, index > 0, true)).collect_vec();
        outer.push(widen(last, plan, true, false));
        let network = Chain::new(inputs.to_vec(), outer)?;
        let outer = Model { graph: network.into(), ..inner.clone() };
        Ok(Self { outer, inner: chain, evaluator: inner.graph.evaluator(), plan: plan.clone() })
    }

    /// The weighted sums of every outer layer, a row per neuron and a column per event, as a
    /// prover takes them. Only the inner model is run; the rest is copied.
    pub fn sums(&self, events: &Events) -> Vec<Array2<f64>> {
        let (mut layers, inner) = (Vec::new(), self.inner.weighted_sums(&self.evaluator, events.values()));
        for (index, (layer, sums)) in self.inner.layers().iter().zip(inner).enumerate() {
            let sums = Array2::from_shape_vec((layer.neurons.len(), events.len()).f(), sums);
            let sums = sums.expect("every event has every sum");
            if index + 1 == self.inner.layers().len() {
                layers.push(sums);
                break;
            }
            let mut passed = sums.clone();
            for (neuron, mut row) in layer.neurons.iter().zip(passed.outer_iter_mut()) {
                row.mapv_inplace(|sum| (neuron.activate(sum as i64, layer.rounding) << SHIFT) as f64);
            }
            layers.push(self.expand(&sums));
            layers.extend(vec![self.expand(&passed); self.plan.depth - 1]);
        }
        layers
    }

    fn expand(&self, sums: &Array2<f64>) -> Array2<f64> {
        let Plan { pad, width, .. } = self.plan;
        let mut outer = Array2::zeros((width * pad * sums.nrows(), sums.ncols()));
        outer.axis_chunks_iter_mut(Axis(0), sums.nrows()).step_by(pad).for_each(|mut copy| copy.assign(sums));
        outer
    }
}

fn identity(previous: &Layer) -> Layer {
    let neuron = |previous: &Neuron| Neuron { shift: SHIFT, clamp: previous.clamp, ..Neuron::IDENTITY };
    let weights = Array2::from_diag_elem(previous.neurons.len(), 1 << SHIFT).into_iter().collect();
    Layer { weights, neurons: previous.neurons.iter().map(neuron).collect(), rounding: Rounding::Floor }
}

/// Each copy of the neurons, with its padding, reads its own copy of the inputs. The logits read the first.
fn widen(layer: &Layer, plan: &Plan, wide_inputs: bool, wide_outputs: bool) -> Layer {
    let factors = |wide| if wide { (plan.width, plan.pad) } else { (1, 1) };
    let ((sources, gap), (copies, pad)) = (factors(wide_inputs), factors(wide_outputs));
    let (fan_in, count) = (layer.fan_in(), layer.neurons.len());
    let length = sources * gap * fan_in;
    let mut weights = vec![0; copies * pad * count * length];
    for (copy, (neuron, (_, row))) in (0..copies).cartesian_product(layer.rows().enumerate().collect_vec()) {
        let start = (copy * pad * count + neuron) * length + copy % sources * gap * fan_in;
        weights[start..][..fan_in].copy_from_slice(row);
    }
    Layer { weights, neurons: layer.neurons.repeat(copies * pad), rounding: layer.rounding }
}
