//! Operators that are affine in the event, or that only meet constants.

use itertools::{EitherOrBoth, Itertools};
use ndarray::{ArcArray, Array2, ArrayD, Axis, Zip, arr0};

use super::OTHER_MODELS;
use super::chain::Chain;
use super::linear::{self, Linear};
use super::value::{Call, Head, Tensor, Value};
use crate::{Result, fail};

pub const OPERATORS: &[&str] =
    &["Add", "BatchNormalization", "Div", "Gemm", "MatMul", "Mean", "Mul", "Neg", "Scaler", "Sub", "Sum"];
/// These fold only where every input is a constant.
pub const CONSTANT_OPERATORS: &[&str] = &["ConstantOfShape", "Exp", "Pow", "Reciprocal", "ReduceProd", "Sqrt"];

pub fn run(call: &Call, chain: &Chain) -> Result<Value> {
    let input = call.input(0)?;
    let apply = |operator, a: &Value, b: &Value| binary(operator, a, b, chain);
    let each = |function: fn(f64) -> f64| -> Result<Value> {
        chain.spend(input.shape())?;
        Ok(Value::real(input.known()?.mapv(function)))
    };
    match call.operator() {
        "Exp" => each(f64::exp),
        "Reciprocal" => each(f64::recip),
        "Sqrt" => each(f64::sqrt),
        "ReduceProd" if input.shape().len() == 1 => {
            let product = Value::list([input.known()?.product()], true);
            Ok(if call.int("keepdims", 1) == 0 { scalar(input.known()?.product()) } else { product })
        }
        "ReduceProd" => fail!("only a product of a shape's lengths is supported"),
        "Neg" => apply("Mul", input, &scalar(-1.0)),
        "Sum" | "Mean" => {
            let sum = call.inputs.iter().flatten().try_fold(scalar(0.0), |sum, term| apply("Add", &sum, term))?;
            apply("Div", &sum, &scalar(if call.operator() == "Mean" { call.inputs.len() as f64 } else { 1.0 }))
        }
        "Scaler" => {
            let centred = apply("Sub", input, &call.floats("offset").unwrap_or(scalar(0.0)))?;
            apply("Mul", &centred, &call.floats("scale").unwrap_or(scalar(1.0)))
        }
        "MatMul" => product(input, call.input(1)?, chain),
        "Gemm" => {
            let [a, b] = [(input, "transA"), (call.input(1)?, "transB")]
                .map(|(value, flag)| if call.int(flag, 0) == 0 { value.clone() } else { transposed(value) });
            let scaled = apply("Mul", &product(&a, &b, chain)?, &scalar(call.float("alpha", 1.0)))?;
            let Some(bias) = call.optional(2) else { return Ok(scaled) };
            apply("Add", &scaled, &apply("Mul", bias, &scalar(call.float("beta", 1.0)))?)
        }
        "BatchNormalization" => normalised(call, chain),
        operator => {
            let mut other = call.input(1)?.clone();
            // Before opset 7, `axis` says where the second shape starts within the first.
            if let (Some(axis), Value::Known { values, .. }) = (call.attribute("axis"), &mut other) {
                for _ in (axis.i as usize).saturating_add(values.ndim())..input.shape().len() {
                    values.insert_axis_inplace(Axis(values.ndim()));
                }
            }
            apply(operator, input, &other)
        }
    }
}

pub fn scalar(value: f64) -> Value {
    Value::real(arr0(value).into_dyn())
}

/// `value` with its last two axes swapped, if it has two.
pub fn transposed(value: &Value) -> Value {
    let mut value = value.clone();
    match (value.shape().len(), &mut value) {
        (rank @ 2.., Value::Known { values, .. }) => values.swap_axes(rank - 2, rank - 1),
        (rank @ 2.., Value::Live(symbols, _)) => symbols.swap_axes(rank - 2, rank - 1),
        _ => {}
    }
    value
}

/// The shape to which NumPy's rules stretch `a` and `b`, charged to the chain's budget.
pub fn broadcast_shape(a: &[usize], b: &[usize], chain: &Chain) -> Result<Vec<usize>> {
    let length = |pair| match pair {
        EitherOrBoth::Both(&x, &y) if x != y && x != 1 && y != 1 => {
            fail!("the shapes {a:?} and {b:?} do not broadcast")
        }
        pair => Ok(*pair.reduce(|x, y| if *x == 1 { y } else { x })),
    };
    let mut shape: Vec<usize> = a.iter().rev().zip_longest(b.iter().rev()).map(length).try_collect()?;
    shape.reverse();
    chain.spend(&shape)?;
    Ok(shape)
}

/// `function` of each pair of elements, after broadcasting.
pub fn zip<A, B, C>(a: &Tensor<A>, b: &Tensor<B>, chain: &Chain, function: impl Fn(&A, &B) -> C) -> Result<Tensor<C>> {
    let shape = broadcast_shape(a.shape(), b.shape(), chain)?;
    chain.spend(&[shape.iter().product(), size_of::<C>() / 8 - 1])?;
    let (Some(a), Some(b)) = (a.broadcast(shape.clone()), b.broadcast(shape)) else { fail!("a shape is too large") };
    Ok(Zip::from(a).and(b).map_collect(function).into())
}

