//! Events as the records that a device takes.

use phaze_net::{
    Range,
    packing::{self, Packer},
};
use phaze_registers::BEAT_BYTES;

use crate::Error;

/// Events are checked this many at a time, as one flat slice, so that the loop vectorises.
const BLOCK: usize = 32;

/// Makes records. Each is an event as [`packing`] lays it out, padded with zeros to whole beats.
#[derive(Clone, Debug)]
pub struct Records {
    packer: Packer,
    features: usize,
    bytes: usize,
    /// The least and the greatest of each value in a block of events.
    bounds: [Vec<i32>; 2],
}

/// The size of the record of an event.
pub(crate) fn record_bytes(event_bits: u32) -> usize {
    (event_bits as usize).div_ceil(8).next_multiple_of(BEAT_BYTES)
}

impl Records {
    /// For one or more features with these `ranges`, which fit an `i32`.
    pub fn new(ranges: &[Range]) -> Self {
        let repeated =
            |bound: fn(&Range) -> i64| ranges.iter().map(|r| bound(r) as i32).collect::<Vec<_>>().repeat(BLOCK);
        Self {
            packer: Packer::new(ranges),
            features: ranges.len(),
            bytes: record_bytes(packing::width(ranges) as u32),
            bounds: [repeated(|range| range.lo), repeated(|range| range.hi)],
        }
    }

    /// The size of one.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Packs `values`, which hold whole events, into as many `records`. A value outside its range is refused.
    ///
    /// # Panics
    /// If there are not as many records as events.
    pub fn pack(&self, values: &[i32], records: &mut [u8]) -> Result<(), Error> {
        let (width, words, [lows, highs]) = (self.features, self.bytes / 8, &self.bounds);
        assert_eq!(values.len() * self.bytes, records.len() * width, "each event needs one record");
        for (values, records) in values.chunks(BLOCK * width).zip(records.as_chunks_mut().0.chunks_mut(BLOCK * words)) {
            let outside = || values.iter().zip(lows).zip(highs).map(|((value, lo), hi)| (value < lo) | (value > hi));
            if outside().fold(false, |any, outside| any | outside) {
                let index = outside().take_while(|outside| !outside).count();
                let (feature, value, lo, hi) = (index % width, values[index], lows[index], highs[index]);
                return Err(Error::Invalid(format!("feature {feature} of an event is {value}; expected {lo} to {hi}")));
            }
            records.fill([0; 8]);
            for (event, record) in values.chunks_exact(width).zip(records.chunks_exact_mut(words)) {
                self.packer.pack(event, record);
            }
        }
        Ok(())
    }
}
