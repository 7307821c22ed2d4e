//! Table neurons on their way from floats to a few shifts and adds each.
//!
//! The ridges first train freely. Then they are fixed in turn, and those that are still free make up for each. A fixed
//! ridge is released again some turns before its next, so that every ridge is chosen several times.

use ndarray::{Array1, Axis};

use super::terms::{self, Term};
use crate::{
    meter::Meter,
    network::{Activation, Curves, Network, Task, Trace, maths},
};

/// The shares of the steps at which the first and the last ridge are fixed.
const FIXING: [f32; 2] = [0.2, 0.8];
/// The most times that a ridge is fixed, and the fewest steps that there should be for each time.
const ROUNDS: usize = 6;
const LEAST_TURN: usize = 200;
/// The smallest term is at most this many bits below the largest.
const TERM_BITS: i32 = 9;
/// The learning rate, as a share of the full one.
const RATE: f32 = 2.0;
/// What a free ridge pays for its weights, so that it comes to need few terms.
const THRIFT: f32 = 3e-4;
/// The stretches of training before the first, and after the last.
const STRETCHES: usize = 16;

/// A network whose first layer is of table neurons.
pub(super) struct Student {
    pub network: Network,
    /// Each ridge's terms when it was last fixed, and what their sum is multiplied by.
    pub ridges: Vec<(Vec<Term>, f64)>,
}

impl Student {
    pub fn curves(&mut self) -> &mut Curves {
        let Activation::Tables(curves) = &mut self.network.activations[0] else {
            unreachable!("it starts with tables")
        };
        curves
    }

    /// Trains `network` for about `steps` steps, and leaves each ridge at most `terms` terms.
    pub fn train(network: Network, task: &mut impl Task, terms: usize, steps: usize, meter: &Meter) -> Self {
        let count = network.layers[0].neurons.len();
        let mut student = Self { network, ridges: vec![Default::default(); count] };
        let turns = (steps / count / LEAST_TURN).clamp(1, ROUNDS) * count;
        let mut done = 0.0;
        let mut train_until = |student: &mut Self, share: f32| {
            let steps = (((share - done) * steps as f32) as usize).max(1);
            student.network.layers[0].thrift = THRIFT * (5.0 * done).min(1.0);
            if let Some(stairs) = &mut student.curves().stairs {
                stairs.progress = done.midpoint(share);
            }
            let rates = [done, share].map(|share| RATE * (1.2 * (1.0 - share)).min(1.0));
            done = share;
            meter.advance(steps);
            student.network.descend(task, steps, rates)
        };
        let between = |[from, to]: [f32; 2], done: usize, all: usize| from + (to - from) * done as f32 / all as f32;
        (1..=STRETCHES).for_each(|done| _ = train_until(&mut student, between([0.0, FIXING[0]], done, STRETCHES)));
        let mut released = count;
        for turn in 1..=turns {
            let traces = train_until(&mut student, between(FIXING, turn, turns));
            student.fix((turn - 1) % count, terms, &traces);
            let ahead = count as f32 * (1.0 - turn as f32 / turns as f32).powi(2);
            while released < turns.min(turn + ahead.ceil() as usize) {
                let layer = &mut student.network.layers[0];
                layer.neurons[released % count].free = (0..layer.weights.ncols()).collect();
                released += 1;
            }
        }
        (1..=STRETCHES).for_each(|done| _ = train_until(&mut student, between([FIXING[1], 1.0], done, STRETCHES)));
        student
    }

    /// Replaces a ridge with the terms that are most like it on the events of `traces` whose loss it matters to.
    fn fix(&mut self, ridge: usize, terms: usize, traces: &[Trace]) {
        let inputs = traces.iter().map(|trace| trace.inputs.view()).collect::<Vec<_>>();
        let inputs = ndarray::concatenate(Axis(1), &inputs).expect("the batches are equally wide");
        let pulls: Array1<f32> =
            traces.iter().flat_map(|trace| trace.gradient.row(ridge)).map(|pull| pull.abs()).collect();
        let moments = maths::moments(&inputs, &(&pulls + (0.1 * pulls.mean().unwrap_or(0.0) + 1e-20)));
        let Network { layers, rng, .. } = &mut self.network;
        self.ridges[ridge] = terms::fix(rng, &mut layers[0], ridge, moments, (terms, TERM_BITS));
    }
}
