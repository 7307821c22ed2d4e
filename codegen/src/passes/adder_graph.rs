//! Finds few, narrow adders for several weighted sums of the same values.
//!
//! Each weight is written in signed binary digits, so a sum is a list of shifted terms. The pair of
//! terms that saves the most look-up tables by occurring again and again becomes one shared adder,
//! until no pair repeats; what is left of each sum becomes a tree. No step may make a sum
//! deeper than it has to be: terms at depths d can be added within depth L exactly if sum(2^d) <= 2^L.

use std::collections::{BTreeMap, BinaryHeap, HashMap};

use itertools::Itertools;

use crate::netlist::{Builder, Signal, Span};

/// Sums with more terms than this are not searched for pairs, which takes quadratic time.
const MAX_SHARED_TERMS: usize = 400;
/// Depths further than this below the deepest input count as equal, to keep 2^depth small.
const DEPTH_WINDOW: u32 = 32;

/// An input, a constant or an adder's output.
struct Value {
    signal: Signal,
    /// 2^depth.
    load: u64,
    /// Its weight on each input, which gives tighter bounds than its operands' spans do.
    weights: BTreeMap<usize, i128>,
    constant: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    shift: usize,
    value: usize,
    negative: bool,
}

/// `low + (high << shift)`, or their difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Pair {
    low: usize,
    high: usize,
    shift: usize,
    subtract: bool,
}

impl Pair {
    fn of(a: Term, b: Term) -> Self {
        let (low, high) = (a.min(b), a.max(b));
        Self { low: low.value, high: high.value, shift: high.shift - low.shift, subtract: a.negative != b.negative }
    }
}

struct Sum {
    /// In the order of their values.
    terms: Vec<Term>,
    /// The constant, as a positive term. A sum with no other positive term has one even if it is zero.
    constant: Option<Term>,
    /// 2^L, for the depth L that it may not exceed.
    capacity: u64,
}

impl Sum {
    fn terms_of(&self, value: usize) -> &[Term] {
        let rest = &self.terms[self.terms.partition_point(|term| term.value < value)..];
        &rest[..rest.iter().take_while(|term| term.value == value).count()]
    }
}

/// Several sums on their way to adders.
pub struct AdderGraph {
    values: Vec<Value>,
    sums: Vec<Sum>,
}

impl AdderGraph {
    /// `sums` are lists of weighted signals with a constant; `depth` says how late a signal arrives.
    pub fn new(sums: Vec<(Vec<(Signal, i128)>, i128)>, depth: impl Fn(&Signal) -> u32) -> Self {
        let inputs: Vec<&Signal> =
            sums.iter().flat_map(|(terms, _)| terms).map(|(signal, _)| signal).unique().collect();
        let index: HashMap<&Signal, usize> = inputs.iter().copied().zip(0..).collect();
        let floor = inputs.iter().map(|input| depth(input)).max().unwrap_or(0).saturating_sub(DEPTH_WINDOW);
        let input = |(index, &signal): (usize, &&Signal)| {
            let load = 1 << depth(signal).saturating_sub(floor);
            Value { signal: signal.clone(), load, weights: [(index, 1)].into(), constant: 0 }
        };
        let mut graph = Self { values: inputs.iter().enumerate().map(input).collect(), sums: Vec::new() };
        for (weighted, constant) in &sums {
            let mut weights = BTreeMap::new();
            weighted.iter().for_each(|(signal, weight)| *weights.entry(index[signal]).or_default() += weight);
            let digits = |(value, weight)| {
                phaze_net::signed_digits(weight).map(move |(shift, negative)| Term { shift, value, negative })
            };
            let mut sum = Sum { terms: weights.into_iter().flat_map(digits).collect(), constant: None, capacity: 0 };
            if *constant != 0 || sum.terms.iter().all(|term| term.negative) {
                sum.constant = Some(graph.constant(*constant));
            }
            sum.capacity = graph.load(&sum).next_power_of_two();
            graph.sums.push(sum);
        }
        graph
    }

    fn constant(&mut self, constant: i128) -> Term {
        let shift = if constant == 0 { 0 } else { constant.trailing_zeros() as usize };
        let constant = constant >> shift;
        self.values.push(Value { signal: Signal::constant(constant), load: 1, weights: BTreeMap::new(), constant });
        Term { shift, value: self.values.len() - 1, negative: false }
    }

    fn load(&self, sum: &Sum) -> u64 {
        sum.terms.iter().chain(&sum.constant).map(|term| self.values[term.value].load).sum()
    }

    /// How much adding two values raises the load of their sum.
    fn imbalance(&self, a: usize, b: usize) -> u64 {
        self.values[a].load.abs_diff(self.values[b].load)
    }

    /// Builds the adders that several sums, or several places in one, have in common.
    pub fn share(&mut self, builder: &mut Builder) {
        let searched: Vec<usize> =
            (0..self.sums.len()).filter(|&sum| self.sums[sum].terms.len() <= MAX_SHARED_TERMS).collect();
        let pairs = searched.iter().flat_map(|&sum| self.sums[sum].terms.iter().tuple_combinations());
        let mut queue = self.repeated(pairs.map(|(&a, &b)| Pair::of(a, b)));
        // A pair's worth only falls as others take its terms, so a stale entry is just queued again.
        while let Some((promised, pair)) = queue.pop() {
            let places: Vec<(usize, Term, Term)> = searched.iter().flat_map(|&sum| self.places(sum, pair)).collect();
            if places.len() < 2 {
                continue;
            }
            let worth = self.worth(pair, places.len());
            if worth < promised {
                queue.push((worth, pair));
                continue;
            }
            let value = self.add(builder, (pair.low, 0), (pair.high, pair.shift), pair.subtract);
            let mut new_pairs = Vec::new();
            for (sum, low, high) in places {
                let (terms, merged) = (&mut self.sums[sum].terms, Term { value, ..low });
                terms.retain(|&term| term != low && term != high);
                new_pairs.extend(terms.iter().map(|&term| Pair::of(term, merged)));
                terms.push(merged);
            }
            queue.append(&mut self.repeated(new_pairs.into_iter()));
        }
    }

