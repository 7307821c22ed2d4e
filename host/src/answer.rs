//! A device's result record.

use phaze_map::{Decision, Fingerprint};
use phaze_registers::{Field, result};

/// What a device answered to one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The event's fingerprint.
    pub fingerprint: Fingerprint,
    /// The map's decision, or the default for a miss.
    pub decision: Decision,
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
    /// Reads a result record.
    #[inline]
    pub fn from_record(record: u128) -> Self {
        let flag = |field: Field| field.get(record) == 1;
        Self {
            fingerprint: Fingerprint(result::FINGERPRINT.get(record)),
            decision: Decision(result::DECISION.get(record) as u32),
            hit: flag(result::HIT),
            saturated: flag(result::SATURATED),
            corrected: flag(result::CORRECTED),
            uncorrectable: flag(result::UNCORRECTABLE),
        }
    }
}
