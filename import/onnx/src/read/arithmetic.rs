//! Arithmetic and logic, value by value.

use super::{
    call::{Call, Family, Value},
    tensor::Element,
};
use crate::Result;
use crate::float::{Function, Term, zip};

/// The greatest exponent that is spelled as products.
const WHOLE_POWERS: f64 = 16.0;

pub const FAMILY: Family = Family {
    operators: &[
        "Add axis",
        "Div axis",
        "Max",
        "Mean",
        "Min",
        "Mod fmod",
        "Mul axis",
        "Neg",
        "Pow axis",
        "Reciprocal",
        "Sub axis",
        "Sum",
    ],
    read,
};

pub const LOGIC: Family = Family {
    operators: &[
        "And axis",
        "Equal axis",
        "Greater axis",
        "GreaterOrEqual",
        "IsInf detect_negative detect_positive",
        "IsNaN",
        "Less axis",
        "LessOrEqual",
        "Not",
        "Or axis",
        "Where",
        "Xor axis",
    ],
    read: logic,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (a, b) = (call.input(0)?, || second(call));
    let mut rest = call.all().into_iter().skip(1);
    call.gives(match call.operator() {
        "Add" => a.plus(b()?)?,
        "Sub" => a.minus(b()?)?,
        "Mul" => a.times(b()?)?,
        "Div" if call.value(0)?.element.is_whole() => a.over(b()?)?.apply(Function::Truncate)?,
        "Div" => a.over(b()?)?,
        "Mod" => {
            let rounding = if call.flag("fmod") { Function::Truncate } else { Function::Floor };
            a.minus(a.over(b()?)?.apply(rounding)?.times(b()?)?)?
        }
        "Neg" => a.times(-1.0)?,
        "Reciprocal" => a.reciprocal()?,
        "Pow" => power(a, b()?)?,
        "Max" => rest.try_fold(a, Term::max)?,
        "Min" => rest.try_fold(a, Term::min)?,
        "Sum" => rest.try_fold(a, Term::plus)?,
        _ => rest.try_fold(a, Term::plus)?.over(call.all().len() as f64)?,
    })
}

fn logic<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (a, b) = (call.input(0)?, || second(call));
    let term = match call.operator() {
        "Where" => return Ok(vec![Value::new(a.select(call.input(1)?, call.input(2)?)?, call.value(1)?.element)]),
        "Equal" => a.equals(b()?)?,
        "Greater" => a.at_most(b()?)?.complement()?,
        "GreaterOrEqual" => a.at_least(b()?)?,
        "Less" => a.at_least(b()?)?.complement()?,
        "LessOrEqual" => a.at_most(b()?)?,
        "Not" => a.complement()?,
        "And" => a.times(b()?)?,
        "Or" => a.select(1.0, b()?)?,
        "Xor" => a.select(b()?.complement()?, b()?)?,
        "IsNaN" => a.apply(Function::IsNan)?,
        _ => {
            let wanted = |side: &str| f64::from(call.int(side, 1) != 0);
            a.apply(Function::IsInfinite)?
                .times(a.at_least(0.0)?.select(wanted("detect_positive"), wanted("detect_negative"))?)?
        }
    };
    Ok(vec![Value::new(term, Element::BOOL)])
}

/// The second input. Before opset 7, `axis` says where its shape starts within the first.
fn second<'a>(call: &Call<'a>) -> Result<Term<'a>> {
    let (term, rank) = (call.input(1)?, call.input(0)?.rank());
    let Some(axis) = call.attribute("axis") else { return Ok(term) };
    term.reshape(&[term.shape(), vec![1; rank.saturating_sub((axis.i as usize).saturating_add(term.rank()))]].concat())
}

pub fn power<'a>(base: Term<'a>, exponent: Term<'a>) -> Result<Term<'a>> {
    if let (Some(bases), Some(exponents)) = (base.known(), exponent.known()) {
        return Ok(base.builder.term(zip(&bases, &exponents, &base.builder.budget, |&a, &b| libm::pow(a, b))?));
    }
    match exponent.number() {
        Some(number) => fixed_power(base, number)?.expand(&exponent.shape()),
        None => base.apply(Function::Log)?.times(exponent)?.apply(Function::Exp),
    }
}

fn fixed_power(base: Term, exponent: f64) -> Result<Term> {
    match exponent {
        0.0 => base.builder.term(1.0).expand(&base.shape()),
        0.5 => base.apply(Function::Sqrt),
        1.0 => Ok(base),
        ..0.0 => fixed_power(base, -exponent)?.reciprocal(),
        ..=WHOLE_POWERS if exponent % 2.0 == 0.0 => fixed_power(base, exponent / 2.0)?.squared(),
        ..=WHOLE_POWERS if exponent % 0.5 == 0.0 => fixed_power(base, exponent - 1.0)?.times(base),
        _ => base.apply(Function::Log)?.times(exponent)?.apply(Function::Exp),
    }
}
