//! `prove` and `verify` for a language model's next tokens.

mod folder;
mod prompt;
mod prove;
mod verify;

use std::path::Path;

pub use folder::is_certificate;
pub use prove::{Proved, Request, prove};
pub use verify::{Continuation, Verdict, verify};

/// Whether `folder` looks like a language model's.
pub fn is_model(folder: &Path) -> bool {
    phaze_transformer::Transformer::is_in(folder) && !crate::Trigger::is_at(folder)
}
