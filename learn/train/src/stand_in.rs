//! A float network that labels copies of the events where only the full model's scores are known.
//!
//! A tail has few events, and tables would learn them by heart. This network learns from the same few, but it is smooth,
//! and it keeps rising beyond the sample, where tables are flat.

use ndarray::{Array2, Axis};
use phaze_net::{Events, random::seeded};

use crate::{
    Error, Job,
    distil::Distil,
    inputs::{Front, Gauge},
    network::{Network, SAMPLE},
    teacher::Teacher,
};

const HIDDEN: [usize; 2] = [96, 48];
/// It takes a step for so many events, within these limits.
const EVENTS_PER_STEP: usize = 2;
const STEPS: [usize; 2] = [1000, 40_000];

impl Job<'_> {
    /// What the full model would probably give for `events`, judged by the outputs of `front`.
    pub(crate) fn guess(&self, front: &Front, teacher: &Teacher, events: &Events) -> Result<Vec<i64>, Error> {
        let gauge = Gauge::new(front, self.events)?;
        let (known, unknown) = (gauge.read(front, self.events.values())?, gauge.read(front, events.values())?);
        let (mut task, widths) = (Distil::new(&known, teacher), [&HIDDEN[..], &[teacher.width()]].concat());
        let mut network = Network::of_relus(seeded(self.config.seed), &mut task, &widths);
        network.descend(&mut task, (known.len() / EVENTS_PER_STEP).clamp(STEPS[0], STEPS[1]), [1.0, 0.0]);
        let mut logits = Array2::zeros((0, teacher.width()));
        for first in (0..events.len()).step_by(SAMPLE) {
            let batch = unknown.batch(&(first..first + SAMPLE).map(|event| event % events.len()).collect::<Vec<_>>());
            let outputs = network.forward(batch).pop().expect("there are layers");
            logits.append(Axis(0), outputs.t()).expect("the rows are equally long");
        }
        let mut outputs = teacher.restore(self, &logits);
        outputs.truncate(events.len() * self.width());
        Ok(outputs)
    }
}
