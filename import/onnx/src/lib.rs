//! ONNX import and quantisation of dense networks.
//!
//! [`import`] runs a graph on symbols in place of numbers, so scaling, normalisation, shape
//! plumbing and skip connections fold away wherever they stand. What is left is a
//! [`FloatNetwork`]. [`Imported::quantise`] turns that into the integer full model.
//!
//! ```
//! use ndarray::array;
//! use phaze_net::{Feature, Format};
//! use phaze_onnx::{Dense, FloatNetwork};
//!
//! let hidden = Dense::relu(array![[1.0, -1.0], [-1.0, 1.0]], array![0.0, 0.0]);
//! let logit = Dense::linear(array![[1.0, 1.0]], array![-0.5]);
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("distance.onnx");
//! std::fs::write(&path, FloatNetwork { layers: vec![hidden, logit] }.to_onnx())?;
//!
//! let features = vec![Feature { name: None, format: Format::fixed(12, 4, true)? }; 2];
//! let quantised = phaze_onnx::import(&path)?.quantise(features, &[0.0, 0.25, 2.0, 0.5, -1.0, 1.0], None)?;
//! assert_eq!(quantised.float_agreement, 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod export;
mod float;
mod graph;
mod integer;
pub mod proto;

use std::path::Path;

pub use export::is_own;
pub use float::{Activation, Dense, FloatNetwork, Quantiser};
pub use integer::Quantised;
use prost::Message;

/// The largest model file, and the most external data.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// The most weights in a network, after folding.
pub const MAX_WEIGHTS: usize = 1 << 27;

/// A model that cannot be imported or quantised. The message says why, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::Error(format!($($message)+))) };
}
pub(crate) use fail;

/// A model as it was understood.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    /// Maps the features to the logits.
    pub network: FloatNetwork,
    /// The classes' names, if the file has them: one per logit, or two for a single logit, of
    /// which the second is the class of a logit that is not negative.
    pub classes: Option<Vec<String>>,
    /// The weights in the file's matrix products, if all of them can be found. The network's differ:
    /// linear layers fold into their neighbours, and skip connections and leaky ReLUs widen layers.
    pub declared_macs: Option<usize>,
    /// Whether the file has QONNX quantisers.
    pub trained_quantisers: bool,
    /// The exporter, the opset, and what was folded or dropped, a sentence each.
    pub notes: Vec<String>,
}

impl From<FloatNetwork> for Imported {
    fn from(network: FloatNetwork) -> Self {
        let trained_quantisers = network.layers.iter().any(|layer| layer.quantiser().is_some());
        Self { network, classes: None, declared_macs: None, trained_quantisers, notes: Vec::new() }
    }
}

/// Reads the ONNX or QONNX file at `path`. External data must lie in its folder.
pub fn import(path: impl AsRef<Path>) -> Result<Imported> {
    let path = path.as_ref();
    let model = read(path).and_then(|model| graph::interpret(model, path));
    model.map_err(|error| Error(format!("{}: {error}", path.display())))
}

fn read(path: &Path) -> Result<proto::Model> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        fail!("it is a folder or a pipe; expected an ONNX file");
    }
    if metadata.len() > MAX_FILE_BYTES {
        fail!("it has {} bytes; the limit is {MAX_FILE_BYTES}. {}", metadata.len(), graph::OTHER_MODELS);
    }
    let bytes = prost::bytes::Bytes::from(std::fs::read(path)?);
    let cause = match &bytes[..] {
        [] => "the file is empty",
        [b'P', b'K', ..] | [0x80, 2..=5, ..] | [0x89, b'H', b'D', b'F', ..] => "it is a training framework's own file",
        _ => "it is cut short, damaged or of another format",
    };
    let model = proto::Model::decode(bytes).ok().filter(|model| model.graph.is_some());
    model.ok_or_else(|| Error(format!("{cause}; expected ONNX. Export it with torch.onnx, tf2onnx or skl2onnx")))
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<ndarray::ShapeError> for Error {
    fn from(_: ndarray::ShapeError) -> Self {
        Self("the tensors' shapes do not fit together".into())
    }
}
