//! Quantisers: QONNX's, as the `qonnx` package defines them, and ONNX's own linear ones.

use phaze_net::{Range, Rounding};

use super::{
    call::{Call, Family, Value, position},
    product, reduction,
    tensor::Element,
    window,
};
use crate::float::{Function, Levels, Op, Piece, Term, zip};
use crate::{Result, fail};

pub const QONNX: Family = Family {
    operators: &["BipolarQuant", "IntQuant narrow rounding_mode signed", "Quant narrow rounding_mode signed"],
    read: qonnx,
};

/// All but the first two stand for a float operator between them.
pub const LINEAR: Family = Family {
    operators: &[
        "DequantizeLinear axis block_size output_dtype",
        "QuantizeLinear axis block_size output_dtype precision saturate",
        "QGemm alpha transA transB",
        "QLinearAdd",
        "QLinearConv auto_pad dilations group kernel_shape pads strides",
        "QLinearLeakyRelu alpha",
        "QLinearMatMul",
        "QLinearMul",
        "QLinearSigmoid",
        "QLinearSoftmax axis opset",
    ],
    read: linear,
};

fn qonnx<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let (levels, x, scale, zero) = (levels(call)?, call.input(0)?, call.constant(1)?, call.input_or(2, 0.0));
    let units = quotient(x, if call.operator() == "BipolarQuant" { call.term(1.0) } else { scale })?.plus(zero)?;
    let units =
        units.known().map_or(units, |units| call.term(units.mapv(|units| f64::from(units as f32)).into_shared()));
    call.gives(units.then(Op::Quantise(levels), &[])?.minus(zero)?.times(scale)?)
}

/// `x / scale`. Weights are rounded from float32 quotients, as in training.
fn quotient<'a>(x: Term<'a>, scale: Term<'a>) -> Result<Term<'a>> {
    let (Some(values), Some(scales)) = (x.known(), scale.known()) else { return x.over(scale) };
    Ok(x.builder
        .term(zip(&values, &scales, &x.builder.budget, |&value, &scale| f64::from(value as f32 / scale as f32))?))
}

fn levels(call: &Call) -> Result<Levels> {
    let (signed, narrow) = (call.int("signed", 1) != 0, call.int("narrow", 1) != 0);
    let bits = call.scalar(3)?.unwrap_or(0.0);
    if call.operator() == "BipolarQuant" || bits == 1.0 && signed {
        return Ok(Levels::bipolar());
    }
    if bits.fract() != 0.0 || !(1.0..=31.0 + f64::from(signed)).contains(&bits) {
        fail!("its width is {bits} bits; expected a whole number from 1 to 32");
    }
    let full = Range::of_bits(bits as u32, signed);
    let (lo, hi) = (full.lo + i64::from(narrow && signed), full.hi - i64::from(narrow && !signed));
    let piece = |sign: f64, shift, lo: i64, hi: i64| Piece {
        sign,
        shift,
        range: if sign > 0.0 { Range::new(lo, hi) } else { Range::new(-hi, -lo) },
    };
    let sides = |sign: f64, shift| {
        [piece(sign, shift, 0, hi)].into_iter().chain((lo < 0).then(|| piece(-sign, shift, lo, 0))).collect()
    };
    let pieces = match call.text("rounding_mode", "ROUND").to_uppercase().as_str() {
        "ROUND" | "HALF_EVEN" => return Ok(Levels::nearest(Range::new(lo, hi))),
        "FLOOR" => vec![piece(1.0, 0.0, lo, hi)],
        "CEIL" => vec![piece(-1.0, 0.0, lo, hi)],
        "DOWN" | "ROUND_TO_ZERO" => sides(1.0, 0.0),
        "UP" => sides(-1.0, 0.0),
        "HALF_UP" => sides(1.0, 0.5),
        "HALF_DOWN" => sides(-1.0, 0.5),
        other => fail!("the rounding mode {other:?} is not one of QONNX's"),
    };
    Ok(Levels::of(pieces, Rounding::Floor))
}

