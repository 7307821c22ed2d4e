//! Operators that pick elements by their indices. Only a constant table can be read at indices from the event.

use itertools::Itertools;
use ndarray::Dimension;

use super::call::{Call, Family, Value, position};
use crate::float::{Op, Term, size};
use crate::{Error, OTHER_MODELS, Result, fail, head};

pub const FAMILY: Family = Family {
    operators: &[
        "ArrayFeatureExtractor",
        "Gather axis",
        "GatherElements axis",
        "GatherND batch_dims",
        "OneHot axis",
        "ScatterND reduction",
        "Trilu upper",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (builder, input) = (call.context.builder, call.input(0)?);
    let shape = input.shape();
    call.gives(match call.operator() {
        "Gather" => gather(call, call.axis(0)?, call.input(1)?)?,
        "ArrayFeatureExtractor" => gather(call, position(-1, shape.len())?, call.input(1)?.flat()?)?,
        "GatherElements" => {
            let (indices, axis) = (call.known(1)?, call.axis(0)?);
            let source = |(at, &index): (ndarray::IxDyn, &f64)| {
                let own = at.slice().iter().enumerate();
                offset(own.map(|(other, &at)| if other == axis { index } else { at as f64 }), &shape)
            };
            let sources: Vec<usize> = indices.indexed_iter().map(source).try_collect()?;
            input.flat()?.slice(0, sources.into_iter())?.reshape(indices.shape())?
        }
        "GatherND" if call.flag("batch_dims") => return call.refuse("batch_dims"),
        "GatherND" => {
            let (rows, depth) = addressed_rows(call)?;
            let outer = call.input(1)?.shape().into_iter().dropping_back(1);
            let picked = input.reshape(&[size(&shape[..depth]), size(&shape[depth..])])?.slice(0, rows.into_iter())?;
            picked.reshape(&outer.chain(shape[depth..].iter().copied()).collect_vec())?
        }
        "ScatterND" if call.text("reduction", "none") != "none" => return call.refuse("reduction"),
        "ScatterND" => {
            let (rows, depth) = addressed_rows(call)?;
            let (count, width) = (size(&shape[..depth]), size(&shape[depth..]));
            let both = [input.reshape(&[count, width])?, call.input(2)?.reshape(&[rows.len(), width])?];
            let mut sources = (0..count).collect_vec();
            rows.into_iter().zip(count..).for_each(|(row, update)| sources[row] = update);
            Term::concatenate(&both, 0)?.slice(0, sources.into_iter())?.reshape(&shape)?
        }
        "OneHot" => {
            let (depth, values) = (call.scalar(1)?.unwrap_or(0.0), call.known(2)?.into_iter().collect_vec());
            let [off, on] = values[..] else { fail!("it needs two values") };
            let indices = input.apply(crate::float::Function::Truncate)?.reshape(&[&shape[..], &[1]].concat())?;
            let is = |first: f64| indices.equals(builder.tabulate(&[depth as usize], |at| first + at[0] as f64)?);
            let hot = is(0.0)?.plus(is(-depth)?)?.select(on, off)?;
            let hot = hot.move_axis(shape.len(), position(call.int("axis", -1), shape.len() + 1)?)?;
            return Ok(vec![Value::new(hot, call.value(2)?.element)]);
        }
        _ => {
            let [.., rows, columns] = shape[..] else { fail!("its input is no matrix") };
            let (diagonal, side) = (call.scalar(1)?.unwrap_or(0.0), if call.int("upper", 1) != 0 { 1.0 } else { -1.0 });
            let kept = |at: &ndarray::IxDyn| (side * (at[1] as f64 - at[0] as f64 - diagonal) >= 0.0).into();
            builder.tabulate(&[rows, columns], kept)?.select(input, 0.0)?
        }
    })
}

fn gather<'a>(call: &Call<'a>, axis: usize, indices: Term<'a>) -> Result<Term<'a>> {
    let (data, shape) = (call.value(0)?, call.input(0)?.shape());
    let target = [&shape[..axis], &indices.shape(), &shape[axis + 1..]].concat();
    if let Some(indices) = indices.known() {
        let picked: Vec<usize> = indices.iter().map(|&index| position(index as i64, shape[axis])).try_collect()?;
        return data.term.slice(axis, picked.into_iter())?.reshape(&target);
    }
    let Some(table) = data.term.known() else {
        fail!("both its data and its indices depend on the event. {OTHER_MODELS}");
    };
    if head::scores_of_label(indices).is_some() {
        let numbers = || table.iter().map(f64::to_string).collect();
        call.context.classes.replace(Some(data.texts.as_ref().map_or_else(numbers, |texts| texts.to_vec())));
    }
    let (outer, inner) = (size(&shape[..axis]), size(&shape[axis + 1..]));
    let rows = indices.flat()?.then(Op::Lookup, &[data.term.move_axis(axis, 0)?.joined_from(1)?])?;
    let rows = if outer > 1 { rows.reshape(&[indices.size(), outer, inner])?.move_axis(1, 0)? } else { rows };
    rows.reshape(&target)
}

/// The row-major position of `index` in `shape`.
fn offset(index: impl ExactSizeIterator<Item = f64>, shape: &[usize]) -> Result<usize> {
    if index.len() != shape.len() {
        fail!("its indices do not fit the shape {shape:?}");
    }
    index.zip(shape).try_fold(0, |offset, (at, &length)| Ok(offset * length + position(at as i64, length)?))
}

/// The slices of the first input that the second names, and the number of leading axes that a name covers.
fn addressed_rows(call: &Call) -> Result<(Vec<usize>, usize)> {
    let (shape, indices) = (call.input(0)?.shape(), call.known(1)?);
    let depth = indices.shape().last().copied().filter(|depth| (1..=shape.len()).contains(depth));
    let depth = depth.ok_or_else(|| Error(format!("its indices do not fit the shape {shape:?}")))?;
    Ok((indices.rows().into_iter().map(|row| offset(row.iter().copied(), &shape[..depth])).try_collect()?, depth))
}
