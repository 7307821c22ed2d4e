//! Copies of the training events that are moved a little, and labelled by the full model.
//!
//! Only the few events near a boundary teach where it lies, and tables have enough freedom to learn those by heart. Copies
//! train the student, but never vote: a vote is a real event.

use phaze_net::{Events, random::seeded};
use rand::Rng;

use crate::{
    Error, Job,
    inputs::Front,
    teacher::{Kind, Teacher},
};

/// The most events, and the most values, of a job with its copies.
const MOST_EVENTS: usize = 1_000_000;
const MOST_VALUES: usize = 1 << 24;
/// The most copies of one event.
const MOST_COPIES: usize = 15;
/// The most operations that the full model may spend on them: a few seconds.
const MOST_WORK: usize = 20_000_000_000;
/// How far the events of a sample of [`USUAL_EVENTS`] are moved, as a share of the difference of two others. That keeps
/// the features' correlations. A sparser sample is moved further.
const MOVE: f64 = 0.035;
const USUAL_EVENTS: f64 = 100_000.0;
/// The share of the copies that are of events in a tail, if the trigger cuts on one.
const TAIL_SHARE: f64 = 0.85;
/// Those are moved up to this share of a difference, and up to this share of their distance away from an ordinary
/// event: the signal that a tail stands for lies beyond the sample.
const TAIL_MOVE: f64 = 0.3;
const PUSH: f64 = 0.5;

impl Job<'_> {
    /// Runs `work` on the job that has copies after its events, if there is a model to label them. For a score, a
    /// stand-in that reads `front` does that otherwise.
    pub(crate) fn with_copies<T>(
        &self,
        front: &Front,
        work: impl FnOnce(&Job, &Teacher) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (teacher, real, width) = (Teacher::new(self), self.events.len(), self.events.width());
        let room = MOST_EVENTS.min(MOST_VALUES / width).saturating_sub(real).min(MOST_COPIES * real);
        let tail = teacher.has_tail().then(|| teacher.pool(|_| 1.0));
        let count = match self.oracle {
            Some(oracle) => room.min(MOST_WORK / oracle.work.max(1)),
            None if teacher.kind == Kind::Rank => room,
            None => 0,
        };
        if count == 0 {
            return work(self, &teacher);
        }
        let mut rng = seeded(self.config.seed.wrapping_add(1 << 32));
        let tail = tail.map_or(Vec::new(), |tail| tail.draw(&mut rng, (TAIL_SHARE * count as f64) as usize));
        let (share, mut values) = (MOVE * (USUAL_EVENTS / real as f64).powf(0.25), Vec::with_capacity(count * width));
        for copy in 0..count {
            let [to, from] = [(); 2].map(|()| self.events.row(rng.random_range(0..real)));
            let (event, share, push) = match tail.get(copy) {
                Some(&event) => (event, share.max(TAIL_MOVE * rng.random::<f64>()), PUSH * rng.random_range(-0.5..1.0)),
                None => (copy % real, share, 0.0),
            };
            let event = self.events.row(event);
            values.extend(itertools::izip!(event, to, from, self.features).map(|(&value, &to, &from, feature)| {
                let [value, to, from] = [value, to, from].map(f64::from);
                feature.format.range.clamp_value((value + share * (to - from) + push * (value - from)).round() as i64)
                    as i32
            }));
        }
        let copies = Events::new(width, values);
        let labels = match self.oracle {
            Some(oracle) => (oracle.label)(&copies).map_err(Error::Oracle)?,
            None => self.guess(front, &teacher, &copies)?,
        };
        let outputs = [self.outputs, &labels].concat();
        let events = Events::new(width, [self.events.values(), copies.values()].concat());
        let job = Job { events: &events, outputs: &outputs, ..*self };
        work(&job, &Teacher::of_copies(&job, real))
    }
}
