//! A board's UART.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use phaze_registers::{
    BEAT_BYTES, Register,
    serial::{BAUD, ECHO, EVENT, FIRE, REPLY_BYTES, REQUEST_BYTES, RESULT, reply, request},
};
use serialport::SerialPort;

use crate::{Error, Transport, records::record_bytes};

const PATIENCE: Duration = Duration::from_secs(5);
/// The replies to two windows of this many requests fit a terminal's 4 KiB input buffer.
const WINDOW: usize = 320;

/// An address, and the data to write there or `None` to read it.
type Access = (u32, Option<u32>);

/// The serial transport. It holds the port exclusively, so two loads cannot mix.
pub struct Serial {
    port: Box<dyn SerialPort>,
    /// Whether every request so far has had its reply read.
    in_step: bool,
}

impl Serial {
    /// Opens `path`, such as `/dev/ttyUSB1`.
    pub fn open(path: &str) -> Result<Self, Error> {
        let port = serialport::new(path, BAUD).timeout(PATIENCE).open();
        Ok(Self { port: port.map_err(|cause| Error::Open { path: path.into(), cause: cause.into() })?, in_step: false })
    }

    /// Skips the replies to earlier requests, which may be another program's, up to a fresh echo.
    fn get_in_step(&mut self) -> Result<(), Error> {
        let (nonce, start) = (RandomState::new().hash_one(0) as u32, Instant::now());
        self.port.write_all(&request(ECHO, Some(nonce)))?;
        let mut last = [0; REPLY_BYTES];
        while reply(last) != Some(nonce) {
            if start.elapsed() > PATIENCE {
                return Err(Error::Timeout);
            }
            last.rotate_left(1);
            self.port.read_exact(&mut last[REPLY_BYTES - 1..])?;
        }
        Ok(())
    }

    /// Makes `accesses` and returns the data in each reply.
    fn run(&mut self, accesses: &[Access]) -> Result<Vec<u32>, Error> {
        if !std::mem::take(&mut self.in_step) {
            self.get_in_step()?;
        }
        let damaged = || Error::Faulty("a reply on the serial line was damaged; check the cable and try again".into());
        let mut words = Vec::with_capacity(accesses.len());
        let requests: Vec<u8> = accesses.iter().flat_map(|&(address, data)| request(address, data)).collect();
        let mut unsent = requests.chunks(WINDOW * REQUEST_BYTES);
        // One window is always ahead, so the line stays busy while a USB adapter holds replies back.
        self.port.write_all(unsent.next().unwrap_or_default())?;
        for window in accesses.chunks(WINDOW) {
            self.port.write_all(unsent.next().unwrap_or_default())?;
            let mut replies = vec![[0; REPLY_BYTES]; window.len()];
            self.port.read_exact(replies.as_flattened_mut())?;
            for bytes in replies {
                words.push(reply(bytes).ok_or_else(damaged)?);
            }
        }
        self.in_step = true;
        Ok(words)
    }
}

impl Transport for Serial {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        let accesses: Vec<Access> = register.addresses().take(words.len()).map(|address| (address, None)).collect();
        words.copy_from_slice(&self.run(&accesses)?);
        Ok(())
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        let accesses: Vec<Access> = register.addresses().zip(words.iter().copied().map(Some)).collect();
        self.run(&accesses).map(drop)
    }

    fn exchange(&mut self, event_bits: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        let (event_words, result_words) = (event_bits.div_ceil(32) as usize, BEAT_BYTES / 4);
        let mut accesses = Vec::new();
        for record in events.chunks_exact(record_bytes(event_bits)) {
            accesses.extend(record.as_chunks().0[..event_words].iter().map(|&b| (EVENT, Some(u32::from_le_bytes(b)))));
            accesses.push((FIRE, Some(0)));
            accesses.extend((RESULT..).take(result_words).map(|address| (address, None)));
        }
        let replies = self.run(&accesses)?;
        let words = replies.chunks(event_words + 1 + result_words).flat_map(|replies| &replies[event_words + 1..]);
        results.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        Ok(())
    }
}
