//! How the driver reaches a device.

use std::{path::PathBuf, str::FromStr};

use phaze_registers::Register;

use crate::Error;

/// The size of a page of memory, at least. The DMA driver gives each page of a transfer one descriptor.
pub const PAGE_BYTES: usize = 4096;

/// A way to a device's registers and its event stream. Accesses take effect in order.
pub trait Transport {
    /// Reads `words` from [`Register::addresses`].
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error>;

    /// Writes `words` to [`Register::addresses`].
    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error>;

    /// Discards whatever an interrupted [`Transport::exchange`] left in the stream.
    fn clear_stream(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Sends `events` of `event_bits` each, as [`Records`](crate::Records) from the start
    /// of a page, and fills `results` with a record for each. There are at most `RESULT_DEPTH` of them.
    fn exchange(&mut self, event_bits: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error>;
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        (**self).read(register, words)
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        (**self).write(register, words)
    }

    fn clear_stream(&mut self) -> Result<(), Error> {
        (**self).clear_stream()
    }

    fn exchange(&mut self, event_bits: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        (**self).exchange(event_bits, events, results)
    }
}

/// A device as a user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `xdma:/dev/xdma0`: the start of the character devices' names.
    Xdma(PathBuf),
    /// `serial:PORT`.
    Serial(String),
    /// `sim:DIR`: a trigger's folder.
    Sim(PathBuf),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once(':').filter(|(_, place)| !place.is_empty()) {
            Some(("xdma", place)) => Ok(Self::Xdma(place.into())),
            Some(("serial", place)) => Ok(Self::Serial(place.into())),
            Some(("sim", place)) => Ok(Self::Sim(place.into())),
            _ => {
                Err(Error::Invalid(format!("the device is {text:?}; expected xdma:/dev/xdma0, serial:PORT or sim:DIR")))
            }
        }
    }
}

/// Bytes that start on a page, as DMA wants them.
#[derive(Default)]
pub(crate) struct Pages(Vec<u8>);

impl Pages {
    /// The first `count` bytes. The buffer grows to hold them.
    pub fn bytes(&mut self, count: usize) -> &mut [u8] {
        self.0.resize(self.0.len().max(count + PAGE_BYTES), 0);
        let start = self.0.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        &mut self.0[start..][..count]
    }
}
