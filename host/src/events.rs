//! Events into a device, and missed events out of it.

use phaze_net::{Events, Range, packing};
use phaze_registers::{self as registers, BEAT_BYTES, command};

use crate::{Answer, Device, Error, Records, Transport, transport::Pages};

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
        self.check_width(ranges)?;
        let (layout, width) = (Records::new(ranges), ranges.len());
        if events.width() != width {
            return Err(Error::Invalid(format!("the events have {} features; expected {width}", events.width())));
        }
        self.transport.clear_stream()?;
        let batch = if self.info.result_depth > 1 { self.info.result_depth as usize } else { UNQUEUED_BATCH };
        let (mut pages, mut results) = (Pages::default(), vec![[0; BEAT_BYTES]; batch.min(events.len())]);
        let mut answers = Vec::with_capacity(events.len());
        for values in events.values().chunks(batch * width) {
            let results = &mut results[..values.len() / width];
            let records = pages.bytes(results.len() * layout.bytes());
            layout.pack(values, records)?;
            self.transport.exchange(self.info.event_bits, records, results.as_flattened_mut())?;
            answers.extend(results.iter().map(|&record| Answer::from_record(u128::from_le_bytes(record))));
        }
        Ok(answers)
    }

    /// Reads the kept misses. They stay on the device until [`Device::release_misses`], so store them first.
    pub fn misses(&mut self, ranges: &[Range]) -> Result<Misses, Error> {
        self.check_width(ranges)?;
        self.command(command::REWIND_MISSES)?;
        let count = self.read(registers::MISS_COUNT)?;
        if count > MAX_MISSES {
            return Err(Error::Faulty(format!("the device says that it holds {count} misses; check its link")));
        }
        let parts = (self.info.event_bits + self.info.tag_bits).div_ceil(32) as usize;
        let words = self.read_many(registers::MISS_DATA, count as usize * parts)?;
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let fields = [ranges, &[Range::of_bits(self.info.tag_bits, false)]].concat();
        let (mut values, mut tags) = (Vec::new(), Vec::new());
        for entry in bytes.chunks(4 * parts) {
            let mut fields = packing::unpack(&fields, entry);
            values.extend(fields.by_ref().take(ranges.len()).map(|value| value as i32));
            tags.extend(fields.map(|tag| tag as u32));
        }
        Ok(Misses { events: Events::new(ranges.len(), values), tags })
    }

    /// Frees the misses that the last [`Device::misses`] read. Those that came since are kept.
    pub fn release_misses(&mut self) -> Result<(), Error> {
        self.command(command::RELEASE_MISSES)
    }

    fn check_width(&self, ranges: &[Range]) -> Result<(), Error> {
        let (bits, expected) = (packing::width(ranges), self.info.event_bits);
        if bits != expected as usize {
            return Err(Error::Invalid(format!("an event has {bits} bits; the device takes {expected}")));
        }
        Ok(())
    }
}
