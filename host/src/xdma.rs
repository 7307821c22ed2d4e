//! PCIe through AMD's XDMA driver, with the core in AXI4-Stream mode.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use phaze_registers::{BEAT_BYTES, FLUSH, PACKET_RESULTS, Register, STATUS, status};

use crate::{Error, Transport, transport::Pages};

/// The length of every buffer that is read into is a multiple of this.
pub const READ_MULTIPLE: usize = 64;
/// A full result queue empties in far fewer reads of the status than this.
const FLUSH_POLLS: usize = 100_000;

/// The system calls that [`Xdma`] makes on the driver's three files.
pub trait Channels {
    /// Reads the word at a byte `offset` of `_user`.
    fn read_user(&mut self, offset: u32) -> io::Result<u32>;
    /// Writes the word at a byte `offset` of `_user`.
    fn write_user(&mut self, offset: u32, word: u32) -> io::Result<()>;
    /// One write to `_h2c_0`, which ends a packet, and another wherever the driver's ring of descriptors
    /// wraps. It may be short.
    fn send(&mut self, bytes: &[u8]) -> io::Result<usize>;
    /// One read of `_c2h_0`, which returns at the end of a packet. It may be short, and it loses or
    /// misplaces a second packet that is ready.
    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize>;
}

/// The driver's files. It lets one program at a time open `_c2h_0`, so two loads cannot mix.
pub struct CharacterDevices {
    user: File,
    to_card: File,
    from_card: File,
}

impl CharacterDevices {
    /// Opens the files whose names start with `prefix`, such as `/dev/xdma0`.
    pub fn open(prefix: &Path) -> Result<Self, Error> {
        let open = |suffix: &str, options: &OpenOptions| {
            let mut path = prefix.as_os_str().to_owned();
            path.push(suffix);
            let failed = |cause| Error::Open { path: path.display().to_string(), cause };
            // Opening an ordinary file with O_TRUNC would empty it.
            if std::fs::metadata(&path).map_err(failed)?.is_file() {
                return Err(failed(io::Error::other("it is not a character device")));
            }
            options.open(&path).map_err(failed)
        };
        Ok(Self {
            user: open("_user", File::options().read(true).write(true))?,
            to_card: open("_h2c_0", File::options().write(true))?,
            // The driver takes O_TRUNC to mean that a read returns at tlast.
            from_card: open("_c2h_0", File::options().read(true).write(true).truncate(true))?,
        })
    }
}

impl Channels for CharacterDevices {
    fn read_user(&mut self, offset: u32) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.user.read_exact_at(&mut bytes, offset.into())?;
        Ok(u32::from_le_bytes(bytes))
    }

    fn write_user(&mut self, offset: u32, word: u32) -> io::Result<()> {
        self.user.write_all_at(&word.to_le_bytes(), offset.into())
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.to_card.write(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.from_card.read(buffer)
    }
}

/// The PCIe transport, over real or simulated [`Channels`].
pub struct Xdma<C = CharacterDevices> {
    channels: C,
    received: Pages,
}

impl Xdma {
    /// Opens the card whose files start with `prefix`, such as `/dev/xdma0`.
    pub fn open(prefix: &Path) -> Result<Self, Error> {
        CharacterDevices::open(prefix).map(Self::new)
    }
}

impl<C: Channels> Xdma<C> {
    /// A transport over `channels`.
    pub fn new(channels: C) -> Self {
        Self { channels, received: Pages::default() }
    }

    /// The channels under it.
    pub fn channels(&mut self) -> &mut C {
        &mut self.channels
    }
}

impl<C: Channels> Transport for Xdma<C> {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        for (word, address) in words.iter_mut().zip(register.addresses()) {
            *word = self.channels.read_user(4 * address)?;
        }
        Ok(())
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        for (&word, address) in words.iter().zip(register.addresses()) {
            self.channels.write_user(4 * address, word)?;
        }
        // PCIe posts writes. A read waits for them, so that no event overtakes one.
        self.channels.read_user(STATUS.offset())?;
        Ok(())
    }

    fn clear_stream(&mut self) -> Result<(), Error> {
        self.write(FLUSH, &[1])?;
        for _ in 0..FLUSH_POLLS {
            if self.channels.read_user(STATUS.offset())? & status::STREAM_BUSY.mask() == 0 {
                return self.write(FLUSH, &[0]);
            }
        }
        Err(Error::Timeout)
    }

    fn exchange(&mut self, _: u32, mut events: &[u8], mut results: &mut [u8]) -> Result<(), Error> {
        self.write(PACKET_RESULTS, &[(results.len() / BEAT_BYTES) as u32])?;
        while !events.is_empty() {
            events = &events[whole_beats(self.channels.send(events)?, events.len())?..];
        }
        while !results.is_empty() {
            let buffer = self.received.bytes(results.len().next_multiple_of(READ_MULTIPLE));
            let count = whole_beats(self.channels.receive(buffer)?, results.len())?;
            let (filled, rest) = results.split_at_mut(count);
            filled.copy_from_slice(&buffer[..count]);
            results = rest;
        }
        // Other software may count on the shell's default framing.
        self.write(PACKET_RESULTS, &[0])
    }
}

/// Checks the `count` of a transfer when `left` bytes were still to move.
fn whole_beats(count: usize, left: usize) -> Result<usize, Error> {
    match count {
        0 => Err(Error::Timeout),
        _ if count <= left && count.is_multiple_of(BEAT_BYTES) => Ok(count),
        _ => Err(Error::Faulty(format!(
            "a DMA transfer moved {count} bytes; expected a multiple of {BEAT_BYTES}, up to {left}; try again"
        ))),
    }
}
