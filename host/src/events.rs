//! Events into a device, and missed events out of it.

use phaze_net::{Events, Range};
use phaze_registers::{self as registers, BEAT_BYTES, command};

use crate::{Answer, Device, Error, Packer, Transport, packing::bits_at, transport::Pages};

/// A transport with no queue takes events one after another, however many it is given.
const UNQUEUED_BATCH: usize = 256;
/// No miss buffer is deeper.
const MAX_MISSES: u32 = 1 << 16;

/// The events in a miss buffer, oldest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misses {
    /// The events.
    pub events: Events,
    /// The tag that each came with.
    pub tags: Vec<u32>,
}

impl<T: Transport> Device<T> {
    /// Sends `events`, whose features have these `ranges`, and returns the answer to each.
    pub fn inject(&mut self, ranges: &[Range], events: &Events) -> Result<Vec<Answer>, Error> {
        let packer = self.packer(ranges)?;
        let width = packer.features();
        if events.width() != width {
            return Err(Error::Invalid(format!("the events have {} features; expected {width}", events.width())));
        }
        self.transport.clear_stream()?;
        let batch = if self.info.result_depth > 1 { self.info.result_depth as usize } else { UNQUEUED_BATCH };
        let (mut pages, mut results) = (Pages::default(), vec![[0; BEAT_BYTES]; batch.min(events.len())]);
        let mut answers = Vec::with_capacity(events.len());
        for values in events.values().chunks(batch * width) {
            let results = &mut results[..values.len() / width];
            let records = pages.bytes(results.len() * packer.record_bytes());
            packer.pack(values, records)?;
            self.transport.exchange(packer.bits(), records, results.as_flattened_mut())?;
            answers.extend(results.iter().map(|&record| Answer::from_record(u128::from_le_bytes(record))));
        }
        Ok(answers)
    }

    /// Reads the kept misses. They stay on the device until [`Device::release_misses`], so store them first.
    pub fn misses(&mut self, ranges: &[Range]) -> Result<Misses, Error> {
        let packer = self.packer(ranges)?;
        self.command(command::REWIND_MISSES)?;
        let count = self.read(registers::MISS_COUNT)?;
        if count > MAX_MISSES {
            return Err(Error::Faulty(format!("the device says that it holds {count} misses; check its link")));
        }
        let parts = (self.info.event_bits + self.info.tag_bits).div_ceil(32) as usize;
        let words = self.read_many(registers::MISS_DATA, count as usize * parts)?;
        let values = words.chunks(parts).flat_map(|entry| packer.unpack(entry)).collect();
        let tags = words.chunks(parts).map(|entry| bits_at(entry, packer.bits())).collect();
        Ok(Misses { events: Events::new(packer.features(), values), tags })
    }

    /// Frees the misses that the last [`Device::misses`] read. Those that came since are kept.
    pub fn release_misses(&mut self) -> Result<(), Error> {
        self.command(command::RELEASE_MISSES)
    }

    fn packer(&self, ranges: &[Range]) -> Result<Packer, Error> {
        let (packer, expected) = (Packer::new(ranges), self.info.event_bits);
        if packer.bits() != expected {
            return Err(Error::Invalid(format!("an event has {} bits; the device takes {expected}", packer.bits())));
        }
        Ok(packer)
    }
}
