//! Copies of the training events that are moved a little, and labelled by the full model.
//!
//! Only the few events near a boundary teach where it lies, and tables have enough freedom to learn those by heart. Copies
//! train the student, but never vote: a vote is a real event.

use phaze_net::{Events, random::seeded};
use rand::Rng;

use crate::{Error, Job};

/// The most events, and the most values, of a job with its copies.
const MOST_EVENTS: usize = 700_000;
const MOST_VALUES: usize = 1 << 24;
/// The most copies of one event.
const MOST_COPIES: usize = 15;
/// The most operations that the full model may spend on them: a few seconds.
const MOST_WORK: usize = 20_000_000_000;
/// How far the events of a sample of [`USUAL_EVENTS`] are moved, as a share of the difference of two others. That keeps
/// the features' correlations. A sparser sample is moved further.
const MOVE: f64 = 0.035;
const USUAL_EVENTS: f64 = 100_000.0;

impl Job<'_> {
    /// Runs `work` on the job that has copies after its events, if there is a model to label them.
    pub(crate) fn with_copies<T>(&self, work: impl FnOnce(&Job) -> Result<T, Error>) -> Result<T, Error> {
        let Some(oracle) = self.oracle else { return work(self) };
        let (real, width, affordable) = (self.events.len(), self.events.width(), MOST_WORK / oracle.work.max(1));
        let count = MOST_EVENTS.min(MOST_VALUES / width).saturating_sub(real).min(MOST_COPIES * real).min(affordable);
        let (mut rng, share) =
            (seeded(self.config.seed.wrapping_add(1 << 32)), MOVE * (USUAL_EVENTS / real as f64).powf(0.25));
        let mut values = self.events.values().to_vec();
        for event in self.events.rows().cycle().take(count) {
            let [to, from] = [(); 2].map(|()| self.events.row(rng.random_range(0..real)));
            values.extend(itertools::izip!(event, to, from, self.features).map(|(&value, &to, &from, feature)| {
                let moved = f64::from(value) + share * (f64::from(to) - f64::from(from));
                feature.format.range.clamp_value(moved.round() as i64) as i32
            }));
        }
        let labels = (oracle.label)(&Events::new(width, values[real * width..].to_vec())).map_err(Error::Oracle)?;
        let outputs = [self.outputs, &labels].concat();
        work(&Job { events: &Events::new(width, values), outputs: &outputs, ..*self })
    }
}
