//! Gives each short sum that addresses a table in block RAM, and each sum of such tables' words, a tree of its own.
//!
//! Block RAMs lie far apart, and a tree lies beside its own. An adder that two trees shared would need a long
//! wire, which would be the critical path. Synthesis merges equal adders by itself, so no two trees start with the
//! same pair of terms. Words are added in their order, so that neighbouring tables meet first.

use std::collections::HashSet;

use itertools::Itertools;

use super::Rewriter;
use crate::netlist::{Bit, Builder, Netlist, Op, Signal, Span};

/// A sum with more terms than this gains more from sharing than a long wire costs it.
const LONGEST_RIDGE: usize = 16;

/// The netlist with adders in place of the [`Op::Sum`]s around tables.
pub fn plant_trees(netlist: &Netlist) -> Netlist {
    let (mut rewriter, mut taken, addressing) = (Rewriter::new(netlist), HashSet::new(), addressing(netlist));
    let is_word = |signal: &Signal| {
        signal.bits().iter().filter_map(|bit| bit.driver()).all(|(node, _)| netlist.reads_table(netlist.node(node)))
    };
    for (id, node) in netlist.iter() {
        let (Op::Sum { terms: old, .. }, Op::Sum { terms, constant }) = (&node.op, rewriter.redirected(node)) else {
            rewriter.copy(node);
            continue;
        };
        let mut terms = Term::all(&terms, constant);
        let adds_words = old.iter().all(|(signal, weight)| is_word(signal) && weight.unsigned_abs().is_power_of_two());
        if !adds_words {
            if !addressing[id.0] || terms.len() > LONGEST_RIDGE {
                rewriter.copy(node);
                continue;
            }
            terms.sort_by_key(|term| term.signal.bits().len());
            part_from_other_trees(&mut terms, &mut taken);
        }
        rewriter.new.place(node, &node.name);
        let sum = rewriter.new.define(&node.name, |builder| tree(builder, terms, adds_words));
        rewriter.replacements.push(sum.low_bits(node.width));
    }
    rewriter.finish()
}

/// For each node, whether it reaches a table's address without passing through a sum or a block RAM.
fn addressing(netlist: &Netlist) -> Vec<bool> {
    let mut reaches = vec![false; netlist.nodes.len()];
    for (id, node) in netlist.iter().rev() {
        if netlist.reads_table(node) || (reaches[id.0] && !matches!(node.op, Op::Sum { .. })) {
            node.op.drivers().into_iter().for_each(|(driver, _)| reaches[driver.0] = true);
        }
    }
    reaches
}

#[derive(Clone)]
struct Term {
    signal: Signal,
    negative: bool,
}

impl Term {
    /// A term for each signed binary digit of each weight. At least one is positive.
    fn all(weighted: &[(Signal, i128)], constant: i128) -> Vec<Self> {
        let digits = weighted.iter().flat_map(|(signal, weight)| {
            phaze_net::signed_digits(*weight)
                .map(|(shift, negative)| Self { signal: signal.shift_left(shift), negative })
        });
        let mut terms = digits.collect_vec();
        if constant != 0 || terms.iter().all(|term| term.negative) {
            terms.push(Self { signal: Signal::constant(constant), negative: false });
        }
        terms
    }

    /// One adder. Its result is negated only if both terms are.
    fn plus(&self, builder: &mut Builder, other: &Self) -> Self {
        let (lead, other) = if self.negative && !other.negative { (other, self) } else { (self, other) };
        let subtract = lead.negative != other.negative;
        let span = Span::of_sum([(lead.signal.span(), 1), (other.signal.span(), if subtract { -1 } else { 1 })], 0);
        Self { signal: builder.add(&lead.signal, &other.signal, subtract, span), negative: lead.negative }
    }
}

/// Swaps terms between the first adders' pairs until, if it can be, none of them is `taken`.
fn part_from_other_trees(terms: &mut [Term], taken: &mut HashSet<[Vec<Bit>; 2]>) {
    // Two pairs are the same adder if they differ only by a shift of both.
    let key = |pair: &[Term]| {
        let zeros = |term: &Term| term.signal.bits().iter().take_while(|&&bit| bit == Bit::ZERO).count();
        let shift = zeros(&pair[0]).min(zeros(&pair[1]));
        let mut key = [0, 1].map(|index| pair[index].signal.bits()[shift..].to_vec());
        key.sort();
        key
    };
    let clashes = |terms: &[Term]| terms.chunks_exact(2).filter(|pair| taken.contains(&key(pair))).count();
    let mut fewest = clashes(terms);
    // Near terms are about equally wide, so they are tried first.
    for (a, b) in (0..terms.len()).tuple_combinations().sorted_by_key(|(a, b)| b - a) {
        if fewest == 0 {
            break;
        }
        terms.swap(a, b);
        match clashes(terms) {
            fewer if fewer < fewest => fewest = fewer,
            _ => terms.swap(a, b),
        }
    }
    taken.extend(terms.chunks_exact(2).map(key));
}

/// A balanced tree. With `compress`, some first adders take three terms through a 3:2 compressor, if that saves a
/// level of adders.
fn tree(builder: &mut Builder, mut terms: Vec<Term>, compress: bool) -> Signal {
    let firsts = terms.len().next_power_of_two() / 4;
    if compress && terms.len() <= 3 * firsts && terms.iter().all(|term| !term.negative) {
        let first = |index: usize| match &terms[terms.len() * index / firsts..terms.len() * (index + 1) / firsts] {
            [a, b] => a.plus(builder, b),
            three => {
                let [sum, carry] = builder.compress([0, 1, 2].map(|index| &three[index].signal));
                let span = Span::of_sum(three.iter().map(|term| (term.signal.span(), 1)), 0);
                Term { signal: builder.add(&sum, &carry, false, span), negative: false }
            }
        };
        terms = (0..firsts).map(first).collect();
    }
    while terms.len() > 1 {
        let add = |pair: &[Term]| pair.get(1).map_or_else(|| pair[0].clone(), |other| pair[0].plus(builder, other));
        terms = terms.chunks(2).map(add).collect();
    }
    terms.swap_remove(0).signal
}
