//! Compressed text.

use std::fs::File;
use std::io::{self, BufReader, Read};

use crate::Result;
use crate::table::damaged;

/// The most memory that an xz stream may ask for, in KiB.
const XZ_MEMORY: u32 = 1 << 20;

/// The name of the compression that `start` shows, and the unpacked `file`; nothing if it shows none.
pub fn unpacked(start: &[u8], file: &File) -> Result<Option<(&'static str, Box<dyn Read>)>> {
    let file = BufReader::new(file.try_clone()?);
    let (name, decoder): (_, Box<dyn Read>) = match start {
        [0x1f, 0x8b, ..] => ("gzip", Box::new(flate2::bufread::MultiGzDecoder::new(file))),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => {
            ("bzip2", Box::new(bzip2::bufread::MultiBzDecoder::new(file)))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            ("xz", Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, XZ_MEMORY)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("Zstandard", Box::new(zstd::Decoder::with_buffer(file)?)),
        _ => return Ok(None),
    };
    Ok(Some((name, Box::new(Blaming(decoder)))))
}

/// Blames a decoder's errors on the file.
struct Blaming<R>(R);

impl<R: Read> Read for Blaming<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::other(damaged(error)))
    }
}
