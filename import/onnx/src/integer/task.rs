//! What calibration takes, and what it gives.

use phaze_net::{Meaning, Model};

use super::judge::Reference;
use crate::Result;
use crate::head::{self, Outputs};

/// The integer full model, with how well it keeps the float model's decisions.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantised {
    /// The model.
    pub model: Model,
    /// The width, 8 or 16, that holds its weights.
    pub bits: u32,
    /// The share of the calibration events on which it decides as the float model does on the
    /// unconverted values, or gives its score within 2%. It can be below 99.9%.
    pub float_agreement: f64,
    /// The number of events behind that share.
    pub events: usize,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// Whole events of finite values, and at least one.
    pub events: &'a [f32],
    /// The numbers of features and of outputs.
    pub width: usize,
    pub outputs: usize,
    /// The width that the user asks for.
    pub bits: Option<u32>,
    pub stated: Option<Meaning>,
    pub asked: Option<Outputs>,
    /// Whether the model has quantisers of its own.
    pub trained: bool,
}

impl Task<'_> {
    /// At most `count` of the events, evenly spread.
    pub fn sample(&self, count: usize) -> Vec<f32> {
        let (width, rows) = (self.width, self.events.len() / self.width);
        let count = count.min(rows);
        (0..count).flat_map(|index| &self.events[index * rows / count * width..][..width]).copied().collect()
    }

    /// The float model's `outputs`, with their meaning.
    pub fn reference(&self, outputs: Vec<f64>) -> Result<Reference> {
        let meaning = head::decide(self.stated, self.asked, &outputs, self.outputs)?;
        Ok(Reference { outputs, width: self.outputs, meaning })
    }
}
