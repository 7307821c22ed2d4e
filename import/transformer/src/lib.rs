//! Decoder-only transformers in Hugging Face's GPT-2 and Llama layouts.
//!
//! A [`Transformer`] is read from and written to a folder of `config.json` and safetensors files,
//! and runs in float32. Its parts are public, so that they can be rearranged. Values inside it
//! have a row per unit and a column per token. Its [`Outline`] turns it into an integer graph, which can be proved.
//! Both forms follow one description of the forward pass.
//!
//! ```
//! use ndarray::array;
//! use phaze_transformer::{Family, Shape, Transformer};
//!
//! let shape = Shape { blocks: 2, width: 16, heads: 4, groups: 2, head_width: 4, neurons: 24 };
//! let model = Transformer::random(&mut phaze_net::random::seeded(1), Family::Llama, shape, 50, true);
//! let folder = tempfile::tempdir()?;
//! model.save(folder.path())?;
//!
//! let tokens = array![[3, 1, 4, 1, 5]];
//! assert_eq!(Transformer::load(folder.path())?.logits(tokens.view()), model.logits(tokens.view()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod float;
mod integer;
mod model;
mod pass;
mod random;
mod store;
mod stream;
mod tensors;

pub use float::{Cache, product};
pub use integer::{Generated, Lowered, Outline, Span};
pub use model::{Activation, Attention, Block, Family, FeedForward, Linear, Norm, Positions, Shape, Transformer};
pub use pass::{Part, Site};
pub use store::{MODEL_FILES, TOKENIZER_FILES};
pub use stream::Sublayer;

/// The most weights in a model: 8 GiB in float32.
pub const MAX_WEIGHTS: usize = 1 << 31;

/// A model that cannot be read, written or made into a graph. The message says why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::Error(format!($($message)+))) };
}
pub(crate) use fail;

/// The same, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::fail!($($message)+);
        }
    };
}
pub(crate) use require;

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Puts a file's name before the cause of an error.
fn at<E: std::fmt::Display>(path: &std::path::Path) -> impl Fn(E) -> Error {
    move |cause| Error(format!("{}: {cause}", path.display()))
}
