//! The chunks of the Blosc2 filter, each of which is a Blosc2 frame. A damaged one gives nothing.
//!
//! The layouts are those of c-blosc2's `README_CFRAME_FORMAT`, `README_CHUNK_FORMAT` and `README_B2ND_METALAYER`.

use itertools::Itertools;

use super::storage::MAX_CHUNK;
use super::unpack::{drain, lz4_block, take, unshuffle_bits, zstd_block};

/// What a chunk holds that is not stored: zeros, or one value again and again.
const ZEROS: u8 = 1;
const REPEATED: u8 = 3;

fn big_endian(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    let value = bytes.get(at..at + size)?.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
    (value <= 2 * MAX_CHUNK).then_some(value)
}

fn little_endian(bytes: &mut &[u8]) -> Option<usize> {
    i32::from_le_bytes(take(bytes)?).try_into().ok().filter(|&value| value <= 2 * MAX_CHUNK)
}

pub fn frame(frame: &[u8], _: &[u32]) -> Option<Vec<u8>> {
    let (header, chunks) = frame.split_at_checked(big_endian(frame, 11, 4)?)?;
    let (length, packed) = (big_endian(header, 30, 8)?, big_endian(header, 39, 8)?);
    // The filter writes one chunk. Its offset follows it, and is negative if it is not stored.
    let offset: [u8; 8] = chunk(chunks.get(packed..)?)?.try_into().ok()?;
    let bytes = match usize::try_from(i64::from_le_bytes(offset)) {
        Ok(offset) => chunk(chunks.get(offset..)?)?,
        Err(_) => (offset[7] & 7 == ZEROS).then(|| vec![0; length])?,
    };
    match header.windows(6).position(|name| name == b"\xa4b2nd\xd2") {
        Some(at) => untile(&bytes, header.get(big_endian(header, at + 6, 4)? + 5..)?),
        None => Some(bytes),
    }
}

/// The array whose tiles are `bytes`. Its `layout` is MessagePack: a version, the rank, and the
/// shapes of the array, a chunk and a tile.
fn untile(bytes: &[u8], layout: &[u8]) -> Option<Vec<u8>> {
    let rank = usize::from(*layout.get(2)?);
    let list = |start: usize, size: usize| -> Option<Vec<usize>> {
        (0..rank)
            .map(|axis| big_endian(layout, start + axis * (size + 1) + 2, size).filter(|&length| length > 0))
            .collect()
    };
    let (shape, tile) = (list(3, 8)?, list(5 + 14 * rank, 4)?);
    let padded = shape
        .iter()
        .zip(&tile)
        .try_fold(1usize, |count, (length, &tile)| count.checked_mul(length.next_multiple_of(tile)))?;
    let size = Some(bytes.len() / padded).filter(|size| size * padded == bytes.len())?;
    let (last, mut array) = (rank.checked_sub(1)?, vec![0; shape.iter().product::<usize>() * size]);
    let corners = shape.iter().zip(&tile).map(|(&length, &tile)| (0..length).step_by(tile)).multi_cartesian_product();
    for (corner, bytes) in corners.zip(bytes.chunks(tile.iter().product::<usize>() * size)) {
        let filled = tile[last].min(shape[last] - corner[last]) * size;
        for (line, values) in bytes.chunks(tile[last] * size).enumerate() {
            let (mut rest, mut at, mut stride, mut inside) = (line, corner[last], shape[last], true);
            for axis in (0..last).rev() {
                let index = corner[axis] + rest % tile[axis];
                (rest, at, stride, inside) =
                    (rest / tile[axis], at + index * stride, stride * shape[axis], inside && index < shape[axis]);
            }
            if inside {
                array[at * size..][..filled].copy_from_slice(&values[..filled]);
            }
        }
    }
    Some(array)
}

