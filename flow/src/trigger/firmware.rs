//! The part of a trigger that goes into an FPGA: the core, its shells and its VHDL.
//!
//! It is generated once. A later version of phaze may generate other Verilog, with another latency,
//! so a trigger that is made from another one takes over that one's files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;
use phaze_codegen::Pipeline;
use phaze_hw::{Description, Shell};
use phaze_map::Layout;
use phaze_net::Feature;

use super::{Contents, Hardware, RTL, Trigger};
use crate::{Config, output, read};

const VHDL: &str = "vhdl";
const SHELL: &str = "shell";
/// A buffer of wider events would take most of a device's block RAM.
const WIDEST_BUFFERED_EVENT: u32 = 2048;

/// The files of a trigger that do not depend on its map.
pub struct Firmware {
    pub(crate) hardware: Hardware,
    pub(super) clock_mhz: f64,
    /// Each file's path in the trigger's folder, and its content.
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
}

impl Firmware {
    /// Generates it for `contents`. The pipeline has the estimates of its timing.
    pub fn generate(contents: &Contents) -> Result<(Self, Pipeline)> {
        let (Contents { config, features, early_exit, layout, .. }, options) = (contents, contents.config.options());
        let core = phaze_codegen::compile(features, early_exit, *layout, &options)?;
        let hardware = Hardware { latency_cycles: core.latency, identity: core.identity() };
        let description = description(config, features, *layout, hardware, options.clock_mhz);
        let vhdl = phaze_codegen::vhdl(&core, features, &phaze_hw::ipbus_constants(&description));
        let (axi, ipbus) = (Shell::Axi.project(&description)?, Shell::Ipbus.project(&description)?);
        let shells = Self::as_system_verilog([axi.sources, ipbus.sources].concat()).unique();
        let shells = shells.chain(axi.support).chain(ipbus.support).collect();
        let files = under(RTL, core.sources()).chain(under(VHDL, vhdl)).chain(under(SHELL, shells)).collect();
        Ok((Self { hardware, clock_mhz: options.clock_mhz, files }, core.pipeline))
    }

    /// That of `trigger`, as it is on disk.
    pub fn of(trigger: &Trigger) -> Result<Self> {
        let (mut files, is_own) = (under(RTL, trigger.verilog()?).collect_vec(), output::own_files(&trigger.folder)?);
        // No command needs these, so a user may have deleted them.
        for subfolder in [VHDL, SHELL].into_iter().filter(|name| trigger.folder.join(name).exists()) {
            read::within(&trigger.folder.join(subfolder), || {
                let entries: Vec<_> = fs::read_dir(trigger.folder.join(subfolder))?.try_collect()?;
                for entry in entries.iter().sorted_by_key(|entry| entry.file_name()) {
                    let name = Path::new(subfolder).join(entry.file_name());
                    if is_own(&name) && !entry.path().is_dir() {
                        let content = read::within(&name, || Ok(phaze_files::read(&entry.path(), read::STORED)?))?;
                        files.push((name, content));
                    }
                }
                Ok(())
            })?;
        }
        Ok(Self { hardware: trigger.manifest.hardware, clock_mhz: trigger.clock_mhz, files })
    }

    /// `sources` with names that end in `.sv`, which leaves `.v` to the core.
    pub(crate) fn as_system_verilog(sources: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
        sources.into_iter().map(|(name, text)| (format!("{}.sv", name.trim_end_matches(".v")), text))
    }
}

fn under(subfolder: &str, files: Vec<(String, String)>) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    files.into_iter().map(move |(name, text)| (Path::new(subfolder).join(name), text.into()))
}

pub(super) fn description(
    config: &Config,
    features: &[Feature],
    layout: Layout,
    hardware: Hardware,
    clock_mhz: f64,
) -> Description {
    let event_bits = features.iter().map(|feature| feature.format.range.bits()).sum();
    let plain = Description::new(&config.name, event_bits, layout, hardware.latency_cycles as u32, hardware.identity);
    let miss_depth = if event_bits > WIDEST_BUFFERED_EVENT { 0 } else { plain.miss_depth };
    Description { miss_depth, tag_bits: config.tag_bits, clock_mhz, ..plain }
}
