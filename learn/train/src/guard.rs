//! The guard: a second student, whose score rises on events unlike the build sample.
//!
//! It learns to tell build events from noise around them, in which a few features take unrelated
//! values. The noise models no particular fault; it only shows the guard where real events end.

use std::collections::VecDeque;

use ndarray::{Array2, Axis};
use phaze_net::{Events, Feature, Range};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::{
    inputs::Inputs,
    network::{Task, maths::sigmoid},
};

/// Events that raise the guard vote too, and their entries let later anomalies hit. So beyond this
/// many voters, their number no longer grows.
const ALARM_SAMPLE: f64 = 120_000.0;
/// The most values in the noise sample.
const NOISE_VALUES: usize = 1 << 24;
/// The share of replaced values that come from another event.
const BORROWED: f64 = 0.7;
/// The smeared copies of a sound event, and the most that each value is moved: a share of the difference of two others.
const SMEARED_COPIES: usize = 3;
const SMEAR: f64 = 0.015;
/// What a false alarm costs, beside a missed one. The cost starts low, so that no neuron dies early.
const ALARM_COST: f32 = 5.0;
/// The real events with the highest scores that are kept, to be drawn more often.
const SUSPECTS: usize = 1024;

/// The share of sound events that may raise the guard, if it has this `budget` and so many events vote.
pub(crate) fn alarm_rate(budget: f64, voters: usize) -> f64 {
    budget * (ALARM_SAMPLE / voters as f64).min(1.0)
}

/// The `events`, and copies of them as a detector that has drifted a little would see them. Without those, the guard
/// would rely on relations between features that are more exact than any calibration.
pub(crate) fn sound(rng: &mut ChaCha8Rng, events: &[i32], features: &[Feature]) -> Vec<i32> {
    let (rows, mut sound) = (events.chunks_exact(features.len()).collect::<Vec<_>>(), events.to_vec());
    for row in rows.iter().cycle().take((NOISE_VALUES / features.len()).min(SMEARED_COPIES * rows.len())) {
        let share = SMEAR * rng.random::<f64>();
        sound.extend(row.iter().zip(features).enumerate().map(|(index, (&value, feature))| {
            let [to, from] = [(); 2].map(|()| f64::from(rows[rng.random_range(0..rows.len())][index]));
            feature.format.range.clamp_value(i64::from(value) + (share * (to - from)).round() as i64) as i32
        }));
    }
    sound
}

/// Copies of random `events` in which some features are replaced: by their value in another event,
/// or by any value from well below to well above those seen.
pub(crate) fn noise(rng: &mut ChaCha8Rng, events: &Events, features: &[Feature]) -> Vec<i32> {
    let mut seen: Vec<Range> = events.row(0).iter().map(|&value| Range::new(value.into(), value.into())).collect();
    for (range, &value) in events.rows().flat_map(|row| row.iter().enumerate()) {
        seen[range] = Range::new(seen[range].lo.min(value.into()), seen[range].hi.max(value.into()));
    }
    let mut noise = Vec::new();
    for _ in 0..(NOISE_VALUES / events.width()).min(8 * events.len()) {
        let start = noise.len();
        noise.extend_from_slice(events.row(rng.random_range(0..events.len())));
        for _ in 0..rng.random_range(1..=2) * events.width().div_ceil(32) {
            let feature = rng.random_range(0..events.width());
            let (Range { lo, hi }, margin) = (seen[feature], seen[feature].span() as i64 / 4);
            noise[start + feature] = match rng.random_bool(BORROWED) {
                true => events.row(rng.random_range(0..events.len()))[feature],
                false => features[feature].format.range.clamp_value(rng.random_range(lo - margin..=hi + margin)) as i32,
            };
        }
    }
    noise
}

/// Half of each batch is noise. A false alarm costs far more than a missed one, and noise that looks
/// real is given up on, so the guard spends its few neurons on the edge of the sample.
pub(crate) struct Guard<'a> {
    real: &'a Inputs,
    noise: &'a Inputs,
    /// Real events that scored high when last seen, oldest first.
    suspects: VecDeque<usize>,
    drawn: Vec<usize>,
    steps: usize,
}

impl<'a> Guard<'a> {
    pub fn new(real: &'a Inputs, noise: &'a Inputs) -> Self {
        Self { real, noise, suspects: [0].into(), drawn: Vec::new(), steps: 0 }
    }
}

impl Task for Guard<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        let mut real = |index: usize| match index % 4 {
            0 => self.suspects[rng.random_range(0..self.suspects.len())],
            _ => rng.random_range(0..self.real.len()),
        };
        self.drawn = (0..count / 2).map(&mut real).collect();
        let noise: Vec<usize> = (count / 2..count).map(|_| rng.random_range(0..self.noise.len())).collect();
        let (real, noise) = (self.real.batch(&self.drawn), self.noise.batch(&noise));
        let mut values = Vec::with_capacity(count * real.nrows());
        for (real, noise) in real.axis_iter(Axis(0)).zip(noise.axis_iter(Axis(0))) {
            values.extend([real, noise].iter().flat_map(|row| row.as_slice().expect("the rows are contiguous")));
        }
        Array2::from_shape_vec((real.nrows(), count), values).expect("the halves are equally wide")
    }

    fn gradient(&mut self, _: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        let fresh = (0..self.drawn.len()).filter(|index| index % 4 != 0);
        let worst = fresh.max_by(|&a, &b| outputs[(0, a)].total_cmp(&outputs[(0, b)]));
        self.suspects.extend(worst.map(|index| self.drawn[index]));
        if self.suspects.len() > SUSPECTS {
            self.suspects.pop_front();
        }
        self.steps += 1;
        let cost = ALARM_COST.min(self.steps as f32 / 1000.0 + 0.2);
        for (index, score) in outputs.iter_mut().enumerate() {
            let alarm = sigmoid(*score);
            *score = if index < self.drawn.len() { cost * alarm } else { -(1.0 - alarm) * (alarm + 0.05) };
        }
    }
}
