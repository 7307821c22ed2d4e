//! The part of a trigger that goes into an FPGA: the core, its shells and its VHDL.
//!
//! It is generated once. A later version of phaze may generate other Verilog, with another latency,
//! so a trigger that is made from another one takes over that one's files.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;
use phaze_codegen::{Error, Pipeline};
use phaze_hw::{Description, Shell};
use phaze_map::{Layout, Table};
use phaze_net::{
    EarlyExit, Feature,
    graph::{Node, Op},
};

use phaze_settings::{Config, Engine, Family, lhc_clock_mhz};
use phaze_trigger::{
    Contents, Hardware, Manifest, Trigger,
    files::{EMULATOR, RTL, SHELL, VHDL},
};

use crate::output;

/// The generator of the first release, whose triggers state none.
pub(crate) const FIRST_GENERATOR: u32 = 0;
/// This version's. It must rise in any release that would write other firmware or another emulator for the
/// same trigger. The triggers in `tests/stored` fail to verify if it does not.
pub(crate) const GENERATOR: u32 = 1;

/// The clocks that a design may fall back to.
const SLOWER_MHZ: [f64; 2] = [120.0, 80.0];

/// More look-ups than these are spread over so much of an ECP5 that their wires take much of a short cycle.
const SOME_TABLES: usize = 56;
const NEAR_TABLES: usize = 100;

/// A buffer of wider events would take most of a device's block RAM, or most of what so many tables leave.
const WIDEST_BUFFERED_EVENT: u32 = 2048;
const WIDEST_BESIDE_TABLES: u32 = 1024;

/// The files of a trigger that do not depend on its map.
pub struct Firmware {
    pub(crate) hardware: Hardware,
    pub(crate) clock_mhz: f64,
    /// Each file's path in the trigger's folder, and its content.
    pub(crate) files: Vec<(PathBuf, Vec<u8>)>,
}

impl Firmware {
    /// Generates it for `contents`. The pipeline has the estimates of its timing.
    ///
    /// Unless a clock is asked for, it gets the engine's usual one or, if it does not fit that, the next slower
    /// multiple of the LHC's. Wide ReLU neurons lose time to registers, and get the slowest if they finish sooner so.
    /// A design with many tables starts one or two clocks lower.
    pub fn generate(contents: &Contents) -> Result<(Self, Pipeline)> {
        let Contents { config, features, early_exit, layout, .. } = contents;
        let at =
            |clock_mhz| Self::compile(&Config { clock_mhz, ..config.clone() }, features, early_exit, *layout, false);
        let is_slower = |mhz: &f64| config.clock_mhz.is_none() && lhc_clock_mhz(*mhz) < config.options().clock_mhz;
        let (tables, mut slower) = (look_ups(early_exit), SLOWER_MHZ.into_iter().filter(is_slower));
        let is_spread = |most: usize| tables > most && config.family == Family::Ecp5 && config.max_latency.is_none();
        let steps_down = [SOME_TABLES, NEAR_TABLES].into_iter().filter(|&most| is_spread(most)).count();
        let first = slower.by_ref().take(steps_down).last();
        let mut best = at(config.clock_mhz.or(first));
        while let Some(Error::ClockTooFast { .. } | Error::SlotTooShort { .. }) =
            best.as_ref().err().and_then(|error| error.downcast_ref())
            && let Some(mhz) = slower.next()
        {
            best = at(Some(mhz));
        }
        let is_free = config.fingerprint == Engine::Rabin && config.max_latency.is_none() && tables == 0;
        let (best, slowest) = (best?, slower.next_back().filter(|_| is_free).map(|mhz| at(Some(mhz))).transpose()?);
        let time = |(firmware, _): &(Self, Pipeline)| firmware.hardware.latency_cycles as f64 / firmware.clock_mhz;
        Ok(slowest.filter(|slowest| time(slowest) < 0.99 * time(&best)).unwrap_or(best))
    }

    /// What this version generates for `trigger`, whatever is stored.
    pub(crate) fn regenerate(trigger: &Trigger) -> Result<Self> {
        let Manifest { config, features, layout, .. } = &trigger.manifest;
        Ok(Self::compile(config, features, &trigger.early_exit, *layout, trigger.is_shard())?.0)
    }

