//! The commands, a file for each family.

mod build;
mod certify;
mod device;
mod evaluate;
mod ghost;
mod inspect;
mod language;
mod patterns;
mod run;
mod setup;
mod sim;
mod sweep;
mod synth;
mod update;

use anyhow::Result;
use clap::Subcommand;

use crate::terminal::Terminal;

/// What each command prints of its result.
pub mod text {
    pub use super::{
        build::summary as build,
        certify::{proved_summary as prove, verdict_summary as verify},
        evaluate::summary as evaluate,
        ghost::{ablation_summary as ablate, summary as audit},
        language::{proved_summary as prove_tokens, verdict_summary as verify_tokens},
        run::summary as run,
        sim::summary as sim,
        synth::summary as synth,
        update::summary as update,
    };
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a model into a trigger: integer models, map, Verilog and report
    Build(build::Build),
    /// Give a trigger new working points on the same Verilog, or another clock
    Retune(build::Retune),
    /// Tabulate and plot triggers over exit depth and code size
    Sweep(sweep::Sweep),
    /// Run a trigger's golden model on events
    Run(run::Run),
    /// Measure a trigger's rates, efficiencies and turn-on curves on any samples
    Evaluate(evaluate::Evaluate),
    /// Run the integer full model alone
    Infer(run::Infer),
    /// Compare the Verilog with the golden model under Verilator; with no trigger, run the built-in example
    Sim(sim::Sim),
    /// Write a bitstream, and report routed timing
    Synth(synth::Synth),
    /// Certify a trigger's map with zero-knowledge proofs
    Prove(certify::Prove),
    /// Check a certificate
    Verify(certify::Verify),
    /// Look for ghost weights: a much smaller model with the same outputs
    Audit(ghost::Audit),
    /// Enlarge a model with ghost weights, to test audits with
    Hollow(ghost::Hollow),
    /// Add events to a trigger's map, or give it a retrained model, on the same Verilog
    Update(update::Update),
    /// Load maps into a device, send it events, and learn from its misses
    #[command(subcommand)]
    Device(device::Device),
    /// Write EMP pattern files, or compare a capture with the expected one
    Patterns(patterns::Patterns),
    /// Show what is understood of a model, an event file, a trigger or a certificate
    Inspect(inspect::Inspect),
    /// Write a built-in example's toy model, events and settings
    Example(setup::WriteExample),
    /// Show which outside tools were found
    Doctor,
    /// Print a shell's completion script
    Completions(setup::Completions),
}

impl Command {
    /// Runs the command, and says whether its checks passed.
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        match self {
            Self::Build(command) => command.run(terminal),
            Self::Retune(command) => command.run(terminal),
            Self::Sweep(command) => command.run(terminal),
            Self::Run(command) => command.run(terminal),
            Self::Evaluate(command) => command.run(terminal),
            Self::Infer(command) => command.run(terminal),
            Self::Sim(command) => command.run(terminal),
            Self::Synth(command) => command.run(terminal),
            Self::Prove(command) => command.run(terminal),
            Self::Verify(command) => command.run(terminal),
            Self::Update(command) => command.run(terminal),
            Self::Device(command) => command.run(terminal),
            Self::Patterns(command) => command.run(terminal),
            Self::Audit(command) => command.run(terminal),
            Self::Hollow(command) => command.run(terminal),
            Self::Inspect(command) => command.run(terminal),
            Self::Example(command) => command.run(terminal),
            Self::Doctor => setup::doctor(terminal),
            Self::Completions(command) => command.run(terminal),
        }
    }
}
