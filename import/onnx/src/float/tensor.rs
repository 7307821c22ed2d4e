//! Tensors of constants, or of anything else that moves as a node's values do.

use itertools::Itertools;
use ndarray::{ArcArray, Axis, IxDyn, Zip, arr0};
use phaze_net::graph::{View, broadcast};

use super::budget::Budget;
use crate::{Result, fail};

pub type Tensor<T = f64> = ArcArray<T, IxDyn>;

pub fn scalar(value: f64) -> Tensor {
    arr0(value).into_dyn().into()
}

/// The number of values in a tensor of `shape`, or `usize::MAX` if there are more.
pub fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| length.saturating_mul(size))
}

/// `function` of each pair of elements, after broadcasting.
pub fn zip<A, B, C>(
    a: &Tensor<A>,
    b: &Tensor<B>,
    budget: &Budget,
    function: impl Fn(&A, &B) -> C,
) -> Result<Tensor<C>> {
    let shape = broadcast(&[a.shape(), b.shape()])?;
    budget.spend(&[size(&shape), size_of::<C>() / 8])?;
    let (Some(a), Some(b)) = (a.broadcast(shape.clone()), b.broadcast(shape)) else { fail!("a shape is too large") };
    Ok(Zip::from(a).and(b).map_collect(function).into())
}

/// The `view` of `parts`, whose shapes have been checked.
pub fn arrange<T: Clone>(view: &View, parts: &[Tensor<T>]) -> Result<Tensor<T>> {
    Ok(match view {
        View::Reshape(shape) => parts[0].to_shape(shape.clone())?.into_owned().into(),
        View::Slice { axis, indices } => parts[0].select(Axis(*axis), indices).into(),
        View::Concatenate(axis) => {
            ndarray::concatenate(Axis(*axis), &parts.iter().map(|part| part.view()).collect_vec())?.into()
        }
        View::Transpose(order) => parts[0].clone().permuted_axes(order.clone()),
    })
}
