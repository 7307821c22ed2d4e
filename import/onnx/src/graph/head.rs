//! The end of a classifier: operators that turn logits into probabilities and labels.

use super::arithmetic::{binary, product, scalar, transposed};
use super::chain::Chain;
use super::value::{Call, Head, Value, position};
use crate::{Result, fail};

pub const OPERATORS: &[&str] = &[
    "ArgMax",
    "ArrayFeatureExtractor",
    "LinearClassifier",
    "LogSoftmax",
    "Normalizer",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "ZipMap",
];

/// Runs the node, and notes in `classes` any names that it has.
pub fn run(call: &Call, chain: &Chain, classes: &mut Option<Vec<String>>) -> Result<Vec<Value>> {
    let names = ["classlabels_strings", "classlabels_int64s", "classlabels_ints"];
    for attribute in names.into_iter().filter_map(|name| call.attribute(name)) {
        let texts = attribute.strings.iter().map(|text| String::from_utf8_lossy(text).into_owned());
        *classes = Some(texts.chain(attribute.ints.iter().map(i64::to_string)).collect());
    }
    let (logits, head) = match (call.operator(), call.input(0)?) {
        ("ArrayFeatureExtractor", table) => {
            let label = call.input(1)?;
            if !matches!(label, Value::Live(_, Head::Label)) {
                return super::shape::run(call, chain);
            }
            *classes = Some(match table {
                Value::Text(names) => names.clone(),
                _ => table.known()?.iter().map(f64::to_string).collect(),
            });
            return Ok(vec![label.clone()]);
        }
        ("LinearClassifier", input) => return linear_classifier(call, input, chain),
        (_, Value::Live(logits, head)) => (logits, *head),
        _ => fail!("its input is a constant; expected the model's logits"),
    };
    let across_classes = |default| {
        let axis = position(call.int("axis", default), logits.ndim())?;
        let flattens = call.opset < 13 && call.operator() != "ArgMax";
        let covered = if flattens { logits.shape()[axis..].iter().product() } else { logits.shape()[axis] };
        if covered != logits.len() || covered < 2 {
            fail!("it runs along axis {axis} of shape {:?}; expected two or more classes there", logits.shape());
        }
        Ok(())
    };
    let head = match (call.operator(), head) {
        ("ZipMap", _) | ("Normalizer", Head::Sigmoid | Head::Ordered) => head,
        ("ArgMax", _) => across_classes(0).map(|()| Head::Label)?,
        ("Softmax" | "LogSoftmax", _) => {
            across_classes(if call.opset < 13 { 1 } else { -1 }).map(|()| Head::Ordered)?
        }
        ("Sigmoid", Head::None) => Head::Sigmoid,
        ("Tanh", Head::None) => Head::Ordered,
        _ => fail!("it is not supported at this place. {}", super::OTHER_MODELS),
    };
    Ok(vec![Value::Live(logits.clone(), head)])
}

/// scikit-learn's linear models: a label and scores.
fn linear_classifier(call: &Call, input: &Value, chain: &Chain) -> Result<Vec<Value>> {
    let Some(coefficients) = call.floats("coefficients") else { fail!("it has no coefficients") };
    let (coefficients, width) = (coefficients.known()?, input.shape().last().map_or(1, |&width| width.max(1)));
    let weights = Value::real(coefficients.to_shape(vec![coefficients.len() / width, width])?.into_owned());
    let sums = product(input, &transposed(&weights), chain)?;
    let logits = binary("Add", &sums, &call.floats("intercepts").unwrap_or(scalar(0.0)), chain)?.symbols()?;
    Ok(vec![Value::Live(logits.clone(), Head::Label), Value::Live(logits, Head::Ordered)])
}
