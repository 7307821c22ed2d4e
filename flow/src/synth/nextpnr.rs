//! Place and route with nextpnr, and what its report says.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use anyhow::{Context, Result};
use phaze_hw::Project;
use serde::Deserialize;

use super::{critical_path::Hop, tools::Runner};
use crate::Progress;

const OPTIONS: &str = include_str!("../../../constraints/ecp5-nextpnr.txt");
const LOG: &str = "nextpnr.log";
const REPORT: &str = "nextpnr.json";
/// A placement that reaches this share of the clock is worth trying again with another seed.
const NEAR_MISS: f64 = 0.8;
const ATTEMPTS: u32 = 5;
/// router1 clocks a tenth higher than router2, but can stall on dense adders. It gets this many
/// times as long as the placer took and a minute, and router2 takes over after so many stalls.
const PATIENCE: u32 = 4;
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

/// Routes `design.json` to `design.config`, with one seed after another until it meets its clock.
pub fn route(nextpnr: &Path, project: &Project, seed: u32, runner: &Runner, progress: &dyn Progress) -> Result<Routed> {
    let files = ["--json", "design.json", "--lpf", &project.support[0].0, "--textcfg", "design.config"];
    let (mut attempts, mut stalls) = (0, 0);
    loop {
        let seed = seed.wrapping_add(attempts + stalls).to_string();
        let router = if stalls < STALLS { "router1" } else { "router2" };
        progress.step(&format!("Placing and routing with nextpnr, seed {seed} and {router}; this takes minutes"));
        let choices = ["--report", REPORT, "--seed", &seed, "--router", router];
        let arguments: Vec<&str> = OPTIONS.split_whitespace().chain(files).chain(choices).collect();
        let mut placed = None;
        let stalled = |elapsed: Duration| {
            let routing =
                || fs::read_to_string(runner.folder.join(LOG)).is_ok_and(|log| log.contains("Info: Routing.."));
            placed = placed.or_else(|| (stalls < STALLS && routing()).then_some(elapsed));
            placed.is_some_and(|placed| elapsed > (PATIENCE + 1) * placed + Duration::from_secs(60))
        };
        match runner.attempt(nextpnr, &arguments, LOG, stalled)? {
            Some(true) => attempts += 1,
            Some(false) => return Err(runner.failure(nextpnr, LOG)),
            None => {
                progress.note("the router has stalled");
                stalls += 1;
                continue;
            }
        }
        let routed: Routed = serde_json::from_slice(&fs::read(runner.folder.join(REPORT))?)?;
        let fmax = routed.fmax_mhz()?;
        if !(NEAR_MISS * project.clock_mhz..project.clock_mhz).contains(&fmax) || attempts == ATTEMPTS {
            return Ok(routed);
        }
        progress.note(&format!("this attempt reaches {fmax:.1} of {} MHz", project.clock_mhz));
    }
}

impl Routed {
    /// The highest clock that the design meets.
    pub fn fmax_mhz(&self) -> Result<f64> {
        self.fmax.values().map(|clock| clock.achieved).reduce(f64::min).context("nextpnr timed no clock")
    }

    /// How many cells of this kind it has.
    pub fn used(&self, cell: &str) -> u64 {
        self.utilization.get(cell).map_or(0, |cell| cell.used)
    }

    /// The longest path between registers.
    pub fn critical_path(&self) -> &[Hop] {
        let clocked = self.critical_paths.iter().find(|path| path.from == path.to && path.from.starts_with("posedge"));
        clocked.map_or(&[], |path| &path.path)
    }
}
