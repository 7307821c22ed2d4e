//! The delays of cells in picoseconds, as nextpnr has them from Project Trellis.

use crate::device::Kind;

/// A speed grade of the ECP5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// The LFE5UM5G, which the evaluation board has.
    FiveG,
    /// The LFE5UM at speed 8.
    Eight,
}

impl Grade {
    /// Its place in the chip database.
    pub(crate) fn index(self) -> usize {
        self.pick([3, 2])
    }

    fn pick<T: Copy>(self, values: [T; 2]) -> T {
        values[self as usize]
    }

    /// From the clock to the output of a register or a block RAM.
    pub(crate) fn launch(self, kind: Kind) -> f32 {
        self.pick(if kind == Kind::Ram { [1419.0, 4264.0] } else { [309.0, 395.0] })
    }

    /// From `port` of a register or a block RAM to the clock.
    pub(crate) fn setup(self, kind: Kind, port: &str) -> f32 {
        self.pick(match (kind, port) {
            (Kind::Ram, _) => [67.0, 201.0],
            (_, "LSR") => [225.0, 288.0],
            _ => [0.0, 0.0],
        })
    }

    /// Through a look-up table's cell, if `input` reaches `output`.
    pub(crate) fn through(self, input: &str, output: &str) -> Option<f32> {
        Some(self.pick(match (input, output) {
            ("A" | "B" | "C" | "D", "F") | ("FXA" | "FXB", "OFX") => [141.0, 180.0],
            ("A" | "B" | "C" | "D", "OFX") => [239.0, 306.0],
            ("A" | "B" | "C" | "D", "FCO") => [278.0, 355.0],
            ("FCI", "F") => [257.0, 328.0],
            ("FCI", "FCO") => [43.0, 56.0],
            ("F1", "OFX") => [98.0, 126.0],
            ("M", "OFX") => [151.0, 193.0],
            _ => return None,
        }))
    }
}
