//! Normalisation, by stored statistics or by the event's own.

use itertools::Itertools;

use super::call::{Call, Family, Value};
use crate::float::{Function, Reduction, Term};
use crate::{Result, fail};

/// The least norm that is divided by, so that a row of zeros stays one.
const LEAST_NORM: f64 = 1e-30;

pub const FAMILY: Family = Family {
    operators: &[
        "BatchNormalization epsilon is_test momentum spatial training_mode",
        "GroupNormalization epsilon num_groups stash_type",
        "InstanceNormalization epsilon",
        "LayerNormalization axis epsilon stash_type",
        "LpNormalization axis p",
        "Normalizer norm",
        "RMSNormalization axis epsilon stash_type",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (x, epsilon) = (call.input(0)?, call.float("epsilon", 1e-5));
    let (shape, from) = (x.shape(), |axis: usize| (axis..x.rank()).collect_vec());
    let by_spread =
        |x: Term<'a>, axes: &[usize]| x.over(x.squared()?.mean(axes)?.plus(epsilon)?.apply(Function::Sqrt)?);
    let standard = |x: Term<'a>, axes: &[usize]| by_spread(x.minus(x.mean(axes)?)?, axes);
    let by_channel = |x: Term<'a>| x.times(call.along(1, 1, x.rank())?)?.plus(call.along(2, 1, x.rank())?);
    call.gives(match call.operator() {
        "BatchNormalization" if call.flag("training_mode") => {
            fail!("it is in training mode; call model.eval() before the export")
        }
        "BatchNormalization" => {
            // OnnxMLTools transposes the channels away from axis 1, but there is one for each element.
            let parameter = |index: usize| match call.input(index)? {
                each if each.size() == x.size() => each.reshape(&shape),
                _ => call.along(index, 1, x.rank()),
            };
            let standard = x.minus(parameter(3)?)?.over(parameter(4)?.plus(epsilon)?.apply(Function::Sqrt)?)?;
            standard.times(parameter(1)?)?.plus(parameter(2)?)?
        }
        "InstanceNormalization" => by_channel(standard(x, &from(2))?)?,
        "GroupNormalization" => {
            let (events, groups) = (shape.first().copied().unwrap_or(1), call.int("num_groups", 1).max(1) as usize);
            let grouped = standard(x.reshape(&[events, groups, x.size() / events.max(1) / groups])?, &[2])?;
            // Before opset 21, each group has one scale.
            if call.input(1)?.size() == groups {
                by_channel(grouped)?.reshape(&shape)?
            } else {
                by_channel(grouped.reshape(&shape)?)?
            }
        }
        "LayerNormalization" => {
            standard(x, &from(call.axis(-1)?))?.times(call.input(1)?)?.plus(call.input_or(2, 0.0))?
        }
        "RMSNormalization" => by_spread(x, &from(call.axis(-1)?))?.times(call.input(1)?)?,
        operator => {
            let axes = [call.axis(-1)?];
            let (name, norm) = match operator {
                "Normalizer" => ("norm", call.text("norm", "MAX")),
                _ => ("p", format!("L{}", call.int("p", 2))),
            };
            match norm.as_str() {
                "L1" => x.over(x.abs()?.sum(&axes)?.max(LEAST_NORM)?)?,
                "L2" => x.over(x.squared()?.sum(&axes)?.apply(Function::Sqrt)?.max(LEAST_NORM)?)?,
                "MAX" => {
                    let top = x.reduce(Reduction::Max, &axes)?;
                    x.over(top.equals(0.0)?.select(1.0, top)?)?
                }
                _ => return call.refuse(name),
            }
        }
    })
}
