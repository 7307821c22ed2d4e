//! Place and route with nextpnr, and what its report says.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use phaze_hw::Project;
use serde::Deserialize;

use super::{critical_path::Hop, tools::Runner};
use crate::{Progress, read};

const OPTIONS: &str = include_str!("../../../constraints/ecp5-nextpnr.txt");
const LOG: &str = "nextpnr.log";
const REPORT: &str = "nextpnr.json";
/// A placement that reaches this share of the clock is worth trying again with another seed.
const NEAR_MISS: f64 = 0.8;
const ATTEMPTS: u32 = 5;
/// The first clocks a tenth higher, but can stall on dense adders. The second takes over after a few stalls.
const ROUTER: &str = "router1";
const SURE_ROUTER: &str = "router2";
const STALLS: u32 = 2;
/// The router has stalled after this many times as long as the placer took, and the grace.
const PATIENCE: u32 = 4;
const GRACE: Duration = Duration::from_secs(10);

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
    /// The highest clock that the design meets.
    pub fmax_mhz: f64,
    pub routed: Routed,
}

/// Routes `design.json` with one seed after another, and gives the best attempt. If that meets its
/// clock, it is the one in `design.config`.
pub fn route(
    nextpnr: &Path,
    project: &Project,
    seed: u32,
    runner: &Runner,
    progress: &dyn Progress,
) -> Result<Attempt> {
    let (mut attempts, mut stalls, mut best) = (0, 0, None::<Attempt>);
    loop {
        let (seed, router) = (seed.wrapping_add(attempts + stalls), if stalls < STALLS { ROUTER } else { SURE_ROUTER });
        progress.step(&format!("Placing and routing with nextpnr, seed {seed} and {router}; this takes minutes"));
        let Some(attempt) = attempt(nextpnr, project, seed, router, runner)? else {
            progress.note("the router has stalled");
            stalls += 1;
            continue;
        };
        let fmax = attempt.fmax_mhz;
        let kept = best.filter(|best| best.fmax_mhz > fmax).unwrap_or(attempt);
        attempts += 1;
        if !(NEAR_MISS * project.clock_mhz..project.clock_mhz).contains(&kept.fmax_mhz) || attempts == ATTEMPTS {
            return Ok(kept);
        }
        progress.note(&format!("this attempt reaches {fmax:.1} of {} MHz", project.clock_mhz));
        best = Some(kept);
    }
}

/// Runs nextpnr once, unless its router stalls.
fn attempt(
    nextpnr: &Path,
    project: &Project,
    seed: u32,
    router: &'static str,
    runner: &Runner,
) -> Result<Option<Attempt>> {
    let files = ["--json", "design.json", "--lpf", &project.support[0].0, "--textcfg", "design.config"];
    let choices = ["--report", REPORT, "--seed", &seed.to_string(), "--router", router];
    let arguments: Vec<&str> = OPTIONS.split_whitespace().chain(files).chain(choices).collect();
    let routing = || fs::read_to_string(runner.folder.join(LOG)).is_ok_and(|log| log.contains("Info: Routing.."));
    let mut placed = None;
    let stalled = |elapsed: Duration| {
        placed = placed.or_else(|| (router == ROUTER && routing()).then_some(elapsed));
        placed.is_some_and(|placed| elapsed > (PATIENCE + 1) * placed + GRACE)
    };
    let Some(succeeded) = runner.attempt(nextpnr, &arguments, LOG, stalled)? else { return Ok(None) };
    ensure!(succeeded, runner.failure(nextpnr, LOG));
    let routed: Routed = read::json(&runner.folder.join(REPORT))?;
    let fmax_mhz =
        routed.fmax.values().map(|clock| clock.achieved).reduce(f64::min).context("nextpnr timed no clock")?;
    Ok(Some(Attempt { seed, router, fmax_mhz, routed }))
}

impl Routed {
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
