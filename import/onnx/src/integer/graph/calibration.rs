//! Tries ever wider integer graphs, until one keeps the float graph's outputs.

use itertools::Itertools;
use phaze_net::{Feature, Model};

use super::{lower::lower, lowering::Precision};
use crate::float::{Column, Evaluator, Graph, Op};
use crate::integer::{
    judge::{Reference, Verdict},
    ports,
    task::{Quantised, Task},
};
use crate::{Error, OTHER_MODELS, Result, fail};

const USUAL: Precision =
    Precision { bits: 26, headroom: 64.0, spare_bits: 4, address_bits: 16, split_weights: false, fine_divisors: false };
const WIDE: Precision = Precision { address_bits: 20, split_weights: true, fine_divisors: true, ..USUAL };
/// For values that span too many decades to spare the usual headroom.
const TIGHT: Precision = Precision { headroom: 4.0, fine_divisors: false, ..WIDE };
/// What `model_bits = 16` asks for.
const NARROW: Precision = Precision { bits: 16, headroom: 4.0, spare_bits: 0, ..USUAL };
/// The further bits of the inputs that are rounded, and the precision of the rest.
const ATTEMPTS: [(u32, Precision); 6] = [(0, USUAL), (4, USUAL), (8, USUAL), (8, WIDE), (16, WIDE), (16, TIGHT)];
/// A tree's output jumps at each threshold, so its inputs start with these further bits.
const TREE_BITS: u32 = 8;

/// One pass over the calibration events computes about this many values, each of which counts as 32 products.
const WORK: usize = 1 << 25;
/// The bounds on the number of those events, where there are that many, and how many of the outermost join them.
const FEWEST: usize = 512;
const MOST: usize = 2048;
const OUTERMOST: usize = 16;
/// A model is refused if it strays, changes the decision or has no finite output on more than this share of them.
const TOLERATED: f64 = 0.01;

/// The integer graph on the given `features`.
pub fn quantise(graph: &Graph, task: &Task, features: Vec<Feature>) -> Result<Quantised> {
    let events = sample(graph, task, &features);
    let best = Calibration::new(graph, task, events.clone())?.search(&features, 0..=0)?;
    if !best.is_tolerable() {
        // What the formats lose is the user's choice, and is reported. What the rest loses is not.
        let pairs = events.iter().zip(features.iter().cycle());
        let converted = pairs.map(|(&value, Feature { format, .. })| format.value(format.quantise(value).raw) as f32);
        Calibration::new(graph, task, converted.collect())?.search(&features, 0..=0)?.accept(graph)?;
    }
    Ok(best.quantised)
}

/// The integer graph on formats that are at least as wide as the `narrowest`.
pub fn quantise_widening(graph: &Graph, task: &Task, narrowest: Vec<Feature>) -> Result<Quantised> {
    let features = ports::holding(&narrowest, task.events);
    // A value that saturates even so is reported where the events are read.
    let held = |(value, Feature { format, .. }): (f32, &Feature)| {
        let quantised = format.quantise(value);
        if quantised.saturated { format.value(quantised.raw) as f32 } else { value }
    };
    let events = sample(graph, task, &features).into_iter().zip(features.iter().cycle()).map(held).collect();
    let calibration = Calibration::new(graph, task, events)?;
    let features = ports::longer(&features, if calibration.reference.is_score() { ports::SCORE_BITS } else { 0 });
    let has_trees = graph.nodes.iter().any(|node| matches!(node.op, Op::Trees(_)));
    calibration.search(&features, if has_trees { TREE_BITS } else { 0 }..=u32::MAX)?.accept(graph)
}

fn sample(graph: &Graph, task: &Task, features: &[Feature]) -> Vec<f32> {
    let cost = graph.total(|size| size.values + size.macs / 32);
    let mut events = task.sample((WORK / cost).clamp(FEWEST, MOST));
    if events.len() < task.events.len() {
        events.extend(ports::outermost(features, task.events, OUTERMOST));
    }
    events
}

/// What the float graph does on typical events.
struct Calibration<'a> {
    graph: &'a Graph,
    task: &'a Task<'a>,
    events: Vec<f32>,
    /// Those of each node.
    columns: Vec<Vec<Column>>,
    reference: Reference,
}

