//! The files that put a trigger into an experiment's firmware and software.

use anyhow::Result;
use phaze_hw::Shell;

use crate::{Trigger, output::Folder};

/// Adds the AXI shell's register header.
pub(crate) fn add(trigger: &Trigger, folder: &mut Folder) -> Result<()> {
    folder.add_all("shell", Shell::Axi.project(&trigger.description())?.support);
    Ok(())
}
