//! The shape of each operator's result, and the rules that its operands' shapes must keep.

use super::{Op, View, Window};
use crate::{Error, require};

/// No length, stride or padding is longer, so none of their products overflows.
const LONGEST: usize = 1 << 24;

/// The number of values in a tensor of `shape`, or `usize::MAX` if there are more.
pub(super) fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| length.saturating_mul(size))
}

impl Op {
    /// The shape of its result for operands of these `shapes`. It allocates nothing of that size.
    pub fn shape(&self, shapes: &[&[usize]]) -> Result<Vec<usize>, Error> {
        let columns = shapes.first().map_or(0, |shape| shape[shape.len() - 1]);
        let with_columns = |columns: usize| [&shapes[0][..shapes[0].len() - 1], &[columns]].concat();
        Ok(match self {
            Self::Input(ranges) => vec![ranges.len()],
            Self::Constant { shape, values } => {
                require!(values.len() == size(shape), "it has {} values for the shape {shape:?}", values.len());
                shape.clone()
            }
            Self::View(view, _) => view.shape(shapes)?,
            Self::Binary(..) | Self::Select(..) => broadcast(shapes)?,
            Self::SquareRoot(_) => shapes[0].to_vec(),
            Self::Reduce(_, _, axis) => with_axis(shapes[0], *axis, 1)?,
            Self::Linear { weights, biases, .. } => {
                let expected = biases.len().saturating_mul(columns);
                require!(weights.len() == expected, "it has {} weights; expected {expected}", weights.len());
                with_columns(biases.len())
            }
            Self::Convolution { windows, groups, weights, biases, .. } => {
                require!(windows.len() + 1 == shapes[0].len(), "it needs a window for each axis but the channels");
                let sound = |&Window { taps, stride, dilation, padding, .. }: &Window| {
                    [taps, stride, dilation].iter().all(|length| (1..=LONGEST).contains(length)) && padding <= LONGEST
                };
                require!(windows.iter().all(sound), "a window's taps, stride, dilation or padding are out of range");
                let divides = *groups > 0 && columns.is_multiple_of(*groups) && biases.len().is_multiple_of(*groups);
                require!(divides, "{groups} groups do not divide {columns} and {} channels", biases.len());
                let taps: Vec<usize> = windows.iter().map(|window| window.taps).collect();
                let expected = size(&[biases.len(), size(&taps), columns / groups]);
                require!(weights.len() == expected, "it has {} weights; expected {expected}", weights.len());
                windows.iter().map(|window| window.outputs).chain([biases.len()]).collect()
            }
            Self::MatMul(..) => match (shapes[0], shapes[1]) {
                ([a @ .., _, inner], [b @ .., rows, columns]) if a == b && inner == rows => with_columns(*columns),
                (a, b) => return Err(Error(format!("the shapes {a:?} and {b:?} have no matrix product"))),
            },
            Self::Requantise { scales, .. } => {
                require!(
                    [1, columns].contains(&scales.len()),
                    "it has {} scales; expected 1 or {columns}",
                    scales.len()
                );
                shapes[0].to_vec()
            }
            Self::Table { entries, fields, values, .. } => {
                let fits = [1, columns].into_iter().any(|tables| size(&[tables, *entries, *fields]) == values.len());
                require!(fits && !values.is_empty(), "its values are neither one table nor one for each column");
                shapes[0].iter().copied().chain((*fields > 1).then_some(*fields)).collect()
            }
            Self::Trees { outputs, trees, .. } => {
                require!(shapes[0].len() == 1, "trees read a tensor of one axis, not one of {:?}", shapes[0]);
                trees.iter().try_for_each(|tree| tree.check(columns, *outputs))?;
                vec![*outputs]
            }
        })
    }
}

impl View {
    /// The shape of this view of tensors with these `shapes`.
    pub fn shape(&self, shapes: &[&[usize]]) -> Result<Vec<usize>, Error> {
        let several = matches!(self, Self::Concatenate(_)) && !shapes.is_empty();
        require!(several || shapes.len() == 1, "this view cannot take {} tensors", shapes.len());
        let shape = shapes[0];
        match self {
            Self::Reshape(new) => {
                require!(size(new) == size(shape), "the shape {shape:?} cannot become {new:?}");
                Ok(new.clone())
            }
            Self::Slice { axis, indices } => {
                let sliced = with_axis(shape, *axis, indices.len())?;
                require!(indices.iter().all(|&index| index < shape[*axis]), "it reads beyond axis {axis} of {shape:?}");
                Ok(sliced)
            }
            Self::Concatenate(axis) => {
                let rest = with_axis(shape, *axis, 0)?;
                for other in shapes {
                    require!(with_axis(other, *axis, 0)? == rest, "{shape:?} and {other:?} differ beside axis {axis}");
                }
                with_axis(shape, *axis, shapes.iter().map(|shape| shape[*axis]).sum())
            }
            Self::Transpose(order) => {
                let whole = order.len() == shape.len() && (0..shape.len()).all(|axis| order.contains(&axis));
                require!(whole, "{order:?} is no order of the axes of {shape:?}");
                Ok(order.iter().map(|&axis| shape[axis]).collect())
            }
        }
    }
}

fn with_axis(shape: &[usize], axis: usize, length: usize) -> Result<Vec<usize>, Error> {
    require!(axis < shape.len(), "the shape {shape:?} has no axis {axis}");
    Ok([&shape[..axis], &[length], &shape[axis + 1..]].concat())
}

/// The shape that all of `shapes` stretch to, by NumPy's rule.
pub fn broadcast(shapes: &[&[usize]]) -> Result<Vec<usize>, Error> {
    let mut result = vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    for shape in shapes {
        for (common, &length) in result.iter_mut().rev().zip(shape.iter().rev()) {
            require!(*common == 1 || length == 1 || *common == length, "the shapes {shapes:?} cannot be broadcast");
            *common = if length == 1 { *common } else { length };
        }
    }
    Ok(result)
}
