//! The files that put a trigger into an experiment's firmware and software.

use anyhow::Result;
use phaze_hw::Shell;

use crate::{Trigger, output::Folder};

/// Adds the AXI shell's register header.
pub(crate) fn add(trigger: &Trigger, folder: &mut Folder) -> Result<()> {
    folder.add_all("shell", Shell::Axi.project(&trigger.description())?.support);
    Ok(())
}

/// `sources` with names that end in `.sv`, which leaves `.v` to the core.
pub(crate) fn as_system_verilog(sources: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
    sources.into_iter().map(|(name, text)| (format!("{}.sv", name.trim_end_matches(".v")), text))
}
