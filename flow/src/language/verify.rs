//! Checks the certificate of a language model.

use std::path::Path;

use anyhow::Result;
use phaze_events::Source;
use phaze_files::Pin;
use phaze_language::Statement;
use phaze_net::Digest;
use phaze_transformer::{Family, Shape};
use serde::Serialize;

use super::{folder::Certificate, prompt};

/// What a valid certificate shows.
#[derive(Clone, Debug, Serialize)]
pub struct Continuation {
    /// The tokens that were given.
    pub prompt: Vec<u32>,
    /// Those that the model chose after them.
    pub tokens: Vec<u32>,
    /// The commitment to the model, which is the same for every prompt.
    pub commitment: Digest,
    /// The model's family.
    pub family: Family,
    /// Its declared sizes.
    pub shape: Shape,
    /// Whether the proofs hide the weights, as they always do for a language model.
    pub hiding: bool,
    /// The security of the proofs, in bits.
    pub security_bits: u32,
}

impl From<&Statement> for Continuation {
    fn from(statement: &Statement) -> Self {
        Self {
            prompt: statement.prompt.clone(),
            tokens: statement.tokens.clone(),
            commitment: statement.commitment(),
            family: statement.outline.family,
            shape: statement.outline.shape,
            hiding: true,
            security_bits: phaze_hiding::SECURITY_BITS,
        }
    }
}

/// What `verify` found.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// Whether every check passed.
    pub valid: bool,
    /// What failed.
    pub problems: Vec<String>,
    /// What the proofs show, if they hold.
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
}

/// Checks the certificate in `folder`, and that it has any expected `commitment` and `prompt`.
pub fn verify(folder: &Path, commitment: Option<Digest>, prompt: Option<&Source>) -> Result<Verdict> {
    let prompt = prompt.map(prompt::read).transpose()?;
    let pin = Pin::new(folder)?;
    let read = Certificate::read(folder);
    pin.check()?;
    let proven = read.and_then(|Certificate { statement, registration, proof }| {
        statement.verify(&registration, &proof)?;
        Ok(Continuation::from(&statement))
    });
    let problems = match &proven {
        Err(error) => vec![format!("{error:#}")],
        Ok(found) => {
            let model = commitment.filter(|&expected| expected != found.commitment);
            let model = model.map(|expected| format!("the commitment is {}; expected {expected}", found.commitment));
            let prompt = prompt.filter(|expected| *expected != found.prompt);
            model.into_iter().chain(prompt.map(|_| "the proven prompt is not the one that was given".into())).collect()
        }
    };
    Ok(Verdict { valid: problems.is_empty(), problems, continuation: proven.ok() })
}
