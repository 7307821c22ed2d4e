//! The full model's view of each training event, on the scales that students learn on.

use itertools::Itertools;
use ndarray::{Array2, ArrayView1, Axis};
use phaze_map::TriggerBit;
use phaze_net::{Meaning, Weight};
use rand::Rng;

use crate::{
    Job,
    network::maths::{exp, softmax},
};

/// A model whose closest tenth of decisions has a wider margin than this is softened to it.
const SURE_MARGIN: f32 = 3.0;
/// A model whose median decision has a narrower margin than this is sharpened to it.
const UNSURE_MARGIN: f32 = 0.25;
/// A score's events are drawn in proportion to this power of how rare they are. At one, each decade would get as many.
/// The second holds once there are as many copies as events, since most lie in the tail already.
const TAIL_DRAWS: [f32; 2] = [0.7, 0.2];
/// A class that wins in a smaller share of the events than this is rare, if that is also below this part of an even share.
const RARE: f64 = 0.02;
const RARE_OF_EVEN: f64 = 0.25;
/// The distance from a cut of an event that has the cut's own rank.
const GAP: f32 = 0.4;
/// The lowest rank of a score that is told from those below it.
pub(crate) const LEAST_RANK: f32 = -3.0;

/// What the logits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Exclusive classes. A single label is two of them: it is true, or it is false.
    Classes,
    /// Two or more independent labels.
    Labels,
    /// The [rank](ranks) of a score. Only the order of a score matters, so its units play no part.
    Rank,
}

/// A trigger bit that was asked for, or a class that seldom wins.
pub(crate) struct Cut {
    /// Each event's rank less that of the threshold.
    pub distances: Vec<f32>,
    /// The events on the rarer side of it.
    pub rarer: usize,
}

impl Cut {
    /// The one that passes the events whose `scores` are not negative. The first are `real`.
    fn new(scores: &[f64], real: usize) -> Self {
        let below = scores[..real].iter().filter(|&&score| score < 0.0).count();
        let distance = |(own, &score): (&f32, &f64)| match own - rank(below as f32, real) {
            // No real event lies between this one and the threshold.
            0.0 => GAP.copysign(score as f32),
            distance => distance,
        };
        let distances = ranks(scores.iter().copied(), real).iter().zip(scores).map(distance).collect();
        Self { distances, rarer: below.min(real - below) }
    }
}

pub(crate) struct Teacher {
    pub kind: Kind,
    /// A row per event.
    pub logits: Array2<f32>,
    /// How many of the events are no copies.
    pub real: usize,
    /// What the model's own logits were divided by.
    softening: f32,
    /// A margin that is typical of the closest decisions.
    pub temperature: f32,
    pub cuts: Vec<Cut>,
}

/// Each score's rank, as the log-odds that one of the first, `real` ones is lower. Far out, a step of 2.3 is a tenth of
/// the rate.
pub(crate) fn ranks(scores: impl Iterator<Item = f64>, real: usize) -> Vec<f32> {
    let mut sorted: Vec<(f64, usize)> = scores.zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![0.0; sorted.len()], 0);
    for equal in sorted.chunk_by(|a, b| a.0 == b.0) {
        let count = equal.iter().filter(|&&(_, event)| event < real).count();
        let rank = rank(below as f32 + count as f32 / 2.0, real);
        equal.iter().for_each(|&(_, event)| ranks[event] = rank);
        below += count;
    }
    ranks
}

fn rank(below: f32, events: usize) -> f32 {
    ((below + 0.1) / (events as f32 - below + 0.1)).ln()
}

impl Teacher {
    pub fn new(job: &Job) -> Self {
        Self::of_copies(job, job.events.len())
    }

