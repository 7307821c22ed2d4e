//! The files that put a trigger into an experiment's firmware and software.

use anyhow::Result;
use itertools::Itertools;
use phaze_codegen::Core;
use phaze_hw::Shell;

use crate::{Trigger, output::Folder};

/// Adds the emulator, the VHDL, and the shells with the tables of their registers.
pub(crate) fn add(trigger: &Trigger, core: &Core, folder: &mut Folder) -> Result<()> {
    let (manifest, description) = (&trigger.manifest, trigger.description());
    let emulator =
        phaze_codegen::emulator(&core.name, &manifest.features, &trigger.early_exit, &trigger.table, manifest.map);
    folder.add_all("emulator", emulator);
    folder.add_all("vhdl", phaze_codegen::vhdl(core, &manifest.features, &phaze_hw::ipbus_constants(&description)));
    let (axi, ipbus) = (Shell::Axi.project(&description)?, Shell::Ipbus.project(&description)?);
    let sources = as_system_verilog([axi.sources, ipbus.sources].concat()).unique();
    folder.add_all("shell", sources.chain(axi.support).chain(ipbus.support));
    Ok(())
}

/// `sources` with names that end in `.sv`, which leaves `.v` to the core.
pub(crate) fn as_system_verilog(sources: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
    sources.into_iter().map(|(name, text)| (format!("{}.sv", name.trim_end_matches(".v")), text))
}
