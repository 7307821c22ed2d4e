//! How an event or a code lies on a port: its values side by side, the first in the lowest bits,
//! each [`Range::bits`] wide and in two's complement if it can be negative.

use crate::Range;

/// The width of the port.
pub fn width(ranges: &[Range]) -> usize {
    ranges.iter().map(|range| range.bits() as usize).sum()
}

/// The lowest bit of each value.
pub fn offsets(ranges: &[Range]) -> impl Iterator<Item = usize> {
    ranges.iter().scan(0, |next, range| Some(std::mem::replace(next, *next + range.bits() as usize)))
}

/// Lays events out on a port, a 64-bit word at a time.
#[derive(Clone, Debug)]
pub struct Packer {
    places: Vec<Place>,
    words: usize,
}

/// Where a value lies.
#[derive(Clone, Copy, Debug)]
struct Place {
    offset: u32,
    mask: u32,
    /// How many of its bits complete a word, or zero if it completes none.
    completes: u32,
}

impl Packer {
    /// A packer for values with these `ranges`, which fit an `i32`.
    pub fn new(ranges: &[Range]) -> Self {
        let place = |(range, offset): (&Range, usize)| {
            let (offset, bits) = (offset as u32 % 64, range.bits());
            Place {
                offset,
                mask: u32::MAX >> (32 - bits),
                completes: if offset + bits >= 64 { 64 - offset } else { 0 },
            }
        };
        Self { places: ranges.iter().zip(offsets(ranges)).map(place).collect(), words: width(ranges).div_ceil(64) }
    }

    /// A port of zeros that is just wide enough.
    pub fn port(&self) -> Vec<[u8; 8]> {
        vec![[0; 8]; self.words]
    }

    /// Writes `event` to the first words of the little-endian `port`, and zeros to the rest of the last of them.
    #[inline]
    pub fn pack(&self, event: &[i32], port: &mut [[u8; 8]]) {
        let (mut word, mut slots) = (0, port.iter_mut());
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
}

/// Reads the values on the little-endian `port`.
pub fn unpack(ranges: &[Range], port: &[u8]) -> impl Iterator<Item = i64> {
    let value = move |(range, offset): (&Range, usize)| {
        let window = port[offset / 8..].iter().take(9).rev().fold(0u128, |word, &byte| (word << 8) | u128::from(byte));
        let (top, spare) = (window << (128 - offset as u32 % 8 - range.bits()), 128 - range.bits());
        if range.signed() { ((top as i128) >> spare) as i64 } else { (top >> spare) as i64 }
    };
    ranges.iter().zip(offsets(ranges)).map(value)
}
