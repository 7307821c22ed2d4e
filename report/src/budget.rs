//! What the held-out misses say of the miss budget.

use serde::{Deserialize, Serialize};

use crate::{Proportion, percent};

/// The check of the miss budget.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Budget {
    /// The budget.
    pub miss_rate: f64,
    /// Whether the miss rate's interval lies below it, above it or around it.
    pub outcome: Outcome,
    /// The held-out events that would show that it is met, if they missed as often as these.
    pub events_needed: Option<u64>,
}

/// What the held-out events say of a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is met.
    Met,
    /// They are too few to tell.
    Undecided,
    /// It is exceeded.
    Exceeded,
}

impl Budget {
    pub(super) fn new(miss_rate: f64, seen: Proportion) -> Self {
        let outcome = match seen.interval {
            [_, high] if high <= miss_rate => Outcome::Met,
            [low, _] if low > miss_rate => Outcome::Exceeded,
            _ => Outcome::Undecided,
        };
        // Above the budget there is no number that would show it; quote the one for half of it.
        let likely = if seen.value < miss_rate { seen } else { Proportion { value: miss_rate / 2.0, ..seen } };
        Self {
            miss_rate,
            outcome,
            events_needed: likely.events_to_show_below(miss_rate).filter(|_| outcome == Outcome::Undecided),
        }
    }

    /// The outcome in a sentence.
    pub fn describe(&self, held_out: usize) -> String {
        let budget = percent(self.miss_rate);
        match (self.outcome, self.events_needed) {
            (Outcome::Exceeded, _) => {
                format!("the budget of {budget} is exceeded; build from more events, or raise --miss-rate")
            }
            (_, Some(needed)) => format!(
                "{held_out} held-out events are too few to show the budget of {budget}; about {needed} would do"
            ),
            _ => format!("the budget of {budget} is met"),
        }
    }
}