fn chunk(chunk: &[u8]) -> Option<Vec<u8>> {
    let mut rest = chunk;
    let [_, _, flags, size] = take(&mut rest)?;
    let (length, block_length, _) = (little_endian(&mut rest)?, little_endian(&mut rest)?, little_endian(&mut rest)?);
    let (extension, size): ([u8; 16], _) = (take(&mut rest)?, usize::from(size));
    let (extended, plain, split, dictionary) =
        (flags & 5 == 5, flags & 2 != 0, flags & 16 == 0, extension[15] & 1 != 0);
    match extension[15] >> 4 & 7 {
        _ if !extended || dictionary || size == 0 || block_length == 0 => return None,
        0 if plain => return Some(rest.get(..length)?.to_vec()),
        0 => {}
        ZEROS => return Some(vec![0; length]),
        REPEATED => return Some(rest.get(..size)?.repeat(length / size)),
        _ => return None,
    }
    let mut bytes = vec![0; length];
    for block in bytes.chunks_mut(block_length) {
        let mut streams = chunk.get(little_endian(&mut rest)?..)?;
        let count = if split && block.len() == block_length { size } else { 1 };
        for part in block.chunks_mut((block.len() / count).max(1)) {
            stream(&mut streams, flags >> 5, part)?;
        }
        for filter in extension[..6].iter().rev() {
            match filter {
                // Truncation needs no undoing.
                0 | 4 => {}
                1 => unshuffle_bytes(block, size),
                2 => unshuffle_bits(block, size),
                _ => return None,
            }
        }
    }
    Some(bytes)
}

/// Fills `part` from the first of `streams`.
fn stream(streams: &mut &[u8], codec: u8, part: &mut [u8]) -> Option<()> {
    let length = i32::from_le_bytes(take(streams)?);
    if length <= 0 {
        // A run of one byte; a token follows unless that is zero.
        streams.split_off(..usize::from(length < 0))?;
        part.fill(length.unsigned_abs().try_into().ok()?);
        return Some(());
    }
    let packed = streams.split_off(..length as usize)?;
    let bytes = match codec {
        _ if packed.len() == part.len() => packed.to_vec(),
        0 => blosclz(packed, part.len())?,
        1 => return lz4_block(packed, part),
        3 => drain(flate2::bufread::ZlibDecoder::new(packed))?,
        4 => return zstd_block(packed, part),
        _ => return None,
    };
    (bytes.len() == part.len()).then(|| part.copy_from_slice(&bytes))
}

/// Unpacks at most `limit` bytes. Each step copies either bytes that follow, or earlier ones.
fn blosclz(mut packed: &[u8], limit: usize) -> Option<Vec<u8>> {
    let next = |packed: &mut &[u8]| packed.split_off_first().map(|&byte| usize::from(byte));
    let mut bytes = Vec::with_capacity(limit);
    while let Some(control) = next(&mut packed) {
        if bytes.is_empty() || control < 32 {
            bytes.extend(packed.split_off(..(control & 31) + 1)?);
            continue;
        }
        let (mut length, mut more) = ((control >> 5) + 2, control >> 5 == 7);
        while more {
            let added = next(&mut packed)?;
            (length, more) = (length + added, added == 255);
        }
        let near = (control & 31) << 8 | next(&mut packed)?;
        let distance = 1 + near + if near == 8191 { u16::from_be_bytes(take(&mut packed)?).into() } else { 0 };
        let start = bytes.len().checked_sub(distance).filter(|_| bytes.len() + length <= limit)?;
        (start..start + length).for_each(|at| bytes.push(bytes[at]));
    }
    Some(bytes)
}

/// Gathers elements of `size` bytes from a `block` that has all their first bytes, then all their second, and so on.
fn unshuffle_bytes(block: &mut [u8], size: usize) {
    let (planes, count) = (block.to_vec(), block.len() / size);
    for (index, element) in block.chunks_exact_mut(size).enumerate() {
        element.iter_mut().enumerate().for_each(|(byte, place)| *place = planes[byte * count + index]);
    }
}
