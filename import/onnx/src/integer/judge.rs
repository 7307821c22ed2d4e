//! How close an integer model comes to the float one.

use itertools::{Itertools, izip};
use phaze_net::{Meaning, Model};

use super::units::peak;

/// The share of changed decisions that counts as safe: well below the promised 0.1%.
const SAFE: f64 = 0.0005;
/// The number of closest calls from which the density of close calls is estimated.
const CLOSE_CALLS: usize = 32;
/// A score agrees within this share of its value. That is also how far a logit may stray, beyond [`LOGIT_SLACK`].
const TOLERANCE: f64 = 0.02;
const LOGIT_SLACK: f64 = 0.05;
/// A score counts as at least this share of the mean, so that zero has a tolerance too.
const SCORE_FLOOR: f64 = 0.01;
/// A faithful model errs by at most this share of the tolerance, on all but this share of the events.
const FAITHFUL: (f64, f64) = (0.25, 0.002);

/// The float model's outputs on the calibration events. Events on which they are not finite are left out of judgements.
pub struct Reference {
    pub outputs: Vec<f64>,
    pub width: usize,
    pub meaning: Meaning,
}

/// All are shares of the events.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// Those whose decision changes, or whose score does by more than the tolerance.
    pub changed: f64,
    /// Those on which a decision should change, by a smooth estimate.
    expected: f64,
    /// Those with an output that is not faithful, and those with one beyond the tolerance.
    pub rough: f64,
    pub strays: f64,
}

impl Verdict {
    /// Whether 99.9% of the decisions are safe on unseen events.
    pub fn keeps_decisions(&self) -> bool {
        self.changed <= SAFE && self.expected <= SAFE
    }

    pub fn keeps_outputs(&self) -> bool {
        self.rough <= FAITHFUL.1
    }
}

impl Reference {
    pub fn len(&self) -> usize {
        self.outputs.len() / self.width
    }

    pub fn is_score(&self) -> bool {
        matches!(self.meaning, Meaning::Score(_))
    }

    /// Compares `model` on the same `events`.
    ///
    /// A count of rare changes is noisy, so their rate is also estimated smoothly: the density of
    /// close calls times half the mean error of the margin by which a decision is made.
    pub fn judge(&self, model: &Model, events: &[f32]) -> Verdict {
        let raw = events
            .iter()
            .zip(model.features.iter().cycle())
            .map(|(&value, feature)| feature.format.quantise(value).raw);
        let integers = model.graph.evaluator().evaluate(&raw.collect_vec());
        let pairs = izip!(self.outputs.chunks(self.width), integers.chunks(self.width));
        let pairs = pairs.filter(|(float, _)| float.iter().all(|output| output.is_finite())).collect_vec();
        let count = pairs.len() as f64;
        let mean = pairs.iter().map(|(float, _)| peak(*float)).sum::<f64>() / count;
        let is_plain_score = self.meaning == Meaning::Score(phaze_net::Link::Identity);
        let (mut changed, mut rough, mut strays, mut error, mut margins) = (0, 0, 0, 0.0, Vec::new());
        for (float, integer) in pairs {
            let found = |output: usize| integer[output] as f64 * model.logit_step;
            let tolerance = match is_plain_score {
                true => TOLERANCE * float[0].abs().max(SCORE_FLOOR * mean),
                false => TOLERANCE * peak(float) / 10.0 + LOGIT_SLACK * mean.min(1.0),
            };
            let worst = (0..self.width).map(|output| (found(output) - float[output]).abs()).fold(0.0, f64::max);
            rough += usize::from(worst > FAITHFUL.0 * tolerance);
            strays += usize::from(worst > tolerance);
            // At float32's resolution, logits that tie in the model tie here too.
            let fine = peak(float).max(f64::MIN_POSITIVE) / f64::from(1 << 24);
            let reference = float.iter().map(|logit| (logit / fine).round() as i64).collect_vec();
            let (differs, best, second) = match self.meaning {
                Meaning::Score(_) => {
                    changed += usize::from(worst > tolerance);
                    continue;
                }
                Meaning::Classes(_) => {
                    let winner = |values: &[i64]| values.iter().position_min_by_key(|&&value| std::cmp::Reverse(value));
                    let best = (0..self.width).k_largest_by_key(2, |&class| reference[class]).collect_vec();
                    (winner(&reference) != winner(integer), best[0], Some(best[1]))
                }
                Meaning::Labels(_) => {
                    let closest =
                        reference.iter().position_min_by_key(|logit| logit.abs()).expect("there is an output");
                    (izip!(&reference, integer).any(|(a, b)| (*a < 0) != (*b < 0)), closest, None)
                }
            };
            let margin = |logit: &dyn Fn(usize) -> f64| logit(best) - second.map_or(0.0, logit);
            let exact = margin(&|class| float[class]);
            changed += usize::from(differs);
            error += Some((exact - margin(&found)).abs()).filter(|&error| error > fine / 1024.0).unwrap_or(0.0);
            margins.push(exact.abs());
        }
        let close = margins.into_iter().k_smallest_by(CLOSE_CALLS, f64::total_cmp).collect_vec();
        let expected =
            if error == 0.0 { 0.0 } else { close.len() as f64 / count / close[close.len() - 1] * error / count / 2.0 };
        let [changed, rough, strays] = [changed, rough, strays].map(|events| events as f64 / count);
        Verdict { changed, expected, rough, strays }
    }
}
