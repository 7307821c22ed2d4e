//! Trains the early exit from the full model's outputs. It needs no labels.
//!
//! An early exit runs two small students side by side: a classifier that mimics the full model, and a guard that reacts
//! to events unlike the build sample. Both are made of table neurons or of ReLU neurons, which one trainer serves. All
//! weights are a few powers of two, so the depth of every sum is set in advance.
//!
//! ```
//! use phaze_net::{Feature, Format, Meaning, random};
//! use phaze_settings::Config;
//! use phaze_train::Job;
//!
//! let format = Format::fixed(8, 8, true)?;
//! let events = random::events(&mut random::seeded(1), &[format.range; 2], 500);
//! let outputs: Vec<i64> = events.rows().map(|event| (event[0] - event[1]).into()).collect();
//! let job = Job {
//!     features: &vec![Feature { name: None, format }; 2],
//!     shape: &[2],
//!     oracle: None,
//!     trunk: &[],
//!     events: &events,
//!     outputs: &outputs,
//!     step: 0.05,
//!     meaning: Meaning::of_logits(1),
//!     classes: &["background".into(), "signal".into()],
//!     bits: &[],
//!     voters: 500,
//!     config: &Config::default(),
//! };
//! let graph = job.train(&|_| ())?.graph;
//! assert_ne!(graph.evaluate(&[50, -50]), graph.evaluate(&[-50, 50]));
//! # Ok::<(), phaze_train::Error>(())
//! ```

mod choice;
mod copies;
mod distil;
mod float;
mod given;
mod guard;
mod head;
mod inputs;
mod job;
mod meter;
mod network;
mod objects;
mod part;
mod recipe;
mod relu;
mod stand_in;
mod tables;
mod teacher;

pub use float::float_classifier;
pub use given::Given;
pub use job::{Job, Label, MIN_EVENTS, Oracle};
pub use recipe::check;

/// Why an early exit cannot be trained.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is out of its limits.
    #[error("in [early_exit], {0}")]
    Setting(String),
    /// There is too little to learn from.
    #[error("there are {0} events to train on; at least {MIN_EVENTS} are needed")]
    TooFewEvents(usize),
    /// The full model failed on events that the trainer made up.
    #[error("the model could not score copies of the events: {0}")]
    Oracle(String),
    /// The trained graph breaks a rule of the integer arithmetic.
    #[error("the trained early exit is not usable: {0}")]
    Graph(#[from] phaze_net::Error),
    /// The training events cannot fill a map.
    #[error(transparent)]
    Map(#[from] phaze_map::Error),
}
