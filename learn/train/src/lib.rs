//! Trains the early exit from the full model's logits. It needs no labels.
//!
//! The early exit narrows its inputs and runs two small students side by side: a classifier that
//! mimics the full model, and a guard that reacts to events unlike the build sample. Their weights
//! are a few powers of two each, so a neuron's adder depth is set in advance. The last layers turn
//! their outputs into a code that is as fine as the miss budget allows.
//!
//! ```
//! use phaze_net::{Range, random};
//! use phaze_train::{Job, Settings};
//!
//! let inputs = [Range::of_bits(8, true); 2];
//! let events = random::events(&mut random::seeded(1), &inputs, 2000);
//! let logits: Vec<f32> = events.rows().map(|event| (event[0] - event[1]) as f32 / 20.0).collect();
//! let settings = Settings { steps: Some(2000), ..Settings::default() };
//! let job = Job { inputs: &inputs, trunk: &[], events: &events, logits: &logits, voters: 2000, miss_rate: 0.01, seed: 0 };
//! let network = job.train(&settings, &|_| ())?.graph;
//! assert_ne!(network.evaluate(&[50, -50]), network.evaluate(&[-50, 50]));
//! # Ok::<(), phaze_train::Error>(())
//! ```

mod code;
mod dense;
mod distil;
mod float;
mod guard;
mod integer;
mod job;
mod narrow;
mod recipe;
mod student;
mod terms;

pub use float::float_classifier;
pub use job::{HEAD_STEP, Job, MIN_EVENTS, head_layers, head_logits};
pub use phaze_settings::Student as Settings;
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
    /// The trained network breaks a rule of the integer arithmetic.
    #[error("the trained early exit is not usable: {0}")]
    Network(#[from] phaze_net::Error),
}
