//! Writes a trigger to its folder.

use anyhow::{Result, ensure};
use phaze_trigger::{
    Trigger,
    files::{CERTIFICATE, EARLY_EXIT, EMULATOR, MODEL, RTL},
};

use crate::{output::Folder, synth};

/// Adds the files of `trigger`, which is in memory, to `folder`, and closes those that reveal its weights.
pub(crate) fn fill(trigger: &Trigger, folder: &mut Folder) -> Result<()> {
    ensure!(trigger.origin().is_none(), "{} is already saved", trigger.name());
    trigger.unsaved().for_each(|(name, content)| folder.add(name, content));
    let shared = [EARLY_EXIT, RTL, EMULATOR].into_iter().filter(|_| trigger.early_exit.trunk > 0);
    [MODEL, CERTIFICATE].into_iter().chain(shared).for_each(|name| folder.restrict(name, trigger.readers));
    Ok(())
}

/// Writes `trigger` out of sight, lets `complete` add to it there, and moves it into place. Bitstreams of other
/// Verilog that were there are deleted.
pub fn save(trigger: &Trigger, mut folder: Folder, complete: impl FnOnce(&Trigger) -> Result<()>) -> Result<Trigger> {
    let target = folder.target().to_owned();
    let same = Trigger::open_unchecked(&target).is_ok_and(|old| old.manifest.hardware == trigger.manifest.hardware);
    fill(trigger, &mut folder)?;
    folder.commit_with(|stage| {
        let staged = &trigger.stored_in(stage)?;
        complete(staged)?;
        if same { Ok(()) } else { synth::clear(staged) }
    })?;
    Ok(trigger.stored_in(&target)?)
}
