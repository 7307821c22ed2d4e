//! Chooses the code: which coarse questions about the classifier's outputs the map gets to see.
//!
//! The code always names the winning class, since its bits then lie exactly on the decision
//! boundaries. A confidence level and comparisons among the losers give working points something to
//! cut on. They make the entries purer but more numerous, so the search adds them only while the
//! expected misses stay within the budget.

use itertools::Itertools;
use phaze_net::{Layer, Neuron, Range, Rounding};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{distil::Teacher, integer::LOGIT_BITS};

/// The nats of information about the class probabilities that a comparison must bring.
const PAIR_COST: f64 = 2e-4;
/// The nats that are worth one miss beyond the budget.
const EXCESS_MISS_COST: f64 = 300.0;
/// The most pairs of classes that are considered for a comparison.
const MOST_PAIRS: usize = 24;
/// The widest confidence level. Its bits cost nothing in the search, since a finer level lets a
/// working point come closer to its rate.
pub(crate) const LEVEL_BITS: u32 = 6;

/// The confidence: the bitwise OR over the classes of `(log-odds + offset) >> shift`, each clamped to
/// `bits` bits. Mostly only the winner's is above zero, and an OR is far faster than a sum.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Level {
    bits: u32,
    shift: u32,
    offset: i64,
}

/// The questions that make up the classifier's part of the code.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    level: Level,
    pairs: Vec<(usize, usize)>,
    classes: usize,
}

/// The training events, as the classifier and the full model see them.
pub(crate) struct Evidence<'a> {
    /// The students' outputs, `stride` to an event, the classifier's first.
    pub outputs: &'a [i64],
    pub stride: usize,
    pub teacher: &'a Teacher,
    /// The share of events that may have a code of their own. That estimates the miss rate (Good and Turing).
    pub miss_budget: f64,
    /// The most bits beyond those that name the winner.
    pub spare_bits: u32,
}

/// A neuron with its non-zero weights.
type Sparse = (Neuron, Vec<(usize, i16)>);

impl Code {
    /// Takes the best level, and then the best comparisons one by one.
    pub fn choose(evidence: &Evidence) -> Self {
        let plain = Self {
            level: Level { bits: 0, shift: 0, offset: 0 },
            pairs: Vec::new(),
            classes: evidence.teacher.classes(),
        };
        let mut best = (evidence.cost(&plain), plain.clone());
        // The first threshold lies between log-odds of -1.5 and 2.
        let grids = itertools::iproduct!(
            1..=LEVEL_BITS.min(evidence.spare_bits),
            LOGIT_BITS as u32 - 4..=LOGIT_BITS as u32 + 1,
            -3..=4
        );
        let level = |(bits, shift, first): (u32, u32, i64)| Level {
            bits,
            shift,
            offset: (1 << shift) - (first << LOGIT_BITS) / 2,
        };
        evidence.improve(&mut best, grids.map(|grid| Self { level: level(grid), ..plain.clone() }).collect());
        let contested = evidence.contested_pairs();
        loop {
            let code = best.1.clone();
            let unused = contested.iter().filter(|pair| !code.pairs.contains(pair));
            let compared = unused.map(|&pair| Self { pairs: [&code.pairs[..], &[pair]].concat(), ..code.clone() });
            if code.bits() == evidence.spare_bits || !evidence.improve(&mut best, compared.collect()) {
                return code;
            }
        }
    }

    fn bits(&self) -> u32 {
        self.level.bits + self.pairs.len() as u32
    }

    /// What the layers expect to be added to every output. It is free in the layer before them.
    pub fn offset(&self) -> i64 {
        self.level.offset
    }

    /// The layers that turn the students' outputs into the code: the first asks about each class or pair
    /// of classes, the second joins the answers, and the third joins the level's bits. `guard` narrows
    /// the output after the classifier's, if there is one.
    pub fn layers(&self, guard: Option<Neuron>) -> [Layer; 3] {
        let Level { bits, shift, .. } = self.level;
        let unsigned = |bits: u32| Neuron { clamp: Range::of_bits(bits, false), ..Neuron::IDENTITY };
        let pairs: Vec<(usize, usize)> = (0..self.classes).tuple_combinations().collect();
        // A comparison is the sign of a difference: 0 if the first class is ahead or level, else -1.
        let sign = Neuron { clamp: Range::new(-1, 0), ..Neuron::IDENTITY };
        let mut first: Vec<Sparse> = pairs.iter().map(|&(a, b)| (sign, vec![(a, 1), (b, -1)])).collect();
        // A class wins if it loses no comparison, and the last wins if no other does.
        let wins = (0..self.classes - 1).map(|class| {
            let own = pairs.iter().enumerate().filter(|&(_, &(a, b))| a == class || b == class);
            (
                Neuron { bias: -(class as i64), ..sign },
                own.map(|(index, &(a, _))| (index, if a == class { 1 } else { -1 })).collect(),
            )
        });
        let compared = pairs.iter().positions(|pair| self.pairs.contains(pair)).map(|index| (sign, vec![(index, 1)]));
        let mut second: Vec<Sparse> = wins.chain(compared).collect();
        let mut third: Vec<Sparse> = (0..second.len()).map(|index| (sign, vec![(index, 1)])).collect();

        // Bit k of a value v is (v >> k) - 2 (v >> (k + 1)), and an OR of bits is their sum clamped to one.
        let slices = |bit: u32| (0..self.classes).map(move |class| (class, bit as usize * self.classes + class));
        if bits > 0 {
            third.push((unsigned(bits), (0..bits as usize).map(|bit| (second.len() + bit, 1 << bit)).collect()));
        }
        for bit in 0..bits {
            let slice = Neuron { shift: shift + bit, ..unsigned(bits - bit) };
            first.extend(slices(bit).map(|(class, _)| (slice, vec![(class, 1)])));
            let weighted = |(bit, weight)| slices(bit).map(move |(_, index)| (index, weight));
            let terms = (bit..bits).zip([1, -2]).flat_map(weighted);
            second.push((unsigned(1), terms.map(|(index, weight)| (pairs.len() + index, weight)).collect()));
        }

        if let Some(guard) = guard {
            let pass = |layer: &[Sparse]| (Neuron { shift: 0, ..guard }, vec![(layer.len() - 1, 1)]);
            first.push((guard, vec![(self.classes, 1)]));
            second.push(pass(&first));
            third.push(pass(&second));
        }
        let inputs = self.classes + usize::from(guard.is_some());
        [dense(&first, inputs), dense(&second, first.len()), dense(&third, second.len())]
    }

