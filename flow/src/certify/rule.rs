//! The decision rule in words, since whoever relies on a certificate must know which one it is for.

use itertools::Itertools;
use phaze_map::{BinCuts, Grading, Pooling, Rule, TriggerBit};
use phaze_net::Weight;

/// A line for each bit of `rule`, or one for a plurality. Outputs go by number: a certificate has no names for them.
pub fn describe_rule(rule: &Rule) -> Vec<String> {
    match rule {
        Rule::Plurality { classes } => vec![format!(
            "plurality: an event votes for the highest of {classes} outputs, and an entry takes the one with most votes"
        )],
        Rule::Bits(bits) => bits.iter().enumerate().map(|(index, bit)| describe_bit(index, bit)).collect(),
    }
}

fn describe_bit(index: usize, bit: &TriggerBit) -> String {
    let TriggerBit { name, signal, against, threshold, share, pooling, grading, bins, levels, hits_only } = bit;
    let pooled = |outputs: &[usize]| match (outputs, pooling) {
        ([output], Pooling::Highest | Pooling::Sum(Weight::Exponential)) => format!("output {output}"),
        (_, Pooling::Highest) => format!("max(outputs {})", outputs.iter().join(", ")),
        (_, Pooling::Sum(Weight::Exponential)) => format!("logsumexp(outputs {})", outputs.iter().join(", ")),
        (_, Pooling::Sum(weight)) => format!(
            "log(sum of {} of outputs {})",
            if *weight == Weight::Sigmoid { "the sigmoids" } else { "the values" },
            outputs.iter().join(", ")
        ),
    };
    let score = match (signal.is_empty(), against.is_empty()) {
        (_, true) => pooled(signal),
        (true, false) => format!("-{}", pooled(against)),
        (false, false) => format!("{} - {}", pooled(signal), pooled(against)),
    };
    let vote = match grading {
        Grading::Ramp(knots) => {
            let knots = knots.iter().map(|&knot| knot as f32).join(", ");
            format!("an event's vote grows from none to a whole one as {score} passes through {knots}")
        }
        Grading::Float | Grading::Step => format!("an event votes for it if {score} >= {threshold}"),
    };
    let share = bins.as_ref().map_or(share.to_string(), |BinCuts { position, cuts }| {
        format!("{}, by the bin that value {position} of its code names", cuts.iter().map(|cut| cut.share).join(", "))
    });
    let scored = if levels.is_some() { "; it has a score" } else { "" };
    let missed = if *hits_only { "; a miss never sets it" } else { "" };
    format!("bit {index}, {name:?}: {vote}; an entry sets it at a share of {share}{scored}{missed}")
}
