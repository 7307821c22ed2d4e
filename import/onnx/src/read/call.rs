//! An ONNX node that is about to be read, with its inputs.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;

use super::tensor::{self, Element};
use crate::float::{Builder, Operand, Tensor, Term};
use crate::{Error, OTHER_MODELS, Result, fail, proto};

/// A tensor for a batch of one event.
#[derive(Clone)]
pub struct Value<'a> {
    pub term: Term<'a>,
    pub element: Element,
    /// The texts, if it is a constant list of them. The term then holds their positions.
    pub texts: Option<Rc<[String]>>,
}

impl<'a> Value<'a> {
    pub fn new(term: Term<'a>, element: Element) -> Self {
        Self { term, element, texts: None }
    }

    /// A constant of the model at `model`.
    pub fn load(builder: &'a Builder, stored: &proto::Tensor, model: &Path) -> Result<Self> {
        let element = Element(stored.data_type.into());
        let texts = stored.string_data.iter().map(|text| String::from_utf8_lossy(text).into_owned());
        let texts = (element == Element::STRING).then(|| texts.collect());
        Ok(Self { term: builder.term(tensor::load(stored, model)?), element, texts })
    }
}

/// What all nodes of a model share.
pub struct Context<'a> {
    pub builder: &'a Builder,
    /// The model's file.
    pub path: &'a Path,
    pub opset: i64,
    /// A batch size in the file that counts as one.
    pub batch: i64,
    /// The classes' names, as the newest node that has them gives them.
    pub classes: RefCell<Option<Vec<String>>>,
}

pub struct Call<'a> {
    pub context: &'a Context<'a>,
    pub node: &'a proto::Node,
    /// An optional input that is left out is `None`.
    pub inputs: Vec<Option<Value<'a>>>,
}

/// Operators that are read alike.
pub struct Family {
    /// Each operator's name, and then those of the attributes that are understood.
    pub operators: &'static [&'static str],
    pub read: for<'a> fn(&Call<'a>) -> Result<Vec<Value<'a>>>,
}

