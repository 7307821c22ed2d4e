//! Functions of one value.

use std::f64::consts::FRAC_PI_2;

use super::{
    call::{Call, Family, Value},
    quant,
};
use crate::Result;
use crate::float::{Function, Term};

pub const FAMILY: Family = Family {
    operators: &[
        "Abs",
        "Acos",
        "Acosh",
        "Asin",
        "Asinh",
        "Atan",
        "Atanh",
        "Ceil",
        "Celu alpha",
        "Clip min max",
        "Cos",
        "Cosh",
        "Elu alpha",
        "Erf",
        "Exp",
        "Floor",
        "Gelu approximate",
        "HardSigmoid alpha beta",
        "HardSwish",
        "LeakyRelu alpha",
        "Log",
        "Mish",
        "PRelu",
        "Relu",
        "Round",
        "Selu alpha gamma",
        "Shrink bias lambd",
        "Sigmoid",
        "Sign",
        "Sin",
        "Sinh",
        "Softplus",
        "Softsign",
        "Sqrt",
        "Swish alpha",
        "Tan",
        "Tanh",
        "ThresholdedRelu alpha",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (x, alpha) = (call.input(0)?, |default| call.float("alpha", default));
    let cosine = || x.plus(FRAC_PI_2)?.apply(Function::Sin);
    let exponentials = || Ok::<_, crate::Error>((x.apply(Function::Exp)?, x.times(-1.0)?.apply(Function::Exp)?));
    let inverse_hyperbolic =
        |x: Term<'a>, shift| x.plus(x.squared()?.plus(shift)?.apply(Function::Sqrt)?)?.apply(Function::Log);
    call.gives(match call.operator() {
        "Relu" => x.max(0.0),
        "Clip" => clipped(call, x),
        "Abs" => x.abs(),
        "LeakyRelu" => x.leaky(alpha(0.01)),
        "PRelu" => x.leaky(call.constant(1)?),
        "HardSigmoid" => x.times(alpha(0.2))?.plus(call.float("beta", 0.5))?.clip(0.0, 1.0),
        "HardSwish" => x.over(6.0)?.plus(0.5)?.clip(0.0, 1.0)?.times(x),
        "ThresholdedRelu" => x.at_most(alpha(1.0))?.select(0.0, x),
        "Shrink" => {
            let (bias, edge) = (call.float("bias", 0.0), call.float("lambd", 0.5));
            x.at_least(-edge)?.select(x.at_most(edge)?.select(0.0, x.minus(bias)?)?, x.plus(bias)?)
        }
        "Sign" => x.at_least(0.0)?.minus(x.at_most(0.0)?),
        "Elu" => x.apply(Function::Elu(alpha(1.0))),
        "Celu" => x.over(alpha(1.0))?.apply(Function::Elu(1.0))?.times(alpha(1.0)),
        "Selu" => x.apply(Function::Elu(alpha(1.673_263_2)))?.times(call.float("gamma", 1.050_701)),
        "Gelu" => match call.text("approximate", "none").as_str() {
            "none" => x.apply(Function::Gelu),
            "tanh" => x.apply(Function::GeluTanh),
            _ => call.refuse("approximate"),
        },
        "Swish" => x.times(alpha(1.0))?.apply(Function::Sigmoid)?.times(x),
        "Softsign" => softsign(x),
        "Ceil" => x.times(-1.0)?.apply(Function::Floor)?.times(-1.0),
        "Cos" => cosine(),
        "Tan" => x.apply(Function::Sin)?.over(cosine()?),
        "Acos" => call.term(FRAC_PI_2).minus(x.apply(Function::Asin)?),
        "Atan" => softsign(x.clip(-STEEPEST, STEEPEST)?)?.apply(Function::AtanOfSoftsign),
        "Cosh" => exponentials().and_then(|(rising, falling)| rising.plus(falling)?.over(2.0)),
        "Sinh" => exponentials().and_then(|(rising, falling)| rising.minus(falling)?.over(2.0)),
        "Acosh" => inverse_hyperbolic(x, -1.0),
        "Asinh" => inverse_hyperbolic(x.abs()?, 1.0)?.times(x.at_least(0.0)?.select(1.0, -1.0)?),
        "Atanh" => x.plus(1.0)?.apply(Function::Log)?.minus(x.complement()?.apply(Function::Log)?)?.over(2.0),
        "Asin" => x.apply(Function::Asin),
        "Erf" => x.apply(Function::Erf),
        "Exp" => x.apply(Function::Exp),
        "Floor" => x.apply(Function::Floor),
        "Log" => x.apply(Function::Log),
        "Mish" => x.apply(Function::Mish),
        "Round" => x.apply(Function::Round),
        "Sigmoid" => x.apply(Function::Sigmoid),
        "Sin" => x.apply(Function::Sin),
        "Softplus" => x.apply(Function::Softplus),
        "Sqrt" => x.apply(Function::Sqrt),
        _ => x.apply(Function::Tanh),
    }?)
}

/// Beyond this, an arctangent is within its reciprocal of a right angle.
const STEEPEST: f64 = 65536.0;

fn softsign(x: Term) -> Result<Term> {
    x.over(x.abs()?.plus(1.0)?)
}

fn clipped<'a>(call: &Call<'a>, x: Term<'a>) -> Result<Term<'a>> {
    let bound = |name, index, none: f32| {
        let bound = call.input_or(index, call.float(name, none));
        // Exporters spell a missing bound as the greatest float32.
        let missing = bound.number().is_some_and(|bound| bound.abs() >= f32::MAX.into());
        if missing { call.term(f64::from(none)) } else { bound }
    };
    let (lo, hi) = (bound("min", 1, f32::NEG_INFINITY), bound("max", 2, f32::INFINITY));
    match (lo.number(), hi.number()) {
        (Some(least), Some(greatest)) => quant::narrowed(x, least, greatest)?.map_or_else(|| x.clip(lo, hi), Ok),
        _ => x.max(lo)?.min(hi),
    }
}
