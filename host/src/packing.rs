//! Events and answers as the bytes that a device takes and gives.

use phaze_map::{Decision, Fingerprint};
use phaze_net::Range;
use phaze_registers::{BEAT_BYTES, Field, result};

use crate::Error;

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

/// Lays events out as the core takes them: feature 0 lowest, each as wide as its range, in two's
/// complement. A record is an event padded with zeros to whole beats.
#[derive(Clone, Debug)]
pub struct Packer {
    ranges: Vec<Range>,
    /// Each feature's first bit.
    offsets: Vec<u32>,
    bits: u32,
}

/// Events are packed this many at a time, a feature after another, so that the loops vectorise.
const BLOCK: usize = 64;

impl Packer {
    /// A packer for one or more features with these `ranges`, which fit an `i32`.
    pub fn new(ranges: &[Range]) -> Self {
        let mut bits = 0;
        let place = |range: &Range| {
            bits += range.bits();
            bits - range.bits()
        };
        Self { offsets: ranges.iter().map(place).collect(), ranges: ranges.into(), bits }
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.ranges.len()
    }

    /// The width of an event.
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The size of a record.
    pub fn record_bytes(&self) -> usize {
        Self::bytes_for(self.bits)
    }

    pub(crate) fn bytes_for(event_bits: u32) -> usize {
        (event_bits as usize).div_ceil(8).next_multiple_of(BEAT_BYTES)
    }

    /// Packs `values`, which hold whole events, into as many `records`. A value outside its range is refused.
    ///
    /// # Panics
    /// If there are not as many records as events.
    pub fn pack(&self, values: &[i32], records: &mut [u8]) -> Result<(), Error> {
        let (width, words) = (self.features(), self.record_bytes() / 8);
        assert_eq!(values.len() * self.record_bytes(), records.len() * width, "each event needs one record");
        // Each word of a record, for a whole block of events.
        let mut columns = vec![[0u64; BLOCK]; words];
        for (values, records) in values.chunks(BLOCK * width).zip(records.as_chunks_mut().0.chunks_mut(BLOCK * words)) {
            columns.fill([0; BLOCK]);
            for (feature, (range, &offset)) in self.ranges.iter().zip(&self.offsets).enumerate() {
                let mut column = [range.lo as i32; BLOCK];
                column.iter_mut().zip(values.chunks_exact(width)).for_each(|(value, event)| *value = event[feature]);
                let outside = |value: i32| value.wrapping_sub(range.lo as i32) as u32 > range.span() as u32;
                if column.iter().fold(false, |any, &value| any | outside(value)) {
                    let Range { lo, hi } = range;
                    return Err(Error::Invalid(format!("feature {feature} of an event is outside {lo} to {hi}")));
                }
                let (word, shift, mask) = (offset as usize / 64, offset % 64, u32::MAX >> (32 - range.bits()));
                let fields = || column.iter().map(|&value| u64::from(value as u32 & mask));
                columns[word].iter_mut().zip(fields()).for_each(|(word, field)| *word |= field << shift);
                if shift + range.bits() > 64 {
                    columns[word + 1].iter_mut().zip(fields()).for_each(|(word, field)| *word = field >> (64 - shift));
                }
            }
            for (word, column) in columns.iter().enumerate() {
                records
                    .chunks_exact_mut(words)
                    .zip(column)
                    .for_each(|(record, bits)| record[word] = bits.to_le_bytes());
            }
        }
        Ok(())
    }

    /// The features of the event in the low bits of `words`.
    pub fn unpack<'a>(&'a self, words: &'a [u32]) -> impl Iterator<Item = i32> + 'a {
        self.ranges.iter().zip(&self.offsets).map(|(range, &offset)| {
            let (field, unused) = (bits_at(words, offset) << (32 - range.bits()), 32 - range.bits());
            if range.signed() { field as i32 >> unused } else { (field >> unused) as i32 }
        })
    }
}

/// The 32 bits of `words` from bit `offset` on, with zeros past their end.
pub(crate) fn bits_at(words: &[u32], offset: u32) -> u32 {
    let word = |index: u32| u64::from(words.get(index as usize).copied().unwrap_or(0));
    (((word(offset / 32 + 1) << 32) | word(offset / 32)) >> (offset % 32)) as u32
}
