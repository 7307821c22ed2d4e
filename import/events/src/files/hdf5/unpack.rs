//! The chunks of the bzip2, Zstandard, LZ4 and bitshuffle filters. A damaged chunk gives nothing.

use std::io::Read;

use super::storage::MAX_CHUNK;

/// Takes `N` bytes from the front of `bytes`.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// All that `decoder` gives, unless that is more than a chunk.
pub fn drain(decoder: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    decoder.take(MAX_CHUNK as u64 + 1).read_to_end(&mut bytes).ok().filter(|&length| length <= MAX_CHUNK).map(|_| bytes)
}

pub fn bzip2(chunk: &[u8], _: &[u32]) -> Option<Vec<u8>> {
    drain(bzip2::bufread::BzDecoder::new(chunk))
}

pub fn zstd(chunk: &[u8], _: &[u32]) -> Option<Vec<u8>> {
    drain(zstd::Decoder::with_buffer(chunk).ok()?)
}

/// Fills `block` from an LZ4 block.
pub fn lz4_block(packed: &[u8], block: &mut [u8]) -> Option<()> {
    (lz4_flex::block::decompress_into(packed, block).ok()? == block.len()).then_some(())
}

/// Fills `block` from a Zstandard frame.
pub fn zstd_block(packed: &[u8], block: &mut [u8]) -> Option<()> {
    (zstd::bulk::decompress_to_buffer(packed, block).ok()? == block.len()).then_some(())
}

/// Takes the sizes of the whole and of a block from the front of `chunk`.
fn sizes(chunk: &mut &[u8]) -> Option<(usize, usize)> {
    let (whole, block) = (u64::from_be_bytes(take(chunk)?), u32::from_be_bytes(take(chunk)?));
    (whole <= MAX_CHUNK as u64 && block > 0).then_some((whole as usize, block as usize))
}

/// Takes a block, which follows its length, from the front of `chunk`.
fn packed<'a>(chunk: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_be_bytes(take(chunk)?);
    chunk.split_off(..length as usize)
}

pub fn lz4(mut chunk: &[u8], _: &[u32]) -> Option<Vec<u8>> {
    let (whole, block) = sizes(&mut chunk)?;
    let mut bytes = vec![0; whole];
    for block in bytes.chunks_mut(block) {
        match packed(&mut chunk)? {
            plain if plain.len() == block.len() => block.copy_from_slice(plain),
            packed => lz4_block(packed, block)?,
        }
    }
    Some(bytes)
}

/// The settings are two of version, the size of an element, the elements in a block, and the compression.
pub fn bitshuffle(mut chunk: &[u8], settings: &[u32]) -> Option<Vec<u8>> {
    let setting = |index: usize| settings.get(index).map_or(0, |&value| value as usize);
    let size = Some(setting(2)).filter(|&size| size > 0)?;
    let (whole, block) = match (setting(4), setting(3)) {
        (0, 0) => (chunk.len(), (8192 / size / 8 * 8).max(128) * size),
        (0, elements) => (chunk.len(), elements * size),
        _ => sizes(&mut chunk)?,
    };
    let mut bytes = vec![0; whole];
    // Elements are shuffled in eights, and those that are left over are stored as they are.
    let (shuffled, rest) = bytes.split_at_mut(whole - whole % (8 * size));
    for block in shuffled.chunks_mut(block.is_multiple_of(8 * size).then_some(block)?) {
        match setting(4) {
            0 => block.copy_from_slice(chunk.split_off(..block.len())?),
            2 => lz4_block(packed(&mut chunk)?, block)?,
            3 => zstd_block(packed(&mut chunk)?, block)?,
            _ => return None,
        }
        unshuffle_bits(block, size);
    }
    rest.copy_from_slice(chunk.get(..rest.len())?);
    Some(bytes)
}

/// Gathers elements of `size` bytes from a `block` that has all their first bits, then all their second, and so on.
pub fn unshuffle_bits(block: &mut [u8], size: usize) {
    let (planes, eights) = (block.to_vec(), block.len() / size / 8);
    for (eight, elements) in block.chunks_exact_mut(8 * size).enumerate() {
        for byte in 0..size {
            let mut bits = u64::from_le_bytes(std::array::from_fn(|bit| planes[(8 * byte + bit) * eights + eight]));
            // Transposes 8 by 8 bits, by swapping ever larger squares across the diagonal.
            for (shift, mask) in [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0xf0f0_f0f0)] {
                let differing = (bits ^ bits >> shift) & mask;
                bits ^= differing ^ differing << shift;
            }
            elements[byte..].iter_mut().step_by(size).zip(bits.to_le_bytes()).for_each(|(place, value)| *place = value);
        }
    }
}
