//! Operators that only move elements.

use itertools::Itertools;
use ndarray::{Axis, Slice};

use super::arithmetic::broadcast_shape;
use super::chain::Chain;
use super::value::{Call, Head, Tensor, Value, position};
use crate::{Result, fail};

pub const OPERATORS: &[&str] =
    &["Concat", "Expand", "Flatten", "Gather", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"];

pub fn run(call: &Call, chain: &Chain) -> Result<Vec<Value>> {
    let data = if call.operator() == "Concat" { call.inputs.len().max(1) } else { 1 };
    let data: Vec<&Value> = (0..data).map(|index| call.input(index)).try_collect()?;
    if let Ok(known) = data.iter().map(|value| value.known().cloned()).try_collect() {
        let whole = matches!(data[0], Value::Known { whole: true, .. });
        return Ok(moved(call, known, chain)?.into_iter().map(|values| Value::Known { values, whole }).collect());
    }
    let head = if let Value::Live(_, head) = data[0] { *head } else { Head::None };
    let symbols = data.iter().map(|value| match value {
        Value::Live(symbols, own) if *own == head && (head == Head::Sigmoid || data.len() == 1) => Ok(symbols.clone()),
        _ => value.symbols(),
    });
    let outputs = moved(call, symbols.try_collect()?, chain)?;
    if head == Head::Ordered && outputs.iter().any(|output| output.len() != data[0].shape().iter().product()) {
        fail!("it keeps only some of the probabilities; export the model with all of them");
    }
    Ok(outputs.into_iter().map(|symbols| Value::Live(symbols, head)).collect())
}

fn moved<T: Clone>(call: &Call, data: Vec<Tensor<T>>, chain: &Chain) -> Result<Vec<Tensor<T>>> {
    let (input, shape, rank) = (&data[0], data[0].shape(), data[0].ndim());
    let axis = || position(call.int("axis", 0), rank).map(Axis);
    let spend = |count: usize| chain.spend(&[count, size_of::<T>() / 8]);
    spend(data.iter().map(|tensor| tensor.len()).sum())?;
    let reshaped = |tensor: &Tensor<T>, shape: Vec<usize>| -> Result<Tensor<T>> {
        if shape.len() > 8 {
            fail!("a tensor has {} axes; the limit is 8", shape.len());
        }
        Ok(tensor.to_shape(shape)?.into_owned().into())
    };
    let output = match call.operator() {
        "Concat" => {
            let axis = Axis(position(call.int("axis", 1), rank)?);
            if !data.iter().map(|tensor| tensor.ndim()).all_equal() {
                fail!("its inputs differ in their number of axes");
            }
            ndarray::concatenate(axis, &data.iter().map(|tensor| tensor.view()).collect_vec())?.into()
        }
        "Expand" => {
            let target = call.required("shape", 1)?.into_iter().map(|length| length as usize).collect_vec();
            let target = broadcast_shape(shape, &target, chain)?;
            input.broadcast(target).expect("the shapes were checked").to_shared()
        }
        "Flatten" => {
            let at = call.int("axis", 1);
            let (outer, inner) = shape.split_at(if at == rank as i64 { rank } else { position(at, rank)? });
            reshaped(input, vec![outer.iter().product(), inner.iter().product()])?
        }
        "Gather" | "ArrayFeatureExtractor" => {
            let axis = if call.operator() == "Gather" { axis()? } else { Axis(position(-1, rank)?) };
            let indices = call.input(1)?.known()?;
            let picked: Vec<usize> =
                indices.iter().map(|&index| position(index as i64, shape[axis.0])).try_collect()?;
            spend(picked.len() * (input.len() / shape[axis.0].max(1)))?;
            let inner = if call.operator() == "Gather" { indices.shape() } else { &[picked.len()] };
            reshaped(&input.select(axis, &picked).into(), [&shape[..axis.0], inner, &shape[axis.0 + 1..]].concat())?
        }
        "Reshape" => reshaped(input, target_shape(call, shape)?)?,
        "Slice" => sliced(call, input.clone())?,
        "Split" => return split(call, input, axis()?),
        "Squeeze" => {
            let axes: Option<Vec<usize>> = call
                .ints("axes", 1)?
                .map(|axes| axes.into_iter().map(|axis| position(axis, rank)).collect())
                .transpose()?;
            let kept = |&axis: &usize| axes.as_ref().map_or(shape[axis] != 1, |axes| !axes.contains(&axis));
            reshaped(input, (0..rank).filter(kept).map(|axis| shape[axis]).collect())?
        }
        "Transpose" => {
            let order = call.ints("perm", 1)?.unwrap_or_else(|| (0..rank as i64).rev().collect());
            if !order.iter().copied().sorted().eq(0..rank as i64) {
                fail!("{order:?} is no order of {rank} axes");
            }
            input.clone().permuted_axes(order.into_iter().map(|axis| axis as usize).collect_vec())
        }
        _ => {
            let (axes, mut target) = (call.required("axes", 1)?, shape.to_vec());
            let axes: Vec<usize> = axes.iter().map(|&axis| position(axis, rank + axes.len())).try_collect()?;
            axes.into_iter().sorted().for_each(|axis| target.insert(axis.min(target.len()), 1));
            reshaped(input, target)?
        }
    };
    Ok(vec![output])
}

/// The shape that a Reshape gives to a tensor of `shape`.
fn target_shape(call: &Call, shape: &[usize]) -> Result<Vec<usize>> {
    let live = matches!(call.input(0)?, Value::Live(..));
    let length = |(axis, length): (usize, i64)| match length {
        _ if live && axis == 0 && length == call.batch => Some(1),
        0 if call.int("allowzero", 0) == 0 => Some(shape.get(axis).copied().unwrap_or(0)),
        -1 => None,
        _ => Some(length as usize),
    };
    let lengths = call.required("shape", 1)?.into_iter().enumerate().map(length).collect_vec();
    let given = lengths.iter().flatten().fold(1usize, |count, &length| count.saturating_mul(length));
    let rest = shape.iter().product::<usize>() / given.max(1);
    Ok(lengths.into_iter().map(|length| length.unwrap_or(rest)).collect())
}

fn sliced<T: Clone>(call: &Call, mut tensor: Tensor<T>) -> Result<Tensor<T>> {
    let (starts, ends) = (call.required("starts", 1)?, call.required("ends", 2)?);
    let axes = call.ints("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = call.ints("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    for (start, end, axis, step) in itertools::izip!(starts, ends, axes, steps) {
        let axis = Axis(position(axis, tensor.ndim())?);
        let length = tensor.len_of(axis) as i64;
        let [start, end] = [start, end].map(|index| if index < 0 { index + length } else { index });
        let (lo, hi) = match step {
            0 => fail!("a step is zero"),
            1.. => (start.clamp(0, length), end.clamp(0, length)),
            _ => (end.clamp(-1, length - 1) + 1, start.max(0).min(length - 1) + 1),
        };
        let step = step.clamp(-length - 1, length + 1);
        tensor.slice_axis_inplace(axis, Slice::new(lo as isize, Some(hi.max(lo) as isize), step as isize));
    }
    Ok(tensor)
}

fn split<T: Clone>(call: &Call, tensor: &Tensor<T>, axis: Axis) -> Result<Vec<Tensor<T>>> {
    let (length, parts) = (tensor.len_of(axis), call.node.output.len().max(1));
    let sizes = call.ints("split", 1)?.unwrap_or_else(|| vec![length.div_ceil(parts) as i64; parts]);
    let part = |start: &mut usize, size: i64| {
        let end = start.saturating_add(size as usize).min(length);
        Some(tensor.slice_axis(axis, Slice::from(std::mem::replace(start, end)..end)).to_shared())
    };
    Ok(sizes.into_iter().scan(0, part).collect())
}
