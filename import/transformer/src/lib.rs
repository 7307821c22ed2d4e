//! Decoder-only transformers in Hugging Face's GPT-2 and Llama layouts.
//!
//! A [`Transformer`] is read from and written to a folder of `config.json` and safetensors files,
//! and runs in float32. Its parts are public, so that they can be rearranged. Values inside it
//! have a row per unit and a column per token.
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
mod forward;
mod model;
mod random;
mod store;
mod stream;
mod tensors;

pub use forward::{BlockTrace, Cache, Trace, product};
pub use model::{Activation, Attention, Block, Family, FeedForward, Linear, Norm, Positions, Shape, Transformer};
pub use store::{MODEL_FILES, TOKENIZER_FILES};
pub use stream::Sublayer;

/// The most weights in a model: 8 GiB in float32.
pub const MAX_WEIGHTS: usize = 1 << 31;

/// Puts a file's name before the cause of an error.
fn at<E: std::fmt::Display>(path: &std::path::Path) -> impl Fn(E) -> anyhow::Error {
    move |cause| anyhow::anyhow!("{}: {cause}", path.display())
}
