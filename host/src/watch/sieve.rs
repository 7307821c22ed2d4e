//! Tells a broken input from a drift.
//!
//! A drift moves events a little. A fault moves one input far from what the others predict, or pins it to one value.
//! The sieve knows only a sample of sound events, and nothing of the early exit or of any list of faults.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use phaze_net::Events;

/// Is added to each input's variance, as a share of it, so that a near-exact relation between inputs may drift.
const SLACK: f64 = 0.02;
/// An input strays if it is this many of its usual errors from the prediction,
const LEAST_LIMIT: f64 = 8.0;
/// and this many times as far as in any sound event.
const MARGIN: f64 = 1.5;
/// An input is stuck at a value that is more than this many times as common as the values beside it, and as in
/// sound events.
const SPIKE: usize = 4;
/// How many of the values that occur on each side count as beside it.
const BESIDE: usize = 2;

/// What looks wrong with an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fault {
    /// The input.
    pub input: usize,
    /// The integer that it is stuck at, unless it strays.
    pub stuck_at: Option<i32>,
}

/// What sound events look like.
pub struct Sieve {
    means: Vec<f64>,
    /// For each input, the weights that give its distance from the others' prediction, in usual errors.
    weights: Vec<Vec<f64>>,
    limits: Vec<f64>,
    /// For each input, how often each value occurs.
    values: Vec<HashMap<i32, usize>>,
    events: usize,
}

impl Sieve {
    /// Learns from one or more `sound` events.
    pub fn new(sound: &Events) -> Self {
        let (width, count) = (sound.width(), sound.len() as f64);
        let column = |input: usize| sound.rows().map(move |event| event[input]);
        let means = (0..width).map(|input| column(input).map(f64::from).sum::<f64>() / count).collect_vec();
        let centred =
            (0..width).map(|i| column(i).map(|value| f64::from(value) - means[i]).collect_vec()).collect_vec();
        // A small sample of wide events shows relations that are not there. One step of an input is never an error.
        let slack = SLACK.max(width as f64 / count);
        let covariance = |i: usize, j: usize| {
            let plain = dot(&centred[i], &centred[j]) / count;
            if i == j { plain * (1.0 + slack) + 1.0 } else { plain }
        };
        let precision = invert((0..width).map(|i| (0..width).map(|j| covariance(i, j)).collect()).collect());

        let events = (0..sound.len()).map(|event| centred.iter().map(|input| input[event]).collect_vec()).collect_vec();
        let scaled = |(input, row): (usize, Vec<f64>)| {
            let errors = events.iter().map(|event| dot(&row, event).abs()).collect_vec();
            let usual = (dot(&errors, &errors) / count).sqrt().max(row[input]);
            let limit = errors.iter().fold(LEAST_LIMIT, |limit, error| limit.max(MARGIN * error / usual));
            (row.iter().map(|weight| weight / usual).collect(), limit)
        };
        let (weights, limits) = precision.into_iter().enumerate().map(scaled).unzip();
        let values = (0..width).map(|input| column(input).counts()).collect();
        Self { means, weights, limits, values, events: sound.len() }
    }

    /// What looks wrong with each of `misses`, which must all differ. A stuck input shows only among several.
    pub fn faults(&self, misses: &Events) -> Vec<Option<Fault>> {
        let stuck = (0..misses.width()).map(|input| self.spikes(misses, input)).collect_vec();
        let fault = |event: &[i32]| {
            let centred = event.iter().zip(&self.means).map(|(&value, mean)| f64::from(value) - mean).collect_vec();
            let errors = self.weights.iter().map(|row| dot(row, &centred).abs()).collect_vec();
            let worse = |a: &usize, b: &usize| errors[*a].total_cmp(&errors[*b]);
            let pinned = (0..event.len()).filter(|&input| stuck[input].contains(&event[input])).max_by(worse);
            // One broken input spoils the others' predictions too, but its own error is the largest.
            let strays = errors.iter().zip(&self.limits).any(|(error, limit)| error > limit);
            let input = pinned.or((0..event.len()).max_by(worse).filter(|_| strays))?;
            Some(Fault { input, stuck_at: pinned.map(|_| event[input]) })
        };
        misses.rows().map(fault).collect()
    }

    /// The values that `input` is stuck at in some of `misses`.
    fn spikes(&self, misses: &Events, input: usize) -> HashSet<i32> {
        let counts = misses.rows().map(|event| event[input]).sorted_unstable().dedup_with_count().collect_vec();
        let is_spike = |&place: &usize| {
            let (count, value) = counts[place];
            let near = (place.saturating_sub(BESIDE)..counts.len().min(place + BESIDE + 1)).filter(|&at| at != place);
            let beside = near.map(|at| counts[at].0).max().unwrap_or(1);
            let sound = self.values[input].get(&value).copied().unwrap_or(0);
            // Chance alone repeats a value a few times, hence the one more.
            count > SPIKE * (beside + 1) && count * self.events > SPIKE * sound * misses.len()
        };
        (0..counts.len()).filter(is_spike).map(|place| counts[place].1).collect()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inverse of a positive definite matrix, by Gauss-Jordan elimination in place.
fn invert(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for k in 0..rows.len() {
        let mut pivot = std::mem::take(&mut rows[k]);
        let diagonal = std::mem::replace(&mut pivot[k], 1.0);
        pivot.iter_mut().for_each(|value| *value /= diagonal);
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= factor * pivot);
        }
        rows[k] = pivot;
    }
    rows
}