impl<'a> Call<'a> {
    pub fn operator(&self) -> &'a str {
        &self.node.op_type
    }

    pub fn term(&self, operand: impl Operand) -> Term<'a> {
        self.context.builder.term(operand)
    }

    /// The result of a node whose one output has the type of its first input.
    pub fn gives(&self, term: Term<'a>) -> Result<Vec<Value<'a>>> {
        Ok(vec![Value::new(term, self.value(0)?.element)])
    }

    pub fn value(&self, index: usize) -> Result<&Value<'a>> {
        let value = self.inputs.get(index).and_then(Option::as_ref);
        value.ok_or_else(|| Error(format!("input {index} is missing; export the model again")))
    }

    pub fn input(&self, index: usize) -> Result<Term<'a>> {
        Ok(self.value(index)?.term)
    }

    pub fn optional(&self, index: usize) -> Option<Term<'a>> {
        self.input(index).ok()
    }

    /// Input `index`, or else a constant.
    pub fn input_or(&self, index: usize, default: impl Operand) -> Term<'a> {
        self.optional(index).unwrap_or_else(|| self.term(default))
    }

    /// All inputs that are given.
    pub fn all(&self) -> Vec<Term<'a>> {
        self.inputs.iter().flatten().map(|value| value.term).collect()
    }

    /// The values of input `index`, which must be a constant.
    pub fn known(&self, index: usize) -> Result<Tensor> {
        let live = || Error(format!("input {index} depends on the event; expected a constant. {OTHER_MODELS}"));
        self.input(index)?.known().ok_or_else(live)
    }

    /// Input `index`, which must be a constant.
    pub fn constant(&self, index: usize) -> Result<Term<'a>> {
        self.known(index).and_then(|_| self.input(index))
    }

    pub fn attribute(&self, name: &str) -> Option<&'a proto::Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.int(name, 0) != 0
    }

    pub fn float(&self, name: &str, default: f32) -> f64 {
        self.attribute(name).map_or(default, |attribute| attribute.f).into()
    }

    /// The numbers of a list or a tensor in the attribute `name`, or else in `name_as_tensor`. They may be none.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let Some(attribute) = self.attribute(name).or_else(|| self.attribute(&format!("{name}_as_tensor"))) else {
            return Ok(Vec::new());
        };
        Ok(match &attribute.t {
            Some(stored) => tensor::load(stored, self.context.path)?.into_iter().collect(),
            None => {
                attribute.floats.iter().map(|&x| x.into()).chain(attribute.ints.iter().map(|&x| x as f64)).collect()
            }
        })
    }

    /// Like [`Call::numbers`], as a term that is `default` if there are none.
    pub fn numbers_or(&self, name: &str, default: f64) -> Result<Term<'a>> {
        let numbers = self.numbers(name)?;
        Ok(if numbers.is_empty() { self.term(default) } else { self.term(numbers) })
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        let texts = self.attribute(name).into_iter().flat_map(|attribute| &attribute.strings);
        texts.map(|text| String::from_utf8_lossy(text).into_owned()).collect()
    }

    pub fn text(&self, name: &str, default: &str) -> String {
        self.attribute(name).map_or(default.into(), |attribute| String::from_utf8_lossy(&attribute.s).into_owned())
    }

    /// The error for a value of the attribute `name` that cannot be imported.
    pub fn refuse<T>(&self, name: &str) -> Result<T> {
        let text = Some(self.text(name, "")).filter(|text| !text.is_empty());
        let value = text.map_or(String::new(), |text| format!(" {text:?}"));
        fail!("its `{name}`{value} is not supported. {OTHER_MODELS}")
    }

    /// Integers that old opsets hold in the attribute `name`, and new ones in input `index`.
    pub fn ints(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        match self.optional(index) {
            Some(_) => Ok(Some(self.known(index)?.iter().map(|&value| value as i64).collect())),
            None => Ok(self.attribute(name).map(|attribute| attribute.ints.clone())),
        }
    }

    /// Like [`Call::ints`], for integers that must be there.
    pub fn required(&self, name: &str, index: usize) -> Result<Vec<i64>> {
        self.ints(name, index)?.ok_or_else(|| Error(format!("{name:?} is missing; export the model again")))
    }

    /// Like [`Call::required`], for lengths.
    pub fn lengths(&self, name: &str, index: usize) -> Result<Vec<usize>> {
        let length =
            |length: i64| usize::try_from(length).map_err(|_| Error(format!("{name:?} has the length {length}")));
        self.required(name, index)?.into_iter().map(length).collect()
    }

    /// Like [`Call::ints`], for axes of a tensor of `rank`.
    pub fn axes(&self, index: usize, rank: usize) -> Result<Option<Vec<usize>>> {
        self.ints("axes", index)?
            .map(|axes| axes.into_iter().map(|axis| position(axis, rank)).try_collect())
            .transpose()
    }

    /// The axis of the first input that the attribute `axis` names.
    pub fn axis(&self, default: i64) -> Result<usize> {
        position(self.int("axis", default), self.input(0)?.rank())
    }

    /// The one number of input `index`, if that is given.
    pub fn scalar(&self, index: usize) -> Result<Option<f64>> {
        let Some(input) = self.optional(index) else { return Ok(None) };
        self.known(index)?;
        input.number().map(Some).ok_or_else(|| Error(format!("input {index} must be one number")))
    }

    /// Input `index` in a shape that broadcasts along `axis` of a tensor of `rank`.
    pub fn along(&self, index: usize, axis: usize, rank: usize) -> Result<Term<'a>> {
        let input = self.input(index)?;
        match input.size() {
            1 => input.reshape(&[]),
            length => input.reshape(&[vec![length], vec![1; rank.saturating_sub(axis + 1)]].concat()),
        }
    }
}

/// `index` among `length` places, where negative ones count from the end.
pub fn position(index: i64, length: usize) -> Result<usize> {
    let position = usize::try_from(if index < 0 { index + length as i64 } else { index }).ok();
    position.filter(|&position| position < length).ok_or_else(|| Error(format!("index {index} is not below {length}")))
}