    /// A number that two events share exactly if they share the code.
    fn key(&self, outputs: &[i64]) -> u64 {
        let (Level { bits, shift, offset }, outputs) = (self.level, &outputs[..self.classes]);
        let top = (1 << bits) - 1;
        let level = outputs.iter().fold(0, |level, output| level | ((output + offset) >> shift).clamp(0, top));
        let winner = outputs.iter().position_min_by_key(|&&output| -output).unwrap_or(0);
        let start = ((winner as u64) << bits) | level as u64;
        self.pairs.iter().fold(start, |key, &(a, b)| (key << 1) | u64::from(outputs[a] >= outputs[b]))
    }
}

fn dense(neurons: &[Sparse], fan_in: usize) -> Layer {
    let mut weights = vec![0; neurons.len() * fan_in];
    for (row, (_, inputs)) in weights.chunks_mut(fan_in).zip(neurons) {
        inputs.iter().for_each(|&(input, weight)| row[input] = weight);
    }
    Layer { weights, neurons: neurons.iter().map(|(neuron, _)| *neuron).collect(), rounding: Rounding::Floor }
}

impl Evidence<'_> {
    /// The pairs of classes that most often come first and second, most often first.
    fn contested_pairs(&self) -> Vec<(usize, usize)> {
        let mut contests = vec![0.0; self.teacher.classes().pow(2)];
        for (row, &winner) in self.teacher.probabilities.outer_iter().zip(&self.teacher.decisions) {
            let rivals = row.iter().enumerate().filter(|&(class, _)| class != winner);
            rivals.for_each(|(class, p)| {
                contests[winner.min(class) * row.len() + winner.max(class)] += (p / row[winner]).powi(2)
            });
        }
        let contest = |&(first, second): &(usize, usize)| contests[first * self.teacher.classes() + second];
        let pairs = (0..self.teacher.classes()).tuple_combinations();
        pairs.sorted_by(|a, b| contest(b).total_cmp(&contest(a))).take(MOST_PAIRS).collect()
    }

    /// Replaces `best` with the best of `candidates`, if that is better.
    fn improve(&self, best: &mut (f64, Code), candidates: Vec<Code>) -> bool {
        let costs: Vec<(f64, Code)> = candidates.into_par_iter().map(|code| (self.cost(&code), code)).collect();
        let winner = costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).filter(|winner| winner.0 < best.0);
        winner.map(|winner| *best = winner).is_some()
    }

    /// What the code leaves unknown about an event's class, in nats, plus the prices above.
    fn cost(&self, code: &Code) -> f64 {
        let (classes, events) = (code.classes, self.teacher.decisions.len() as f64);
        let mut index: FxHashMap<u64, usize> = FxHashMap::default();
        // For each entry, each class's summed probability.
        let mut sums: Vec<f64> = Vec::new();
        let probabilities = self.teacher.probabilities.as_slice().expect("rows are contiguous").chunks(classes);
        for (outputs, probabilities) in self.outputs.chunks(self.stride).zip(probabilities) {
            let start = *index.entry(code.key(outputs)).or_insert(sums.len());
            sums.resize(sums.len().max(start + classes), 0.0);
            sums[start..].iter_mut().zip(probabilities).for_each(|(sum, &probability)| *sum += f64::from(probability));
        }
        let (mut alone, mut entropy) = (0.0, 0.0);
        for sums in sums.chunks(classes) {
            let count: f64 = sums.iter().sum();
            alone += f64::from(count < 1.5);
            entropy -= sums.iter().map(|sum| sum * (sum / count + 1e-20).ln()).sum::<f64>();
        }
        entropy / events
            + PAIR_COST * code.pairs.len() as f64
            + EXCESS_MISS_COST * (alone / events - self.miss_budget).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use phaze_net::random::seeded;
    use rand::Rng;

    use super::*;

    #[test]
    fn the_layers_tell_events_apart_exactly_as_the_search_does() {
        let mut rng = seeded(1);
        for bits in [0, 1, 4] {
            let code = Code { level: Level { bits, shift: 2, offset: 0 }, pairs: vec![(1, 3)], classes: 4 };
            let chain = phaze_net::Chain::new(vec![Range::new(-150, 80); 4], code.layers(None).into()).unwrap();
            let both = |outputs: Vec<i64>| {
                (code.key(&outputs), chain.graph().evaluate(&outputs.iter().map(|&x| x as i32).collect_vec()))
            };
            let events = (0..5000).map(|_| (0..4).map(|_| rng.random_range(-150..80)).collect());
            let seen = events.map(both).unique().collect_vec();
            assert!(seen.len() > 4 << bits);
            assert!(seen.iter().map(|(key, _)| key).all_unique() && seen.iter().map(|(_, code)| code).all_unique());
        }
    }
}
