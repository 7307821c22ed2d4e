//! NumPy's npz files: a zip archive of npy files, which are streamed side by side.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::rc::Rc;

use flate2::{CrcReader, read::DeflateDecoder};
use zip::{CompressionMethod, ZipArchive};

use super::container::{Container, Content, Member};
use super::npy::{self, Seekable};
use crate::table::{check_size, damaged};
use crate::wanted::Wanted;
use crate::{Result, fail};

/// What a zip archive holds.
pub enum Archive<'a> {
    Arrays(Container<'a>),
    /// One file that is no array, as in a `.csv.zip`.
    File(Box<dyn Read>),
}

pub fn open(file: File, wanted: &Wanted) -> Result<Archive<'_>> {
    let file = Rc::new(file);
    let mut archive = ZipArchive::new(&*file).map_err(damaged)?;
    check_size(0, archive.len() as u64)?;
    let (mut members, mut others) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.to_string();
        // macOS adds a folder of its own to an archive.
        if name.ends_with('/') || name.starts_with("__MACOSX/") {
            continue;
        }
        let deflated = entry.compression() == CompressionMethod::DEFLATE;
        if entry.encrypted() || !deflated && entry.compression() != CompressionMethod::STORE {
            fail!("{name:?} in it is encrypted, or compressed with something else than deflate; unpack it first");
        }
        let start = entry.data_start().ok_or_else(|| damaged("an entry has no data"))?;
        let window = Window { file: file.clone(), start, length: entry.compressed_size(), at: 0 };
        let entry = Entry { window, deflated, size: entry.size(), crc: entry.crc32() };
        let Some(path) = name.strip_suffix(".npy") else {
            others.push(entry);
            continue;
        };
        let array = npy::array(entry.stream(), entry.size, move || entry.seekable());
        members.push(Member { path: path.into(), content: array.map_or_else(Content::Unfit, Content::Array) });
    }
    match (&members[..], &others[..]) {
        ([], [only]) => Ok(Archive::File(Box::new(only.stream()))),
        ([], _) => {
            fail!("it is a zip archive without npy arrays, such as a spreadsheet; save the events as CSV or npz")
        }
        _ => Ok(Archive::Arrays(Container { format: "npz", members, ordered: true, wanted })),
    }
}

struct Entry {
    window: Window,
    deflated: bool,
    size: u64,
    crc: u32,
}

impl Entry {
    fn stream(&self) -> Checked {
        let window = self.window.clone();
        let bytes: Box<dyn Read> = if self.deflated { Box::new(DeflateDecoder::new(window)) } else { Box::new(window) };
        Checked { bytes: CrcReader::new(bytes.take(self.size)), crc: self.crc }
    }

    /// A compressed entry can only be sought in once it is unpacked.
    fn seekable(&self) -> io::Result<Box<dyn Seekable>> {
        if !self.deflated {
            io::copy(&mut self.stream(), &mut io::sink())?;
            return Ok(Box::new(self.window.clone()));
        }
        let mut bytes = Vec::new();
        self.stream().read_to_end(&mut bytes)?;
        Ok(Box::new(Cursor::new(bytes)))
    }
}

/// Compares the checksum as soon as the last byte is read.
struct Checked {
    bytes: CrcReader<io::Take<Box<dyn Read>>>,
    crc: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer).map_err(|error| io::Error::other(damaged(error)))?;
        let ended = self.bytes.get_ref().limit() == 0 || count == 0 && !buffer.is_empty();
        if ended && self.bytes.crc().sum() != self.crc {
            return Err(io::Error::other(damaged("a checksum is wrong")));
        }
        Ok(count)
    }
}

/// A part of a file, with its own position.
#[derive(Clone)]
struct Window {
    file: Rc<File>,
    start: u64,
    length: u64,
    at: u64,
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.start.saturating_add(self.at)))?;
        let count = file.take(self.length.saturating_sub(self.at)).read(buffer)?;
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Window {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.at = match position {
            SeekFrom::Start(at) => at,
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.at.saturating_add_signed(offset),
        };
        Ok(self.at)
    }
}
