//! The early exit: each step of its program becomes nodes in the stage of its name.

use std::collections::HashMap;

use itertools::Itertools;
use phaze_net::packing;

use super::{
    compare,
    neuron::{self, Front},
    table::{self, Field, Read},
};
use crate::{
    netlist::{Bit, Builder, Op, Part, Signal, Span, StageId},
    program::{Formula, Narrowing, Program, Step, StepId},
};

const EQUATIONS: &str = "A stage of the early exit, which computes the integers below. The wire X_part is on the way to \
                         X, and X_fromN holds the bits of X from N up. An integer that is only a choice of other wires' \
                         bits has no wire of its own.";

/// Gives each feature of the port `event` a wire of its name.
pub fn features(builder: &mut Builder, program: &Program, event: &[Bit]) -> Vec<Signal> {
    let inputs = program.steps.iter().take_while(|step| matches!(step.formula, Formula::Input(_))).collect_vec();
    let ranges = inputs.iter().map(|step| step.range).collect_vec();
    let feature = |(step, offset): (&&Step, usize)| {
        let field = Signal::new(&event[offset..], step.range.into());
        builder.define(&step.name, |builder| {
            let (input, span) = (field.bits().to_vec(), field.span());
            let alias = |builder: &mut Builder| builder.push(Op::Alias { input }, span.width(), Some(span));
            field.known().map_or_else(|| Signal::new(&alias(builder), span), Signal::constant)
        })
    };
    inputs.iter().zip(packing::offsets(&ranges)).map(feature).collect()
}

/// The code of the event with these `features`, and the words that were read from tables in block RAM.
pub fn exit(builder: &mut Builder, program: &Program, features: Vec<Signal>) -> (Vec<Signal>, Vec<Vec<Bit>>) {
    let stages = program.stages.iter().map(|name| builder.stage(name, Part::Exit, EQUATIONS)).collect_vec();
    let reads = program.reads();
    let narrowed = |step: &Step| match step.formula {
        Formula::Narrow(sum, narrowing) if reads[sum.0] == 1 => Some((sum.0, (narrowing, step.range.into()))),
        _ => None,
    };
    let narrowings = program.steps.iter().filter_map(narrowed).collect();
    let mut lowering =
        Lowering { program, stages, narrowings, values: features, fronts: HashMap::new(), words: vec![] };
    while lowering.values.len() < program.steps.len() {
        lowering.next(builder);
    }
    (program.outputs.iter().map(|id| lowering.values[id.0].clone()).collect(), lowering.words)
}

struct Lowering<'a> {
    program: &'a Program,
    stages: Vec<StageId>,
    /// For each step that is only narrowed: how, and to what span.
    narrowings: HashMap<usize, (Narrowing, Span)>,
    /// The value of each step so far. That of a sum with a front is never read.
    values: Vec<Signal>,
    /// The sums that wait for their narrowing, by step.
    fronts: HashMap<usize, Front>,
    words: Vec<Vec<Bit>>,
}

impl<'a> Lowering<'a> {
    /// Lowers the next step, or all the next steps that read tables.
    fn next(&mut self, builder: &mut Builder) {
        let (index, program) = (self.values.len(), self.program);
        let step @ Step { formula, name, .. } = &program.steps[index];
        let span = Span::from(step.range);
        if let Formula::Constant = formula {
            return self.values.push(Signal::constant(span.lo));
        }
        builder.resume(self.stages[step.stage]);
        if let Formula::Lookup { .. } = formula {
            return self.look_up(builder, step.stage);
        }
        builder.note(format!("Let {}", program.equation(step)));
        let value = |id: &StepId| &self.values[id.0];
        let all = |ids: &[StepId]| ids.iter().map(value).cloned().collect_vec();
        let signal = match formula {
            Formula::Sum { terms, constant } => {
                let terms = terms.iter().map(|(id, weight)| (value(id), i128::from(*weight))).collect_vec();
                if let Some(&narrowing) = self.narrowings.get(&index) {
                    self.fronts.insert(index, Front::new(builder, name, (&terms, *constant), narrowing));
                    return self.values.push(Signal::constant(0));
                }
                builder.define(name, |builder| neuron::sum(builder, &terms, *constant))
            }
            Formula::Narrow(id, narrowing) => {
                let (front, narrowing) = (self.fronts.remove(&id.0), (*narrowing, span));
                let plain = || Front::new(builder, &program.step(*id).name, (&[(value(id), 1)], 0), narrowing);
                let front = front.unwrap_or_else(plain);
                builder.define(name, |builder| front.narrow(builder, narrowing))
            }
            Formula::Product(a, b) => builder.define(name, |builder| neuron::product(builder, value(a), value(b))),
            Formula::AtLeast(a, b) => builder.define(name, |builder| {
                let holds = compare::at_least(builder, value(a), value(b));
                Signal::unsigned(&[holds])
            }),
            Formula::Select(condition, a, b) => {
                builder.define(name, |builder| compare::select(builder, value(condition).bit(0), value(a), value(b)))
            }
            Formula::Max(ids) => builder.define(name, |builder| compare::max(builder, &all(ids))),
            Formula::ArgMax(ids) => builder.define(name, |builder| compare::arg_max(builder, &all(ids))),
            Formula::Or(ids) => builder.define(name, |builder| compare::or(builder, &all(ids))),
            Formula::Input(_) | Formula::Constant | Formula::Lookup { .. } => unreachable!("these came before"),
        };
        self.values.push(signal.narrowed(span));
    }

    /// Lowers the next steps that read tables of one `stage`, as far as their addresses are known.
    fn look_up(&mut self, builder: &mut Builder, stage: usize) {
        let (program, done) = (self.program, self.values.len());
        let steps = program.steps[done..].iter().map_while(|step| match step.formula {
            Formula::Lookup { table, address, field } if step.stage == stage && address.0 < done => {
                Some(((table, address), step, Field { index: field, span: step.range.into(), name: &step.name }))
            }
            _ => None,
        });
        let steps = steps.collect_vec();
        let entries = steps.chunk_by(|a, b| a.0 == b.0).collect_vec();
        let read = |entry: &&[((usize, StepId), &Step, Field<'a>)]| Read {
            address: self.values[entry[0].0.1.0].clone(),
            fields: entry.iter().map(|step| step.2).collect(),
        };
        let (reads, mut signals) = (entries.iter().map(read).collect_vec(), vec![Vec::new(); entries.len()]);
        let table = |entry: usize| entries[entry][0].0.0;
        for first in 0..entries.len() {
            entries[first].iter().for_each(|step| builder.note(format!("Let {}", program.equation(step.1))));
            if signals[first].is_empty() {
                let shares = |&other: &usize| {
                    table(other) == table(first) && signals[other].is_empty() && reads[first].shares_with(&reads[other])
                };
                let served = [first].into_iter().chain((first + 1..entries.len()).find(shares)).collect_vec();
                let own = served.iter().map(|&entry| &reads[entry]).collect_vec();
                let found = table::look_up(builder, &program.tables[table(first)], &own, &mut self.words);
                served.into_iter().zip(found).for_each(|(entry, found)| signals[entry] = found);
            }
        }
        self.values.extend(signals.concat());
    }
}
