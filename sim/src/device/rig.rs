//! A design with two unrelated clocks, stepped from the host's side.

use std::io;

use crate::{Instance, Port};

/// The ports that [`Rig::read`] and [`Rig::write`] use.
#[rustfmt::skip]
pub const AXI_LITE_PORTS: [&str; 17] = [
    "s_axi_awvalid", "s_axi_awready", "s_axi_awaddr", "s_axi_wvalid", "s_axi_wready", "s_axi_wdata", "s_axi_wstrb",
    "s_axi_bvalid", "s_axi_bready", "s_axi_bresp", "s_axi_arvalid", "s_axi_arready", "s_axi_araddr",
    "s_axi_rvalid", "s_axi_rready", "s_axi_rdata", "s_axi_rresp",
];

/// A wait of this many of the trigger's cycles is a timeout.
const PATIENCE: u64 = 20_000;

/// What happens in each of the trigger's cycles, before its edge.
type Traffic = Box<dyn FnMut(&mut Instance) + Send>;

/// An instance whose `clk` runs beside a host's clock.
pub struct Rig {
    /// The design.
    pub instance: Instance,
    /// Called before every edge of `clk`, to drive and watch that side.
    pub traffic: Option<Traffic>,
    clocks: [Port; 2],
    /// The trigger's cycles in each of the host's.
    ratio: f64,
    due: f64,
    cycles: u64,
}

impl Rig {
    /// Runs `clk` at `clock_mhz`, and the port `host_clock` at `host_mhz`.
    pub fn new(instance: Instance, clock_mhz: f64, host_clock: &str, host_mhz: f64) -> Self {
        let clocks = [instance.port("clk"), instance.port(host_clock)];
        Self { instance, traffic: None, clocks, ratio: clock_mhz / host_mhz, due: 0.0, cycles: 0 }
    }

    /// Drives the port `name`.
    pub fn set(&mut self, name: &str, value: impl Into<u128>) {
        self.instance.set(self.instance.port(name), value.into());
    }

    /// The value of the port `name`.
    pub fn get(&self, name: &str) -> u128 {
        self.instance.get(self.instance.port(name))
    }

    /// One edge of the host's clock, then the edges of `clk` that come before the next.
    pub fn step(&mut self) {
        self.instance.tick(self.clocks[1]);
        self.due += self.ratio;
        while self.due >= 1.0 {
            self.traffic.iter_mut().for_each(|traffic| traffic(&mut self.instance));
            self.instance.tick(self.clocks[0]);
            (self.due, self.cycles) = (self.due - 1.0, self.cycles + 1);
        }
    }

    /// Lets at least `cycles` of `clk` pass.
    pub fn idle(&mut self, cycles: u64) {
        let end = self.cycles + cycles;
        while self.cycles < end {
            self.step();
        }
    }

    /// Steps until the output `name` is high, so that the host's next edge will see it.
    pub fn wait_for(&mut self, name: &str) -> io::Result<()> {
        let (port, end) = (self.instance.port(name), self.cycles + PATIENCE);
        while self.instance.get(port) == 0 {
            if self.cycles >= end {
                return Err(io::ErrorKind::TimedOut.into());
            }
            self.step();
        }
        Ok(())
    }

    /// Holds the inputs `own` high until an edge at which the output `other` is high too. Returns
    /// what `sample` saw at that edge.
    pub fn handshake<T>(&mut self, own: &[&str], other: &str, sample: impl FnOnce(&Self) -> T) -> io::Result<T> {
        own.iter().for_each(|name| self.set(name, true));
        let seen = self.wait_for(other).map(|()| sample(self));
        if seen.is_ok() {
            self.step();
        }
        own.iter().for_each(|name| self.set(name, false));
        seen
    }

    /// An AXI4-Lite read of the word at a byte `offset`.
    pub fn read(&mut self, offset: u32) -> io::Result<u32> {
        self.set("s_axi_araddr", checked(offset)?);
        self.handshake(&["s_axi_arvalid"], "s_axi_arready", |_| ())?;
        self.handshake(&["s_axi_rready"], "s_axi_rvalid", |rig| rig.get("s_axi_rdata") as u32)
    }

    /// An AXI4-Lite write of the bytes of `word` that `strobe` marks.
    pub fn write(&mut self, offset: u32, word: u32, strobe: u8) -> io::Result<()> {
        self.set("s_axi_awaddr", checked(offset)?);
        self.set("s_axi_wdata", word);
        self.set("s_axi_wstrb", strobe & 0xf);
        self.handshake(&["s_axi_awvalid", "s_axi_wvalid"], "s_axi_awready", |_| ())?;
        match self.handshake(&["s_axi_bready"], "s_axi_bvalid", |rig| rig.get("s_axi_bresp"))? {
            0 => Ok(()),
            _ => Err(io::Error::other("the slave refused the write")),
        }
    }
}

fn checked(offset: u32) -> io::Result<u32> {
    let valid = offset.is_multiple_of(4) && offset < 4 << phaze_registers::ADDRESS_BITS;
    valid.then_some(offset).ok_or_else(|| io::ErrorKind::InvalidInput.into())
}
