//! The steps of the `phaze` command as library calls: building, running, proving, simulating and loading a trigger.
//!
//! A step takes values and returns a value, such as a trigger in memory, which a separate call saves. Proofs and
//! synthesis keep their work in the trigger's folder, so they need a trigger that is saved.
//!
//! A step that cannot run returns an error. One that runs a check returns its findings, whether or
//! not the check passed.
//!
//! ```
//! use phaze_flow::{Engine, Example, Quiet, Toy};
//!
//! let scratch = tempfile::tempdir()?;
//! let example = Example::write(Toy::Classifier, &scratch.path().join("toy"), &Quiet)?;
//! let (_, triggers) = example.build(&[Engine::Barycentric], &Quiet)?;
//! let ran = phaze_flow::run(&triggers[0], &example.test_events(), true, &Quiet)?;
//! assert!(ran.agreement > Some(0.9));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod build;
pub mod certify;
mod classes;
mod commitment;
pub mod config;
pub mod device;
mod doctor;
pub mod evaluate;
mod events;
mod example;
pub mod firmware;
mod full_model;
pub mod ghost;
mod infer;
mod inspect;
mod key;
pub mod language;
pub mod output;
pub mod patterns;
mod progress;
mod read;
pub mod report;
mod run;
mod save;
mod simulate;
mod student;
pub mod sweep;
pub mod synth;
mod teacher;
pub mod update;

pub use build::{Built, build, retune};
pub use certify::Verdict;
pub use config::{Config, Retuning, Settings, read_config};
pub use doctor::{Tool, doctor};
pub use events::read_events;
pub use example::{Example, Toy};
pub use firmware::Firmware;
pub use infer::{Inferred, infer};
pub use inspect::inspect;
pub use phaze_codegen::Engine;
pub use phaze_events::{Array, Beside, Data, Lent, Source, Values};
pub use phaze_hw::Board;
pub use phaze_net::{Digest, Feature};
pub use phaze_proof::{Scheme, Shard};
pub use phaze_report::{HeldOut, Proportion, Report, Rounded, agreement_tells, counted, hertz, percent};
pub use phaze_sim::check_simulator;
pub use phaze_trigger::{Contents, Trigger};
pub use progress::{Progress, Quiet};
pub use run::{Ran, run};
pub use save::save;
pub use simulate::{Simulated, StageLatency, simulate, with_wave};
pub use teacher::{Function, Onnx, Scorer, Teacher};
