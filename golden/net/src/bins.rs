//! Bins of a feature, as a value of an early exit's code.

use crate::{
    EarlyExit, Error, Role,
    graph::{Binary, Builder, Node, Op, Reduction, Value, View},
};

/// The name of the nodes that find the bins, and of their values in the code.
const NAME: &str = "bin";

/// The parts that a feature's range is cut into.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bins {
    /// The feature's position.
    pub feature: usize,
    /// The least integer of each bin but the first, rising.
    pub edges: Vec<i64>,
}

impl Bins {
    /// The bin that `event` lies in, from zero.
    pub fn of(&self, event: &[i32]) -> usize {
        self.edges.partition_point(|&edge| edge <= event[self.feature].into())
    }
}

impl EarlyExit {
    /// Appends to the code the number of the event's bin, for each of `all`.
    pub fn with_bins(self, all: &[Bins]) -> Result<Self, Error> {
        if all.is_empty() {
            return Ok(self);
        }
        let Self { graph, trunk, mut roles } = self;
        let (mut values, mut columns) = (vec![graph.output()], graph.nodes()[graph.output().0].columns.clone());
        let mut builder = Builder::from(graph);
        for Bins { feature, edges } in all {
            let slice = View::Slice { axis: 0, indices: vec![*feature] };
            let value = builder.push(NAME, Op::View(slice, vec![Value::INPUT]))?;
            let edges = builder.push(NAME, Op::Constant { shape: vec![edges.len()], values: edges.clone() })?;
            let passed = builder.push(NAME, Op::Binary(Binary::AtLeast, value, edges))?;
            values.push(builder.push(NAME, Op::Reduce(Reduction::Sum, passed, 0))?);
            roles.push(Role::Bin);
            if !columns.is_empty() {
                columns.push(format!("{NAME}_of_feature{feature}"));
            }
        }
        builder.push_node(Node { name: NAME.into(), columns, op: Op::View(View::Concatenate(0), values) })?;
        Ok(Self { graph: builder.finish()?, trunk, roles })
    }

    /// The position in the code at which [`EarlyExit::with_bins`] put `bins`, if it did.
    pub fn position_of(&self, bins: &Bins) -> Option<usize> {
        let op = |value: Value| &self.graph.nodes()[value.0].op;
        let is_wanted = |&value: &Value| {
            let Op::Reduce(Reduction::Sum, passed, _) = *op(value) else { return false };
            let Op::Binary(Binary::AtLeast, feature, edges) = *op(passed) else { return false };
            let slice = View::Slice { axis: 0, indices: vec![bins.feature] };
            *op(feature) == Op::View(slice, vec![Value::INPUT])
                && matches!(op(edges), Op::Constant { values, .. } if *values == bins.edges)
        };
        let from_end = op(self.graph.output()).operands().iter().rev().position(is_wanted)?;
        self.roles.len().checked_sub(from_end + 1).filter(|&position| self.roles[position] == Role::Bin)
    }
}
