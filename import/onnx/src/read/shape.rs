//! Operators that only move elements, along whole axes.

use itertools::{Itertools, izip};

use super::call::{Call, Family, Value, position};
use crate::float::{Term, size};
use crate::{Result, fail};

pub const FAMILY: Family = Family {
    operators: &[
        "Concat axis",
        "Expand",
        "Flatten axis",
        "Pad mode pads value",
        "Reshape allowzero shape",
        "Slice starts ends axes",
        "Split axis num_outputs split",
        "Squeeze axes",
        "Tile",
        "Transpose perm",
        "Unsqueeze axes",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let input = call.input(0)?;
    let (shape, rank) = (input.shape(), input.rank());
    call.gives(match call.operator() {
        "Concat" => Term::concatenate(&call.all(), call.axis(1)?)?,
        "Expand" => input.expand(&call.lengths("shape", 1)?)?,
        "Flatten" => {
            let (outer, inner) = shape.split_at(if call.int("axis", 1) == rank as i64 { rank } else { call.axis(1)? });
            input.reshape(&[size(outer), size(inner)])?
        }
        "Pad" => padded(call, input)?,
        "Reshape" => input.reshape(&target_shape(call, input)?)?,
        "Slice" => sliced(call, input)?,
        "Split" => return split(call, input),
        "Squeeze" => {
            let axes = call.axes(1, rank)?;
            let kept = |&axis: &usize| axes.as_ref().map_or(shape[axis] != 1, |axes| !axes.contains(&axis));
            input.reshape(&(0..rank).filter(kept).map(|axis| shape[axis]).collect_vec())?
        }
        "Tile" => izip!(0.., shape, call.lengths("repeats", 1)?).try_fold(input, |term, (axis, length, repeats)| {
            term.slice(axis, (0..length.saturating_mul(repeats)).map(|position| position % length))
        })?,
        "Transpose" => {
            let order = call.ints("perm", 1)?.unwrap_or_else(|| (0..rank as i64).rev().collect());
            input.transpose(&order.into_iter().map(|axis| axis as usize).collect_vec())?
        }
        _ => {
            let mut target = shape;
            let axes = call.axes(1, rank + call.required("axes", 1)?.len())?.unwrap_or_default();
            axes.into_iter().sorted().for_each(|axis| target.insert(axis.min(target.len()), 1));
            input.reshape(&target)?
        }
    })
}

/// The shape that a Reshape gives to `input`.
fn target_shape(call: &Call, input: Term) -> Result<Vec<usize>> {
    let length = |(axis, length): (usize, i64)| match length {
        _ if axis == 0 && length == call.context.batch && input.known().is_none() => Some(1),
        0 if !call.flag("allowzero") => Some(input.shape().get(axis).copied().unwrap_or(0)),
        -1 => None,
        _ => Some(length as usize),
    };
    let lengths = call.required("shape", 1)?.into_iter().enumerate().map(length).collect_vec();
    let rest = input.size() / size(&lengths.iter().flatten().copied().collect_vec()).max(1);
    Ok(lengths.into_iter().map(|length| length.unwrap_or(rest)).collect())
}

fn sliced<'a>(call: &Call, mut term: Term<'a>) -> Result<Term<'a>> {
    let (starts, ends) = (call.required("starts", 1)?, call.required("ends", 2)?);
    let axes = call.ints("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = call.ints("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    for (start, end, axis, step) in izip!(starts, ends, axes, steps) {
        let axis = position(axis, term.rank())?;
        let length = term.shape()[axis] as i64;
        let [start, end] = [start, end].map(|index| if index < 0 { index + length } else { index });
        let (start, end) = match step {
            0 => fail!("a step is zero"),
            1.. => (start.clamp(0, length), end.clamp(0, length)),
            _ => (start.max(0).min(length - 1), end.clamp(-1, length - 1)),
        };
        let count = (((end - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
        term = term.slice(axis, (0..count).map(|index| (start + index as i64 * step) as usize))?;
    }
    Ok(term)
}

fn split<'a>(call: &Call<'a>, input: Term<'a>) -> Result<Vec<Value<'a>>> {
    let (axis, parts) = (call.axis(0)?, call.node.output.len().max(1));
    let (length, mut start, mut values) = (input.shape()[axis], 0usize, Vec::new());
    let sizes = call.ints("split", 1)?.unwrap_or_else(|| vec![length.div_ceil(parts) as i64; parts]);
    for (name, size) in call.node.output.iter().zip(sizes) {
        let end = start.saturating_add(size as usize).min(length);
        call.context.builder.begin(name.as_str(), call.operator());
        values.extend(call.gives(input.slice(axis, std::mem::replace(&mut start, end)..end)?)?);
    }
    Ok(values)
}

fn padded<'a>(call: &Call, mut term: Term<'a>) -> Result<Term<'a>> {
    let (pads, mode) = (call.required("pads", 1)?, call.text("mode", "constant"));
    let axes = call.axes(3, term.rank())?.unwrap_or_else(|| (0..term.rank()).collect());
    let fill = call.scalar(2)?.unwrap_or(call.float("value", 0.0));
    if pads.len() != 2 * axes.len() || pads.iter().any(|pad| pad.unsigned_abs() > 1 << 32) || term.size() == 0 {
        fail!("the pads {pads:?} do not fit {} axes", axes.len());
    }
    let source: fn(i64, i64) -> Option<i64> = match mode.as_str() {
        "constant" => |at, length| (0..length).contains(&at).then_some(at),
        "edge" => |at, length| Some(at.min(length - 1).max(0)),
        "wrap" => |at, length| at.checked_rem_euclid(length),
        "reflect" => |at, length| Some(length - 1 - (at.rem_euclid((2 * length - 2).max(1)) - (length - 1)).abs()),
        _ => return call.refuse("mode"),
    };
    for (&axis, &before, &after) in izip!(&axes, &pads, &pads[axes.len()..]) {
        let length = term.shape()[axis] as i64;
        let source = |position: usize| source(position as i64 - before, length).map(|at| at as usize);
        term = term.spread(axis, (before + length + after).max(0) as usize, source, fill)?;
    }
    Ok(term)
}