fn linear<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    // Input `first` as a float, given the scale and the zero point after it.
    let real = |first: usize, axis: i64| {
        let x = call.input(first)?;
        x.minus(parameter(call, first + 2, x, axis)?)?.times(parameter(call, first + 1, x, axis)?)
    };
    let bias = |index: usize| call.input_or(index, 0.0).times(call.input(1)?.flat()?)?.times(call.input(4)?.flat()?);
    // The float result, and the position of its scale.
    let (result, scale) = match call.operator() {
        "DequantizeLinear" => return Ok(vec![Value::new(real(0, call.int("axis", 1))?, Element::FLOAT)]),
        "QuantizeLinear" => (call.input(0)?, 1),
        "QLinearAdd" => (real(0, 1)?.plus(real(3, 1)?)?, 6),
        "QLinearMul" => (real(0, 1)?.times(real(3, 1)?)?, 6),
        "QLinearMatMul" => (real(0, -2)?.matmul(real(3, -1)?)?, 6),
        "QLinearConv" => (window::convolution(call, real(0, 1)?, call.constant(3).and(real(3, 0))?, bias(8)?)?, 6),
        "QGemm" => {
            let weights = real(3, if call.flag("transB") { 0 } else { 1 })?;
            (product::gemm(call, real(0, 0)?, weights, bias(6)?.times(call.float("alpha", 1.0))?)?, 7)
        }
        "QLinearLeakyRelu" => (real(0, 1)?.leaky(call.float("alpha", 0.01))?, 3),
        "QLinearSigmoid" => (real(0, 1)?.apply(Function::Sigmoid)?, 3),
        _ => (reduction::softmax(call, real(0, 1)?, call.int("opset", 13))?, 3),
    };
    if call.operator() == "QGemm" && call.optional(scale).is_none() {
        return Ok(vec![Value::new(result, Element::FLOAT)]);
    }
    let stated = Some(Element(call.int("output_dtype", 0))).filter(|element| element.0 != 0);
    let element = call.value(scale + 1).map_or(stated.unwrap_or(Element::UINT8), |zero| zero.element);
    let Some(Range { lo, hi }) = element.range().filter(|range| range.fits_i32()) else {
        fail!("the element type {} is not supported; expected integers of 4, 8 or 16 bits", element.0);
    };
    let axis = call.int("axis", 1);
    let (units, zero) =
        (quotient(result, parameter(call, scale, result, axis)?)?, parameter(call, scale + 1, result, axis)?);
    let integers = match zero.number().filter(|zero| (lo as f64..=hi as f64).contains(zero)) {
        Some(zero) => units
            .then(Op::Quantise(Levels::nearest(Range::new(lo - zero as i64, hi - zero as i64))), &[])?
            .plus(zero)?,
        None => units.apply(Function::Round)?.plus(zero)?.clip(lo as f64, hi as f64)?,
    };
    Ok(vec![Value::new(integers, element)])
}

/// The scale or zero point at input `index`, which is one number, or one for each position or block along `axis` of `x`.
fn parameter<'a>(call: &Call<'a>, index: usize, x: Term<'a>, axis: i64) -> Result<Term<'a>> {
    let values = call.input_or(index, 0.0);
    if values.size() == 1 {
        return values.reshape(&[]);
    }
    match (position(axis, x.rank())?, call.int("block_size", 0)) {
        (axis, block @ 1..) => values.slice(axis, (0..x.shape()[axis]).map(|at| at / block as usize)),
        (axis, _) => call.along(index, axis, x.rank()),
    }
}

/// If `x` comes from a linear quantiser, the one that also clips it. That is how QCDQ spells fewer than 8 bits.
pub fn narrowed(x: Term, lo: f64, hi: f64) -> Result<Option<Term>> {
    let shifted = (x.node().op == Op::Add).then(|| Some((x.input(0), x.input(1).number()?))).flatten();
    let (integers, zero) = shifted.unwrap_or((x, 0.0));
    let node = integers.node();
    let Op::Quantise(levels) = node.op else { return Ok(None) };
    if &*node.operator != "QuantizeLinear" || lo > hi {
        return Ok(None);
    }
    let range = Range::of([lo, hi].map(|bound| levels.pieces[0].range.clamp_value((bound - zero) as i64)));
    integers.input(0).then(Op::Quantise(Levels::nearest(range)), &[])?.plus(zero).map(Some)
}
