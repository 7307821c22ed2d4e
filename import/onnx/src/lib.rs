//! ONNX import, in two steps.
//!
//! [`import`] reads a file into a float graph that keeps the model's structure, and finds the tensor that decisions are
//! made on. [`Imported::quantise`] calibrates that on typical events, and turns it into the integer full model. A model
//! that is only dense layers folds into a [`FloatNetwork`] on the way, whose integer form is the cheapest to prove.
//! A quantised [`Student`] needs no calibration, and becomes integers exactly or not at all.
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

mod dense;
mod exact;
mod file;
mod float;
mod head;
mod imported;
mod integer;
pub mod proto;
mod read;

pub use dense::{Activation, Dense, FloatNetwork, Quantiser, is_own};
pub use exact::{Exact, Student};
pub use file::split_output;
pub use head::Outputs;
pub use imported::{Imported, import};
pub use integer::Quantised;
pub use read::Input;

/// The largest model file, and the most external data.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// The most weights in a network, after folding.
pub const MAX_WEIGHTS: usize = 1 << 27;

/// The way out for a model that cannot be imported.
const OTHER_MODELS: &str =
    "For any other model, save its outputs on the events and use `build --scores FILE` in place of --model";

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

impl From<phaze_net::Error> for Error {
    fn from(error: phaze_net::Error) -> Self {
        Self(error.to_string())
    }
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
