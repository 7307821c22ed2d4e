//! Hands a dataset to the trainer.

use anyhow::{Result, ensure};
use phaze_net::{EarlyExit, Layer, Meaning, Range};
use phaze_points::{Outputs, Sample};
use phaze_report::counted;
use phaze_settings::Config;
use phaze_train::Job;

use super::dataset::Dataset;

/// Training sees at most this many events, and at most this many values. All events vote.
const TRAINING_EVENTS: usize = 400_000;
const TRAINING_VALUES: usize = 1 << 26;

impl Dataset {
    /// The full model's first `depth` layers.
    pub fn trunk(&self, depth: usize) -> Result<Vec<Layer>> {
        let Some(model) = self.model.as_ref().filter(|_| depth > 0) else {
            ensure!(depth == 0, "prefix mode needs the model's layers; give --model, not --scores");
            return Ok(Vec::new());
        };
        let layers = model.dense_start();
        let hidden = counted(layers.len(), "hidden layer");
        ensure!(depth <= layers.len(), "`exit_depth` is {depth}, but the model starts with {hidden} of dense neurons");
        Ok(layers[..depth].to_vec())
    }

    /// Runs `train` on the job of making an early exit that starts with `trunk`.
    pub fn train<T>(
        &self,
        trunk: &[Layer],
        config: &Config,
        train: impl FnOnce(&Job) -> Result<T, phaze_train::Error>,
    ) -> Result<T> {
        let Sample { events, outputs, .. } = &self.sample;
        let widest = trunk.last().map_or(0, |layer| layer.neurons.len()).max(events.width());
        let chosen = self.sample.fit().take(TRAINING_EVENTS.min(TRAINING_VALUES / widest));
        let targets: Vec<f32> = chosen
            .clone()
            .flat_map(|event| outputs.row(event))
            .map(|&output| (output as f64 * outputs.step) as f32)
            .collect();
        let inputs: Vec<Range> = self.features.iter().map(|feature| feature.format.range).collect();
        let (voters, miss_rate, seed) = (events.len(), config.miss_rate, config.seed);
        Ok(train(&Job {
            inputs: &inputs,
            trunk,
            events: &events.select(chosen),
            logits: &targets,
            voters,
            miss_rate,
            seed,
        })?)
    }

    /// What a plain head on `early_exit` gives for the held-out events.
    pub fn head(&self, early_exit: &EarlyExit) -> Outputs {
        let (Sample { events, outputs, .. }, held) = (&self.sample, self.sample.held());
        let logits = phaze_train::head_logits(early_exit, outputs.width, events.select(held).values());
        Outputs::new(logits, outputs.width, phaze_train::HEAD_STEP, Meaning::of_logits(outputs.width))
    }
}
