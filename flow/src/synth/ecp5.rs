//! The open flow: Yosys, nextpnr and ecppack.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result};
use phaze_hw::Project;
use serde::Deserialize;

use super::{
    Job, PathStage, Synthesised,
    tools::{self, Runner},
};
use crate::{Progress, Trigger, simulate};

const SCRIPT: &str = include_str!("../../../constraints/ecp5.ys");
const ROUTE: &str = include_str!("../../../constraints/ecp5-nextpnr.txt");
/// A placement that reaches this share of the clock is worth trying again with another seed.
const NEAR_MISS: f64 = 0.8;
const ATTEMPTS: u32 = 5;

#[derive(Deserialize)]
struct Routed {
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

#[derive(Deserialize)]
struct Hop {
    delay: f64,
    #[serde(rename = "type")]
    kind: String,
    net: Option<String>,
}

/// Makes the bitstream from the files that are in the runner's folder.
pub fn run(
    trigger: &Trigger,
    project: &Project,
    job: &Job,
    runner: &Runner,
    result: &mut Synthesised,
    progress: &dyn Progress,
) -> Result<()> {
    let [yosys, nextpnr, ecppack] = tools::OPEN_FLOW.map(|program| tools::require(program, progress));
    let (yosys, nextpnr, ecppack) = (yosys?, nextpnr?, ecppack?);
    progress.step("Synthesising with Yosys");
    // The core stays one module, so that the very netlist that is routed can be simulated.
    let script = format!(
        "{}\nhierarchy -top {}\nsetattr -mod -set keep_hierarchy 1 {core}\n{SCRIPT}\nwrite_json design.json\n\
         select {core}\nsplitnets\nopt_clean -purge\nrename -hide w:* i:* o:* %u %d\nrename -hide c:*\nwrite_verilog -noattr -selected netlist.vg\n",
        super::read_verilog(trigger, project)?,
        project.top,
        core = trigger.top()
    );
    fs::write(runner.folder.join("synth.ys"), script)?;
    runner.run(&yosys, &["-s", "synth.ys"], "yosys.log")?;

    let route = || {
        let mut attempt = 0;
        loop {
            let seed = job.seed.wrapping_add(attempt).to_string();
            progress.step(&format!("Placing and routing with nextpnr, seed {seed}; this takes minutes"));
            let files = [
                "--json",
                "design.json",
                "--lpf",
                &project.support[0].0,
                "--textcfg",
                "design.config",
                "--report",
                "nextpnr.json",
            ];
            let arguments: Vec<&str> = ROUTE.split_whitespace().chain(files).chain(["--seed", &seed]).collect();
            runner.run(&nextpnr, &arguments, "nextpnr.log")?;
            let routed: Routed = serde_json::from_slice(&fs::read(runner.folder.join("nextpnr.json"))?)?;
            let fmax =
                routed.fmax.values().map(|clock| clock.achieved).reduce(f64::min).context("nextpnr timed no clock")?;
            attempt += 1;
            if fmax >= project.clock_mhz || fmax < NEAR_MISS * project.clock_mhz || attempt == ATTEMPTS {
                return Ok::<_, anyhow::Error>((routed, fmax));
            }
            progress.note(&format!("this attempt reaches {fmax:.1} of {} MHz", project.clock_mhz));
        }
    };
    let check = || {
        let netlist = ("netlist.v".into(), fs::read_to_string(runner.folder.join("netlist.vg"))?);
        let sources = vec![("cells.v".into(), phaze_sim::ECP5_CELLS.into()), netlist];
        simulate::compare(trigger, sources, &simulate::default_events(trigger)?, None, &crate::Quiet)
    };
    let (routed, netlist) = std::thread::scope(|scope| {
        let checking = job.check_netlist.then(|| scope.spawn(check));
        (route(), checking.map(|thread| thread.join().expect("the simulation does not panic")))
    });
    let ((routed, fmax), netlist) = (routed?, netlist.transpose()?);

    let used = |cell: &str| routed.utilization.get(cell).map_or(0, |cell| cell.used);
    (result.luts, result.flip_flops, result.block_rams, result.dsps) =
        (used("TRELLIS_COMB"), used("TRELLIS_FF"), used("DP16KD"), used("MULT18X18D"));
    (result.fmax_mhz, result.timing_met, result.netlist) = (Some(fmax), Some(fmax >= project.clock_mhz), netlist);
    let clocked = routed.critical_paths.iter().filter(|path| path.from == path.to && path.from.starts_with("posedge"));
    result.critical_path = clocked.take(1).flat_map(|path| by_stage(&path.path)).collect();
    // A design that is too slow or wrong would misbehave on the board, so it gets no bitstream.
    if result.passed() {
        progress.step("Writing the bitstream");
        let name = format!("{}.bit", project.top);
        runner.run(&ecppack, &["--compress", "design.config", &name], "ecppack.log")?;
        result.bitstream = Some(name.into());
    }
    ["design.json", "design.config"].iter().try_for_each(|name| fs::remove_file(runner.folder.join(name)))?;
    Ok(())
}

/// Sums a path's delays by the stage that each net is named after.
fn by_stage(path: &[Hop]) -> Vec<PathStage> {
    let stage_of = |net: &str| match net.split_once(".core.") {
        Some((_, inner)) => {
            let word = inner.trim_start_matches("u_").split(['_', '.', '[', '$']).next().unwrap_or_default();
            (word.starts_with("layer") || ["fingerprint", "map", "sideband"].contains(&word)).then(|| word.to_owned())
        }
        None => Some("shell".into()),
    };
    let mut stages: Vec<PathStage> = Vec::new();
    // Synthesis names a net after any neighbour, so a stage that was left is not entered again.
    let (mut logic, mut routing) = (0.0, 0.0);
    for hop in path {
        *(if hop.kind == "routing" { &mut routing } else { &mut logic }) += hop.delay;
        let named =
            hop.net.as_deref().and_then(stage_of).filter(|name| stages.iter().all(|stage| stage.stage != *name));
        stages.extend(named.map(|stage| PathStage { stage, logic_ns: 0.0, routing_ns: 0.0 }));
        if let Some(stage) = stages.last_mut() {
            stage.logic_ns += std::mem::take(&mut logic);
            stage.routing_ns += std::mem::take(&mut routing);
        }
    }
    stages
}