    /// [`Firmware::generate`], for the whole of a map or for one shard.
    pub(crate) fn compile(
        config: &Config,
        features: &[Feature],
        early_exit: &EarlyExit,
        layout: Layout,
        is_shard: bool,
    ) -> Result<(Self, Pipeline)> {
        let options = config.options();
        let core = phaze_codegen::compile(features, early_exit, layout, &options)?;
        let hardware = Hardware { latency_cycles: core.latency, identity: core.identity(), generator: GENERATOR };
        let description =
            Description { is_shard, ..describe(config, features, early_exit, layout, hardware, options.clock_mhz) };
        let vhdl = phaze_codegen::vhdl(&core, features, &phaze_hw::ipbus_constants(&description));
        let (axi, ipbus) = (Shell::Axi.project(&description)?, Shell::Ipbus.project(&description)?);
        let shells = Self::as_system_verilog([axi.sources, ipbus.sources].concat()).unique();
        let shells = shells.chain(axi.support).chain(ipbus.support).collect();
        let files = under(RTL, core.sources()).chain(under(VHDL, vhdl)).chain(under(SHELL, shells)).collect();
        Ok((Self { hardware, clock_mhz: options.clock_mhz, files }, core.pipeline))
    }

    /// That of `trigger`, as it is stored.
    pub fn of(trigger: &Trigger) -> Result<Self> {
        let mut files = under(RTL, trigger.verilog()?).collect_vec();
        let is_own = trigger.origin().map(output::own_files).transpose()?;
        // No command needs these, so a user may have deleted them.
        for name in [trigger.list(VHDL)?, trigger.list(SHELL)?].concat() {
            if is_own.as_ref().is_none_or(|is_own| is_own(&name)) {
                let content = trigger.read(&name, |content| Ok(content.to_vec()))?;
                files.push((name, content));
            }
        }
        Ok(Self { hardware: trigger.manifest.hardware, clock_mhz: trigger.clock_mhz, files })
    }

    /// The trigger that `contents` give on this firmware, which must be for their early exit and layout. It stores
    /// the `others` files too.
    pub fn trigger(&self, contents: &Contents, others: Vec<(PathBuf, Vec<u8>)>) -> Result<Trigger> {
        self.trigger_with(contents, contents.table()?, others)
    }

    /// The same with another `table` than all their votes give.
    pub(crate) fn trigger_with(
        &self,
        contents: &Contents,
        table: Table,
        others: Vec<(PathBuf, Vec<u8>)>,
    ) -> Result<Trigger> {
        let Contents { config, features, early_exit, rule, .. } = contents;
        let emulator = phaze_codegen::emulator(&config.name, features, early_exit, &table, table.digest(rule))?;
        let files = self.files.iter().cloned().chain(under(EMULATOR, emulator)).chain(others);
        Ok(contents.trigger(table, self.hardware, self.clock_mhz, files))
    }

    /// `sources` with names that end in `.sv`, which leaves `.v` to the core.
    pub(crate) fn as_system_verilog(sources: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
        sources.into_iter().map(|(name, text)| (format!("{}.sv", name.trim_end_matches(".v")), text))
    }
}

/// The entries of tables that an event reads.
fn look_ups(early_exit: &EarlyExit) -> usize {
    let reads = |node: &Node| match node.op {
        Op::Table { input, .. } => early_exit.graph.tensor(input).size(),
        _ => 0,
    };
    early_exit.graph.nodes().iter().map(reads).sum()
}

fn under(subfolder: &str, files: Vec<(String, String)>) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    files.into_iter().map(move |(name, text)| (Path::new(subfolder).join(name), text.into()))
}

/// The emulator that this version generates for `trigger`.
pub(crate) fn emulator(trigger: &Trigger) -> Result<BTreeMap<String, String>> {
    let Manifest { config, features, rule, .. } = &trigger.manifest;
    let (table, map) = (&trigger.table, trigger.table.digest(rule));
    Ok(phaze_codegen::emulator(&config.name, features, &trigger.early_exit, table, map)?.into_iter().collect())
}

/// What the shells and boards need to know of the trigger's core.
pub fn description(trigger: &Trigger) -> Description {
    let Manifest { config, features, layout, hardware, .. } = &trigger.manifest;
    Description {
        is_shard: trigger.is_shard(),
        ..describe(config, features, &trigger.early_exit, *layout, *hardware, trigger.clock_mhz)
    }
}

fn describe(
    config: &Config,
    features: &[Feature],
    early_exit: &EarlyExit,
    layout: Layout,
    hardware: Hardware,
    clock_mhz: f64,
) -> Description {
    let event_bits = features.iter().map(|feature| feature.format.range.bits()).sum();
    let plain = Description::new(&config.name, event_bits, layout, hardware.latency_cycles as u32, hardware.identity);
    let widest = if look_ups(early_exit) > NEAR_TABLES { WIDEST_BESIDE_TABLES } else { WIDEST_BUFFERED_EVENT };
    let miss_depth = if event_bits > widest { 0 } else { plain.miss_depth };
    Description { miss_depth, tag_bits: config.tag_bits, clock_mhz, ..plain }
}
