//! A graph as a list of steps on single integers. The netlist and the C++ emulator are both made from it.
//!
//! Shapes, views and broadcasting end here, so a target needs only one piece of code for each [`Formula`].

mod check;
mod flatten;
mod simplify;
mod text;

use phaze_net::{Feature, Graph, Range, Rounding};

use crate::Error;
pub use check::{MAX_TABLE_VALUES, MAX_VALUES, MAX_WEIGHTS, check, check_size};

/// A step's position in [`Program::steps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepId(pub usize);

/// A division by a power of two, and then the bounds that the quotient can pass.
#[derive(Clone, Copy, Debug)]
pub struct Narrowing {
    pub shift: u32,
    pub rounding: Rounding,
    pub floor: Option<i64>,
    pub ceiling: Option<i64>,
}

impl Narrowing {
    /// The result for a `value` below 2^62.
    pub fn apply(self, value: i64) -> i64 {
        let bounds = Range::new(self.floor.unwrap_or(i64::MIN), self.ceiling.unwrap_or(i64::MAX));
        bounds.clamp_value(self.rounding.shift_right(value, self.shift))
    }
}

/// What a step computes from earlier ones.
#[derive(Clone, Debug)]
pub enum Formula {
    /// The feature at this position.
    Input(usize),
    /// The only value of the step's range.
    Constant,
    /// `constant + sum(weight * value)`.
    Sum {
        terms: Vec<(StepId, i64)>,
        constant: i128,
    },
    Product(StepId, StepId),
    Narrow(StepId, Narrowing),
    /// One if the first is at least the second, and else zero.
    AtLeast(StepId, StepId),
    /// The second if the first is one, and else the third.
    Select(StepId, StepId, StepId),
    Max(Vec<StepId>),
    /// The position of the first greatest value.
    ArgMax(Vec<StepId>),
    /// The bitwise OR of values that are not negative.
    Or(Vec<StepId>),
    /// One field of an entry of one of [`Program::tables`]. The fields of an entry are neighbouring steps.
    Lookup {
        table: usize,
        address: StepId,
        field: usize,
    },
}

impl Formula {
    fn operands_mut(&mut self) -> Vec<&mut StepId> {
        match self {
            Self::Input(_) | Self::Constant => vec![],
            Self::Sum { terms, .. } => terms.iter_mut().map(|(value, _)| value).collect(),
            Self::Narrow(value, _) | Self::Lookup { address: value, .. } => vec![value],
            Self::Product(a, b) | Self::AtLeast(a, b) => vec![a, b],
            Self::Select(condition, a, b) => vec![condition, a, b],
            Self::Max(values) | Self::ArgMax(values) | Self::Or(values) => values.iter_mut().collect(),
        }
    }

    /// The steps that it reads.
    pub fn operands(&self) -> Vec<StepId> {
        self.clone().operands_mut().into_iter().map(|operand| *operand).collect()
    }
}

/// One integer of an event's way through the graph.
#[derive(Clone, Debug)]
pub struct Step {
    pub formula: Formula,
    /// Holds its value for every event.
    pub range: Range,
    /// Its position in [`Program::stages`].
    pub stage: usize,
    /// An identifier in Verilog and in C++; a constant's value in digits.
    pub name: String,
}

/// The entries for the addresses from `first` on.
#[derive(Clone, Debug)]
pub struct Table {
    pub first: i64,
    pub fields: usize,
    pub values: Vec<i32>,
}

impl Table {
    /// One field of the entry at `address`.
    pub fn get(&self, address: i64, field: usize) -> i64 {
        self.values[(address - self.first) as usize * self.fields + field].into()
    }
}

/// The steps that a graph's outputs need, each after those that it reads.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The names of the graph's nodes, as distinct identifiers.
    pub stages: Vec<String>,
    /// A step for each feature comes first.
    pub steps: Vec<Step>,
    pub tables: Vec<Table>,
    pub outputs: Vec<StepId>,
}

impl Program {
    /// The steps of `graph`. Its inputs are named after as many `features` as there are.
    pub fn new(graph: &Graph, features: &[Feature]) -> Result<Self, Error> {
        check(graph)?;
        Ok(flatten::flatten(graph, features).merge_sums().prune())
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id.0]
    }

    /// How often each step is read, by other steps or as an output.
    pub fn reads(&self) -> Vec<usize> {
        let mut reads = vec![0; self.steps.len()];
        let operands = self.steps.iter().flat_map(|step| step.formula.operands());
        operands.chain(self.outputs.iter().copied()).for_each(|id| reads[id.0] += 1);
        reads
    }
}