struct Attempt {
    quantised: Quantised,
    verdict: Verdict,
}

impl<'a> Calibration<'a> {
    fn new(graph: &'a Graph, task: &'a Task, events: Vec<f32>) -> Result<Self> {
        if task.bits == Some(8) {
            fail!("only a dense chain can have 8 bits; leave `model_bits` out, or set it to 16");
        }
        let run = Evaluator::new(graph).run(&events.iter().map(|&value| value.into()).collect_vec());
        let reference = task.reference(run.outputs)?;
        let broken =
            reference.outputs.chunks(task.outputs).filter(|event| !event.iter().all(|x| x.is_finite())).count();
        if broken as f64 > TOLERATED * reference.len() as f64 {
            let (count, suspects) = (reference.len(), suspects(graph));
            fail!(
                "its output is NaN or infinite on {broken} of {count} events; check that they suit its {suspects} nodes"
            );
        }
        Ok(Self { graph, task, events, columns: run.columns, reference })
    }

    /// The first attempt that is faithful, or else the best. The inputs may get so many `further` bits.
    fn search(&self, features: &[Feature], further: std::ops::RangeInclusive<u32>) -> Result<Attempt> {
        let rough = ports::rough(features, &self.events);
        let attempts = ATTEMPTS.into_iter().map(|(bits, precision)| {
            let features = ports::finer(features, &rough, bits.clamp(*further.start(), *further.end()));
            (features, if self.task.bits.is_some() { NARROW } else { precision })
        });
        let mut best: Option<Attempt> = None;
        for (features, precision) in attempts.dedup() {
            let attempt = self.attempt(features, precision)?;
            if attempt.verdict.keeps_decisions() && attempt.verdict.keeps_outputs() {
                return Ok(attempt);
            }
            // Width has its price, so it must gain much.
            let gains =
                |best: &Attempt| attempt.loss() < best.loss() / 2.0 || attempt.is_tolerable() && !best.is_tolerable();
            if best.as_ref().is_none_or(gains) {
                best = Some(attempt);
            }
        }
        Ok(best.expect("there is an attempt"))
    }

    fn attempt(&self, features: Vec<Feature>, precision: Precision) -> Result<Attempt> {
        let rough = ports::rough(&features, &self.events);
        let lowered = lower(self.graph, &self.columns, &features, &rough, precision, self.task.trained);
        let (graph, logit_step) =
            lowered.map_err(|error| Error(format!("the model does not fit the integer arithmetic: {error}")))?;
        let model = Model { features, graph, logit_step, meaning: self.reference.meaning };
        let (verdict, events) = (self.reference.judge(&model, &self.events), self.reference.len());
        Ok(Attempt {
            quantised: Quantised { model, bits: 16, float_agreement: 1.0 - verdict.changed, events },
            verdict,
        })
    }
}

impl Attempt {
    fn loss(&self) -> f64 {
        self.verdict.changed + self.verdict.strays + self.verdict.rough / 10.0
    }

    fn is_tolerable(&self) -> bool {
        self.verdict.changed.max(self.verdict.strays) <= TOLERATED
    }

    fn accept(self, graph: &Graph) -> Result<Quantised> {
        if !self.is_tolerable() {
            let (share, suspects) = (100.0 * self.verdict.changed.max(self.verdict.strays), suspects(graph));
            fail!(
                "no integer form keeps its outputs: the best differs on {share:.1}% of the events. The cause may lie in \
                 its {suspects} nodes, or in `model_bits`. {OTHER_MODELS}"
            );
        }
        Ok(self.quantised)
    }
}

/// The ONNX operators of the nodes that are not linear.
fn suspects(graph: &Graph) -> String {
    let is_linear =
        |op: &Op| matches!(op, Op::Input | Op::View(_) | Op::Add | Op::Subtract | Op::Linear | Op::Convolution { .. });
    let others = graph.live().filter(|(_, node)| !is_linear(&node.op)).map(|(_, node)| &*node.operator);
    Some(others.unique().join(", ")).filter(|list| !list.is_empty()).unwrap_or("linear".into())
}
