//! The core's ports, as Verilator and the netlist interpreter both offer them.

use std::path::Path;

use phaze_codegen::netlist::Interpreter;
use phaze_map::{Layout, Scores};

use crate::{Design, Error, Instance, Port};

macro_rules! pins {
    ($($pin:ident $name:literal),*) => {
        /// A port of the core, other than its clock and reset.
        #[derive(Clone, Copy, Debug)]
        #[allow(missing_docs, reason = "the core's Verilog header describes them")]
        pub enum Pin { $($pin),* }
        const NAMES: &[&str] = &[$($name),*];
    };
}

pins!(
    InValid "in_valid", InEvent "in_event", InTag "in_tag", MapEnable "map_enable", MapSelect "map_select",
    DefaultDecision "default_decision", MapWrite "map_write", MapCopy "map_copy", MapIndex "map_index",
    MapWriteWord "map_write_word", MapReadWord "map_read_word", OutValid "out_valid", OutTag "out_tag",
    OutHit "out_hit", OutMiss "out_miss", OutDecision "out_decision", OutFingerprint "out_fingerprint",
    OutSaturated "out_saturated", OutCorrected "out_corrected", OutUncorrectable "out_uncorrectable",
    CodeValid "code_valid", Code "code", FingerprintValid "fingerprint_valid", Fingerprint "fingerprint",
    OutScore "out_score"
);

impl Pin {
    /// The port's name in the Verilog.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

/// A simulated core. Values are little-endian bytes.
pub trait Pins {
    /// Drives an input.
    fn drive(&mut self, pin: Pin, value: &[u8]);
    /// Copies an output into `value`, as far as both reach.
    fn sense(&self, pin: Pin, value: &mut [u8]);
    /// Lets the outputs follow the inputs.
    fn settle(&mut self);
    /// Gives the settled core a rising clock edge, with `rst` high if `reset`.
    fn clock(&mut self, reset: bool);

    /// Drives an input of at most 128 bits.
    fn set(&mut self, pin: Pin, value: u128) {
        self.drive(pin, &value.to_le_bytes());
    }

    /// An output of at most 128 bits.
    fn get(&self, pin: Pin) -> u128 {
        let mut bytes = [0; 16];
        self.sense(pin, &mut bytes);
        u128::from_le_bytes(bytes)
    }

    /// The scores, of which a core for some `layout`s has none.
    fn scores(&self, layout: Layout) -> Scores {
        Scores(if layout.scores() > 0 { self.get(Pin::OutScore) as u64 } else { 0 })
    }
}

fn copy(from: &[u8], to: &mut [u8]) {
    let length = from.len().min(to.len());
    to[..length].copy_from_slice(&from[..length]);
}

/// A core under Verilator.
pub struct VerilatedCore {
    instance: Instance,
    ports: Vec<Port>,
    clock: Port,
    reset: Port,
}

impl VerilatedCore {
    /// Compiles `sources`, each a file's name and text, whose module `top` has the ports of a core for `layout`.
    pub fn new(top: &str, sources: Vec<(String, String)>, layout: Layout, wave: Option<&Path>) -> Result<Self, Error> {
        // The last pin is that of the scores.
        let names = &NAMES[..NAMES.len() - usize::from(layout.scores() == 0)];
        let ports = names.iter().chain(&["clk", "rst"]).map(|&name| name.into()).collect();
        let instance = Design { top: top.into(), sources, ports }.instantiate(wave)?;
        let ports = names.iter().map(|name| instance.port(name)).collect();
        Ok(Self { ports, clock: instance.port("clk"), reset: instance.port("rst"), instance })
    }
}

impl Pins for VerilatedCore {
    fn drive(&mut self, pin: Pin, value: &[u8]) {
        copy(value, self.instance.bytes_mut(self.ports[pin as usize]));
    }

    fn sense(&self, pin: Pin, value: &mut [u8]) {
        copy(self.instance.bytes(self.ports[pin as usize]), value);
    }

    fn settle(&mut self) {
        self.instance.set(self.clock, 0);
        self.instance.eval();
    }

    fn clock(&mut self, reset: bool) {
        self.instance.set(self.reset, reset.into());
        self.instance.set(self.clock, 1);
        self.instance.eval();
    }
}

impl Pins for Interpreter<'_> {
    fn drive(&mut self, pin: Pin, value: &[u8]) {
        Interpreter::set(self, pin.name(), value);
    }

    fn sense(&self, pin: Pin, value: &mut [u8]) {
        copy(&Interpreter::get(self, pin.name()), value);
    }

    fn settle(&mut self) {
        Interpreter::settle(self);
    }

    fn clock(&mut self, reset: bool) {
        Interpreter::clock(self, reset);
    }
}