    /// That of a job whose first events are `real`, and the rest copies. The real ones set every scale.
    pub fn of_copies(job: &Job, real: usize) -> Self {
        let (events, width) = (job.events.len(), job.width());
        let own = |(event, output): (usize, usize)| job.outputs[event * width + output] as f64 * job.step;
        let (kind, mut logits) = match job.meaning {
            _ if job.cuts_on_a_score() => {
                let ranks = ranks(job.outputs.iter().map(|&score| score as f64), real);
                (Kind::Rank, Array2::from_shape_fn((events, 1), |at| ranks[at.0].max(LEAST_RANK)))
            }
            Meaning::Classes(weight) => {
                let logits = Array2::from_shape_fn((events, width), |at| weight.log(own(at)));
                let tops = logits.fold_axis(Axis(1), f64::MIN, |top, &logit| top.max(logit));
                (Kind::Classes, Array2::from_shape_fn((events, width), |at| (logits[at] - tops[at.0]) as f32))
            }
            Meaning::Labels(_) if width == 1 => {
                (Kind::Classes, Array2::from_shape_fn((events, 2), |at| if at.1 == 0 { own(at) as f32 } else { 0.0 }))
            }
            _ => (Kind::Labels, Array2::from_shape_fn((events, width), |at| own(at) as f32)),
        };
        // The loss should be felt most by the closest tenth of the decisions. A model that is sure of
        // nearly everything is softened, so that its logits still teach more than its decisions.
        let margins =
            logits.outer_iter().take(real).map(|row| kind.margin(row)).sorted_unstable_by(f32::total_cmp).collect_vec();
        let (close, median) = (margins[real / 10], margins[real / 2]);
        let softening = match kind {
            Kind::Rank => 1.0,
            _ if median > 0.0 && median < UNSURE_MARGIN => median / UNSURE_MARGIN,
            _ => (close / SURE_MARGIN).max(1.0),
        };
        logits /= softening;
        let scores = |bit: &TriggerBit| job.rows().map(|row| bit.score(row, job.step) - bit.threshold).collect_vec();
        let mut cuts = job.bits.iter().map(|bit| Cut::new(&scores(bit), real)).collect_vec();
        if cuts.is_empty() && kind != Kind::Rank {
            let leads = |class: usize| logits.outer_iter().map(|row| kind.lead(row, class).into()).collect_vec();
            let is_rare = |leads: &Vec<f64>| {
                let winners = leads[..real].iter().filter(|&&lead| lead >= 0.0).count();
                (1..(RARE.min(RARE_OF_EVEN / width as f64) * real as f64) as usize).contains(&winners)
            };
            let sought = (0..logits.ncols()).map(leads).filter(is_rare);
            cuts.extend(sought.map(|leads| Cut::new(&leads, real)));
        }
        let temperature = (close / softening).clamp(0.1, 1.0);
        Self { kind, logits, real, softening, temperature, cuts }
    }

    /// The number of logits.
    pub fn width(&self) -> usize {
        self.logits.ncols()
    }

    /// A name for each logit.
    pub fn names(&self, job: &Job) -> Vec<String> {
        let name = |index: usize| job.classes.get(index).cloned().unwrap_or_else(|| index.to_string());
        match self.kind {
            Kind::Rank => vec!["rank".into()],
            Kind::Classes if job.width() == 1 => vec![name(1), name(0)],
            Kind::Classes | Kind::Labels => (0..self.width()).map(name).collect(),
        }
    }

    /// The classes' probabilities at this `temperature`: a row per event.
    pub fn probabilities(&self, temperature: f32) -> Array2<f32> {
        let by_class = self.logits.t().as_standard_layout().mapv(|logit| logit / temperature);
        softmax(by_class).t().as_standard_layout().into_owned()
    }

    /// Each class's or label's log-odds against all else: a row per event.
    pub fn odds(&self) -> Array2<f32> {
        if self.kind != Kind::Classes {
            return self.logits.clone();
        }
        Array2::from_shape_fn(self.logits.dim(), |(event, class)| {
            let row = self.logits.row(event);
            let others = || row.iter().enumerate().filter(|other| other.0 != class).map(|other| *other.1);
            let top = others().fold(f32::MIN, f32::max);
            row[class] - top - others().map(|logit| exp(logit - top)).sum::<f32>().ln()
        })
    }

    /// Whether the trigger cuts on a tail: of a score, at a bit of its own, or for a rare class.
    pub fn has_tail(&self) -> bool {
        self.kind == Kind::Rank || !self.cuts.is_empty()
    }

