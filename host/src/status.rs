//! A device's state and counters.

use phaze_net::Digest;
use phaze_registers::{self as registers, Register, command};
use serde::Serialize;

use crate::{Device, Error, Info, Label, Transport};

/// How often to read the counters again when the experiment latched them in between.
const ATTEMPTS: usize = 4;

/// Counts since the device was configured, all as of one cycle. None is ever cleared or wraps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Counters {
    /// Clock cycles.
    pub cycles: u64,
    /// Events answered.
    pub events: u64,
    /// Hits.
    pub hits: u64,
    /// Misses.
    pub misses: u64,
    /// Events with an input at a limit of its format.
    pub saturations: u64,
    /// Look-ups that corrected a single flip.
    pub corrected: u64,
    /// Events that met flipped bits beyond correction, and so missed.
    pub uncorrectable: u64,
    /// Words that the scrubber repaired.
    pub scrub_repairs: u64,
    /// Times that the scrubber passed a word that it could not repair.
    pub scrub_failures: u64,
    /// Misses that passed the prescale and found the buffer full.
    pub misses_dropped: u64,
    /// For each decision bit, the answers that set it, misses included.
    pub decision_bits: Vec<u64>,
}

/// Everything that a device tells of itself.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Status {
    /// What the bitstream fixes.
    pub info: Info,
    /// Whether a map is answering.
    pub map_enabled: bool,
    /// The label of the last map that was switched to.
    pub label: Option<Label>,
    /// The digest of that map's decision rule.
    pub rule: Option<Digest>,
    /// The decision given with a miss.
    pub default_decision: u32,
    /// Whether single flips are repaired in the background.
    pub scrub: bool,
    /// One miss in this many is kept.
    pub miss_prescale: u32,
    /// How many misses are kept.
    pub misses_held: u32,
    /// The counters.
    pub counters: Counters,
}

impl Status {
    /// Whether the map with this digest is answering.
    pub fn runs(&self, map: Digest) -> bool {
        self.map_enabled && self.label.is_some_and(|label| label.map == map)
    }
}

impl<T: Transport> Device<T> {
    /// Reads the settings, the label and freshly latched counters.
    pub fn status(&mut self) -> Result<Status, Error> {
        Ok(Status {
            info: self.info,
            map_enabled: self.map_enabled()?,
            label: self.label()?,
            rule: self.rule()?,
            default_decision: self.read(registers::DEFAULT_DECISION)?,
            scrub: self.read(registers::SCRUB)? == 1,
            miss_prescale: self.read(registers::MISS_PRESCALE)?,
            misses_held: self.read(registers::MISS_COUNT)?,
            counters: self.counters()?,
        })
    }

    /// Latches the counters and reads them.
    pub fn counters(&mut self) -> Result<Counters, Error> {
        self.command(command::LATCH_COUNTERS)?;
        self.latched_counters()
    }

    /// The counters as of the last latch, which may have come from the `latch` port.
    pub fn latched_counters(&mut self) -> Result<Counters, Error> {
        for _ in 0..ATTEMPTS {
            // A latch writes this count first, so any later latch shows as a change in it.
            let cycles = self.count(registers::CYCLES)?;
            self.wait_until_idle()?;
            let counters = Counters {
                cycles,
                events: self.count(registers::EVENTS)?,
                hits: self.count(registers::HITS)?,
                misses: self.count(registers::MISSES)?,
                saturations: self.count(registers::SATURATIONS)?,
                corrected: self.count(registers::CORRECTED)?,
                uncorrectable: self.count(registers::UNCORRECTABLE)?,
                scrub_repairs: self.count(registers::SCRUB_REPAIRS)?,
                scrub_failures: self.count(registers::SCRUB_FAILURES)?,
                misses_dropped: self.count(registers::MISSES_DROPPED)?,
                decision_bits: self.counts(registers::DECISION_COUNTS, self.info.layout.decision_bits() as usize)?,
            };
            if self.count(registers::CYCLES)? == counters.cycles {
                return Ok(counters);
            }
        }
        Err(Error::Faulty("the counters are latched faster than they can be read; pulse `latch` less often".into()))
    }

    fn count(&mut self, register: Register) -> Result<u64, Error> {
        Ok(self.counts(register, 1)?[0])
    }

    fn counts(&mut self, register: Register, count: usize) -> Result<Vec<u64>, Error> {
        let words = self.read_many(register, 2 * count)?;
        Ok(words.chunks(2).map(|halves| (u64::from(halves[1]) << 32) | u64::from(halves[0])).collect())
    }
}
