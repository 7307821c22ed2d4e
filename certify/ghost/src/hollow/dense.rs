//! Hollow dense networks.

use anyhow::{Result, bail};
use ndarray::{Array1, Array2, Axis, concatenate};
use phaze_net::random::seeded;
use phaze_onnx::{Dense, FloatNetwork};
use rand::Rng;

use super::matrix::{
    Ghosts, add_noise, averaging, block_diagonal, cancelling, repeat, rotation, scales, sharing, shuffled,
};
use super::{Disguise, Plan, check_drift};
use crate::audit::{WEIGHT_BITS, generate, logits};
use crate::linalg::{column, columns};

/// The probes on which a network with shares is compared with the inner one.
const PROBES: usize = 256;

/// The outer form of a ReLU network. Identity layers follow each hidden layer.
pub fn dense(inner: &FloatNetwork, plan: &Plan) -> Result<FloatNetwork> {
    if inner.layers.iter().any(|layer| layer.quantiser().is_some()) {
        bail!("the model has trained quantisers, which the disguises would upset; expected a float model");
    }
    let (rng, cancel) = (&mut seeded(plan.seed), plan.has(Disguise::Cancel));
    let mixed = cancel || plan.has(Disguise::Rotate);
    plan.check_dense(&inner.widths(), 1 + usize::from(mixed))?;

    let mut layers = vec![inner.layers[0].clone()];
    for layer in &inner.layers[1..] {
        let (width, mut next) = (layer.weights.ncols(), Vec::from([layer.clone()]));
        for _ in 1..plan.depth {
            let earlier = identity(width, &mut next.last_mut().expect("it is not empty").weights, mixed, rng);
            next.push(earlier);
        }
        layers.extend(next.into_iter().rev());
    }
    let last = layers.len() - 1;
    for index in 0..last {
        let [layer, next] = layers.get_disjoint_mut([index, index + 1]).expect("both exist");
        let ghosts = Ghosts::new((plan.pad - 1) * layer.bias.len(), layer.bias.len(), 1, plan.idling(), rng);
        ghosts.add_rows(&mut layer.weights);
        ghosts.add_rows(&mut layer.bias);
        ghosts.add_columns(&mut next.weights);
    }
    for (index, layer) in layers.iter_mut().enumerate() {
        let (copies, weights) = (if index == last { 1 } else { plan.width }, &layer.weights);
        layer.bias = repeat(&layer.bias, 0, copies);
        layer.weights = if index == 0 {
            repeat(weights, 0, copies)
        } else if plan.shares > 0.0 {
            sharing(&repeat(weights, 0, copies), plan.width, plan.shares, rng)
        } else if cancel {
            cancelling(&repeat(weights, 0, copies), plan.width, rng)
        } else if index == last {
            averaging(weights, plan.width)
        } else {
            block_diagonal(weights, copies)
        };
        if plan.has(Disguise::Noise) {
            add_noise(&mut layer.weights, WEIGHT_BITS as i32, rng);
        }
    }
    for index in 0..last {
        let [layer, next] = layers.get_disjoint_mut([index, index + 1]).expect("both exist");
        if plan.has(Disguise::Rescale) {
            let scales = scales(layer.bias.len(), rng);
            layer.weights *= &column(&scales);
            layer.bias *= &scales;
            next.weights /= &scales;
        }
        if plan.has(Disguise::Permute) {
            let order = shuffled(layer.bias.len(), rng);
            *layer = Dense::relu(layer.weights.select(Axis(0), &order), layer.bias.select(Axis(0), &order));
            next.weights = columns(&next.weights, &order);
        }
    }
    let mut outer = FloatNetwork { layers };
    if plan.shares > 0.0 {
        // It is the rounding of the stored weights that sets the copies apart.
        outer.layers.iter_mut().for_each(|layer| layer.weights.mapv_inplace(|weight| f64::from(weight as f32)));
        let probes = generate(inner, PROBES, rng);
        check_drift(&logits(inner, probes.view()), &logits(&outer, probes.view()))?;
    }
    Ok(outer)
}

/// A layer that passes `width` values, none negative, to the weights `next`. If `mixed`, it holds
/// relu(Qx) and relu(-Qx) for a rotation Q, and `next` undoes that.
fn identity(width: usize, next: &mut Array2<f64>, mixed: bool, rng: &mut impl Rng) -> Dense {
    if !mixed {
        return Dense::relu(Array2::eye(width), Array1::zeros(width));
    }
    let rotation = rotation(width, rng);
    let weights = concatenate![Axis(0), rotation, -&rotation];
    *next = next.dot(&weights.t());
    Dense::relu(weights, Array1::zeros(2 * width))
}
