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
    places: Vec<Place>,
    bits: u32,
}

/// Where a feature lies in a record.
#[derive(Clone, Copy, Debug)]
struct Place {
    offset: u32,
    mask: u32,
    /// How many of its bits complete a 64-bit word, or zero if it completes none.
    completes: u32,
}

/// Events are checked this many at a time, as one flat slice, so that the loop vectorises.
const BLOCK: usize = 32;

impl Packer {
    /// A packer for one or more features with these `ranges`, which fit an `i32`.
    pub fn new(ranges: &[Range]) -> Self {
        let mut bits = 0;
        let place = |range: &Range| {
            let (offset, room) = (bits, 64 - bits % 64);
            bits += range.bits();
            Place {
                offset,
                mask: u32::MAX >> (32 - range.bits()),
                completes: if room <= range.bits() { room } else { 0 },
            }
        };
        Self { places: ranges.iter().map(place).collect(), ranges: ranges.into(), bits }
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
        let repeated =
            |bound: fn(&Range) -> i64| self.ranges.iter().map(|r| bound(r) as i32).collect::<Vec<_>>().repeat(BLOCK);
        let (lows, highs) = (repeated(|range| range.lo), repeated(|range| range.hi));
        for (values, records) in values.chunks(BLOCK * width).zip(records.as_chunks_mut().0.chunks_mut(BLOCK * words)) {
            let outside = || values.iter().zip(&lows).zip(&highs).map(|((value, lo), hi)| (value < lo) | (value > hi));
            if outside().fold(false, |any, outside| any | outside) {
                let index = outside().take_while(|outside| !outside).count();
                let (feature, value, lo, hi) = (index % width, values[index], lows[index], highs[index]);
                return Err(Error::Invalid(format!("feature {feature} of an event is {value}; expected {lo} to {hi}")));
            }
            records.fill([0; 8]);
            for (event, record) in values.chunks_exact(width).zip(records.chunks_exact_mut(words)) {
                self.pack_one(event, record);
            }
        }
        Ok(())
    }

    #[inline]
    fn pack_one(&self, event: &[i32], record: &mut [[u8; 8]]) {
        let (mut word, mut slots) = (0, record.iter_mut());
        let mut store = |word: u64| slots.next().map(|slot| *slot = word.to_le_bytes());
        for (&value, place) in event.iter().zip(&self.places) {
            let field = u64::from(value as u32 & place.mask);
            word |= field.wrapping_shl(place.offset);
            if place.completes != 0 {
                store(word);
                word = field.wrapping_shr(place.completes);
            }
        }
        store(word);
    }

    /// The features of the event in the low bits of `words`.
    pub fn unpack<'a>(&'a self, words: &'a [u32]) -> impl Iterator<Item = i32> + 'a {
        self.ranges.iter().zip(&self.places).map(|(range, place)| {
            let (field, unused) = (bits_at(words, place.offset) << (32 - range.bits()), 32 - range.bits());
            if range.signed() { field as i32 >> unused } else { (field >> unused) as i32 }
        })
    }
}

/// The 32 bits of `words` from bit `offset` on, with zeros past their end.
pub(crate) fn bits_at(words: &[u32], offset: u32) -> u32 {
    let word = |index: u32| u64::from(words.get(index as usize).copied().unwrap_or(0));
    (((word(offset / 32 + 1) << 32) | word(offset / 32)) >> (offset % 32)) as u32
}
