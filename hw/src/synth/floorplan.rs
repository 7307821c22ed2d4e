//! phaze's own placer and router, between nextpnr's packer and its timing.

use std::{fs, path::PathBuf};

use phaze_pnr::{Chip, Grade, Packed};

use super::{
    error::{Error, read_json, read_text},
    implemented::Router,
    nextpnr::{self, Attempt, CONFIGURATION, NETLIST},
    run::Run,
    tools,
};

const CLOCKS: &str = include_str!("../../../constraints/ecp5-clocks.lpf");
const PACKED: &str = "packed.json";
const ROUTED: &str = "routed.json";

/// A packed netlist, and the chip that it is for.
pub struct Floorplan {
    /// The build of nextpnr whose database `chip` is.
    nextpnr: PathBuf,
    chip: Chip,
    packed: Packed,
}

impl Floorplan {
    /// Packs the netlist. Where phaze cannot place it, this says why and gives nothing.
    pub fn new(run: &Run) -> Result<Option<Self>, Error> {
        let decline = |why: &dyn ToString| {
            (run.step)(&format!("The design gets no floorplan, and may be slower: {}", why.to_string()));
            Ok(None)
        };
        let (nextpnr, database) = match tools::nextpnr_with_database(run.step) {
            Ok(found) => found,
            Err(error) => return decline(&error),
        };
        let inputs = ["--json", NETLIST, "--lpf", &run.project.support[0].0, "--pack-only", "--write", PACKED];
        run.runner.run(&nextpnr, &nextpnr::arguments(&inputs), "pack.log")?;
        let packed: Packed = read_json(&run.path(PACKED))?;
        run.remove(PACKED)?;
        run.write("clocks.lpf", &CLOCKS.replace("@CLOCK_MHZ@", &run.description.clock_mhz.to_string()))?;
        let database = fs::read(&database).map_err(Error::at(&database))?;
        match packed.check().and_then(|()| Chip::read(&database, Grade::FiveG)) {
            Ok(chip) => Ok(Some(Self { nextpnr, chip, packed })),
            Err(error) => decline(&error),
        }
    }

    /// Places and routes the netlist, and has nextpnr check and time it; unless the wires are too crowded.
    pub fn attempt(&self, run: &Run, seed: u32) -> Result<Option<Attempt>, Error> {
        let mut netlist = self.packed.clone();
        let routed = match netlist.place_and_route(&self.chip, seed.into()) {
            Ok(routed) => routed,
            Err(error) => {
                (run.step)(&format!("The floorplan failed: {error}"));
                return Ok(None);
            }
        };
        run.write(ROUTED, &serde_json::to_string(&netlist).expect("every key is a string"))?;
        let inputs = ["--json", ROUTED, "--lpf", "clocks.lpf", "--no-pack"];
        let attempt = nextpnr::attempt(run, &self.nextpnr, &inputs, seed, Router::Phaze)?;
        if attempt.is_some() {
            run.write(CONFIGURATION, &routed.ties.complete(&read_text(&run.path(CONFIGURATION))?))?;
        }
        run.remove(ROUTED).map(|()| attempt)
    }
}
