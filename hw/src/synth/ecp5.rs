//! The open flow: Yosys, nextpnr and ecppack.

use std::path::PathBuf;

use super::{
    attempts, cautious,
    critical_path::Netlist,
    error::{Error, read_json, read_text},
    floorplan::Floorplan,
    implemented::Implemented,
    nextpnr::{Attempt, CONFIGURATION, NETLIST},
    run::Run,
    tools,
};

const SCRIPT: &str = include_str!("../../../constraints/ecp5.ys");
const CARRY_MAP: &str = include_str!("../../../constraints/ecp5-carry.v");

impl Run<'_> {
    /// Maps the design to the ECP5's cells. Returns the Verilog of the core's part of the very netlist that
    /// [`Run::route`] takes.
    pub fn yosys(&self) -> Result<String, Error> {
        let (top, core) = (&self.project.top, format!("{}_core", self.description.name));
        self.write("carry.vh", CARRY_MAP)?;
        self.run_yosys(&format!(
            "hierarchy -top {top}\nsetattr -mod -set keep_hierarchy 1 {core}\n{SCRIPT}\
             techmap -map carry.vh t:CCU2C\nwrite_json {NETLIST}\n\
             select {core}\nsplitnets\nopt_clean -purge\nrename -hide w:* i:* o:* %u %d\nrename -hide c:*\n\
             write_verilog -noattr -selected netlist.vg"
        ))?;
        read_text(&self.path("netlist.vg"))
    }

    /// Places and routes the netlist, with one seed after another from `seed` on.
    pub fn route(&self, seed: u32) -> Result<Implemented, Error> {
        let netlist: Netlist = read_json(&self.path(NETLIST))?;
        let floorplan = if netlist.has_tables() { Floorplan::new(self)? } else { None };
        let Attempt { seed, router, fmax_mhz, timing_met, delays, routed } = attempts::route(self, floorplan, seed)?;
        self.remove(NETLIST)?;
        let cautious = |sdf: String| cautious::longest_path_ps(&sdf).map_or(fmax_mhz, |ps| fmax_mhz.min(1e6 / ps));
        Ok(Implemented {
            fmax_mhz: Some(fmax_mhz),
            cautious_fmax_mhz: delays.map(cautious),
            timing_met: Some(timing_met),
            seed: Some(seed),
            router: Some(router),
            resources: routed.resources(),
            critical_path: netlist.by_stage(&self.description.name, routed.critical_path()),
            bitstream: None,
        })
    }

    /// Ends a run that was routed. If the design is `sound`, it writes the bitstream and returns its name. One that
    /// is too slow or wrong would misbehave on the board.
    pub fn pack(&self, sound: bool) -> Result<Option<PathBuf>, Error> {
        let name = format!("{}.bit", self.project.top);
        if sound {
            let ecppack = tools::require("ecppack", self.step)?;
            (self.step)("Writing the bitstream");
            self.runner.run(&ecppack, &["--compress", CONFIGURATION, &name], "ecppack.log")?;
        }
        self.remove(CONFIGURATION)?;
        Ok(sound.then(|| name.into()))
    }
}
