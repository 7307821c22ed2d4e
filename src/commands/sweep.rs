//! `sweep`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    output::{Folder, Kind},
    sweep,
};

use crate::{
    arguments::{Classifier, Events, Settings},
    terminal::{Terminal, columns},
};

#[derive(Args)]
pub struct Sweep {
    #[command(flatten)]
    classifier: Classifier,
    #[command(flatten)]
    events: Events,
    /// The folder for sweep.csv and sweep.html
    #[arg(long, value_name = "DIR", default_value = "sweep")]
    out: PathBuf,
    /// The exit depths; 0 is distil mode [default: all]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    depths: Vec<usize>,
    /// The most bits of each learned code
    #[arg(long, value_delimiter = ',', value_name = "LIST", default_value = "8,12,20", value_parser = clap::value_parser!(u32).range(1..=64))]
    code_bits: Vec<u32>,
    /// The bits of each unadapted activation
    #[arg(long, value_delimiter = ',', value_name = "LIST", default_value = "1,2,4", value_parser = clap::value_parser!(u32).range(1..=12))]
    activation_bits: Vec<u32>,
    #[command(flatten)]
    settings: Settings,
}

impl Sweep {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let grid =
            sweep::Grid { depths: self.depths, code_bits: self.code_bits, activation_bits: self.activation_bits };
        let (config, out) = (self.settings.config()?, Folder::new(&self.out, Kind::Sweep)?);
        let rows = sweep::sweep(&self.classifier.teacher()?, &self.events.source(), &config, &grid, terminal)?;
        sweep::save(&rows, out)?;
        terminal.show(&serde_json::json!({ "rows": rows }), || {
            let table =
                columns([sweep::COLUMNS.map(String::from)].into_iter().chain(rows.iter().map(sweep::Row::cells)));
            format!("{table}Latency and size are estimated. Plots: {}", self.out.join("sweep.html").display())
        })?;
        Ok(true)
    }
}
