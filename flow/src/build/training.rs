//! Hands a dataset to the trainer.

use anyhow::{Result, ensure};
use phaze_net::{EarlyExit, Events, Graph, Layer};
use phaze_points::{Outputs, Sample, WorkingPoint};
use phaze_report::counted;
use phaze_settings::Config;
use phaze_train::{Job, Oracle};

use super::dataset::Dataset;
use crate::teacher;

/// Training sees at most this many events, and at most this many values. All events vote.
const TRAINING_EVENTS: usize = 400_000;
const TRAINING_VALUES: usize = 1 << 26;
/// The operations that a function is taken to spend on an event. Timing it would make builds differ.
const FUNCTION_WORK: usize = 50_000;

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

    /// Runs `work` on the job of making an early exit that starts with `trunk`, for these working `points`.
    pub fn train<T>(
        &self,
        trunk: &[Layer],
        points: &[WorkingPoint],
        config: &Config,
        work: impl FnOnce(&Job) -> Result<T, phaze_train::Error>,
    ) -> Result<T> {
        let Sample { events, outputs, .. } = &self.sample;
        let widest = trunk.last().map_or(0, |layer| layer.neurons.len()).max(events.width());
        let chosen = self.sample.fit().take(TRAINING_EVENTS.min(TRAINING_VALUES / widest));
        let graph = self.model.as_ref().map(|model| &model.graph);
        let label = graph.map(|graph| |events: &Events| Ok(graph.evaluator().evaluate(events.values())));
        let cost = graph.map(Graph::size).map_or(0, |size| size.macs + 16 * size.values + size.tree_nodes / 4);
        let ask = self
            .function
            .as_deref()
            .map(|function| teacher::asking(function, &self.features, &self.shape, &self.sample));
        let asked = ask.as_ref().map(|label| Oracle { label, work: FUNCTION_WORK });
        Ok(work(&Job {
            features: &self.features,
            shape: &self.shape,
            oracle: label.as_ref().map(|label| Oracle { label, work: cost }).or(asked),
            trunk,
            events: &events.select(chosen.clone()),
            outputs: &chosen.flat_map(|event| outputs.row(event)).copied().collect::<Vec<_>>(),
            step: outputs.step,
            meaning: outputs.meaning,
            classes: &self.classes,
            bits: &points.iter().flat_map(WorkingPoint::cuts).collect::<Vec<_>>(),
            voters: self.sample.counted(),
            config,
        })?)
    }

    /// What a plain head on `early_exit` gives for the held-out events.
    pub fn head(&self, early_exit: &EarlyExit, points: &[WorkingPoint], config: &Config) -> Result<Outputs> {
        let (Sample { events, outputs, .. }, held) = (&self.sample, self.sample.held());
        let values = self.train(&[], points, config, |job| job.plain_head(early_exit, &events.select(held)))?;
        Ok(Outputs::new(values, outputs.width, outputs.step, outputs.meaning))
    }
}
