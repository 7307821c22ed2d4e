//! An event's vote, computed in integers alone by a graph that reads the full model's outputs. The same graph fills
//! a map and is proved in a hiding certificate.
//!
//! A vote depends on the outputs and their step, and not on the ranges that are declared for them. So a prover who
//! knows the weights and a verifier who knows only their widths count the same votes.

mod nodes;
mod score;

use phaze_net::{
    Evaluator, Graph, Range,
    graph::{Binary, Builder, Op, Reduction, Scale, Value, View},
};
use rayon::prelude::*;

use crate::{Error, Grading, Rule, TriggerBit, Vote};
use nodes::{Nodes, Scaled};

/// The width of the lower limb of an output that does not fit a graph's input.
const LIMB_BITS: u32 = 26;
/// A part of a ramp is resolved to this many bits, and its slope to this many more.
const RAMP_BITS: u32 = 16;
const SLOPE_BITS: u32 = 8;

/// A rule, prepared to turn the outputs of many events into votes.
pub struct Voting {
    ranges: Vec<Range>,
    way: Way,
}

enum Way {
    Graph(Evaluator),
    /// A rule that format 1 knew votes for its decision on outputs of this step, as it always has.
    Decision(Rule, f64),
}

impl Voting {
    /// An output beyond this size votes as if it had this size.
    pub const REACH: i64 = 1 << 50;

    /// For outputs that lie in `ranges`, and whose unit has the value `step`.
    pub fn new(rule: &Rule, ranges: &[Range], step: f64) -> Result<Self, Error> {
        rule.check(ranges.len())?;
        let way = match rule {
            Rule::Bits(bits) if bits.iter().any(|bit| bit.grading != Grading::Float) => {
                Way::Graph(rule.voting(ranges, step)?.evaluator())
            }
            _ => Way::Decision(rule.clone(), step),
        };
        Ok(Self { ranges: ranges.to_vec(), way })
    }

    /// The vote of each event, from their `outputs` one after another.
    pub fn votes(&self, outputs: &[i64]) -> Vec<Vote> {
        match &self.way {
            Way::Graph(evaluator) => evaluator.map(&Self::limbs(&self.ranges, outputs), |grades| {
                Vote(std::array::from_fn(|bit| grades.get(bit).map_or(0, |&grade| grade as u8)))
            }),
            Way::Decision(rule, step) => {
                outputs.par_chunks(self.ranges.len()).map(|outputs| rule.decide(outputs, *step).into()).collect()
            }
        }
    }

    /// The inputs of [`Rule::voting`] for the `outputs` of whole events. If all `ranges` fit 32 bits, they are the
    /// outputs themselves. Otherwise an event is the upper part of each output, and then the lower part of each.
    pub fn limbs(ranges: &[Range], outputs: &[i64]) -> Vec<i32> {
        if are_narrow(ranges) {
            return outputs.iter().map(|&output| output as i32).collect();
        }
        let mut limbs = Vec::with_capacity(2 * outputs.len());
        for event in outputs.chunks(ranges.len()) {
            limbs.extend(event.iter().map(|&output| upper(output) as i32));
            limbs.extend(event.iter().map(|&output| within_reach(output) as i32 & ((1 << LIMB_BITS) - 1)));
        }
        limbs
    }
}

fn are_narrow(ranges: &[Range]) -> bool {
    ranges.iter().all(|range| range.fits_i32())
}

fn within_reach(output: i64) -> i64 {
    output.clamp(-Voting::REACH, Voting::REACH)
}

fn upper(output: i64) -> i64 {
    within_reach(output) >> LIMB_BITS
}

