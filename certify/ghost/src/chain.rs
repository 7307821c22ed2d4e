//! The only integer models that ghost weights are sought in.

use anyhow::{Result, anyhow};
use phaze_net::{Chain, Model};

/// What to say of any other model.
pub const DENSE_ONLY: &str = "`audit` and `hollow` take only a dense chain or a Hugging Face folder";

pub fn chain_of(model: &Model) -> Result<Chain> {
    Chain::of(&model.graph).map_err(|why| anyhow!("{DENSE_ONLY}: the model is no dense chain, since {why}"))
}
