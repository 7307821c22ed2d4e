//! The early exit: each step of its program becomes nodes in the stage of its name.

use std::collections::HashMap;

use itertools::Itertools;
use phaze_net::packing;

use super::{
    compare,
    neuron::{self, Front},
    table::{self, Field},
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

impl Lowering<'_> {
    /// Lowers the next step, or all the next steps that read one entry of a table.
    fn next(&mut self, builder: &mut Builder) {
        let (index, program) = (self.values.len(), self.program);
        let step @ Step { formula, name, .. } = &program.steps[index];
        let span = Span::from(step.range);
        if let Formula::Constant = formula {
            return self.values.push(Signal::constant(span.lo));
        }
        builder.resume(self.stages[step.stage]);
        if let Formula::Lookup { table, address, .. } = *formula {
            return self.look_up(builder, table, address);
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

    fn look_up(&mut self, builder: &mut Builder, table: usize, address: StepId) {
        let program = self.program;
        let fields = program.steps[self.values.len()..].iter().map_while(|step| match step.formula {
            Formula::Lookup { table: same, address: at, field } if (same, at) == (table, address) => {
                builder.note(format!("Let {}", program.equation(step)));
                Some(Field { index: field, span: step.range.into(), name: &step.name })
            }
            _ => None,
        });
        let fields = fields.collect_vec();
        let read = table::look_up(builder, &program.tables[table], &self.values[address.0], &fields, &mut self.words);
        self.values.extend(read);
    }
}
