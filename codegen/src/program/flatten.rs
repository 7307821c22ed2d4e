//! Turns each tensor of a graph into one step for each of its values.

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, izip};
use phaze_net::{
    Feature, Graph, Range, Rounding,
    graph::{
        Binary, Op, Reduction, Scale, Value,
        wiring::{self, Axis},
    },
};

use super::{Formula, Narrowing, Program, Step, StepId, Table};
use crate::text::identifier;

/// The steps of a graph that passed [`check`](super::check()).
pub(super) fn flatten(graph: &Graph, features: &[Feature]) -> Program {
    let (program, tensors, titles, stages, stems) = Default::default();
    let mut flattener = Flattener { graph, features, program, tensors, titles, stages, stems };
    for node in graph.nodes() {
        let steps = flattener.tensor(&node.op);
        flattener.tensors.push(steps);
    }
    Program { outputs: flattener.tensors.pop().expect("a graph has a node"), ..flattener.program }
}

struct Flattener<'a> {
    graph: &'a Graph,
    features: &'a [Feature],
    program: Program,
    /// The step of each value of each node so far.
    tensors: Vec<Vec<StepId>>,
    /// For each step, the end of its name that says which feature or class it stands for.
    titles: Vec<String>,
    /// The position of each stage, by its name.
    stages: HashMap<String, usize>,
    /// The starts of the steps' names so far.
    stems: HashSet<String>,
}

