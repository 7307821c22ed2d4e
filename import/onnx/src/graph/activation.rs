//! Piecewise linear activations, each a sum of ReLUs.

use itertools::Itertools;
use ndarray::ArrayD;

use super::arithmetic::{binary, scalar, zip};
use super::chain::Chain;
use super::linear::Linear;
use super::value::{Call, Value};
use crate::{Result, fail};

pub const OPERATORS: &[&str] = &["Abs", "Clip", "LeakyRelu", "Max", "Min", "PRelu", "Relu"];

pub fn run(call: &Call, chain: &mut Chain, live: Vec<&mut Linear>) -> Result<Value> {
    let input = call.input(0)?;
    let bound = |name, index| -> Result<Option<Value>> {
        let bound = call.scalar(index)?.or(call.attribute(name).map(|attribute| attribute.f.into()));
        Ok(bound.filter(|bound| bound.abs() < f64::from(f32::MAX)).map(scalar))
    };
    let (lo, hi) = match call.operator() {
        "Abs" => return leaky(input, &scalar(-1.0), chain, live),
        "LeakyRelu" => return leaky(input, &scalar(call.float("alpha", 0.01)), chain, live),
        "PRelu" => return leaky(input, call.input(1)?, chain, live),
        "Relu" => (Some(scalar(0.0)), None),
        "Clip" => (bound("min", 1)?, bound("max", 2)?),
        _ if call.inputs.len() != 2 => fail!("it has {} inputs; two are supported", call.inputs.len()),
        operator => {
            let mut pair = [input, call.input(1)?];
            pair.sort_by_key(|value| value.known().is_ok());
            let bound = Some(Value::real(pair[1].known()?.clone()));
            let (lo, hi) = if operator == "Max" { (bound, None) } else { (None, bound) };
            return clipped(pair[0], lo, hi, chain, live);
        }
    };
    clipped(input, lo, hi, chain, live)
}

/// The ReLU of each of `sums`, in one layer.
fn relus<const N: usize>(sums: [Value; N], chain: &mut Chain, live: Vec<&mut Linear>) -> Result<[Value; N]> {
    let mut outputs = Vec::new();
    if let Ok(known) = sums.iter().map(Value::known).collect::<Result<Vec<_>>>() {
        outputs.extend(known.into_iter().map(|values| Value::real(values.mapv(|value| value.max(0.0)))));
    } else {
        let symbols: Vec<_> = sums.iter().map(Value::symbols).try_collect()?;
        let mut units = chain.relu(symbols.iter().flatten().cloned().collect(), live)?.into_iter();
        for tensor in symbols {
            outputs.push(Value::live(ArrayD::from_shape_vec(
                tensor.shape(),
                units.by_ref().take(tensor.len()).collect(),
            )?));
        }
    }
    Ok(outputs.try_into().expect("there is an output for each sum"))
}

/// `relu(x) - slope * relu(-x)`.
fn leaky(input: &Value, slope: &Value, chain: &mut Chain, live: Vec<&mut Linear>) -> Result<Value> {
    let slope = Value::real(slope.known()?.clone());
    let [above, below] = relus([input.clone(), binary("Mul", input, &scalar(-1.0), chain)?], chain, live)?;
    binary("Sub", &above, &binary("Mul", &below, &slope, chain)?, chain)
}

/// `lo + relu(x - lo) - relu(x - hi)`, or the simpler form for one bound.
fn clipped(
    input: &Value,
    lo: Option<Value>,
    hi: Option<Value>,
    chain: &mut Chain,
    live: Vec<&mut Linear>,
) -> Result<Value> {
    match (lo, hi) {
        (None, None) => Ok(input.clone()),
        (Some(lo), None) => {
            let [above] = relus([binary("Sub", input, &lo, chain)?], chain, live)?;
            binary("Add", &above, &lo, chain)
        }
        (None, Some(hi)) => {
            let [below] = relus([binary("Sub", &hi, input, chain)?], chain, live)?;
            binary("Sub", &hi, &below, chain)
        }
        (Some(lo), Some(hi)) => {
            let lo = Value::real(zip(lo.known()?, hi.known()?, chain, |lo, hi| lo.min(*hi))?);
            let sums = [binary("Sub", input, &lo, chain)?, binary("Sub", input, &hi, chain)?];
            let [above, beyond] = relus(sums, chain, live)?;
            binary("Add", &binary("Sub", &above, &beyond, chain)?, &lo, chain)
        }
    }
}
