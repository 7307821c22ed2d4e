//! Finds the last function of one output, and the logits before it.

use itertools::Itertools;
use phaze_map::MAX_DECISION_BITS;
use phaze_net::{Link, Meaning, Weight};

use super::probes::{self, Probes, Tail, is_close};
use crate::Result;
use crate::float::{Function, Op, Term};

/// A probability of exactly one half, which forests often give, goes to the first class.
const HALF: f64 = 0.5 + 1e-6;

#[derive(Clone, Copy)]
pub struct Head<'a> {
    /// The values that decisions are made on, along one axis.
    pub outputs: Term<'a>,
    /// What they mean, if the nodes after them say so.
    pub meaning: Option<Meaning>,
}

impl<'a> Head<'a> {
    fn labels(outputs: Term<'a>, link: Link) -> Self {
        Self { outputs, meaning: Some(Meaning::Labels(link)) }
    }
}

/// The values of `term` for the first of so many `rows`, along one axis.
pub fn first_row(term: Term, rows: usize) -> Result<Term> {
    term.flat()?.slice(0, 0..term.size().div_ceil(rows))
}

/// The head of `output`, which has one axis. The tensors before it hold the event in so many `rows`.
pub fn strip(output: Term, rows: usize) -> Result<Head> {
    let small = |term: Term| term.size() <= 2 * MAX_DECISION_BITS * rows;
    let tails = Tail::all(output)
        .into_iter()
        .filter(|tail| small(output) && small(tail.start) && !tail.has_layer())
        .collect_vec();
    for tail in &tails {
        let (logits, probes, node) = (first_row(tail.start, rows)?, tail.probe(), tail.start.node());
        // A quantiser after the last function only rounds the probabilities.
        let rounds = tail.graph.nodes.iter().any(|node| matches!(node.op, Op::Quantise(_)));
        let is_last = matches!(node.op, Op::Softmax(_) | Op::Function(Function::Sigmoid | Function::Tanh));
        if rounds && is_last && logits.size() == output.size() {
            return strip(logits, rows);
        }
        if let Some(head) = classes(logits, &probes)? {
            let twice = &*node.operator == "LogSoftmax" && head.outputs.id == logits.id;
            return if twice { strip(logits, rows) } else { Ok(head) };
        }
        if let Some(head) = squashed(logits, &probes)?.or(clipped(logits, &probes)?) {
            return Ok(head);
        }
    }
    let link = Link::Clipped { slope: 1.0, intercept: HALF, lo: 0.0, hi: 1.0 };
    if output.size() == 2 && probes::always(output, |y| (y[0] + y[1] - 1.0).abs() < 1e-12) {
        let second = strip(output.slice(0, 1..2)?, rows)?;
        return Ok(if second.meaning.is_some() { second } else { Head::labels(second.outputs.minus(HALF)?, link) });
    }
    // A model may end in a cut of its own.
    if small(output)
        && tails.iter().any(|tail| tail.graph.nodes.iter().any(|node| node.op == Op::AtLeast))
        && probes::always(output, |y| y.iter().all(|&y| y == 0.0 || y == 1.0))
    {
        return Ok(Head::labels(output.minus(HALF)?, link));
    }
    Ok(Head { outputs: output, meaning: None })
}

/// The probabilities of exclusive classes, their logarithms, or some of them.
fn classes<'a>(logits: Term<'a>, probes: &Probes) -> Result<Option<Head<'a>>> {
    let count = logits.size();
    for (weight, logarithm) in [(Weight::Exponential, false), (Weight::Exponential, true), (Weight::Sigmoid, false)] {
        let share = |x: &[f64], class: usize| {
            let share =
                x[..count].iter().map(|&other| (weight.log(other) - weight.log(x[class])).exp()).sum::<f64>().recip();
            if logarithm { share.ln() } else { share }
        };
        let Some(picked) = probes.explain(count, share).filter(|_| count > 1) else { continue };
        if picked.len() == count && picked.iter().all_unique() {
            return Ok(Some(Head {
                outputs: logits.slice(0, picked.into_iter())?,
                meaning: Some(Meaning::Classes(weight)),
            }));
        }
        if weight == Weight::Exponential && !logarithm {
            let odds = |class: usize| {
                let others = logits.slice(0, (0..count).filter(|&other| other != class).collect_vec().into_iter())?;
                logits.slice(0, class..class + 1)?.minus(if count > 2 { others.log_sum_exp(&[0])? } else { others })
            };
            let odds: Vec<Term> = picked.into_iter().map(odds).try_collect()?;
            return Ok(Some(Head::labels(Term::concatenate(&odds, 0)?, Link::Sigmoid)));
        }
    }
    Ok(None)
}

/// A sigmoid or a hyperbolic tangent of some of the logits, each with either sign.
fn squashed<'a>(logits: Term<'a>, probes: &Probes) -> Result<Option<Head<'a>>> {
    let sign = |choice: usize| if choice.is_multiple_of(2) { 1.0 } else { -1.0 };
    for link in [Link::Sigmoid, Link::Tanh] {
        if let Some(choices) = probes.explain(2 * logits.size(), |x, choice| link.apply(sign(choice) * x[choice / 2])) {
            let (picked, signs) = (
                logits.slice(0, choices.iter().map(|choice| choice / 2))?,
                choices.into_iter().map(sign).collect_vec(),
            );
            return Ok(Some(Head::labels(if signs.contains(&-1.0) { picked.times(signs)? } else { picked }, link)));
        }
    }
    Ok(None)
}

/// One line for all logits, held between 0 or -1 and 1: a hard sigmoid or a hard tanh.
fn clipped<'a>(logits: Term<'a>, probes: &Probes) -> Result<Option<Head<'a>>> {
    let [first, last] = probes.limits();
    let Some(lo) = [0.0, -1.0].into_iter().find(|&lo| is_close(first.min(last), lo) && is_close(first.max(last), 1.0))
    else {
        return Ok(None);
    };
    let inside = probes.pairs().map(|(x, y)| (x[0], y[0])).filter(|&(_, y)| lo + 0.01 < y && y < 0.99);
    let Some(((x0, y0), (x1, y1))) = inside.minmax_by(|a, b| a.0.total_cmp(&b.0)).into_option() else {
        return Ok(None);
    };
    let (slope, middle) = ((y1 - y0) / (x1 - x0), (lo + 1.0) / 2.0);
    let Some(picked) = probes.explain(logits.size(), |x, at| (y0 + slope * (x[at] - x0)).clamp(lo, 1.0)) else {
        return Ok(None);
    };
    let outputs = logits.slice(0, picked.into_iter())?.times(slope)?.plus(y0 - slope * x0 - middle)?;
    Ok(Some(Head::labels(outputs, Link::Clipped { slope: 1.0, intercept: middle, lo, hi: 1.0 })))
}
