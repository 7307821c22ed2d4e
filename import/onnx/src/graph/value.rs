//! What flows along a graph's edges, and a node with its inputs.

use ndarray::{ArcArray, IxDyn};

use super::OTHER_MODELS;
use super::linear::Linear;
use crate::{Error, Result, fail, proto};

pub type Tensor<T> = ArcArray<T, IxDyn>;

/// What has been applied to the logits, without changing the decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    None,
    /// A logistic function of each logit.
    Sigmoid,
    /// Any other function that keeps the logits' order.
    Ordered,
    /// The winning class.
    Label,
}

/// A tensor for a batch of one event.
#[derive(Clone, Debug)]
pub enum Value {
    /// A constant; `whole` if its type is an integer's.
    Known { values: Tensor<f64>, whole: bool },
    /// A function of the event.
    Live(Tensor<Linear>, Head),
    /// Class names.
    Text(Vec<String>),
}

impl Value {
    pub fn real(values: impl Into<Tensor<f64>>) -> Self {
        Self::Known { values: values.into(), whole: false }
    }

    pub fn list(values: impl IntoIterator<Item = f64>, whole: bool) -> Self {
        Self::Known { values: ArcArray::from_iter(values).into_dyn(), whole }
    }

    pub fn live(symbols: impl Into<Tensor<Linear>>) -> Self {
        Self::Live(symbols.into(), Head::None)
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Known { values, .. } => values.shape(),
            Self::Live(symbols, _) => symbols.shape(),
            Self::Text(_) => &[],
        }
    }

    pub fn known(&self) -> Result<&Tensor<f64>> {
        match self {
            Self::Known { values, .. } => Ok(values),
            _ => fail!("an input that must be a constant depends on the event. {OTHER_MODELS}"),
        }
    }

    /// The value as affine functions, constants included.
    pub fn symbols(&self) -> Result<Tensor<Linear>> {
        match self {
            Self::Known { values, .. } => Ok(values.mapv(Linear::constant).into()),
            Self::Live(symbols, Head::None) => Ok(symbols.clone()),
            _ => fail!("it computes with probabilities or labels, which only the model's end may hold. {OTHER_MODELS}"),
        }
    }
}

/// A node that is about to run.
pub struct Call<'a> {
    pub node: &'a proto::Node,
    /// An optional input that is left out is `None`.
    pub inputs: Vec<Option<Value>>,
    pub opset: i64,
    /// The batch size that the file declares, which counts as one.
    pub batch: i64,
}

impl Call<'_> {
    pub fn operator(&self) -> &str {
        &self.node.op_type
    }

    pub fn optional(&self, index: usize) -> Option<&Value> {
        self.inputs.get(index)?.as_ref()
    }

    pub fn input(&self, index: usize) -> Result<&Value> {
        self.optional(index).ok_or_else(|| Error(format!("input {index} is missing; export the model again")))
    }

    pub fn attribute(&self, name: &str) -> Option<&proto::Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn float(&self, name: &str, default: f32) -> f64 {
        self.attribute(name).map_or(default, |attribute| attribute.f).into()
    }

    pub fn floats(&self, name: &str) -> Option<Value> {
        Some(Value::list(self.attribute(name)?.floats.iter().map(|&value| value.into()), false))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.attribute(name).map(|attribute| String::from_utf8_lossy(&attribute.s).to_uppercase())
    }

    /// Integers that old opsets hold in the attribute `name`, and new ones in input `index`.
    pub fn ints(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        match self.optional(index) {
            Some(value) => Ok(Some(value.known()?.iter().map(|&value| value as i64).collect())),
            None => Ok(self.attribute(name).map(|attribute| attribute.ints.clone())),
        }
    }

    /// Like [`Call::ints`], for integers that must be there.
    pub fn required(&self, name: &str, index: usize) -> Result<Vec<i64>> {
        self.ints(name, index)?.ok_or_else(|| Error(format!("{name:?} is missing; export the model again")))
    }

    /// The one number of input `index`, if that is given.
    pub fn scalar(&self, index: usize) -> Result<Option<f64>> {
        let Some(values) = self.optional(index).map(Value::known).transpose()? else { return Ok(None) };
        match values.first() {
            Some(first) if values.iter().all(|value| value == first) => Ok(Some(*first)),
            _ => fail!("input {index} must be one number"),
        }
    }
}

/// `index` among `length` places, where negative ones count from the end.
pub fn position(index: i64, length: usize) -> Result<usize> {
    let position = usize::try_from(if index < 0 { index + length as i64 } else { index }).ok();
    position.filter(|&position| position < length).ok_or_else(|| Error(format!("index {index} is not below {length}")))
}
