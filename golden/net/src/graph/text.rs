//! A graph as short text: a line for each node, with its shape and range, and without its weights.

use std::fmt;

use super::{Graph, Op, Value, View};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Op {
    /// The operator's name.
    pub fn name(&self) -> String {
        match self {
            Self::Input(_) => "input".into(),
            Self::Constant { .. } => "constant".into(),
            Self::View(View::Reshape(_), _) => "reshape".into(),
            Self::View(View::Slice { .. }, _) => "slice".into(),
            Self::View(View::Concatenate(_), _) => "concatenate".into(),
            Self::View(View::Transpose(_), _) => "transpose".into(),
            Self::Binary(kind, ..) => format!("{kind:?}").to_lowercase(),
            Self::Select(..) => "select".into(),
            Self::SquareRoot(_) => "sqrt".into(),
            Self::Reduce(kind, ..) => format!("{kind:?}").to_lowercase(),
            Self::Linear { .. } => "linear".into(),
            Self::Convolution { .. } => "convolution".into(),
            Self::MatMul(..) => "matmul".into(),
            Self::Requantise { .. } => "requantise".into(),
            Self::Table { .. } => "table".into(),
            Self::Trees { .. } => "trees".into(),
        }
    }

    /// What the shapes do not already say.
    fn detail(&self) -> Option<String> {
        Some(match self {
            Self::View(View::Slice { axis, .. } | View::Concatenate(axis), _) | Self::Reduce(_, _, axis) => {
                format!("axis={axis}")
            }
            Self::View(View::Transpose(order), _) => format!("order={order:?}"),
            Self::Convolution { windows, groups, .. } => {
                format!("taps={:?} groups={groups}", windows.iter().map(|window| window.taps).collect::<Vec<_>>())
            }
            Self::Table { entries, .. } => format!("entries={entries}"),
            Self::Trees { trees, .. } => format!("count={}", trees.len()),
            _ => return None,
        })
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (node, tensor)) in self.nodes.iter().zip(&self.tensors).enumerate() {
            let operands = node.op.operands().into_iter().map(|value| value.to_string());
            let call: Vec<String> = [node.op.name()].into_iter().chain(operands).chain(node.op.detail()).collect();
            let (range, name) = (tensor.hull(), node.name.escape_debug());
            writeln!(
                f,
                "{} = {} : {:?} {}..={}  # {name}",
                Value(index),
                call.join(" "),
                tensor.shape,
                range.lo,
                range.hi
            )?;
        }
        Ok(())
    }
}
