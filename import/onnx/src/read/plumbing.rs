//! Operators that make constants, or pass a value on as it is.

use super::{
    call::{Call, Family, Value},
    tensor::Element,
};
use crate::float::Function;
use crate::{Result, fail};

pub const FAMILY: Family = Family {
    operators: &[
        "Cast to saturate round_mode",
        "CastLike saturate round_mode",
        "Constant value value_float value_floats value_int value_ints",
        "ConstantOfShape value",
        "Dropout is_test ratio seed",
        "EyeLike dtype k",
        "Identity",
        "If then_branch else_branch",
        "Range",
        "Shape start end",
        "Size",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let builder = call.context.builder;
    let stored = || Some(Value::load(builder, call.attribute("value")?.t.as_ref()?, call.context.path));
    let value = match call.operator() {
        "Constant" => stored().unwrap_or_else(|| listed_constant(call))?,
        "ConstantOfShape" => {
            let fill = stored().transpose()?.unwrap_or(Value::new(call.term(0.0), Element::FLOAT));
            let number = fill.term.number().unwrap_or(f64::NAN);
            Value::new(builder.tabulate(&call.lengths("shape", 0)?, |_| number)?, fill.element)
        }
        "Shape" => {
            let shape = call.input(0)?.shape();
            let rank = shape.len() as i64;
            let bound = |index: i64| (if index < 0 { index + rank } else { index }).clamp(0, rank) as usize;
            let lengths = shape.iter().take(bound(call.int("end", rank))).skip(bound(call.int("start", 0)));
            Value::new(call.term(lengths.map(|&length| length as f64).collect::<Vec<_>>()), Element::INT64)
        }
        "Size" => Value::new(call.term(call.input(0)?.size() as f64), Element::INT64),
        "Range" => {
            let (Some(start), Some(end), Some(step)) = (call.scalar(0)?, call.scalar(1)?, call.scalar(2)?) else {
                fail!("it needs a start, a limit and a step");
            };
            let count = ((end - start) / step).ceil() as usize;
            return call.gives(builder.tabulate(&[count], |at| start + step * at[0] as f64)?);
        }
        "EyeLike" => {
            let [rows, columns] = call.input(0)?.shape()[..] else { fail!("its input is no matrix") };
            let eye =
                builder.tabulate(&[rows, columns], |at| (at[1] as i64 - at[0] as i64 == call.int("k", 0)).into())?;
            Value::new(eye, Element(call.int("dtype", call.value(0)?.element.0)))
        }
        "Dropout" if call.scalar(2)?.is_some_and(|training| training != 0.0) => {
            fail!("it is in training mode; call model.eval() before the export")
        }
        "Cast" => cast(call.value(0)?, Element(call.int("to", 0)))?,
        "CastLike" => cast(call.value(0)?, call.value(1)?.element)?,
        _ => call.value(0)?.clone(),
    };
    Ok(vec![value])
}

fn cast<'a>(value: &Value<'a>, to: Element) -> Result<Value<'a>> {
    let term = match to {
        _ if to == value.element => return Ok(value.clone()),
        Element::BOOL => value.term.equals(0.0)?.complement()?,
        _ if to.is_whole() && !value.element.is_whole() => value.term.apply(Function::Truncate)?,
        _ if to.is_whole() || to.is_float() || to == Element::STRING => value.term,
        _ => fail!("the element type {} is not supported; export the model in float32", to.0),
    };
    Ok(Value::new(term, to))
}

/// A Constant node that spells its value out in an attribute.
fn listed_constant<'a>(call: &Call<'a>) -> Result<Value<'a>> {
    let Some(attribute) = call.node.attribute.first() else { fail!("it has no value") };
    Ok(match attribute.name.as_str() {
        "value_float" => Value::new(call.term(f64::from(attribute.f)), Element::FLOAT),
        "value_int" => Value::new(call.term(attribute.i as f64), Element::INT64),
        "value_floats" => Value::new(call.term(call.numbers("value_floats")?), Element::FLOAT),
        "value_ints" => Value::new(call.term(call.numbers("value_ints")?), Element::INT64),
        other => return call.refuse(other),
    })
}
