//! Writes a model's logits on one sequence to stdout, as little-endian float32, token after token.
//!
//! `cargo run -p phaze-transformer --example logits -- FOLDER TOKEN...`

use std::{error::Error, io::Write, path::Path};

use ndarray::{Array1, Axis};
use phaze_transformer::Transformer;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = Transformer::load(Path::new(&arguments.next().ok_or("expected FOLDER and tokens")?))?;
    let tokens = arguments.map(|token| token.parse()).collect::<Result<Array1<u32>, _>>()?;
    if !(1..=model.context()).contains(&tokens.len()) || tokens.iter().any(|&id| id as usize >= model.vocabulary()) {
        return Err("expected tokens of the vocabulary that fit the context".into());
    }
    let logits = model.logits(tokens.view().insert_axis(Axis(0)));
    Ok(std::io::stdout().write_all(&logits.iter().flat_map(|logit| logit.to_le_bytes()).collect::<Vec<u8>>())?)
}