    fn repeated(&self, pairs: impl Iterator<Item = Pair>) -> BinaryHeap<(i64, Pair)> {
        pairs
            .counts()
            .into_iter()
            .filter(|&(_, count)| count > 1)
            .map(|(pair, count)| (self.worth(pair, count), pair))
            .collect()
    }

    /// The adder bits that sharing saves. Operands that hardly overlap make a wide result, which
    /// the adders after it pay for.
    fn worth(&self, pair: Pair, count: usize) -> i64 {
        let width = |value: usize| self.values[value].signal.bits().len() as i64;
        let overlap = width(pair.high).min(width(pair.low) - pair.shift as i64);
        (count as i64 - 1) * (overlap + 2)
    }

    /// The disjoint places in a sum where `pair` can stand without deepening it or taking its last
    /// positive term.
    fn places(&self, index: usize, pair: Pair) -> Vec<(usize, Term, Term)> {
        let sum = &self.sums[index];
        let mut places: Vec<(usize, Term, Term)> = Vec::new();
        for &low in sum.terms_of(pair.low) {
            let high = Term { shift: low.shift + pair.shift, value: pair.high, negative: low.negative ^ pair.subtract };
            let free = |term: &Term| places.iter().all(|(_, a, b)| term != a && term != b);
            if !(sum.terms_of(pair.high).contains(&high) && free(&low) && free(&high)) {
                continue;
            }
            let load = self.load(sum) + (places.len() as u64 + 1) * self.imbalance(pair.low, pair.high);
            let positive = |term: &Term| !term.negative && *term != high && free(term);
            if load <= sum.capacity && (!low.negative || sum.constant.is_some() || sum.terms.iter().any(positive)) {
                places.push((index, low, high));
            }
        }
        places
    }

    /// Builds the rest of sum `index` as a tree, smallest terms first, so that adders stay narrow.
    pub fn finish_sum(&mut self, builder: &mut Builder, index: usize) -> Signal {
        let mut slack = self.sums[index].capacity - self.load(&self.sums[index]);
        let mut terms: Vec<Term> = self.sums[index].terms.iter().chain(&self.sums[index].constant).copied().collect();
        while terms.len() > 1 {
            terms.sort_by_key(|&term| (self.magnitude(term), term));
            let partner = |a: usize| {
                let allowed = (a + 1..terms.len()).filter(|&b| self.imbalance(terms[a].value, terms[b].value) <= slack);
                Some((a, allowed.min_by_key(|&b| self.cost(terms[a], terms[b]))?))
            };
            let (a, b) = (0..terms.len()).find_map(partner).expect("the two shallowest terms always fit");
            let (b, a) = (terms.remove(b), terms.remove(a));
            slack -= self.imbalance(a.value, b.value);
            // Low bits pass by an adder unless they are subtracted, so the lower term leads, and gives
            // the result its sign. The last positive term must stay positive, though.
            let (low, high) = (a.min(b), a.max(b));
            let keep_positive = !high.negative && (low.shift == high.shift || terms.iter().all(|term| term.negative));
            let (lead, other) = if low.negative && keep_positive { (high, low) } else { (low, high) };
            let operand = |term: Term| (term.value, term.shift - low.shift);
            let value = self.add(builder, operand(lead), operand(other), a.negative != b.negative);
            terms.push(Term { shift: low.shift, value, negative: lead.negative });
        }
        self.values[terms[0].value].signal.shift_left(terms[0].shift)
    }

    fn magnitude(&self, term: Term) -> u128 {
        let span = self.values[term.value].signal.span();
        span.lo.unsigned_abs().max(span.hi.unsigned_abs()) << term.shift
    }

    /// Ranks the partners of a term: by the width of the result, then by its size.
    fn cost(&self, a: Term, b: Term) -> (usize, u128) {
        let magnitude = self.magnitude(a) + self.magnitude(b);
        ((magnitude + 1).ilog2() as usize + 1 - a.shift.min(b.shift).min(magnitude.max(1).ilog2() as usize), magnitude)
    }

    /// One adder of two shifted values. Returns the new value.
    fn add(&mut self, builder: &mut Builder, left: (usize, usize), right: (usize, usize), subtract: bool) -> usize {
        let (mut weights, mut constant) = (BTreeMap::new(), 0);
        for ((value, shift), sign) in [(left, 1i128), (right, if subtract { -1 } else { 1 })] {
            let value = &self.values[value];
            value
                .weights
                .iter()
                .for_each(|(&input, weight)| *weights.entry(input).or_default() += (sign << shift) * weight);
            constant += (sign << shift) * value.constant;
        }
        let span =
            Span::of_sum(weights.iter().map(|(&input, &weight)| (self.values[input].signal.span(), weight)), constant);
        let shifted = |(value, shift): (usize, usize)| self.values[value].signal.shift_left(shift);
        let signal = builder.add(&shifted(left), &shifted(right), subtract, span);
        let load = 2 * self.values[left.0].load.max(self.values[right.0].load);
        self.values.push(Value { signal, load, weights, constant });
        self.values.len() - 1
    }
}
