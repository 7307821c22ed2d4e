//! The steps of the `phaze` command as library calls: configuration, the trigger folder, proofs,
//! synthesis and reports.
//!
//! A step that cannot run returns an error. One that runs a check returns its findings, whether or
//! not the check passed.
//!
//! ```
//! use phaze_flow::{Engine, Example, Quiet};
//!
//! let scratch = tempfile::tempdir()?;
//! let example = Example::write(&scratch.path().join("toy"), &Quiet)?;
//! let (_, triggers) = example.build(&[Engine::Barycentric], &Quiet)?;
//! let ran = phaze_flow::run(&triggers[0], &example.test_events(), true, &scratch.path().join("out.csv"), &Quiet)?;
//! assert!(ran.agreement > Some(0.9));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod build;
pub mod certify;
pub mod config;
pub mod device;
mod doctor;
mod events;
mod example;
mod full_model;
pub mod ghost;
mod inspect;
pub mod output;
pub mod patterns;
mod progress;
mod proportion;
mod read;
pub mod report;
mod run;
mod simulate;
pub mod sweep;
pub mod synth;
pub mod trigger;
pub mod update;
mod words;

pub use build::{build, retune::retune, study::Teacher, trial::HeldOut};
pub use certify::Verdict;
pub use config::{Config, read_config};
pub use doctor::{Tool, doctor};
pub use events::read_events;
pub use example::Example;
pub use full_model::Rounded;
pub use inspect::inspect;
pub use phaze_codegen::Engine;
pub use phaze_events::Source;
pub use phaze_hw::Board;
pub use phaze_net::Digest;
pub use phaze_proof::Shard;
pub use phaze_sim::check_simulator;
pub use progress::{Progress, Quiet};
pub use proportion::Proportion;
pub use report::Report;
pub use run::{Inferred, Ran, infer, run};
pub use simulate::{Simulated, StageLatency, simulate};
pub use trigger::{Contents, Firmware, Trigger};
pub use words::{counted, percent};