impl Rule {
    /// The graph from the [`Voting::limbs`] of outputs in these `ranges` to the vote's grade for each bit.
    pub fn voting(&self, ranges: &[Range], step: f64) -> Result<Graph, Error> {
        let (mut builder, outputs) = if are_narrow(ranges) {
            (Builder::new(ranges.to_vec())?, Value::INPUT)
        } else {
            let (count, uppers) =
                (ranges.len(), ranges.iter().map(|range| Range::new(upper(range.lo), upper(range.hi))));
            let mut builder = Builder::new(uppers.chain(vec![Range::of_bits(LIMB_BITS, false); count]).collect())?;
            let mut nodes = Nodes { builder: &mut builder, name: "outputs".into() };
            let (high, low) = (nodes.slice(Value::INPUT, 0..count)?, nodes.slice(Value::INPUT, count..2 * count)?);
            let high = nodes.scale(high, [Scale { multiplier: 1 << LIMB_BITS, ..Scale::IDENTITY }])?;
            let outputs = nodes.push(Op::Binary(Binary::Add, high, low))?;
            (builder, outputs)
        };
        self.append_votes(&mut builder, outputs, step)?;
        Ok(builder.finish()?)
    }

    /// Adds the nodes that turn `outputs`, a tensor of one axis in units of `step`, into the vote's grade for each bit.
    pub fn append_votes(&self, builder: &mut Builder, outputs: Value, step: f64) -> Result<Value, Error> {
        self.check(builder.tensor(outputs).size())?;
        let mut nodes = Nodes { builder, name: "votes".into() };
        match self {
            &Self::Plurality { classes } => {
                let input = nodes.push(Op::Reduce(Reduction::ArgMax, outputs, 0))?;
                let values = (0..classes * classes).map(|cell| i32::from(cell / classes == cell % classes)).collect();
                let row = nodes.push(Op::Table { input, first: 0, entries: classes, fields: classes, values })?;
                nodes.push(Op::View(View::Reshape(vec![classes]), vec![row]))
            }
            Self::Bits(bits) => {
                let grades = bits.iter().enumerate().map(|(index, bit)| {
                    let mut nodes = Nodes { builder: &mut *nodes.builder, name: format!("vote{index}") };
                    grade(&mut nodes, bit, Scaled { value: outputs, unit: step })
                });
                let grades = grades.collect::<Result<_, _>>()?;
                nodes.push(Op::View(View::Concatenate(0), grades))
            }
        }
    }
}

fn grade(nodes: &mut Nodes, bit: &TriggerBit, outputs: Scaled) -> Result<Value, Error> {
    if bit.grading == Grading::Float && !bit.is_plain() {
        return Err(Error::Invalid(format!(
            "trigger bit {:?} is of format 1, and pools its classes in floating point; `phaze retune` gives it integer votes",
            bit.name
        )));
    }
    let score = score::score(nodes, bit, outputs)?;
    match &bit.grading {
        Grading::Float | Grading::Step => {
            let threshold = nodes.constant(vec![score.reaching(bit.threshold)])?;
            nodes.push(Op::Binary(Binary::AtLeast, score.value, threshold))
        }
        Grading::Ramp(knots) => ramp(nodes, score, knots),
    }
}

/// The sum of one clamped slope between each two `knots`.
fn ramp(nodes: &mut Nodes, score: Scaled, knots: &[f64]) -> Result<Value, Error> {
    let mut knots: Vec<i64> = knots.iter().map(|&knot| score.reaching(knot)).collect();
    let height = |knot: usize| u64::from(u8::MAX) * knot as u64 / (knots.len() as u64 - 1);
    let part = |(index, ends): (usize, &[i64])| {
        let (width, rise) = (ends[1].abs_diff(ends[0]).max(1), height(index + 1) - height(index));
        let shift = (width.ilog2() + 1).saturating_sub(RAMP_BITS);
        let slope = (rise << (RAMP_BITS + SLOPE_BITS)).div_ceil(width >> shift) as i64;
        (
            Scale { multiplier: 1, shift, clamp: Range::new(0, (width >> shift) as i64) },
            Scale { multiplier: slope, shift: RAMP_BITS + SLOPE_BITS, clamp: Range::new(0, rise as i64) },
        )
    };
    let (narrowings, slopes): (Vec<_>, Vec<_>) = knots.windows(2).enumerate().map(part).unzip();
    knots.pop();
    let starts = nodes.constant(knots)?;
    let beyond = nodes.push(Op::Binary(Binary::Subtract, score.value, starts))?;
    let along = nodes.scale(beyond, narrowings)?;
    let risen = nodes.scale(along, slopes)?;
    nodes.push(Op::Reduce(Reduction::Sum, risen, 0))
}
