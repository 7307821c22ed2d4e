//! `hollow` and `audit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    ghost::{self, CAVEAT, Disguise, Finding, Plan, Settings},
    percent,
};

use crate::{
    arguments::{KeyFile, OptionalEvents},
    terminal::{Terminal, columns, facts},
};

#[derive(Args)]
pub struct Audit {
    /// An ONNX file, a Hugging Face folder in GPT-2 or Llama layout, or a trigger
    model: PathBuf,
    #[command(flatten)]
    events: OptionalEvents,
    /// Write the smallest model found: an ONNX file, or for a transformer a folder
    #[arg(long, value_name = "OUT")]
    extract: Option<PathBuf>,
    /// Do not search the weights; switch off random heads and neurons, and see whether the outputs react
    #[arg(long, conflicts_with_all = ["extract", "tolerance"])]
    ablate: bool,
    /// The model is hollow if less than this share of its declared cost is needed
    #[arg(long, value_name = "FRACTION", default_value_t = Settings::default().share)]
    share: f64,
    /// How far a logit may move [default: 2% of the logits' spread]
    #[arg(long, value_name = "T")]
    tolerance: Option<f64>,
    /// Seeds the probes
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    key: KeyFile,
}

impl Audit {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let settings = Settings { share: self.share, tolerance: self.tolerance, seed: self.seed };
        let (key, source, extract) = (self.key.key.as_deref(), self.events.source(), self.extract.as_deref());
        if self.ablate {
            let found = ghost::ablate(&self.model, key, source.as_ref(), &settings, terminal)?;
            terminal.show(&found, || ablation_summary(&found))?;
            return Ok(!found.hollow);
        }
        let found = ghost::audit(&self.model, key, source.as_ref(), extract, &settings, terminal)?;
        terminal.show(&found, || summary(&found))?;
        Ok(!found.hollow)
    }
}

/// An audit, layer by layer and then as a whole.
pub fn summary(found: &ghost::Audit) -> String {
    let table = table(["Declared", "Effective"], &found.layers);
    let origin = if found.generated_probes { "generated in whole or part" } else { "from the events" };
    let rows = [
        ("Fresh probes", format!("{}, {origin}", found.probes)),
        ("Same decision", percent(found.agreement)),
        ("Logit error", format!("{:.1e}; the tolerance is {:.1e}", found.logit_error, found.tolerance)),
        ("Zero weights", percent(found.sparsity)),
    ];
    format!("{table}\n{}", facts(rows.into_iter().chain(describe(Some(found)))))
}

/// An ablation challenge, layer by layer and then as a whole.
pub fn ablation_summary(found: &ghost::Ablation) -> String {
    let verdict = [("Ablation", found.to_string()), ("", "most disguises pass this challenge".into())];
    format!("{}\n{}", table(["Tried", "Reacted"], &found.layers), facts(verdict))
}

/// Each layer's finding, with its two counts under these headings.
fn table([all, needed]: [&str; 2], layers: &[Finding]) -> String {
    let rows = layers.iter().map(|layer| {
        [layer.layer.clone(), layer.declared.to_string(), layer.effective.to_string(), layer.finding.clone()]
    });
    columns([["", all, needed, "Finding"].map(String::from)].into_iter().chain(rows))
}

/// An audit's verdict and its limits, line by line.
pub fn describe(audit: Option<&ghost::Audit>) -> impl Iterator<Item = (&'static str, String)> {
    audit.into_iter().flat_map(|audit| [("Audit", audit.to_string()), ("", CAVEAT.into())])
}

#[derive(Args)]
#[command(after_help = "With none of --depth, --width and --pad, it doubles the depth and the width.")]
pub struct Hollow {
    /// A float ONNX file, or a Hugging Face folder in GPT-2 or Llama layout
    model: PathBuf,
    /// The ONNX file or the folder to write
    #[arg(long)]
    out: PathBuf,
    /// Attack A: N times the blocks or hidden layers; the new ones are identities
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Attack B: M times the width; the new coordinates are copies
    #[arg(long, value_name = "M")]
    width: Option<usize>,
    /// Attack A: P times the neurons in each layer; the new ones are idle
    #[arg(long, value_name = "P")]
    pad: Option<usize>,
    /// Give each copy a random share of every weight, SIZE times as large as the weights. Rounding then grows with depth
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_value_t = 0.0, default_missing_value = "1")]
    shares: f64,
    /// Hide the ghost weights: any of permute, rescale, cancel, rotate, noise and busy, or with no list all of them
    #[arg(long, value_name = "LIST", value_delimiter = ',', num_args = 0..=1)]
    disguise: Option<Vec<Disguise>>,
    /// Seeds the disguises
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Hollow {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let default = if self.depth.or(self.width).or(self.pad).is_some() { 1 } else { 2 };
        let plan = Plan {
            depth: self.depth.unwrap_or(default),
            width: self.width.unwrap_or(default),
            pad: self.pad.unwrap_or(1),
            shares: self.shares,
            disguises: self
                .disguise
                .map_or(Vec::new(), |list| if list.is_empty() { Disguise::ALL.into() } else { list }),
            seed: self.seed,
        };
        let made = ghost::hollow(&self.model, &plan, &self.out, terminal)?;
        terminal.show(&made, || {
            let (out, outer, inner) = (self.out.display(), made.declared_macs, made.inner_macs);
            format!("{out} declares {outer} multiply-accumulates, and computes what {inner} do")
        })?;
        Ok(true)
    }
}
