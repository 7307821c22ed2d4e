//! Certifies a language model's next tokens.

use std::{io::ErrorKind, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_hiding::MAX_PROOF_BYTES;
use phaze_language::Sealed;
use phaze_net::Graph;
use phaze_transformer::{Generated, Outline, Span, Transformer};
use phaze_trigger::files::KEY;
use serde::Serialize;

use super::{Continuation, folder::Certificate, prompt};
use crate::{
    Progress, key,
    output::{self, Folder, Kind, OutputFile},
};

/// What to certify.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A Hugging Face folder.
    pub model: &'a Path,
    /// One row of token numbers.
    pub prompt: &'a Source,
    /// How many tokens the model chooses.
    pub tokens: usize,
    /// The key's file, if that is not the one in the model's folder.
    pub key: Option<&'a Path>,
}

/// What `prove` certified.
#[derive(Clone, Debug, Serialize)]
pub struct Proved {
    /// What the certificate shows.
    #[serde(flatten)]
    pub continuation: Continuation,
    /// How many of the tokens the float model would not have chosen in their place.
    pub departures: usize,
    /// Whether the registration of the weights came from an earlier run.
    pub reused_registration: bool,
    /// The size of the tokens' proof.
    pub proof_bytes: usize,
    /// The time that it all took.
    pub seconds: f64,
}

/// Writes to `out` the certificate of the model's greedy continuation of the prompt.
pub fn prove(request: Request, out: &Path, progress: &dyn Progress) -> Result<Proved> {
    let (start, named) = (Instant::now(), || request.model.display().to_string());
    let key = request.key.map_or_else(|| request.model.join(KEY), Path::to_owned);
    output::check(out, &[output::input_files(request.prompt), vec![request.model.into(), key.clone()]].concat())?;
    let published = phaze_files::resolve(&key)?.starts_with(phaze_files::resolve(out)?);
    ensure!(!published, "the key would lie in the certificate, which is for others to read; name another with --key");
    let (folder, prompt) = (Folder::new(out, Kind::Continuation)?, prompt::read(request.prompt)?);

    progress.step("Reading the model");
    let model = Transformer::load(request.model)?;
    progress.step("Choosing the tokens");
    let outline = Outline::of(&model, Span { prompt: prompt.len(), tokens: request.tokens }).with_context(named)?;
    let Generated { graph, trace, tokens, departures, .. } =
        outline.generate(&model, &prompt, request.tokens).with_context(named)?;
    drop(model);

    let (sealed, registration, reused_registration) = register(outline, graph, &key, progress)?;
    progress.step("Proving the tokens");
    let (statement, proof) = sealed.prove(&prompt, &tokens, &trace).with_context(named)?;
    statement.verify_tokens(&proof)?;
    let (continuation, proof_bytes) = (Continuation::from(&statement), proof.len());
    Certificate { statement, registration, proof }.write(folder)?;
    Ok(Proved { continuation, departures, reused_registration, proof_bytes, seconds: start.elapsed().as_secs_f64() })
}

/// Seals the weights, and gives their registration and whether that is an earlier one. Both take longer than a
/// prompt's proof, so a file beside the `key` keeps what a later run can use. It holds no secret.
fn register(outline: Outline, graph: Graph, key: &Path, progress: &dyn Progress) -> Result<(Sealed, Vec<u8>, bool)> {
    let path = key.with_added_extension("registration");
    let kept = match phaze_files::read(&path, 4 * MAX_PROOF_BYTES as u64) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        kept => kept.with_context(|| path.display().to_string())?,
    };
    // What is damaged or of other weights is made again.
    let (leaves, earlier): (&[u8], &[u8]) = postcard::from_bytes(&kept).unwrap_or_default();
    progress.step("Sealing the weights");
    let sealed = Sealed::new(outline, &graph, &key::read_or_make(key)?, leaves)?;
    if sealed.has(earlier) {
        return Ok((sealed, earlier.into(), true));
    }
    progress.step("Registering the weights");
    let registration = sealed.register()?;
    let kept = postcard::to_stdvec(&(sealed.leaves(), &registration))?;
    OutputFile::stored(&path)?.write(|file| Ok(file.write_all(&kept)?))?;
    Ok((sealed, registration, false))
}
