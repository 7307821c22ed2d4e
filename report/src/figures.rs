//! The held-out figures, as `report.json` holds them.

use serde::{Deserialize, Serialize};

use crate::{Budget, Proportion, Selection, agreement_tells};

/// Figures on the held-out events, each with its 95% interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldOut {
    /// The number of events.
    pub events: usize,
    /// The share that missed.
    pub miss_rate: f64,
    /// Its interval.
    pub miss_rate_interval: [f64; 2],
    /// The share that hit with the full model's decision.
    pub agreement: f64,
    /// Its interval.
    pub agreement_interval: [f64; 2],
    /// The share whose decision rests on borrowed votes; none in a report of format 1, whose maps did not borrow.
    #[serde(default)]
    pub borrowed: Option<Proportion>,
    /// The share for which the full model sets no bit, which is the agreement of a trigger that never fires.
    #[serde(default)]
    pub silent: f64,
    /// The share of the map's entries whose votes disagree.
    pub mixed_entries: f64,
    /// Its interval.
    pub mixed_entries_interval: [f64; 2],
}

impl HeldOut {
    /// Whether the agreement says anything, beside that of a trigger that never fires.
    pub fn agreement_tells(&self) -> bool {
        agreement_tells(self.agreement, self.silent)
    }

    /// The miss rate, the agreement and the share of mixed entries.
    pub fn proportions(&self) -> [Proportion; 3] {
        [
            (self.miss_rate, self.miss_rate_interval),
            (self.agreement, self.agreement_interval),
            (self.mixed_entries, self.mixed_entries_interval),
        ]
        .map(|(value, interval)| Proportion { value, interval })
    }
}

/// The held-out figures of a build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figures {
    /// Misses, agreement and mixed entries.
    pub heldout: HeldOut,
    /// How the misses compare with their budget.
    pub budget: Budget,
    /// Where agreement is lost.
    pub losses: Losses,
    /// The agreement of a plain dense head on the same early exit; none with working points.
    pub head_agreement: Option<Proportion>,
    /// The share of true labels that the trigger, the dense head and the full model give.
    pub accuracy: Option<Accuracy>,
    /// What the trigger selects.
    #[serde(flatten)]
    pub selection: Selection,
    /// The miss rate, had only the first so many events voted.
    pub misses_by_size: Vec<(usize, Proportion)>,
}

/// Shares of the held-out events that add up to the disagreement with the integer full model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Losses {
    /// Wrong hits that the early exit's own logits also get wrong.
    pub early_exit: f64,
    /// Wrong hits that they get right, but whose entry was outvoted.
    pub mixed_votes: f64,
    /// Misses.
    pub misses: f64,
}

/// Shares of true labels; a miss is wrong.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accuracy {
    /// The trigger's.
    pub trigger: Proportion,
    /// The dense head's.
    pub head: Proportion,
    /// The full model's.
    pub full_model: Proportion,
}
