//! An open device, and its settings.

use phaze_map::{Decision, Layout};
use phaze_net::Digest;
use phaze_registers::{self as registers, Field, MAGIC_VALUE, Register, status};
use serde::Serialize;

use crate::{Error, Transport};

/// The slowest command ends in far fewer reads of the status than this.
const BUSY_POLLS: usize = 1000;

/// What a device's bitstream fixes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The build identity.
    pub identity: Digest,
    /// The width of an event.
    pub event_bits: u32,
    /// The width of the user's tag.
    pub tag_bits: u32,
    /// The map's shape.
    pub layout: Layout,
    /// Cycles from the input register to the decision register.
    pub latency_cycles: u32,
    /// The trigger's clock.
    pub clock_mhz: f64,
    /// How many events may be sent before their results are taken.
    pub result_depth: u32,
    /// The revision of its registers. Revision 0 lacks packets by count, uncounted tests and shard settings.
    pub revision: u32,
}

/// A trigger's hardware, reached over a [`Transport`].
pub struct Device<T = Box<dyn Transport>> {
    pub(crate) transport: T,
    pub(crate) info: Info,
}

impl<T: Transport> Device<T> {
    /// Finds out what lies behind `transport`. It changes nothing on the device.
    pub fn open(mut transport: T) -> Result<Self, Error> {
        let mut read = |register| read_word(&mut transport, register);
        let magic = read(registers::MAGIC)?;
        if magic != MAGIC_VALUE {
            return Err(Error::Faulty(format!(
                "the device's first register reads {magic:#010x}; expected {MAGIC_VALUE:#010x}; \
                 program it with a bitstream from this version of phaze"
            )));
        }
        let (slots, copies) = (read(registers::MAP_SLOTS)? as usize, read(registers::MAP_COPIES)? as usize);
        let (scores, score_bits) = (read(registers::SCORE_COUNT)?, read(registers::SCORE_BITS)?);
        let (decision_bits, fallback_bits) = (read(registers::DECISION_BITS)?, read(registers::MAP_FALLBACK_BITS)?);
        let layout = Layout::new(decision_bits, slots, copies)
            .and_then(|layout| layout.with_scores(scores, score_bits)?.with_fallback(fallback_bits));
        let layout = layout.map_err(|error| Error::Faulty(format!("the device's registers say that {error}")))?;
        let unknown =
            || Error::Faulty("the device's map is of a kind that this phaze does not know; upgrade it".into());
        let info = Info {
            layout: layout.with(*registers::SCHEMES.get(read(registers::MAP_SCHEME)? as usize).ok_or_else(unknown)?),
            event_bits: read(registers::EVENT_BITS)?,
            tag_bits: read(registers::TAG_BITS)?,
            latency_cycles: read(registers::LATENCY)?,
            clock_mhz: f64::from(read(registers::CLOCK_KHZ)?) / 1e3,
            result_depth: read(registers::RESULT_DEPTH)?,
            revision: read(registers::REVISION)?,
            identity: read_digest(&mut transport, registers::IDENTITY)?,
        };
        if !(1..=32).contains(&info.tag_bits) {
            return Err(Error::Faulty(format!("the device's registers say that its tag has {} bits", info.tag_bits)));
        }
        Ok(Self { transport, info })
    }

    /// What the bitstream fixes.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The transport under it, for raw access.
    pub fn transport(&mut self) -> &mut T {
        &mut self.transport
    }

    /// Fails unless the device holds the build `identity`.
    pub fn check_identity(&self, identity: Digest) -> Result<(), Error> {
        let found = self.info.identity;
        if found == identity { Ok(()) } else { Err(Error::Identity { expected: identity, found }) }
    }

    /// Sets the decision that every miss gives. An empty one leaves that to the map's fallback.
    pub fn set_default_decision(&mut self, decision: Decision) -> Result<(), Error> {
        let bits = self.info.layout.decision_bits();
        if u64::from(decision.0) >> bits != 0 {
            return Err(Error::Invalid(format!(
                "the default decision is {}; expected at most {bits} bits",
                decision.0
            )));
        }
        self.transport.write(registers::DEFAULT_DECISION, &[decision.0])
    }

    /// Keeps one miss in `prescale`, or none if it is zero.
    pub fn set_miss_prescale(&mut self, prescale: u16) -> Result<(), Error> {
        self.transport.write(registers::MISS_PRESCALE, &[prescale.into()])
    }

    /// Turns the background repair of single flips on or off. It starts on.
    pub fn set_scrub(&mut self, on: bool) -> Result<(), Error> {
        self.transport.write(registers::SCRUB, &[on.into()])
    }

    pub(crate) fn read(&mut self, register: Register) -> Result<u32, Error> {
        read_word(&mut self.transport, register)
    }

    pub(crate) fn read_many(&mut self, register: Register, count: usize) -> Result<Vec<u32>, Error> {
        let mut words = vec![0; count];
        self.transport.read(register, &mut words).map(|()| words)
    }

    pub(crate) fn flag(&mut self, flag: Field) -> Result<bool, Error> {
        Ok(self.read(registers::STATUS)? & flag.mask() != 0)
    }

    pub(crate) fn command(&mut self, action: Field) -> Result<(), Error> {
        self.transport.write(registers::COMMAND, &[action.mask()])?;
        self.wait_until_idle()
    }

    /// Waits for a switch or a latch, which an IPbus access cannot do itself.
    pub(crate) fn wait_until_idle(&mut self) -> Result<(), Error> {
        for _ in 0..BUSY_POLLS {
            if !self.flag(status::BUSY)? {
                return Ok(());
            }
        }
        Err(Error::Timeout)
    }
}

fn read_word(transport: &mut impl Transport, register: Register) -> Result<u32, Error> {
    let mut word = [0];
    transport.read(register, &mut word).map(|()| word[0])
}

pub(crate) fn read_digest(transport: &mut impl Transport, register: Register) -> Result<Digest, Error> {
    let mut words = [0; 8];
    transport.read(register, &mut words)?;
    Ok(Digest(std::array::from_fn(|byte| words[byte / 4].to_le_bytes()[byte % 4])))
}
