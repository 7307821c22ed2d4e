//! Events, scores and functions, as `phaze/_data.py` hands them over.

use std::{path::PathBuf, sync::Arc};

use phaze_flow::{self as flow, Feature, Lent, Values};
use pyo3::{
    buffer::{Element, PyBuffer},
    exceptions::PyValueError,
    prelude::*,
    types::{PyByteArray, PyList},
};

use crate::caller::Caller;

/// The memory of a NumPy array, which is read in place.
struct Buffer<T>(PyBuffer<T>);

impl<T: Element> AsRef<[T]> for Buffer<T> {
    #[allow(unsafe_code, reason = "no safe call lends a buffer to another thread")]
    fn as_ref(&self) -> &[T] {
        // SAFETY: the buffer is aligned, and keeps its memory in place while it is held. As for NumPy's own functions
        // that release the GIL, the user must not write to the array meanwhile.
        self.0.as_slice_ptr().map_or(&[], |values| unsafe { values.as_ref() })
    }
}

fn lend<T: Element + Send + Sync + 'static>(values: &Bound<PyAny>) -> PyResult<Lent<T>> {
    Ok(Arc::new(Buffer(PyBuffer::get(values)?)))
}

fn values(values: &Bound<PyAny>) -> PyResult<Values> {
    if let Ok(texts) = values.cast::<PyList>() {
        return Ok(Values::Text(Arc::new(texts.extract::<Vec<String>>()?)));
    }
    let numbers = lend(values).map(Values::F32).or_else(|_| lend(values).map(Values::F64));
    numbers
        .or_else(|_| lend(values).map(Values::I32))
        .map_err(|_| PyValueError::new_err("expected float32, float64 or int32"))
}

fn offsets(offsets: &Bound<PyAny>) -> PyResult<Option<Vec<usize>>> {
    (!offsets.is_none()).then(|| PyBuffer::get(offsets)?.to_vec(offsets.py())).transpose()
}

#[derive(FromPyObject)]
pub struct Array {
    name: Option<String>,
    #[pyo3(from_py_with = values)]
    values: Values,
    shape: Vec<usize>,
    #[pyo3(from_py_with = offsets)]
    offsets: Option<Vec<usize>>,
}

#[derive(FromPyObject)]
pub enum Data {
    File(PathBuf),
    Memory { name: String, arrays: Vec<Array> },
}

impl From<Data> for flow::Data {
    fn from(data: Data) -> Self {
        let array = |Array { name, values, shape, offsets }| flow::Array { name, values, shape, offsets };
        match data {
            Data::File(file) => Self::File(file),
            Data::Memory { name, arrays } => Self::Memory { name, arrays: arrays.into_iter().map(array).collect() },
        }
    }
}

#[derive(FromPyObject)]
pub enum Beside {
    /// A file or a column, as on the command line.
    Named(String),
    Apart(Data),
}

impl From<Beside> for flow::Beside {
    fn from(beside: Beside) -> Self {
        match beside {
            Beside::Named(text) => text.as_str().into(),
            Beside::Apart(data) => Self::Apart(data.into()),
        }
    }
}

#[derive(FromPyObject)]
pub struct Source {
    parts: Vec<Data>,
    columns: Vec<String>,
    labels: Option<Beside>,
    weights: Option<Beside>,
    raw: bool,
}

impl From<Source> for flow::Source {
    fn from(Source { parts, columns, labels, weights, raw }: Source) -> Self {
        Self { columns, labels: labels.map(Into::into), weights: weights.map(Into::into), raw, ..Self::new(parts) }
    }
}

#[derive(FromPyObject)]
pub enum Scorer {
    Table(Data),
    Function { name: String, call: Py<PyAny> },
}

impl Scorer {
    /// The scorer of a step whose `caller` runs any function.
    pub fn run_by(self, caller: &Caller) -> flow::Scorer {
        match self {
            Self::Table(data) => flow::Scorer::Table(data.into()),
            Self::Function { name, call } => {
                flow::Scorer::Function(Arc::new(Function { name, call: call.into(), caller: caller.clone() }))
            }
        }
    }
}

/// An ONNX file, or any other model by its scores.
#[derive(FromPyObject)]
pub enum Teacher {
    Model { onnx: PathBuf },
    Scores(Scorer),
}

impl Teacher {
    pub fn run_by(self, caller: &Caller) -> anyhow::Result<flow::Teacher> {
        match self {
            Self::Model { onnx } => flow::Onnx::open(&onnx).map(flow::Teacher::Model),
            Self::Scores(scorer) => Ok(flow::Teacher::Scores(scorer.run_by(caller))),
        }
    }
}

struct Function {
    name: String,
    call: Arc<Py<PyAny>>,
    caller: Caller,
}

impl flow::Function for Function {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn scores(&self, values: Vec<f32>, shape: Vec<usize>, features: &[Feature]) -> anyhow::Result<flow::Data> {
        let names: Option<Vec<String>> = features.iter().map(|feature| feature.name.clone()).collect();
        let (call, bytes): (_, Vec<u8>) = (self.call.clone(), values.into_iter().flat_map(f32::to_ne_bytes).collect());
        Ok(self
            .caller
            .ask(move |py| call.bind(py).call1((PyByteArray::new(py, &bytes), shape, names))?.extract::<Data>())
            .into())
    }
}
