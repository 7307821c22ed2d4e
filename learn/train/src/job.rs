//! What an early exit is trained from.

use phaze_map::TriggerBit;
use phaze_net::{Events, Feature, Layer, Meaning};
use phaze_settings::Config;

/// The fewest events that can be trained on.
pub const MIN_EVENTS: usize = 32;

/// Gives the full model's outputs for some events, row after row, or says why it cannot.
pub type Label<'a> = dyn Fn(&Events) -> Result<Vec<i64>, String> + Sync + 'a;

/// The full model, as something that can be asked about events that the trainer makes up.
#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    /// Asks it.
    pub label: &'a Label<'a>,
    /// About how many operations it spends on an event.
    pub work: usize,
}

/// The training events, what the full model says about them, and what the trigger is for.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The trigger's inputs.
    pub features: &'a [Feature],
    /// The shape that they make, such as `[32, 3]`.
    pub shape: &'a [usize],
    /// The full model, unless only its outputs are known.
    pub oracle: Option<Oracle<'a>>,
    /// The full model's layers that the early exit starts with; none in `distil` mode.
    pub trunk: &'a [Layer],
    /// The training events, in random order.
    pub events: &'a Events,
    /// The full model's outputs for them, event after event.
    pub outputs: &'a [i64],
    /// The value of one unit of an output.
    pub step: f64,
    /// What the outputs mean.
    pub meaning: Meaning,
    /// The names of the classes or labels, which name the graph's columns.
    pub classes: &'a [String],
    /// The trigger bits that were asked for, with the full model's thresholds. The code resolves their cuts.
    pub bits: &'a [TriggerBit],
    /// How many events will vote in the map, these included.
    pub voters: usize,
    /// The seed, the miss budget, the slot and the early exit's shape.
    pub config: &'a Config,
}

impl Job<'_> {
    /// The full model's number of outputs.
    pub(crate) fn width(&self) -> usize {
        self.outputs.len() / self.events.len()
    }

    /// The full model's outputs for each event.
    pub(crate) fn rows(&self) -> std::slice::ChunksExact<'_, i64> {
        self.outputs.chunks_exact(self.width())
    }

    /// The number of values that the students read.
    pub(crate) fn inputs(&self) -> usize {
        self.trunk.last().map_or(self.features.len(), |layer| layer.neurons.len())
    }

    /// Whether only the order of the full model's one output matters, and its high end most. A probability that is cut
    /// at a rate is such a score too.
    pub(crate) fn cuts_on_a_score(&self) -> bool {
        let is_cut = self.width() == 1 && !self.bits.is_empty() && self.bits.iter().all(|bit| bit.against.is_empty());
        is_cut || matches!(self.meaning, Meaning::Score(_))
    }

    /// Runs `work` on the job that has only the first `count` events.
    pub(crate) fn with_first<T>(&self, count: usize, work: impl FnOnce(&Job) -> T) -> T {
        work(&Job { events: &self.events.select(0..count), outputs: &self.outputs[..count * self.width()], ..*self })
    }
}
