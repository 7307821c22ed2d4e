//! What a map holds for a code, and what it answers.

use crate::Decision;

/// The scores of one event side by side, the first in the lowest bits. [`crate::Layout::split`] takes them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scores(pub u64);

/// What the trigger gives for an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// Its decision.
    pub decision: Decision,
    /// The score of each bit that asks for one.
    pub scores: Scores,
}

impl From<Decision> for Entry {
    fn from(decision: Decision) -> Self {
        Self { decision, scores: Scores(0) }
    }
}

/// The answer to one look-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lookup {
    /// The decision of a hit, or `None` for a miss.
    pub decision: Option<Decision>,
    /// The decision that a miss carries. It is empty for a hit, and in a map that has no fallback.
    pub fallback: Decision,
    /// The scores that go with either.
    pub scores: Scores,
    /// Whether a word that was read had a single flip.
    pub corrected: bool,
    /// Whether a word that was read had a double flip. The look-up is then a miss with no fallback.
    pub uncorrectable: bool,
}

impl Lookup {
    /// A hit or a miss that gives `entry`, and met no flipped bit.
    pub fn of(hit: bool, Entry { decision, scores }: Entry) -> Self {
        let (decision, fallback) = if hit { (Some(decision), Decision(0)) } else { (None, decision) };
        Self { decision, fallback, scores, ..Self::default() }
    }

    /// The decision that comes out, for a hit or a miss.
    pub fn given(self) -> Decision {
        self.decision.unwrap_or(self.fallback)
    }

    /// What comes out of a core whose `default_decision` is `default`. Unless that is empty, it replaces the fallback.
    pub fn output(self, default: Decision) -> Entry {
        match self.decision {
            None if default != Decision(0) => default.into(),
            _ => Entry { decision: self.given(), scores: self.scores },
        }
    }
}
