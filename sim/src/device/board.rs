//! The ECP5 board's top module, driven through its UART pins.

use phaze_hw::{Board, Description, ECP5_INPUT_HZ};
use phaze_registers::serial::BAUD;

use super::{Error, instantiate};
use crate::{Instance, Port};

/// A file's name and text for the ECP5's PLL. It passes its input on, which is then the trigger's clock.
pub const PLL_STAND_IN: (&str, &str) = ("EHXPLLL.v", include_str!("EHXPLLL.v"));
/// The line has gone quiet after this many bits, which outlast the slowest command.
const QUIET_BITS: usize = 80;

/// The evaluation board under Verilator.
pub struct SimulatedBoard {
    instance: Instance,
    ports: [Port; 3],
    /// The board's cycles in one of the host's bits.
    pub bit_cycles: f64,
    /// The board's line in each cycle since the start of the byte that it is sending.
    heard: Vec<bool>,
    due: f64,
}

impl SimulatedBoard {
    /// A freshly configured board that holds `core`, each a file's name and text.
    pub fn new(description: &Description, core: &[(String, String)]) -> Result<Self, Error> {
        let project = Board::Ecp5Evn.project(description)?;
        let bit_cycles = f64::from(ECP5_INPUT_HZ) / f64::from(BAUD);
        let names = ["clk12", "uart_rx", "uart_tx"];
        let sources = [core, &[(PLL_STAND_IN.0.into(), PLL_STAND_IN.1.into())]].concat();
        let instance = instantiate(project, &sources, &names)?;
        Ok(Self { ports: names.map(|name| instance.port(name)), instance, bit_cycles, heard: Vec::new(), due: 0.0 })
    }

    /// Sends `bytes` with no gaps, and returns all that the board sends until its line goes quiet.
    pub fn transfer(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut received = Vec::new();
        self.bit(true, &mut received);
        for &byte in bytes {
            let framed = 0x200 | (u16::from(byte) << 1);
            (0..10).for_each(|bit| self.bit((framed >> bit) & 1 == 1, &mut received));
        }
        let mut quiet = 0;
        while quiet < QUIET_BITS {
            self.bit(true, &mut received);
            quiet = if self.heard.is_empty() { quiet + 1 } else { 0 };
        }
        received
    }

    fn bit(&mut self, level: bool, received: &mut Vec<u8>) {
        let [clock, to_board, from_board] = self.ports;
        self.instance.set(to_board, level.into());
        self.due += self.bit_cycles;
        while self.due >= 1.0 {
            self.due -= 1.0;
            self.instance.tick(clock);
            let high = self.instance.get(from_board) == 1;
            if !high || !self.heard.is_empty() {
                self.heard.push(high);
            }
            let middle = |bit: usize| ((bit as f64 + 0.5) * self.bit_cycles) as usize;
            if self.heard.len() > middle(9) {
                received.push((0..8).map(|bit| u8::from(self.heard[middle(bit + 1)]) << bit).sum());
                self.heard.clear();
            }
        }
    }
}
