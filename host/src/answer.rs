//! A device's result record.

use phaze_map::{Decision, Entry, Fingerprint, Layout, Scores};
use phaze_registers::{Field, result};

/// What a device answered to one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The event's fingerprint.
    pub fingerprint: Fingerprint,
    /// The entry's decision or, for a miss, the fallback or the default.
    pub decision: Decision,
    /// The scores that go with it.
    pub scores: Scores,
    /// Whether the map knew the fingerprint.
    pub hit: bool,
    /// Whether an input sat at a limit of its format.
    pub saturated: bool,
    /// Whether a word that was read had one flipped bit.
    pub corrected: bool,
    /// Whether a word that was read had two, which makes a miss.
    pub uncorrectable: bool,
}

impl Answer {
    /// Reads a result record of a device whose map has this `layout`.
    #[inline]
    pub fn from_record(record: u128, layout: Layout) -> Self {
        let (field, bits) = (result::DECISION.get(record), layout.decision_bits());
        let flag = |field: Field| field.get(record) == 1;
        Self {
            fingerprint: Fingerprint(result::FINGERPRINT.get(record)),
            decision: Decision((field % (1 << bits)) as u32),
            scores: Scores(result::SCORES.get(record) | (field >> bits << result::SCORES.bits)),
            hit: flag(result::HIT),
            saturated: flag(result::SATURATED),
            corrected: flag(result::CORRECTED),
            uncorrectable: flag(result::UNCORRECTABLE),
        }
    }

    /// Its decision with its scores.
    pub fn entry(self) -> Entry {
        Entry { decision: self.decision, scores: self.scores }
    }
}
