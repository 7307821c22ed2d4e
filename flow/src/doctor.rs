//! `doctor`: which outside tools there are.

use std::path::PathBuf;

use phaze_hw::synth::tools::{self, OPEN_FLOW};
use serde::Serialize;

/// An outside tool.
#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    /// The program.
    pub name: &'static str,
    /// What needs it.
    pub purpose: &'static str,
    /// Where it was found.
    pub path: Option<PathBuf>,
    /// What to do if it was not.
    pub remedy: &'static str,
}

/// Looks for every outside tool.
pub fn doctor() -> Vec<Tool> {
    let packaged = "install it with your package manager";
    let on_path = [
        ("verilator", "sim", packaged),
        ("make", "sim", packaged),
        ("g++", "sim", packaged),
        ("python3", "installing the open flow", packaged),
        ("vivado", "synth for UltraScale+", "without it, synth gives only resource counts"),
    ];
    let on_path = on_path.map(|(name, purpose, remedy)| Tool { name, purpose, path: which::which(name).ok(), remedy });
    let open_flow =
        OPEN_FLOW.map(|name| Tool { name, purpose: "synth", path: tools::find(name), remedy: "synth installs it" });
    on_path.into_iter().chain(open_flow).collect()
}
