//! One run of nextpnr, and what its report says.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use super::{
    critical_path::Hop,
    error::{Error, read_json, read_text},
    implemented::{Resources, Router},
    run::Run,
    stall::has_stalled,
    tools::Ending,
};
use crate::ECP5_INPUT_HZ;

pub const PROGRAM: &str = "nextpnr-ecp5";
pub const NETLIST: &str = "design.json";
pub const CONFIGURATION: &str = "design.config";
const OPTIONS: &str = include_str!("../../../constraints/ecp5-nextpnr.txt");
const LOG: &str = "nextpnr.log";
const REPORT: &str = "nextpnr.json";
const DELAYS: &str = "design.sdf";
/// The board's own clock, which runs the UART, is the net of this port.
const BOARD_CLOCK: &str = "clk12";

/// nextpnr's report.
#[derive(Deserialize)]
pub struct Routed {
    fmax: BTreeMap<String, Clock>,
    utilization: BTreeMap<String, Used>,
    critical_paths: Vec<CriticalPath>,
}

#[derive(Deserialize)]
struct Clock {
    achieved: f64,
}

#[derive(Deserialize)]
struct Used {
    used: u64,
}

#[derive(Deserialize)]
struct CriticalPath {
    from: String,
    to: String,
    path: Vec<Hop>,
}

/// One run of nextpnr that finished.
pub struct Attempt {
    pub seed: u32,
    pub router: Router,
    /// The highest trigger clock that the design meets.
    pub fmax_mhz: f64,
    /// Whether it meets the clock that was asked for, and the board's own.
    pub timing_met: bool,
    /// The delay of each cell and wire, as SDF, if nextpnr wrote that.
    pub delays: Option<String>,
    pub routed: Routed,
}

/// The arguments that name the part, and then `more`.
pub fn arguments<'a>(more: &[&'a str]) -> Vec<&'a str> {
    OPTIONS.split_whitespace().chain(more.iter().copied()).collect()
}

/// Runs `nextpnr` on `inputs` up to the configuration, unless its router stalls.
pub fn attempt(
    run: &Run,
    nextpnr: &Path,
    inputs: &[&str],
    seed: u32,
    router: Router,
) -> Result<Option<Attempt>, Error> {
    let outputs = ["--textcfg", CONFIGURATION, "--sdf", DELAYS, "--report", REPORT];
    // After phaze's router, only the dedicated wires and those of the pins are left.
    let name = if router == Router::Router2 { "router2" } else { "router1" };
    let seed_text = seed.to_string();
    let arguments = arguments(&[inputs, &outputs, &["--seed", &seed_text, "--router", name]].concat());
    match run.runner.attempt(nextpnr, &arguments, LOG, (router != Router::Router2).then_some(has_stalled))? {
        Ending::Succeeded => {}
        Ending::Failed => return Err(run.runner.failure(nextpnr, LOG)),
        Ending::GivenUp => return Ok(None),
    }
    let routed: Routed = read_json(&run.path(REPORT))?;
    let untimed = || Error::Report { path: run.path(REPORT), problem: "the trigger's clock was not timed".into() };
    let fmax_mhz = routed.slowest(|clock| !clock.contains(BOARD_CLOCK)).ok_or_else(untimed)?;
    let uart_met =
        routed.slowest(|clock| clock.contains(BOARD_CLOCK)).is_none_or(|mhz| 1e6 * mhz >= ECP5_INPUT_HZ.into());
    let take = || read_text(&run.path(DELAYS)).and_then(|text| run.remove(DELAYS).map(|()| text));
    let delays = run.path(DELAYS).exists().then(take).transpose()?;
    let timing_met = fmax_mhz >= run.description.clock_mhz && uart_met;
    Ok(Some(Attempt { seed, router, fmax_mhz, timing_met, delays, routed }))
}

impl Routed {
    /// The highest frequency that all the clocks with these names meet, if there are any.
    fn slowest(&self, named: impl Fn(&str) -> bool) -> Option<f64> {
        self.fmax.iter().filter(|(name, _)| named(name)).map(|(_, clock)| clock.achieved).reduce(f64::min)
    }

    pub fn resources(&self) -> Resources {
        let [luts, flip_flops, block_rams, dsps] = ["TRELLIS_COMB", "TRELLIS_FF", "DP16KD", "MULT18X18D"]
            .map(|cell| self.utilization.get(cell).map_or(0, |cell| cell.used));
        Resources { luts, flip_flops, block_rams, ultra_rams: 0, dsps }
    }

    /// The longest path between registers of the trigger's clock.
    pub fn critical_path(&self) -> &[Hop] {
        let is_own = |clock: &str| clock.starts_with("posedge") && !clock.contains(BOARD_CLOCK);
        let clocked = self.critical_paths.iter().find(|path| path.from == path.to && is_own(&path.from));
        clocked.map_or(&[], |path| &path.path)
    }
}
