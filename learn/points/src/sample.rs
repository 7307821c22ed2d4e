//! Events with the teacher's outputs, split into those that fit the trigger and those that judge it.

use phaze_net::{Events, random};
use phaze_settings::Config;
use rand::seq::SliceRandom;

use crate::Outputs;

/// Events, and all that is known of each.
pub struct Sample {
    /// The events.
    pub events: Events,
    /// The teacher's outputs.
    pub outputs: Outputs,
    /// Each event's true class.
    pub labels: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
    /// The events in shuffled order, the held-out ones first.
    order: Vec<u32>,
    held: usize,
}

impl Sample {
    /// Splits the events by the seed and the share in `config`.
    pub fn new(
        events: Events,
        outputs: Outputs,
        labels: Option<Vec<u32>>,
        weights: Option<Vec<f64>>,
        config: &Config,
    ) -> Self {
        let mut sample = Self { events, outputs, labels, weights, order: Vec::new(), held: 0 };
        sample.split(sample.events.len(), config);
        sample
    }

    /// Holds out the events that a build from the `first` ones alone would.
    pub fn split(&mut self, first: usize, config: &Config) {
        self.order = (0..self.events.len() as u32).collect();
        self.order[..first].shuffle(&mut random::seeded(config.seed));
        self.held = (config.holdout * first as f64).ceil() as usize;
    }

    /// The events that play no part in training, or in the map while it is judged.
    pub fn held(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.order[..self.held].iter().map(|&event| event as usize)
    }

    /// The other events, in shuffled order.
    pub fn fit(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.order[self.held..].iter().map(|&event| event as usize)
    }

    /// An event's label, or else the teacher's best class.
    pub fn class(&self, event: usize) -> usize {
        self.labels.as_ref().map_or_else(|| self.outputs.best_class(event), |labels| labels[event] as usize)
    }

    /// An event's weight in rates and efficiencies.
    pub fn weight(&self, event: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[event])
    }
}
