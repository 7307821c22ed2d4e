//! NumPy's npz files: a zip archive of npy files, which are streamed side by side.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::rc::Rc;

use flate2::{CrcReader, read::DeflateDecoder};
use zip::{CompressionMethod, ZipArchive};

use super::container::{Content, Member};
use super::npy::{self, Seekable};
use crate::table::{check_size, damaged};
use crate::{Result, fail};

pub fn members(file: File) -> Result<Vec<Member>> {
    let file = Rc::new(file);
    let mut archive = ZipArchive::new(&*file).map_err(damaged)?;
    check_size(0, archive.len() as u64)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let Some(path) = entry.name().map_err(damaged)?.strip_suffix(".npy").map(str::to_owned) else { continue };
        let start = entry.data_start().ok_or_else(|| damaged("an entry has no data"))?;
        let window = Window { file: file.clone(), start, length: entry.compressed_size(), at: 0 };
        let deflated = entry.compression() != CompressionMethod::Stored;
        let entry = Entry { window, deflated, size: entry.size(), crc: entry.crc32() };
        let array = npy::array(entry.stream(), entry.size, move || entry.seekable());
        members.push(Member { path, content: array.map_or_else(Content::Unfit, Content::Array) });
    }
    if members.is_empty() {
        fail!("it is a zip archive without npy arrays, such as a spreadsheet; save the events as CSV or npz");
    }
    Ok(members)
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
        if self.bytes.get_ref().limit() == 0 && self.bytes.crc().sum() != self.crc {
            return Err(io::Error::other(damaged("an array's checksum is wrong")));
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