    /// Events to draw from, in which each occurs as often as its `weight` says, and more often near a cut or, for a
    /// score, in its tail.
    pub fn pool(&self, weight: impl Fn(f32) -> f32) -> Pool {
        let events = self.logits.nrows();
        let power =
            TAIL_DRAWS[0] + (TAIL_DRAWS[1] - TAIL_DRAWS[0]) * ((events - self.real) as f32 / self.real as f32).min(1.0);
        let own = |row: ArrayView1<f32>| match self.kind {
            Kind::Rank => (1.0 + row[0].exp()).min(self.real as f32 / 50.0).max(1.0).powf(power),
            kind => weight(kind.margin(row) / self.temperature),
        };
        let mut weights = self.logits.outer_iter().map(own).collect_vec();
        let total: f32 = weights.iter().sum();
        for cut in &self.cuts {
            // The cuts together get about half as many draws as all else, unless they rest on few events.
            let near = cut.distances.iter().map(|distance| (-2.0 * distance.abs()).exp()).collect_vec();
            let height = total / 2.0 / self.cuts.len() as f32 / near.iter().sum::<f32>().max(200.0);
            weights.iter_mut().zip(near).for_each(|(weight, near)| *weight += height * near);
        }
        let unit = f64::from(weights.iter().copied().fold(f32::MAX, f32::min).max(total / events as f32 / 8.0));
        let (mut pool, mut owed) = (Vec::new(), 0.5);
        for (event, weight) in (0..).zip(weights) {
            owed += f64::from(weight) / unit;
            pool.extend(std::iter::repeat_n(event, owed as usize));
            owed = owed.fract();
        }
        Pool(pool)
    }

    /// The model's own outputs that a student's `logits` stand for: a row per event.
    pub fn restore(&self, job: &Job, logits: &Array2<f32>) -> Vec<i64> {
        let units = |output: f64| (output / job.step).floor() as i64;
        let plain = |logit: f32| units((logit * self.softening).into());
        let shares = || softmax(logits.t().as_standard_layout().mapv(|logit| logit * self.softening)).reversed_axes();
        match job.meaning {
            _ if self.kind == Kind::Rank => {
                let sorted = job.outputs.iter().copied().sorted_unstable().collect_vec();
                let place = |rank: &f32| (sorted.len() as f32 / (1.0 + (-rank).exp())) as usize;
                logits.iter().map(|rank| sorted[place(rank).min(sorted.len() - 1)]).collect()
            }
            Meaning::Labels(_) if job.width() == 1 => logits.outer_iter().map(|row| plain(row[0] - row[1])).collect(),
            Meaning::Classes(Weight::Linear) => shares().iter().map(|&share| units(share.into())).collect(),
            Meaning::Classes(Weight::Sigmoid) => {
                shares().iter().map(|&share| units(f64::from(share / (2.0 - share)).ln())).collect()
            }
            _ => logits.iter().copied().map(plain).collect(),
        }
    }
}

impl Kind {
    /// How far the `logits` of one event are from denying it this `class`.
    fn lead(self, logits: ArrayView1<f32>, class: usize) -> f32 {
        let others = logits.iter().enumerate().filter(|other| other.0 != class).map(|other| *other.1);
        logits[class] - if self == Self::Classes { others.fold(f32::MIN, f32::max) } else { 0.0 }
    }

    /// How far the `logits` of one event are from another decision.
    fn margin(self, logits: ArrayView1<f32>) -> f32 {
        match self {
            Self::Classes => {
                let best_two = |(a, b): (f32, f32), &logit: &f32| (a.max(logit), b.max(a.min(logit)));
                let (first, second) = logits.fold((f32::MIN, f32::MIN), best_two);
                first - second
            }
            Self::Labels | Self::Rank => logits.fold(f32::MAX, |least, logit| least.min(logit.abs())),
        }
    }
}

/// The training events, each as often as it should be drawn.
pub(crate) struct Pool(Vec<u32>);

impl Pool {
    pub fn draw(&self, rng: &mut impl Rng, count: usize) -> Vec<usize> {
        let mut picks = vec![0u32; count];
        rng.fill(&mut picks[..]);
        picks.iter().map(|&pick| self.0[((u64::from(pick) * self.0.len() as u64) >> 32) as usize] as usize).collect()
    }
}
