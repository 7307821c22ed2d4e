//! Operators that make constants, or pass a value on as it is.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use ndarray::ArrayD;

use super::chain::Chain;
use super::value::{Call, Value};
use super::{OTHER_MODELS, arithmetic, tensor};
use crate::{Result, fail};

pub const OPERATORS: &[&str] = &["Cast", "CastLike", "Constant", "Dropout", "Identity", "Shape"];

/// `shapes` are those of all values so far, and `model` is the file's path.
pub fn run(call: &Call, chain: &Chain, shapes: &HashMap<&str, Vec<usize>>, model: &Path) -> Result<Value> {
    let stored = || call.attribute("value").and_then(|value| Some(tensor::load(value.t.as_ref()?, model)));
    match call.operator() {
        "Constant" => stored().unwrap_or_else(|| listed_constant(call)),
        "ConstantOfShape" => {
            let shape = call.required("shape", 0)?.into_iter().map(|length| length as usize).collect_vec();
            chain.spend(&shape)?;
            let fill = stored().transpose()?.unwrap_or(arithmetic::scalar(0.0));
            let values = ArrayD::from_elem(shape, fill.known()?.first().copied().unwrap_or(0.0)).into();
            Ok(Value::Known { values, whole: matches!(fill, Value::Known { whole: true, .. }) })
        }
        "Shape" => {
            let shape = call.node.input.first().and_then(|name| shapes.get(name.as_str()));
            let Some(shape) = shape else { fail!("nothing computes its input; export the model again") };
            let rank = shape.len() as i64;
            let bound = |index: i64| (if index < 0 { index + rank } else { index }).clamp(0, rank) as usize;
            let lengths = shape.iter().take(bound(call.int("end", rank))).skip(bound(call.int("start", 0)));
            Ok(Value::list(lengths.map(|&length| length as f64), true))
        }
        "Dropout" if call.scalar(2)?.is_some_and(|training| training != 0.0) => {
            fail!("it is in training mode; call model.eval() before the export")
        }
        "Cast" | "CastLike" => {
            let like_whole = matches!(call.optional(1), Some(Value::Known { whole: true, .. }));
            match (call.input(0)?, like_whole || tensor::is_integer(call.int("to", 0))) {
                (Value::Known { values, .. }, true) => {
                    chain.spend(values.shape())?;
                    Ok(Value::Known { values: values.mapv(f64::trunc).into(), whole: true })
                }
                (Value::Known { values, .. }, false) => Ok(Value::real(values.clone())),
                (_, true) => fail!("it rounds the event's values to integers. {OTHER_MODELS}"),
                (value, false) => Ok(value.clone()),
            }
        }
        _ => call.input(0).cloned(),
    }
}

/// A Constant node that spells its value out in an attribute.
fn listed_constant(call: &Call) -> Result<Value> {
    let Some(attribute) = call.node.attribute.first() else { fail!("it has no value") };
    match attribute.name.as_str() {
        "value_float" => Ok(arithmetic::scalar(attribute.f.into())),
        "value_int" => Ok(Value::Known { values: ndarray::arr0(attribute.i as f64).into_dyn().into(), whole: true }),
        "value_floats" => Ok(Value::list(attribute.floats.iter().map(|&value| value.into()), false)),
        "value_ints" => Ok(Value::list(attribute.ints.iter().map(|&value| value as f64), true)),
        other => fail!("a constant given as {other:?} is not supported"),
    }
}
