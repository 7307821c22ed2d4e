//! Measures the driver alone: `Device::inject` over channels that move no data.

use std::{hint::black_box, io};

use cpu_time::ThreadTime;
use phaze_host::{Channels, Device, Error, Xdma};
use phaze_net::{Range, random};
use phaze_registers::{self as registers, BEAT_BYTES};

const EVENTS: usize = 1 << 20;
const ROUNDS: usize = 20;

/// A card that takes every event at once, and whose results are whatever the buffer held.
struct Instant {
    event_bits: u32,
    owed_bytes: usize,
}

impl Channels for Instant {
    fn read_user(&mut self, offset: u32) -> io::Result<u32> {
        let values = [
            (registers::MAGIC, registers::MAGIC_VALUE),
            (registers::EVENT_BITS, self.event_bits),
            (registers::TAG_BITS, 12),
            (registers::DECISION_BITS, 5),
            (registers::MAP_COPIES, 2),
            (registers::RESULT_DEPTH, 4095),
            (registers::REVISION, registers::REVISION_VALUE),
        ];
        Ok(values.iter().find(|(register, _)| register.offset() == offset).map_or(0, |&(_, value)| value))
    }

    fn write_user(&mut self, _: u32, _: u32) -> io::Result<()> {
        Ok(())
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.owed_bytes = black_box(bytes).len() / (self.event_bits as usize).div_ceil(8 * BEAT_BYTES);
        Ok(bytes.len())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        black_box(buffer);
        Ok(self.owed_bytes)
    }
}

fn main() -> Result<(), Error> {
    for (features, bits) in [(16, 16), (16, 11), (57, 18)] {
        let ranges = vec![Range::of_bits(bits, true); features];
        let events = random::events(&mut random::seeded(0), &ranges, EVENTS);
        let mut device = Device::open(Xdma::new(Instant { event_bits: features as u32 * bits, owed_bytes: 0 }))?;
        let start = ThreadTime::now();
        for _ in 0..ROUNDS {
            black_box(device.inject(&ranges, &events)?);
        }
        let rate = (ROUNDS * EVENTS) as f64 / start.elapsed().as_secs_f64() / 1e6;
        println!("{features} features of {bits} bits: {rate:.1} million events a second of CPU time");
    }
    Ok(())
}
