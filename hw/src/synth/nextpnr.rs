//! Place and route with nextpnr, and what its report says.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use super::{
    critical_path::Hop,
    error::{Error, read_json, read_text},
    implemented::Resources,
    run::Run,
    stall::has_stalled,
    tools::{self, Ending},
};
use crate::ECP5_INPUT_HZ;

pub const NETLIST: &str = "design.json";
pub const CONFIGURATION: &str = "design.config";
const OPTIONS: &str = include_str!("../../../constraints/ecp5-nextpnr.txt");
const LOG: &str = "nextpnr.log";
const REPORT: &str = "nextpnr.json";
const DELAYS: &str = "design.sdf";
/// The board's own clock, which runs the UART, is the net of this port.
const BOARD_CLOCK: &str = "clk12";
/// A placement that reaches this share of the clock is worth trying again with another seed.
const NEAR_MISS: f64 = 0.8;
const ATTEMPTS: u32 = 5;
/// The first clocks a tenth higher, but can stall on dense adders. The second takes over after a few stalls.
const ROUTER: &str = "router1";
const SURE_ROUTER: &str = "router2";
const STALLS: u32 = 2;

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
    pub router: &'static str,
    /// The highest trigger clock that the design meets.
    pub fmax_mhz: f64,
    /// Whether it meets the clock that was asked for, and the board's own.
    pub timing_met: bool,
    /// The delay of each cell and wire, as SDF, if nextpnr wrote that.
    pub delays: Option<String>,
    pub routed: Routed,
}

/// Routes the netlist with one seed after another, and gives the best attempt. If that meets its
/// clock, it is the one in [`CONFIGURATION`].
pub fn route(run: &Run, seed: u32) -> Result<Attempt, Error> {
    let (nextpnr, clock_mhz) = (tools::require("nextpnr-ecp5", run.step)?, run.description.clock_mhz);
    let (mut attempts, mut stalls, mut best, mut before) = (0, 0, None::<Attempt>, String::new());
    loop {
        let (seed, router) = (seed.wrapping_add(attempts + stalls), if stalls < STALLS { ROUTER } else { SURE_ROUTER });
        (run.step)(&format!("{before}Placing and routing with nextpnr, seed {seed} and {router}; this takes minutes"));
        let Some(attempt) = attempt(run, &nextpnr, seed, router)? else {
            (stalls, before) = (stalls + 1, "The router has stalled. ".into());
            continue;
        };
        before = format!("That reached {:.1} of {clock_mhz} MHz. ", attempt.fmax_mhz);
        let kept = best.filter(|best| best.fmax_mhz > attempt.fmax_mhz).unwrap_or(attempt);
        attempts += 1;
        if !(NEAR_MISS * clock_mhz..clock_mhz).contains(&kept.fmax_mhz) || attempts == ATTEMPTS {
            return Ok(kept);
        }
        best = Some(kept);
    }
}

/// Runs nextpnr once, unless its router stalls.
fn attempt(run: &Run, nextpnr: &Path, seed: u32, router: &'static str) -> Result<Option<Attempt>, Error> {
    let files = ["--json", NETLIST, "--lpf", &run.project.support[0].0, "--textcfg", CONFIGURATION, "--sdf", DELAYS];
    let choices = ["--report", REPORT, "--seed", &seed.to_string(), "--router", router];
    let arguments: Vec<&str> = OPTIONS.split_whitespace().chain(files).chain(choices).collect();
    match run.runner.attempt(nextpnr, &arguments, LOG, |log| router == ROUTER && has_stalled(log))? {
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