impl Flattener<'_> {
    /// The node in hand.
    fn value(&self) -> Value {
        Value(self.tensors.len())
    }

    fn tensor(&mut self, op: &Op) -> Vec<StepId> {
        let graph = self.graph;
        let shape = |value: &Value| &graph.tensor(*value).shape[..];
        let stretched = |value: &Value| {
            let indices = wiring::broadcast(shape(value), shape(&self.value()));
            indices.into_iter().map(|index| self.tensors[value.0][index as usize]).collect_vec()
        };
        let (word, formulas): (&str, Vec<Formula>) = match op {
            Op::Input(ranges) => {
                return ranges.iter().enumerate().map(|(index, &range)| self.input(index, range)).collect();
            }
            Op::Constant { values, .. } => return values.iter().map(|&value| self.constant(value)).collect(),
            Op::View(view, inputs) => {
                let sources = wiring::view(view, &inputs.iter().map(shape).collect_vec());
                let step = |(operand, index): (u32, u32)| self.tensors[inputs[operand as usize].0][index as usize];
                return sources.into_iter().map(step).collect();
            }
            Op::Binary(kind, a, b) => {
                let word = match kind {
                    Binary::Multiply => "product",
                    Binary::AtLeast => "test",
                    _ => "sum",
                };
                (word, izip!(stretched(a), stretched(b)).map(|(a, b)| self.binary(*kind, a, b)).collect())
            }
            Op::Select(condition, a, b) => {
                let operands = izip!(stretched(condition), stretched(a), stretched(b));
                ("choice", operands.map(|(condition, a, b)| Formula::Select(condition, a, b)).collect())
            }
            Op::Reduce(kind, input, axis) => {
                let runs = Axis::of(shape(input), *axis).runs();
                let runs = runs.map(|run| run.map(|index| self.tensors[input.0][index]).collect_vec());
                match kind {
                    Reduction::Sum => ("sum", runs.map(|run| self.sum(run.iter().map(|&id| (id, 1)), 0)).collect()),
                    Reduction::Max => ("max", runs.map(Formula::Max).collect()),
                    Reduction::ArgMax => ("winner", runs.map(Formula::ArgMax).collect()),
                    Reduction::Or => ("any", runs.map(Formula::Or).collect()),
                }
            }
            Op::Linear { input, weights, biases } => {
                let columns = weights.len() / biases.len();
                let sparse = |row: &[i16]| row.iter().map(|&w| i64::from(w)).enumerate().filter(|t| t.1 != 0).collect();
                let rows: Vec<Vec<(usize, i64)>> = weights.chunks(columns).map(sparse).collect();
                let neurons = self.tensors[input.0].chunks(columns).cartesian_product(rows.iter().zip(biases));
                let sums =
                    neurons.map(|(values, (row, &bias))| self.sum(row.iter().map(|&(i, w)| (values[i], w)), bias));
                ("sum", sums.collect())
            }
            Op::Requantise { input, scales, rounding } => ("out", self.requantise(*input, scales, *rounding)),
            Op::Table { input, first, entries, fields, values } => {
                let start = self.program.tables.len();
                let table = |values: &[i32]| Table { first: *first, fields: *fields, values: values.to_vec() };
                self.program.tables.extend(values.chunks(entries * fields).map(table));
                let lookups = self.tensors[input.0].iter().zip((start..self.program.tables.len()).cycle());
                let lookups = lookups.cartesian_product(0..*fields);
                ("field", lookups.map(|((&address, table), field)| Formula::Lookup { table, address, field }).collect())
            }
            Op::SquareRoot(_) | Op::Convolution { .. } | Op::MatMul(..) | Op::Trees { .. } => {
                unreachable!("the check refuses it")
            }
        };
        let (stem, tensor) = (self.stem(word), graph.tensor(self.value()));
        let steps = formulas.into_iter().enumerate();
        steps.map(|(index, formula)| self.push(formula, tensor.range(index), &stem, index)).collect()
    }

    fn known(&self, id: StepId) -> Option<i64> {
        Some(self.program.step(id).range).filter(|range| range.lo == range.hi).map(|range| range.lo)
    }

    fn sum(&self, weighted: impl IntoIterator<Item = (StepId, i64)>, constant: i64) -> Formula {
        let (mut terms, mut constant) = (Vec::new(), i128::from(constant));
        for (id, weight) in weighted.into_iter().filter(|&(_, weight)| weight != 0) {
            match self.known(id) {
                Some(value) => constant += i128::from(weight) * i128::from(value),
                None => terms.push((id, weight)),
            }
        }
        Formula::Sum { terms, constant }
    }

    fn binary(&self, kind: Binary, a: StepId, b: StepId) -> Formula {
        match (kind, self.known(a), self.known(b)) {
            (Binary::Add, ..) => self.sum([(a, 1), (b, 1)], 0),
            (Binary::Subtract, ..) => self.sum([(a, 1), (b, -1)], 0),
            (Binary::Multiply, Some(factor), _) => self.sum([(b, factor)], 0),
            (Binary::Multiply, _, Some(factor)) => self.sum([(a, factor)], 0),
            (Binary::Multiply, ..) => Formula::Product(a, b),
            (Binary::AtLeast, ..) => Formula::AtLeast(a, b),
            (Binary::Divide, ..) => unreachable!("the check refuses it"),
        }
    }

    /// Adds the products by the multipliers, and returns what narrows them. Sums that are neighbours share adders.
    fn requantise(&mut self, input: Value, scales: &[Scale], rounding: Rounding) -> Vec<Formula> {
        let (stem, values) = (self.stem("scaled"), self.tensors[input.0].clone());
        let narrow = |(index, (mut id, scale)): (usize, (StepId, &Scale))| {
            let Scale { multiplier, shift, clamp } = *scale;
            let Range { lo, hi } = self.program.step(id).range;
            let range = Range::of([lo * multiplier, hi * multiplier]);
            if multiplier != 1 {
                id = self.push(self.sum([(id, multiplier)], 0), range, &stem, index);
            }
            let floor = Some(clamp.lo).filter(|&floor| rounding.shift_right(range.lo, shift) < floor);
            let ceiling = Some(clamp.hi).filter(|&ceiling| rounding.shift_right(range.hi, shift) > ceiling);
            Formula::Narrow(id, Narrowing { shift, rounding, floor, ceiling })
        };
        values.into_iter().zip(scales.iter().cycle()).enumerate().map(narrow).collect()
    }

    /// The stage of the node in hand, and how the names of its steps start.
    fn stem(&mut self, word: &str) -> (usize, String) {
        let name = identifier(&self.graph.nodes()[self.value().0].name);
        let name = if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("n{name}") };
        let stem = format!("{name}_{word}");
        let stem = if self.stems.insert(stem.clone()) { stem } else { format!("{name}_{}_{word}", self.value()) };
        let stage = *self.stages.entry(name).or_insert_with_key(|name| {
            self.program.stages.push(name.clone());
            self.program.stages.len() - 1
        });
        (stage, stem)
    }

    /// Adds the step for the value at `index` of the node in hand, unless it is a constant or an earlier step.
    fn push(&mut self, formula: Formula, column: Range, (stage, stem): &(usize, String), index: usize) -> StepId {
        let range_of = |id: &StepId| self.program.step(*id).range;
        let range = match &formula {
            Formula::Sum { terms, constant: 0 } if matches!(terms[..], [(_, 1)]) => return terms[0].0,
            Formula::Narrow(id, Narrowing { shift: 0, floor: None, ceiling: None, .. }) => return *id,
            Formula::Sum { terms, constant } if terms.is_empty() => Range::of([*constant as i64]),
            Formula::Narrow(id, narrowing) => Range::of([range_of(id).lo, range_of(id).hi].map(|x| narrowing.apply(x))),
            Formula::Lookup { table, address, field } => {
                let Range { lo, hi } = range_of(address);
                Range::of((lo..=hi).map(|address| self.program.tables[*table].get(address, *field)))
            }
            _ => column,
        };
        if range.lo == range.hi {
            return self.constant(range.lo);
        }
        let columns = &self.graph.nodes()[self.value().0].columns;
        let title = match &formula {
            _ if !columns.is_empty() => title(&columns[index % columns.len()]),
            Formula::Narrow(id, _) => self.titles[id.0].clone(),
            _ => String::new(),
        };
        self.add(Step { formula, range, stage: *stage, name: format!("{stem}{index}{title}") }, title)
    }

    fn input(&mut self, index: usize, range: Range) -> StepId {
        let name = self.features.get(index).and_then(|feature| feature.name.as_deref());
        let title = name.map_or(String::new(), title);
        self.add(Step { formula: Formula::Input(index), range, stage: 0, name: format!("x{index}{title}") }, title)
    }

    fn constant(&mut self, value: i64) -> StepId {
        let step = Step { formula: Formula::Constant, range: Range::of([value]), stage: 0, name: value.to_string() };
        self.add(step, String::new())
    }

    fn add(&mut self, step: Step, title: String) -> StepId {
        self.program.steps.push(step);
        self.titles.push(title);
        StepId(self.titles.len() - 1)
    }
}

fn title(name: &str) -> String {
    format!("_{}", identifier(name)).trim_end_matches('_').into()
}
