//! Events into a device, and missed events out of it.

use phaze_net::{Events, Range, packing};
use phaze_registers::{self as registers, BEAT_BYTES, command};

use crate::{Answer, Device, Error, PAGE_BYTES, Records, Transport, transport::Pages};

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
        // A host may have died during a test.
        self.transport.write(registers::TESTING, &[0])?;
        self.send(ranges, events)
    }

    /// Like [`Device::inject`], but the events stay out of the miss buffer and, from revision 1 on,
    /// out of the counters.
    pub fn test(&mut self, ranges: &[Range], events: &Events) -> Result<Vec<Answer>, Error> {
        let (setting, during, after) = match self.info.revision {
            0 => (registers::MISS_PRESCALE, 0, self.read(registers::MISS_PRESCALE)?),
            _ => (registers::TESTING, 1, 0),
        };
        self.transport.write(setting, &[during])?;
        let answers = self.send(ranges, events);
        let restored = self.transport.write(setting, &[after]);
        answers.and_then(|answers| restored.map(|()| answers))
    }

    /// Whether the device has passed a test since it was configured. Revision 0 cannot remember that,
    /// so there it is whether a map is answering: a failed test leaves none.
    pub fn is_tested(&mut self) -> Result<bool, Error> {
        if self.info.revision == 0 { self.map_enabled() } else { Ok(self.read(registers::TESTED)? == 1) }
    }

    /// Records that it has.
    pub fn set_tested(&mut self) -> Result<(), Error> {
        self.transport.write(registers::TESTED, &[1])
    }

    /// How many records of this size to send before their results are taken.
    fn batch(&self, record_bytes: usize) -> usize {
        match (self.info.result_depth as usize, self.info.revision) {
            (0 | 1, _) => UNQUEUED_BATCH,
            // This shell ends a packet of results wherever the driver splits a write, which is never within a page.
            (depth, 0) => (PAGE_BYTES / record_bytes).clamp(1, depth),
            (depth, _) => depth,
        }
    }

    fn send(&mut self, ranges: &[Range], events: &Events) -> Result<Vec<Answer>, Error> {
        self.check_width(ranges)?;
        let (layout, width) = (Records::new(ranges), ranges.len());
        if events.width() != width {
            return Err(Error::Invalid(format!("the events have {} features; expected {width}", events.width())));
        }
        self.transport.clear_stream()?;
        let batch = self.batch(layout.bytes());
        let (mut pages, mut results) = (Pages::default(), vec![[0; BEAT_BYTES]; batch.min(events.len())]);
        let mut answers = Vec::with_capacity(events.len());
        for values in events.values().chunks(batch * width) {
            let results = &mut results[..values.len() / width];
            let records = pages.bytes(results.len() * layout.bytes());
            layout.pack(values, records)?;
            self.transport.exchange(self.info.event_bits, records, results.as_flattened_mut())?;
            answers.extend(
                results.iter().map(|&record| Answer::from_record(u128::from_le_bytes(record), self.info.layout)),
            );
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
