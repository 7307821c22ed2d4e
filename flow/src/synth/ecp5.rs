//! The open flow: Yosys, nextpnr and ecppack.

use std::fs;

use anyhow::Result;
use phaze_hw::Project;

use super::{
    Job, Synthesised,
    critical_path::Design,
    nextpnr::{self, Attempt},
    tools::{self, Runner},
};
use crate::{Progress, Trigger, read, simulate};

const SCRIPT: &str = include_str!("../../../constraints/ecp5.ys");

/// Makes the bitstream from the files that are in the runner's folder.
pub fn run(
    trigger: &Trigger,
    project: &Project,
    job: &Job,
    runner: &Runner,
    result: &mut Synthesised,
    progress: &dyn Progress,
) -> Result<()> {
    let [yosys, router, ecppack] = tools::OPEN_FLOW.map(|program| tools::require(program, progress));
    let (yosys, router, ecppack) = (yosys?, router?, ecppack?);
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

    let check = || {
        let netlist = ("netlist.v".into(), fs::read_to_string(runner.folder.join("netlist.vg"))?);
        let sources = vec![("cells.v".into(), phaze_sim::ECP5_CELLS.into()), netlist];
        simulate::compare(trigger, sources, &simulate::default_events(trigger)?, None, &crate::Quiet)
    };
    let (routed, netlist) = std::thread::scope(|scope| {
        let checking = job.check_netlist.then(|| scope.spawn(check));
        let routed = nextpnr::route(&router, project, job.seed, runner, progress);
        (routed, checking.map(|thread| thread.join().expect("the simulation does not panic")))
    });
    let (Attempt { seed, router, fmax_mhz, routed }, netlist) = (routed?, netlist.transpose()?);

    (result.luts, result.flip_flops, result.block_rams, result.dsps) =
        ["TRELLIS_COMB", "TRELLIS_FF", "DP16KD", "MULT18X18D"].map(|cell| routed.used(cell)).into();
    (result.fmax_mhz, result.timing_met) = (Some(fmax_mhz), Some(fmax_mhz >= project.clock_mhz));
    (result.seed, result.router) = (Some(seed), Some(router));
    let design: Design = read::json(&runner.folder.join("design.json"))?;
    result.critical_path = design.by_stage(&trigger.manifest.config.name, routed.critical_path());
    result.netlist = netlist;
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
