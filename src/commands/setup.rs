//! `example`, `doctor` and `completions`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};
use phaze_flow::{Example, Toy};

use crate::terminal::{Terminal, columns};

#[derive(Args)]
pub struct WriteExample {
    /// Which toy: classifier, anomaly (an autoencoder) or particles (a deep set)
    #[arg(long, default_value = "classifier")]
    kind: Toy,
    /// The folder to write
    #[arg(long, value_name = "DIR", default_value = "example")]
    out: PathBuf,
}

impl WriteExample {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        Example::write(self.kind, &self.out, terminal)?;
        terminal.show(&serde_json::json!({ "folder": self.out }), || {
            let labels = self.kind.labels().map(|column| format!(" --labels {column}")).unwrap_or_default();
            let build =
                format!("phaze build --model model.onnx --events build.csv{labels} --config phaze.toml --out trigger");
            format!("The toy model and events are in {}. There, try:\n  {build}", self.out.display())
        })?;
        Ok(true)
    }
}

pub fn doctor(terminal: &Terminal) -> Result<bool> {
    let tools = phaze_flow::doctor();
    terminal.show(&serde_json::json!({ "tools": tools }), || {
        let place = |tool: &phaze_flow::Tool| {
            tool.path.as_ref().map_or(format!("not found; {}", tool.remedy), |path| path.display().to_string())
        };
        columns(tools.iter().map(|tool| [tool.name.to_owned(), tool.purpose.to_owned(), place(tool)]))
    })?;
    Ok(true)
}

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "phaze", &mut script);
        let script = String::from_utf8(script)?;
        terminal.show(&script, || script.clone())?;
        Ok(true)
    }
}
