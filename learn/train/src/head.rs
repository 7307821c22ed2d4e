//! The plain head that the report compares the map with.

use ndarray::Array2;
use phaze_net::{
    EarlyExit, Events, Range,
    graph::{Op, Value},
    random::seeded,
};

use crate::{
    Error, Job,
    distil::Distil,
    inputs::{Front, Gauge},
    network::Network,
    relu, tables,
    teacher::Teacher,
};

/// The most events that the head is fitted to.
const EVENTS: usize = 32_768;
const STEPS: usize = 2000;

impl Job<'_> {
    /// What a dense layer in place of the code and the map would give for `events`, in the units of the full model's
    /// outputs. It reads the classifier's last sums, and is fitted to the job's events.
    pub fn plain_head(&self, early_exit: &EarlyExit, events: &Events) -> Result<Vec<i64>, Error> {
        let front = Front::of(early_exit.graph.up_to(last_sums(early_exit))?);
        self.with_first(self.events.len().min(EVENTS), |job| {
            let (teacher, gauge) = (Teacher::new(job), Gauge::new(&front, job.events)?);
            let inputs = gauge.read(&front, job.events.values())?;
            let mut task = Distil::deciding(&inputs, &teacher);
            let mut network = Network::of_relus(seeded(job.config.seed), &mut task, &[teacher.width()]);
            network.descend(&mut task, STEPS, [10.0, 0.0]);
            let sums = gauge.read(&front, events.values())?.batch(&(0..events.len()).collect::<Vec<_>>());
            let logits: Array2<f32> = sums.t().dot(&network.layers[0].weights.t()) + &network.layers[0].biases;
            Ok(teacher.restore(job, &logits))
        })
    }
}

/// The node that the code is made from, or else the code itself.
fn last_sums(early_exit: &EarlyExit) -> Value {
    let nodes = early_exit.graph.nodes();
    let named = nodes.iter().rposition(|node| [relu::LOGITS, tables::SUMS].contains(&node.name.as_str()));
    // Format 1 had no names, and only its logits had this clamp.
    let clamped = |op: &Op| matches!(op, Op::Requantise { scales, .. } if scales[0].clamp == Range::of_bits(24, true));
    let found = named.or_else(|| nodes.iter().rposition(|node| clamped(&node.op)));
    found.map_or(early_exit.graph.output(), Value)
}
