//! The votes of one entry, without and with those that it borrows.

use serde::{Deserialize, Serialize};

/// The votes in one entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The code that all its events have.
    pub code: Vec<i64>,
    /// How many events voted.
    pub events: u64,
    /// The sum of their votes for each bit.
    pub votes: Vec<u64>,
}

/// What an entry decides on: its own votes and the borrowed ones, in a common unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// The entry's code.
    pub code: Vec<i64>,
    /// The weight of all events.
    pub events: u128,
    /// The weight of their votes for each bit.
    pub votes: Vec<u128>,
    /// The weight of one of the entry's own events.
    pub unit: u128,
}

impl Pool {
    /// Counts the votes of `other` too.
    pub(crate) fn add(&mut self, other: &Self) {
        self.events += other.events;
        self.votes.iter_mut().zip(&other.votes).for_each(|(sum, votes)| *sum += votes);
    }

    /// The share of a `whole` vote for `bit` that its events cast, on average.
    pub fn share(&self, bit: usize, whole: u8) -> f64 {
        self.votes[bit] as f64 / (self.events * u128::from(whole)) as f64
    }

    /// The same, had so many `copies` of one of its own events not cast their `vote`; none if that leaves no event.
    pub fn share_without(&self, bit: usize, whole: u8, vote: u8, copies: u32) -> Option<f64> {
        let own = self.unit * u128::from(copies);
        // Copies may have been given other scores, and so have voted less.
        let (votes, events) = (self.votes[bit].saturating_sub(own * u128::from(vote)), self.events - own);
        (events > 0).then(|| votes as f64 / (events * u128::from(whole)) as f64)
    }
}

impl From<&Tally> for Pool {
    fn from(tally: &Tally) -> Self {
        Self {
            code: tally.code.clone(),
            events: tally.events.into(),
            votes: tally.votes.iter().map(|&votes| votes.into()).collect(),
            unit: 1,
        }
    }
}