/// Add, Sub, Mul, Div or Pow.
pub fn binary(operator: &str, a: &Value, b: &Value, chain: &Chain) -> Result<Value> {
    match (operator, a, b) {
        (_, Value::Known { values: a, whole }, Value::Known { values: b, whole: also }) => {
            let whole = *whole && *also;
            let function: fn(&f64, &f64) -> f64 = match operator {
                "Add" => |a, b| a + b,
                "Sub" => |a, b| a - b,
                "Mul" => |a, b| a * b,
                "Div" if whole => |a, b| (a / b).trunc(),
                "Div" => |a, b| a / b,
                _ => |a, b| a.powf(*b),
            };
            Ok(Value::Known { values: zip(a, b, chain, function)?, whole })
        }
        // 1 - sigmoid(z) = sigmoid(-z)
        ("Sub", Value::Known { values, .. }, Value::Live(logits, Head::Sigmoid))
            if values.iter().all(|&one| one == 1.0) =>
        {
            Ok(Value::Live(zip(logits, values, chain, |logit, _| logit.affine(-1.0, 0.0))?, Head::Sigmoid))
        }
        ("Add" | "Sub", ..) => {
            let (a, b, sign) = (a.symbols()?, b.symbols()?, if operator == "Add" { 1.0 } else { -1.0 });
            let pairs = zip(&a, &b, chain, |a, b| (a.clone(), b.affine(sign, 0.0)))?;
            let is_constant = |symbol: &Linear| symbol.terms().next().is_none();
            let joined = pairs.iter().filter(|(a, b)| !is_constant(a) && !is_constant(b));
            chain.spend(&[joined.map(|(a, b)| linear::span([a, b]).len()).sum()])?;
            Ok(Value::live(pairs.map(|(a, b)| match (is_constant(a), is_constant(b)) {
                (true, _) => b.affine(1.0, a.constant),
                (_, true) => a.affine(1.0, b.constant),
                _ => a.plus(b),
            })))
        }
        ("Mul", Value::Known { .. }, _) => binary(operator, b, a, chain),
        ("Mul" | "Div", _, Value::Known { values, .. }) => {
            let gain = |factor: f64| if operator == "Mul" { factor } else { factor.recip() };
            Ok(Value::live(zip(&a.symbols()?, values, chain, |symbol, &factor| symbol.affine(gain(factor), 0.0))?))
        }
        _ => fail!("it is not linear in the event. {OTHER_MODELS}"),
    }
}

/// The matrix product, of which one side is a constant matrix or vector.
pub fn product(a: &Value, b: &Value, chain: &Chain) -> Result<Value> {
    let (left, right) = (a.shape(), b.shape());
    if let (Value::Known { .. }, Value::Live(..)) = (a, b) {
        let swapped = product(&transposed(b), &transposed(a), chain)?;
        return Ok(if left.len() > 1 { transposed(&swapped) } else { swapped });
    }
    let weights = b.known()?;
    let Some((&inner, outer)) = left.split_last().filter(|(inner, _)| right.len() <= 2 && right.first() == Some(inner))
    else {
        fail!("tensors of shapes {left:?} and {right:?} cannot be multiplied");
    };
    let (rows, outputs) = (outer.iter().product::<usize>(), right.get(1).copied().unwrap_or(1));
    let (weights, shape) = (weights.to_shape((inner, outputs))?, [outer, &right[1..]].concat());
    chain.spend(&[rows, outputs, 6])?;
    if let Value::Known { values, .. } = a {
        let values: Array2<f64> = values.to_shape((rows, inner))?.dot(&weights);
        return Ok(Value::real(values.to_shape(shape)?.into_owned()));
    }
    let symbols = a.symbols()?.iter().cloned().collect_vec();
    chain.spend(&[rows, outputs.max(inner.min(4 * outputs)), linear::span(&symbols).len()])?;
    let sums = symbols.chunks(inner.max(1)).flat_map(|row| linear::product(weights.t(), row)).collect();
    Ok(Value::live(ArrayD::from_shape_vec(shape, sums)?))
}

/// BatchNormalization with its running statistics.
fn normalised(call: &Call, chain: &Chain) -> Result<Value> {
    if call.int("training_mode", 0) != 0 {
        fail!("it is in training mode; call model.eval() before the export");
    }
    let input = call.input(0)?;
    let parameter = |index: usize, function: &dyn Fn(f64) -> f64| -> Result<Value> {
        let values = ArcArray::from_iter(call.input(index)?.known()?.iter().map(|&value| function(value)));
        // OnnxMLTools transposes the channels away from axis 1, but there is one for each element.
        let mut shape = input.shape().to_vec();
        if values.len() != shape.iter().product() {
            shape = (0..shape.len()).map(|axis| if axis == 1 { values.len() } else { 1 }).collect();
        }
        Ok(Value::real(values.into_shape_with_order(shape)?))
    };
    let epsilon = call.float("epsilon", 1e-5);
    let centred = binary("Sub", input, &parameter(3, &|mean| mean)?, chain)?;
    let standard = binary("Div", &centred, &parameter(4, &|variance| (variance + epsilon).sqrt())?, chain)?;
    let scaled = binary("Mul", &standard, &parameter(1, &|scale| scale)?, chain)?;
    binary("Add", &scaled, &parameter(2, &|bias| bias)?, chain)
}
