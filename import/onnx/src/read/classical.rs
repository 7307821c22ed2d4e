//! scikit-learn's preprocessing and linear models.

use itertools::Itertools;

use super::{
    call::{Call, Family, Value},
    tensor::Element,
};
use crate::float::{Function, Op, Reduction, Term};
use crate::{Error, Result, fail, head};

pub const FAMILY: Family = Family {
    operators: &[
        "Binarizer threshold",
        "FeatureVectorizer inputdimensions",
        "Imputer imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
        "LabelEncoder default_float default_int64 default_string keys_floats keys_int64s values_floats values_int64s \
         values_strings",
        "LinearClassifier classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform",
        "LinearRegressor coefficients intercepts post_transform targets",
        "OneHotEncoder cats_int64s zeros",
        "Scaler offset scale",
        "ZipMap classlabels_int64s classlabels_strings",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let x = call.input(0)?;
    let term = match call.operator() {
        "Binarizer" => x.at_most(call.float("threshold", 0.0))?.complement()?,
        "FeatureVectorizer" => {
            let widths = call.lengths("inputdimensions", usize::MAX)?;
            let part = |(part, width): (Term<'a>, usize)| {
                let rows = part.with_rank(2)?.joined_from(1)?;
                rows.spread(1, width, |at| Some(at).filter(|&at| at < rows.shape()[1]), 0.0)
            };
            Term::concatenate(&call.all().into_iter().zip(widths).map(part).collect::<Result<Vec<_>>>()?, 1)?
        }
        "Imputer" => {
            let (marker, fills) = match call.value(0)?.element.is_whole() {
                true => (call.int("replaced_value_int64", 0) as f64, call.numbers("imputed_value_int64s")?),
                false => (call.float("replaced_value_float", 0.0), call.numbers("imputed_value_floats")?),
            };
            // No event holds a NaN.
            return call.gives(if marker.is_nan() { x } else { x.equals(marker)?.select(fills, x)? });
        }
        "LabelEncoder" => return encoded(call, x),
        "LinearClassifier" => {
            let sums = linear(call, x)?;
            let binary = sums.node().columns() == 1;
            return classify(call, if binary { opposed(sums)? } else { sums });
        }
        "LinearRegressor" => transformed(call, linear(call, x)?)?,
        "OneHotEncoder" => {
            let whole = x.apply(Function::Truncate)?.reshape(&[x.shape(), vec![1]].concat())?;
            whole.equals(call.numbers("cats_int64s")?)?
        }
        "Scaler" => x.minus(call.numbers_or("offset", 0.0)?)?.times(call.numbers_or("scale", 1.0)?)?,
        _ => {
            note_classes(call);
            x
        }
    };
    Ok(vec![Value::new(term, Element::FLOAT)])
}

/// The value of the key that `x` equals. For a classifier's label, the values are the classes' names.
fn encoded<'a>(call: &Call<'a>, x: Term<'a>) -> Result<Vec<Value<'a>>> {
    let both = |kind: &str| {
        Ok::<_, Error>([call.numbers(&format!("{kind}_floats"))?, call.numbers(&format!("{kind}_int64s"))?].concat())
    };
    let (keys, values, is_whole) = (both("keys")?, both("values")?, call.attribute("values_floats").is_none());
    let element = if is_whole { Element::INT64 } else { Element::FLOAT };
    if head::scores_of_label(x).is_some() && keys.iter().copied().eq((0..keys.len()).map(|key| key as f64)) {
        let names = call.texts("values_strings").into_iter().chain(values.iter().map(f64::to_string));
        call.context.classes.replace(Some(names.collect()));
        return Ok(vec![Value::new(x, element)]);
    }
    if keys.len() != values.len() || !keys.iter().map(|key| key.to_bits()).all_unique() {
        fail!("it needs a number for each of its keys, which must differ");
    }
    let default = if is_whole { call.int("default_int64", -1) as f64 } else { call.float("default_float", 0.0) };
    let hot = x.reshape(&[x.shape(), vec![1]].concat())?.equals(keys)?;
    let found = hot.times(call.term(values).minus(default)?)?.sum(&[x.rank()])?;
    Ok(vec![Value::new(found.reshape(&x.shape())?.plus(default)?, element)])
}

fn linear<'a>(call: &Call<'a>, x: Term<'a>) -> Result<Term<'a>> {
    let (weights, width) = (call.term(call.numbers("coefficients")?), x.node().columns().max(1));
    if weights.size() == 0 {
        fail!("it has no coefficients");
    }
    let sums = x.with_rank(2)?.matmul(weights.reshape(&[weights.size() / width, width])?.transposed()?)?;
    sums.plus(call.numbers_or("intercepts", 0.0)?)
}

/// The scores of two classes, from a column with that of the second.
pub fn opposed(score: Term) -> Result<Term> {
    Term::concatenate(&[score.times(-1.0)?, score], score.rank() - 1)
}

/// The classes that the node names, which become the model's.
pub fn note_classes(call: &Call) -> Vec<String> {
    let numbers = ["classlabels_int64s", "classlabels_ints"].into_iter().filter_map(|name| call.attribute(name));
    let names =
        call.texts("classlabels_strings").into_iter().chain(numbers.flat_map(|list| &list.ints).map(i64::to_string));
    let names = names.collect_vec();
    call.context.classes.replace(Some(names.clone()));
    names
}

/// A classifier's outputs, from a row of `scores` for each event: the label, and the scores after `post_transform`.
pub fn classify<'a>(call: &Call<'a>, scores: Term<'a>) -> Result<Vec<Value<'a>>> {
    let numbers = note_classes(call).into_iter().enumerate().map(|(index, name)| name.parse().unwrap_or(index as f64));
    let numbers = call.term(numbers.map(|number: f64| if number.is_finite() { number } else { 0.0 }).collect_vec());
    let winner = scores.reduce(Reduction::ArgMax, &[scores.rank() - 1])?;
    let label = winner.then(Op::Lookup, &[numbers.reshape(&[numbers.size(), 1])?])?.flat()?;
    Ok(vec![Value::new(label, Element::INT64), Value::new(transformed(call, scores)?, Element::FLOAT)])
}

/// Rows of `scores` after the node's `post_transform`, which is a text or, in the newest trees, a number.
pub fn transformed<'a>(call: &Call, scores: Term<'a>) -> Result<Term<'a>> {
    match (call.text("post_transform", "").as_str(), call.int("post_transform", 0)) {
        ("SOFTMAX", _) | ("", 1) => scores.then(Op::Softmax(scores.rank() - 1), &[]),
        ("LOGISTIC", _) | ("", 2) => scores.apply(Function::Sigmoid),
        ("NONE", _) | ("", 0) => Ok(scores),
        _ => call.refuse("post_transform"),
    }
}
