//! Functions of all the values along an axis.

use itertools::Itertools;

use super::{
    call::{Call, Family, Value, position},
    tensor::Element,
};
use crate::float::{Function, Op, Reduction, Term};
use crate::{Result, fail};

pub const FAMILY: Family = Family {
    operators: &[
        "ArgMax axis keepdims select_last_index",
        "ArgMin axis keepdims select_last_index",
        "CumSum exclusive reverse",
        "GlobalAveragePool",
        "GlobalMaxPool",
        "LogSoftmax axis",
        "ReduceL1 axes keepdims noop_with_empty_axes",
        "ReduceL2 axes keepdims noop_with_empty_axes",
        "ReduceLogSum axes keepdims noop_with_empty_axes",
        "ReduceLogSumExp axes keepdims noop_with_empty_axes",
        "ReduceMax axes keepdims noop_with_empty_axes",
        "ReduceMean axes keepdims noop_with_empty_axes",
        "ReduceMin axes keepdims noop_with_empty_axes",
        "ReduceProd axes keepdims noop_with_empty_axes",
        "ReduceSum axes keepdims noop_with_empty_axes",
        "ReduceSumSquare axes keepdims noop_with_empty_axes",
        "Softmax axis",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (x, operator) = (call.input(0)?, call.operator());
    let axes = match operator {
        "Softmax" | "LogSoftmax" => return call.gives(softmax(call, x, call.context.opset)?),
        "CumSum" => return call.gives(running_sum(call, x)?),
        _ if call.flag("select_last_index") => return call.refuse("select_last_index"),
        "ArgMax" | "ArgMin" => vec![call.axis(0)?],
        "GlobalAveragePool" | "GlobalMaxPool" => (2..x.rank()).collect(),
        _ => match call.axes(1, x.rank())?.filter(|axes| !axes.is_empty()) {
            Some(axes) => axes.into_iter().unique().collect(),
            None if call.flag("noop_with_empty_axes") => Vec::new(),
            None => (0..x.rank()).collect(),
        },
    };
    let reduced = match operator {
        "ArgMax" => x.reduce(Reduction::ArgMax, &axes),
        "ArgMin" => x.times(-1.0)?.reduce(Reduction::ArgMax, &axes),
        "GlobalMaxPool" | "ReduceMax" => x.reduce(Reduction::Max, &axes),
        "ReduceMin" => x.times(-1.0)?.reduce(Reduction::Max, &axes)?.times(-1.0),
        "ReduceMean" if call.value(0)?.element.is_whole() => x.mean(&axes)?.apply(Function::Truncate),
        "GlobalAveragePool" | "ReduceMean" => x.mean(&axes),
        "ReduceL1" => x.abs()?.sum(&axes),
        "ReduceL2" => x.squared()?.sum(&axes)?.apply(Function::Sqrt),
        "ReduceLogSum" => x.sum(&axes)?.apply(Function::Log),
        "ReduceLogSumExp" => x.log_sum_exp(&axes),
        "ReduceSumSquare" => x.squared()?.sum(&axes),
        "ReduceProd" => axes.iter().try_fold(x, |x, &axis| product(x, axis)),
        _ => x.sum(&axes),
    }?;
    let kept = |&(axis, _): &(usize, usize)| call.int("keepdims", 1) != 0 || !axes.contains(&axis);
    let reduced =
        reduced.reshape(&reduced.shape().into_iter().enumerate().filter(kept).map(|pair| pair.1).collect_vec())?;
    if operator.starts_with("Arg") { Ok(vec![Value::new(reduced, Element::INT64)]) } else { call.gives(reduced) }
}

/// A Softmax or LogSoftmax. Before `opset` 13, it covers every axis from its own on.
pub fn softmax<'a>(call: &Call, x: Term<'a>, opset: i64) -> Result<Term<'a>> {
    let axis = position(call.int("axis", if opset < 13 { 1 } else { -1 }), x.rank())?;
    let joined = if opset < 13 { x.joined_from(axis)? } else { x };
    if joined.shape()[axis] == 1 && (axis == 0 || x.size() == 1) {
        fail!("it runs along axis {axis} of shape {:?}; expected two or more classes there", x.shape());
    }
    match call.operator() {
        "LogSoftmax" => joined.minus(joined.log_sum_exp(&[axis])?)?,
        _ => joined.then(Op::Softmax(axis), &[])?,
    }
    .reshape(&x.shape())
}

/// The product along `axis`, by halves.
fn product(x: Term, axis: usize) -> Result<Term> {
    let length = x.shape()[axis];
    if length == 1 {
        return Ok(x);
    }
    let half = length.div_ceil(2).max(1);
    let part = |first: usize| x.spread(axis, half, |at| Some(first + at).filter(|&at| at < length), 1.0);
    product(part(0)?.times(part(half)?)?, axis)
}

fn running_sum<'a>(call: &Call, x: Term<'a>) -> Result<Term<'a>> {
    let (axis, last) = (position(call.scalar(1)?.unwrap_or(0.0) as i64, x.rank())?, x.rank() - 1);
    let (exclusive, reverse) = (call.flag("exclusive"), call.flag("reverse"));
    let counts = |at: &ndarray::IxDyn| if at[0] == at[1] { !exclusive } else { (at[0] < at[1]) != reverse };
    let triangle = x.builder.tabulate(&[x.shape()[axis]; 2], |at| counts(at).into())?;
    x.move_axis(axis, last)?.matmul(triangle)?.move_axis(last, axis)
}
