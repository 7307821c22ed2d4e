//! The devices that a trigger can be built for.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use phaze_registers::{c_header, serial::BAUD};

use crate::{
    Description, Error, Project, Shell,
    template::{Template, unit},
};

/// The ECP5 board's own clock, which feeds the PLL and runs the UART.
pub const ECP5_INPUT_HZ: u32 = 12_000_000;
const VIVADO_SCRIPT: &str = "vivado.tcl";
/// An event's answer must come within this many bits on the UART, or its reply would meet the next.
const REPLY_SLACK_BITS: f64 = 8.0;

/// A board, or a bare device that is built out of context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Board {
    /// Lattice's ECP5-5G evaluation board, reached through its UART.
    #[default]
    Ecp5Evn,
    /// The AXI shell alone on a Virtex UltraScale+ VU9P.
    Vu9p,
    /// The AXI shell alone on a Virtex UltraScale+ VU13P.
    Vu13p,
    /// AMD's VCU118 board, reached through PCIe.
    Vcu118,
}

/// A clock generator: `input_mhz * multiply / divide`, with both factors counted in `1 / steps`.
struct Synthesiser {
    input_mhz: f64,
    steps: u32,
    multiply: RangeInclusive<u32>,
    divide: RangeInclusive<u32>,
    output_mhz: RangeInclusive<f64>,
}

/// The oscillator runs at 400 to 800 MHz. Below 24 MHz, a register access could outlast a frame of the UART.
const ECP5_PLL: Synthesiser = Synthesiser {
    input_mhz: ECP5_INPUT_HZ as f64 / 1e6,
    steps: 1,
    multiply: 34..=66,
    divide: 1..=128,
    output_mhz: 24.0..=400.0,
};
/// The oscillator runs at 800 to 1,600 MHz.
const VCU118_MMCM: Synthesiser =
    Synthesiser { input_mhz: 125.0, steps: 8, multiply: 52..=102, divide: 16..=1024, output_mhz: 10.0..=750.0 };

impl Board {
    /// Every board.
    pub const ALL: [Self; 4] = [Self::Ecp5Evn, Self::Vu9p, Self::Vu13p, Self::Vcu118];

    /// The device's part number.
    pub fn part(self) -> &'static str {
        match self {
            Self::Ecp5Evn => "LFE5UM5G-85F-8BG381",
            Self::Vu9p => "xcvu9p-flga2104-2-e",
            Self::Vu13p => "xcvu13p-flga2577-2-e",
            Self::Vcu118 => "xcvu9p-flga2104-2L-e",
        }
    }

    /// The support file to give to `vivado -mode batch -source`, or `None` for the open flow. It reads
    /// every `.v` file in its own folder, and exits with 1 if timing fails.
    pub fn vivado_script(self) -> Option<&'static str> {
        (self != Self::Ecp5Evn).then_some(VIVADO_SCRIPT)
    }

    /// The top module for this board, its sources and its constraints. The first support file is the
    /// `.lpf` or `.xdc`.
    pub fn project(self, description: &Description) -> Result<Project, Error> {
        description.check()?;
        let (clock_mhz, multiply, divide) = self.clock(description.clock_mhz)?;
        let bits_waited = f64::from(description.latency) * f64::from(BAUD) / (clock_mhz * 1e6);
        if self == Self::Ecp5Evn && bits_waited > REPLY_SLACK_BITS {
            let latency = description.latency;
            return Err(Error(format!(
                "{latency} cycles at {clock_mhz} MHz are too slow for the UART; raise the clock"
            )));
        }
        let (modules, constraints, extension) = match self {
            Self::Ecp5Evn => (
                [&unit(description)[..], &["crossing", "uart_receiver", "uart_sender", "framer", "ecp5"]].concat(),
                include_str!("../../constraints/ecp5-5g-evn.lpf"),
                "lpf",
            ),
            Self::Vu9p | Self::Vu13p => {
                (Shell::Axi.modules(description), include_str!("../../constraints/out-of-context.xdc"), "xdc")
            }
            Self::Vcu118 => (
                [&Shell::Dma.modules(description)[..], &["vcu118"]].concat(),
                include_str!("../../constraints/vcu118.xdc"),
                "xdc",
            ),
        };
        let template = Template::new(description, clock_mhz)
            .with("MULTIPLY", multiply)
            .with("DIVIDE", divide)
            .with("BIT_CYCLES", format!("4'd{}", ECP5_INPUT_HZ / BAUD))
            .with("MARGIN_NS", format!("{:.3}", (1e6 / clock_mhz - 1e6 / description.clock_mhz).ceil() / 1e3))
            .with("PART", self.part());
        let top = template.name(modules[modules.len() - 1]);
        let mut support = vec![(format!("{top}.{extension}"), template.fill(constraints))];
        if self != Self::Ecp5Evn {
            let script = match self {
                Self::Vcu118 => include_str!("../../constraints/vcu118.tcl"),
                _ => include_str!("../../constraints/out-of-context.tcl"),
            };
            support.push((VIVADO_SCRIPT.into(), template.fill(script)));
            support.push(("implement.tcl".into(), include_str!("../../constraints/implement.tcl").into()));
            support.push(("phaze_registers.h".into(), c_header()));
        }
        Ok(Project { top, sources: template.sources(&modules), support, clock_mhz })
    }

    /// The nearest clock that is not above `requested_mhz`, and the factors that give it.
    fn clock(self, requested_mhz: f64) -> Result<(f64, f64, f64), Error> {
        let Synthesiser { input_mhz, steps, multiply, divide, output_mhz } = match self {
            Self::Ecp5Evn => ECP5_PLL,
            Self::Vcu118 => VCU118_MMCM,
            Self::Vu9p | Self::Vu13p => return Ok((requested_mhz, 1.0, 1.0)),
        };
        let factor = |count: u32| f64::from(count) / f64::from(steps);
        let settings = multiply.flat_map(|m| divide.clone().map(move |d| (factor(m), factor(d))));
        let clocks = settings.map(|(m, d)| (input_mhz * m / d, m, d)).filter(|clock| clock.0 <= requested_mhz);
        clocks.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| output_mhz.contains(&requested_mhz)).ok_or_else(|| {
            let (lowest, highest) = output_mhz.into_inner();
            Error(format!("the clock is {requested_mhz} MHz; {self} can give {lowest} to {highest}"))
        })
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ecp5Evn => "ecp5-5g-evn",
            Self::Vu9p => "vu9p",
            Self::Vu13p => "vu13p",
            Self::Vcu118 => "vcu118",
        })
    }
}

impl FromStr for Board {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|board| board.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = Self::ALL.map(|board| board.to_string()).join(", ");
            Error(format!("there is no board called {name:?}; expected one of {names}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Board;

    #[test]
    fn a_clock_is_never_above_the_request() {
        for board in Board::ALL {
            assert_eq!([40.0, 80.0, 120.0, 160.0].map(|mhz| board.clock(mhz).unwrap().0), [40.0, 80.0, 120.0, 160.0]);
            for requested in (24..400).map(|mhz| f64::from(mhz) + 0.079) {
                assert!((0.97 * requested..=requested).contains(&board.clock(requested).unwrap().0), "{requested}");
            }
        }
        assert!([10.0, 500.0, f64::NAN].iter().all(|&mhz| Board::Ecp5Evn.clock(mhz).is_err()));
    }
}
