//! `run` and `infer`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use phaze_flow::{
    Onnx, Trigger, agreement_tells, counted,
    output::{OutputFile, input_files},
    percent,
};

use crate::{
    arguments::{self, Events},
    terminal::Terminal,
};

#[derive(Args)]
pub struct Run {
    /// The trigger
    dir: PathBuf,
    #[command(flatten)]
    events: Events,
    /// The CSV file to write: fingerprint, hit, decision and any scores
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Add the full model's decision as full_decision
    #[arg(long)]
    full: bool,
}

impl Run {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let (source, trigger) = (self.events.source(), Trigger::open(&self.dir)?);
        let out = OutputFile::text(&self.out, &input_files(&source))?;
        let ran = phaze_flow::run(&trigger, &source, self.full, terminal)?;
        out.write(|file| ran.write_csv(file))?;
        terminal.show(&ran, || summary(&ran))?;
        Ok(true)
    }
}

/// What `run` saw, in a line.
pub fn summary(ran: &phaze_flow::Ran) -> String {
    let overlaps = ran.overlap.iter().flatten().map(|overlap| overlap.map_or("none".into(), percent));
    let agreement = match ran.agreement.zip(ran.silent) {
        Some((share, silent)) if agreement_tells(share, silent) => format!(", {} agreement", percent(share)),
        Some(_) => format!("; overlap by bit {}", overlaps.collect::<Vec<_>>().join(", ")),
        None => String::new(),
    };
    let (events, misses) = (counted(ran.events, "event"), counted(ran.misses, "miss"));
    format!("{events}, {misses} ({}){agreement}", percent(ran.miss_rate))
}

#[derive(Args)]
pub struct Infer {
    /// The trained model, as ONNX or QONNX
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    events: Events,
    /// The CSV file to write: each logit as score_N, and decision
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Settings, of which `formats`, `model_bits` and `outputs` apply
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Infer {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        ensure!(
            self.out.extension().is_none_or(|end| end != "toml"),
            "{} would replace settings; choose a .csv file",
            self.out.display()
        );
        let config = arguments::config(self.config.as_ref())?;
        let source = self.events.source();
        let out = OutputFile::text(&self.out, &input_files(&source))?;
        let done = phaze_flow::infer(&*Onnx::open(&self.model)?, &source, &config, terminal)?;
        out.write(|file| done.write_csv(file))?;
        let (bits, kept) = (done.model.bits, percent(done.model.float_agreement));
        terminal.show(&done, || {
            format!("{}; at {bits} bits the model keeps {kept} of its float decisions", counted(done.events, "event"))
        })?;
        Ok(true)
    }
}
