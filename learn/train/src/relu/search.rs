//! Chooses the compact code. A finer one makes the entries purer but more numerous, so the search refines it only
//! while the expected misses stay within the budget.

use itertools::Itertools;
use ndarray::Array2;
use phaze_net::Range;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    code::{Code, Level},
    layers::LOGIT_BITS,
};
use crate::{
    network::maths::flat,
    teacher::{Kind, Teacher},
};

/// The nats of information about the class probabilities that a comparison must bring.
const PAIR_COST: f64 = 2e-4;
/// The nats that are worth one miss beyond the budget.
const EXCESS_MISS_COST: f64 = 300.0;
/// The most pairs of classes that are considered for a comparison.
const MOST_PAIRS: usize = 24;
/// The widest level. Its bits cost nothing in the search, since a finer level lets a
/// working point come closer to its rate.
pub(super) const LEVEL_BITS: u32 = 6;
/// The training events at a score's top level, unless a cut lies higher.
const TOP_EVENTS: usize = 16;

/// The training events, as the classifier and the full model see them.
pub(super) struct Evidence<'a> {
    /// The classifier's logits, event after event.
    pub logits: &'a [i64],
    pub teacher: &'a Teacher,
    /// The share of events that may have a code of their own. That estimates the miss rate (Good and Turing).
    pub miss_budget: f64,
    /// The most bits beyond those that tell the decision.
    pub spare_bits: u32,
}

/// The bits that tell the winning class, or each label.
pub(super) fn deciding_bits(teacher: &Teacher) -> u32 {
    match teacher.kind {
        Kind::Classes => Range::new(0, teacher.width() as i64 - 1).bits(),
        Kind::Labels | Kind::Rank => teacher.width() as u32,
    }
}

impl Evidence<'_> {
    pub fn choose(&self) -> Code {
        let width = self.teacher.width() as u32;
        let bits = (1 + self.spare_bits / width).min(LEVEL_BITS).min(64 / width);
        match self.teacher.kind {
            Kind::Classes => self.winner(),
            // A label's levels lie between log-odds of -4 and 4, with an edge at zero.
            Kind::Labels => self.finest((1..=bits).rev().map(|bits| Level {
                top: (1 << bits) - 1,
                shift: LOGIT_BITS + 3 - bits,
                offset: 4 << LOGIT_BITS,
            })),
            Kind::Rank => {
                let ranks = self.logits.iter().copied().sorted_unstable().collect_vec();
                let cuts = self.teacher.cuts.iter().map(|cut| cut.rarer / 2);
                let above = cuts.fold(TOP_EVENTS.min(ranks.len() / 4), usize::min).max(3);
                let (low, high) = (ranks[ranks.len() / 16], ranks[ranks.len() - above]);
                let level = |shift: u32| {
                    let top = (((high - low) >> shift) + 1).min((1 << bits) - 1);
                    (((high - low) >> shift) < 1 << bits).then_some(Level { top, shift, offset: (top << shift) - high })
                };
                self.finest((LOGIT_BITS - 3..=25).filter_map(level))
            }
        }
    }

    /// The first of these ever coarser `levels` that keeps the budget, or else the last.
    fn finest(&self, levels: impl Iterator<Item = Level>) -> Code {
        let keeps_budget = |code: &Code| {
            let counts = self.logits.chunks(self.teacher.width()).map(|logits| code.key(logits)).counts();
            counts.values().filter(|&&count| count == 1).count() as f64 <= self.miss_budget * self.events()
        };
        levels.map(Code::Levels).find_or_last(keeps_budget).expect("there is a coarsest level")
    }

    fn events(&self) -> f64 {
        self.teacher.logits.nrows() as f64
    }

    /// Takes the best confidence level, and then the best comparisons one by one.
    fn winner(&self) -> Code {
        let probabilities = self.teacher.probabilities(1.0);
        let best_of = |candidates: Vec<(Level, Vec<(usize, usize)>)>| {
            let costed = |(level, pairs): (Level, Vec<_>)| (self.cost(level, &pairs, &probabilities), level, pairs);
            let costs: Vec<_> = candidates.into_par_iter().map(costed).collect();
            costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
        };
        // The first threshold lies between log-odds of -1.5 and 2.
        let grids = itertools::iproduct!(1..=LEVEL_BITS.min(self.spare_bits), LOGIT_BITS - 4..=LOGIT_BITS + 1, -3..=4);
        let levels = grids.map(|(bits, shift, first): (u32, u32, i64)| Level {
            top: (1 << bits) - 1,
            shift,
            offset: (1 << shift) - (first << LOGIT_BITS) / 2,
        });
        let plain = [Level::default()].into_iter().chain(levels).map(|level| (level, Vec::new()));
        let (mut cost, level, mut pairs) = best_of(plain.collect()).expect("there are candidates");
        let contested = contested_pairs(&probabilities);
        for _ in level.top.count_ones()..self.spare_bits {
            let unused = contested.iter().filter(|pair| !pairs.contains(pair));
            let compared = unused.map(|&pair| (level, [&pairs[..], &[pair]].concat()));
            let Some(better) = best_of(compared.collect()).filter(|better| better.0 < cost) else { break };
            (cost, _, pairs) = better;
        }
        Code::Winner(level, pairs)
    }

    /// What the code leaves unknown about an event's class, in nats, plus the prices above.
    fn cost(&self, level: Level, pairs: &[(usize, usize)], probabilities: &Array2<f32>) -> f64 {
        let (code, classes) = (Code::Winner(level, pairs.to_vec()), self.teacher.width());
        let mut index: FxHashMap<u64, usize> = FxHashMap::default();
        // For each entry, each class's summed probability.
        let mut sums: Vec<f64> = Vec::new();
        for (logits, probabilities) in self.logits.chunks(classes).zip(flat(probabilities).chunks(classes)) {
            let start = *index.entry(code.key(logits)).or_insert(sums.len());
            sums.resize(sums.len().max(start + classes), 0.0);
            sums[start..].iter_mut().zip(probabilities).for_each(|(sum, &probability)| *sum += f64::from(probability));
        }
        let (mut alone, mut entropy) = (0.0, 0.0);
        for sums in sums.chunks(classes) {
            let count: f64 = sums.iter().sum();
            alone += f64::from(count < 1.5);
            entropy -= sums.iter().map(|sum| sum * (sum / count + 1e-20).ln()).sum::<f64>();
        }
        entropy / self.events()
            + PAIR_COST * pairs.len() as f64
            + EXCESS_MISS_COST * (alone / self.events() - self.miss_budget).max(0.0)
    }
}

/// The pairs of classes that most often come first and second, most often first.
fn contested_pairs(probabilities: &Array2<f32>) -> Vec<(usize, usize)> {
    let classes = probabilities.ncols();
    let mut contests = vec![0.0; classes * classes];
    for row in probabilities.outer_iter() {
        let winner = row.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0);
        for (class, probability) in row.iter().enumerate().filter(|&(class, _)| class != winner) {
            contests[winner.min(class) * classes + winner.max(class)] += (probability / row[winner]).powi(2);
        }
    }
    let contest = |&(first, second): &(usize, usize)| contests[first * classes + second];
    (0..classes).tuple_combinations().sorted_by(|a, b| contest(b).total_cmp(&contest(a))).take(MOST_PAIRS).collect()
}
