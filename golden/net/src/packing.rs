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

/// Writes `values` to the little-endian `port`, and zeros above them.
pub fn pack(ranges: &[Range], values: impl IntoIterator<Item = i64>, port: &mut [u8]) {
    let mut bytes = port.iter_mut();
    let (mut pending, mut count) = (0u128, 0);
    for (range, value) in ranges.iter().zip(values) {
        pending |= (value as u128 & ((1 << range.bits()) - 1)) << count;
        count += range.bits();
        for byte in bytes.by_ref().take(count as usize / 8) {
            (*byte, pending, count) = (pending as u8, pending >> 8, count - 8);
        }
    }
    bytes.for_each(|byte| *byte = std::mem::take(&mut pending) as u8);
}

/// Reads the values on the little-endian `port`.
pub fn unpack(ranges: &[Range], port: &[u8]) -> Vec<i64> {
    let value = |(range, offset): (&Range, usize)| {
        let window = port[offset / 8..].iter().take(9).rev().fold(0u128, |word, &byte| (word << 8) | u128::from(byte));
        let (top, spare) = (window << (128 - offset as u32 % 8 - range.bits()), 128 - range.bits());
        if range.signed() { ((top as i128) >> spare) as i64 } else { (top >> spare) as i64 }
    };
    ranges.iter().zip(offsets(ranges)).map(value).collect()
}
