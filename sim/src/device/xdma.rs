//! The DMA shell behind a model of the XDMA core and its kernel driver.

use std::io;

use phaze_host::{Channels, PAGE_BYTES, READ_MULTIPLE};
use phaze_hw::{Description, Project, Shell};
use phaze_registers::BEAT_BYTES;

use super::{AXI_LITE_PORTS, Error, Rig, instantiate};

/// The XDMA core's clock on four PCIe 3.0 lanes.
const DMA_MHZ: f64 = 250.0;
/// The descriptors in the driver's ring for each direction.
pub const RING_DESCRIPTORS: usize = 2048;
/// How long the engine runs on after the end of a packet.
const STOPPING_CYCLES: u64 = 8;
const PAGE_BEATS: usize = PAGE_BYTES / BEAT_BYTES;
#[rustfmt::skip]
const PORTS: [&str; 11] = [
    "clk", "axi_aclk", "axi_aresetn", "h2c_tvalid", "h2c_tready", "h2c_tdata", "h2c_tlast",
    "c2h_tvalid", "c2h_tready", "c2h_tdata", "c2h_tlast",
];

/// Ways in which the transfers of a [`SimulatedCard`] go wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// No transfer moves more than this many beats.
    pub most_beats: Option<usize>,
    /// After this many more beats, in either direction, one transfer times out.
    pub timeout_after_beats: Option<usize>,
}

/// A PCIe card under Verilator. Like the kernel driver, it refuses misaligned offsets and buffers,
/// ends a packet with each write, returns from a read at the end of a packet, takes results only
/// during a read, and times out when nothing moves. Where a ring of descriptors wraps, a write ends
/// a packet and a read returns. What follows the first packet of a read is lost.
pub struct SimulatedCard {
    /// The design and its clocks.
    pub rig: Rig,
    /// What is to go wrong; nothing, at first.
    pub faults: Faults,
    /// The next descriptor in the ring towards the card, and in the one from it.
    pub rings: [usize; 2],
}

impl SimulatedCard {
    /// A freshly configured card that holds `core`, each a file's name and text.
    pub fn new(description: &Description, core: &[(String, String)]) -> Result<Self, Error> {
        Self::around(Shell::Dma.project(description)?, core)
    }

    /// The same with any `project` that has the ports of the DMA shell.
    pub fn around(project: Project, core: &[(String, String)]) -> Result<Self, Error> {
        let clock_mhz = project.clock_mhz;
        let instance = instantiate(project, core, &[&PORTS[..], &AXI_LITE_PORTS].concat())?;
        let mut rig = Rig::new(instance, clock_mhz, "axi_aclk", DMA_MHZ);
        rig.set("axi_aresetn", true);
        Ok(Self { rig, faults: Faults::default(), rings: [0; 2] })
    }

    /// How many beats of `buffer` this transfer may move.
    fn beats(&self, buffer: &[u8], multiple: usize) -> io::Result<usize> {
        if !buffer.len().is_multiple_of(multiple) || !buffer.as_ptr().addr().is_multiple_of(multiple) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok((buffer.len() / BEAT_BYTES).min(self.faults.most_beats.unwrap_or(usize::MAX)))
    }

    /// Takes a descriptor for each page of `buffer` from a ring, as far as that reaches before it wraps.
    /// Returns the beats that they cover.
    fn descriptors(&mut self, ring: usize, buffer: &[u8]) -> usize {
        let (before, next) = (buffer.as_ptr().addr() % PAGE_BYTES, &mut self.rings[ring]);
        let pages = (before + buffer.len()).div_ceil(PAGE_BYTES).min(RING_DESCRIPTORS - *next);
        *next = (*next + pages) % RING_DESCRIPTORS;
        (pages * PAGE_BYTES).saturating_sub(before).min(buffer.len()) / BEAT_BYTES
    }

    fn count_beat(&mut self) -> io::Result<()> {
        let left = self.faults.timeout_after_beats;
        self.faults.timeout_after_beats = left.and_then(|left| left.checked_sub(1));
        if left == Some(0) { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    }
}

impl Channels for SimulatedCard {
    fn read_user(&mut self, offset: u32) -> io::Result<u32> {
        self.rig.read(offset)
    }

    fn write_user(&mut self, offset: u32, word: u32) -> io::Result<()> {
        self.rig.write(offset, word, 0xf)
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.beats(bytes, BEAT_BYTES)? * BEAT_BYTES;
        let mut unsent = &bytes[..count];
        while !unsent.is_empty() {
            let (packet, rest) = unsent.split_at(self.descriptors(0, unsent) * BEAT_BYTES);
            let beats = packet.as_chunks().0;
            for (index, &beat) in beats.iter().enumerate() {
                self.count_beat()?;
                self.rig.set("h2c_tdata", u128::from_le_bytes(beat));
                self.rig.set("h2c_tlast", index + 1 == beats.len());
                self.rig.handshake(&["h2c_tvalid"], "h2c_tready", |_| ())?;
            }
            unsent = rest;
        }
        Ok(count)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let beats = self.beats(buffer, READ_MULTIPLE)?.min(self.descriptors(1, buffer));
        for (index, beat) in buffer.as_chunks_mut().0[..beats].iter_mut().enumerate() {
            self.count_beat()?;
            let sample = |rig: &Rig| (rig.get("c2h_tdata"), rig.get("c2h_tlast") == 1);
            let (data, last) = self.rig.handshake(&["c2h_tready"], "c2h_tvalid", sample)?;
            *beat = data.to_le_bytes();
            if last {
                // The engine goes on into its next descriptor, if it has one, before the driver can stop it.
                self.rig.set("c2h_tready", (index + 1).next_multiple_of(PAGE_BEATS) < beats);
                self.rig.idle(STOPPING_CYCLES);
                self.rig.set("c2h_tready", false);
                return Ok((index + 1) * BEAT_BYTES);
            }
        }
        Ok(beats * BEAT_BYTES)
    }
}
