//! The search for a smaller model with the same outputs.
//!
//! A model runs on probes, and whatever its own values show to be redundant is taken out. The
//! result counts only if it agrees with the model on fresh probes. The audit needs the weights,
//! and passing it is no lower bound on a model's cost.

pub mod ablation;
mod agreement;
mod blocks;
mod dense;
mod heads;
mod layers;
mod neurons;
mod probes;
mod trace;
mod transformer;

use std::fmt;

pub(crate) use agreement::{Agreement, spread};
use anyhow::{Result, bail};
pub(crate) use dense::WEIGHT_BITS;
pub use dense::{dense, integer};
pub(crate) use layers::logits;
pub(crate) use probes::generate;
use serde::{Deserialize, Serialize};
pub use transformer::transformer;

/// What counts as hollow, and as the same outputs.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// A model is hollow if its effective cost is below this share of its declared cost.
    pub share: f64,
    /// How far a logit may move. By default it is 2% of the logits' spread, or for an integer
    /// model twice what its own rounding does, if that is more. The same goes for a model that amplifies
    /// rounding.
    pub tolerance: Option<f64>,
    /// Seeds the probes.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { share: 0.6, tolerance: None, seed: 0 }
    }
}

impl Settings {
    /// Checks that each setting lies in its range.
    pub fn check(&self) -> Result<()> {
        if !(self.share > 0.0 && self.share <= 1.0) {
            bail!("the share is {}; expected a fraction above 0 and at most 1", self.share);
        }
        if let Some(tolerance) = self.tolerance.filter(|tolerance| !(tolerance.is_finite() && *tolerance > 0.0)) {
            bail!("the tolerance is {tolerance}; expected a positive number");
        }
        Ok(())
    }
}

/// What an audit found. It displays as one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// The multiply-accumulates of one event. For a transformer, those of its blocks for one token.
    pub declared_macs: usize,
    /// The same for the smallest model found.
    pub effective_macs: usize,
    /// Whether that is below `share` of the declared cost.
    pub hollow: bool,
    /// The threshold.
    pub share: f64,
    /// The number of fresh probes (events or tokens) on which the two were compared.
    pub probes: usize,
    /// Whether any probes were generated.
    pub generated_probes: bool,
    /// The share of them with the same decision.
    pub agreement: f64,
    /// How far a logit may move.
    pub tolerance: f64,
    /// On 99.9% of the probes, no logit moved further.
    pub logit_error: f64,
    /// The share of the weights that are zero. It has no part in the verdict.
    pub sparsity: f64,
    /// The finding for each layer.
    pub layers: Vec<Finding>,
}

/// What is left of one layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Names the layer.
    pub layer: String,
    /// Its neurons, heads or coordinates.
    pub declared: usize,
    /// Those that are needed.
    pub effective: usize,
    /// What the others were.
    pub finding: String,
}

impl Finding {
    /// A layer without some of its units: each entry of `removed` is a number and what they were.
    fn new(layer: String, declared: usize, removed: &[(usize, &str)]) -> Self {
        let found = removed.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        let finding = Some(found.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty());
        let effective = declared - removed.iter().map(|(count, _)| count).sum::<usize>();
        Self { layer, declared, effective, finding: finding.unwrap_or("all needed".into()) }
    }

    /// A layer that is not needed at all.
    fn gone(layer: String, declared: usize, finding: &str) -> Self {
        Self { layer, declared, effective: 0, finding: finding.into() }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (declared, effective) = (self.declared_macs, self.effective_macs);
        let verdict = if self.hollow { "HOLLOW" } else { "not found hollow" };
        let percent = 100.0 * effective as f64 / declared as f64;
        write!(f, "{verdict}: {effective} of {declared} multiply-accumulates ({percent:.1}%) give the same outputs")
    }
}

/// The share of `weights` that are zero.
fn sparsity<'a, A: Copy + Into<f64> + 'a>(weights: impl Iterator<Item = &'a A>) -> f64 {
    let (zeros, all) =
        weights.fold((0usize, 0usize), |(zeros, all), &w| (zeros + usize::from(w.into() == 0.0), all + 1));
    zeros as f64 / all as f64
}
