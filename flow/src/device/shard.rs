//! One trigger's map over several devices.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phaze_host::Shards;
use phaze_map::{Layout, Table};
use phaze_net::Digest;
use serde::Serialize;

use crate::{
    Contents, Firmware, Progress, Trigger,
    output::{Folder, Kind},
};

/// One of the devices that share a map.
#[derive(Clone, Debug)]
pub struct Which {
    index: usize,
    shards: Shards,
    split: Option<PathBuf>,
}

impl Which {
    /// Shard `index`, counted from 0, of `count`. Its hardware is that in the folder that [`split`]
    /// wrote, if that is given, or else what `split` would write now.
    pub fn new(index: usize, count: usize, split: Option<PathBuf>) -> Result<Self> {
        let shards = shards(count)?;
        ensure!(index < count, "there is no shard {index} of {count}; expected 0 to {}", count - 1);
        Ok(Self { index, shards, split })
    }

    /// The build identity of this device, and its part of the map of `whole`.
    pub(super) fn of(&self, whole: &Trigger) -> Result<(Digest, Table)> {
        let part = part(common(whole, self.shards)?, self.shards, self.index);
        let hardware = match &self.split {
            None => Firmware::generate(&part)?.0.hardware,
            Some(split) => {
                let built = Trigger::open(&split.join(name(self.index)))?.manifest;
                ensure!(
                    (built.early_exit, built.inputs, built.layout)
                        == (whole.manifest.early_exit, whole.manifest.inputs, part.layout),
                    "{} does not hold {} shards of the hardware of {}",
                    split.display(),
                    self.shards.count(),
                    whole.name()
                );
                built.hardware
            }
        };
        Ok((hardware.identity, part.table()?))
    }

    /// What else to try if the device holds another build.
    pub(super) fn hint(&self) -> &'static str {
        if self.split.is_some() { "" } else { ", or give --split if another version of phaze split it" }
    }
}

fn shards(count: usize) -> Result<Shards> {
    Shards::new(count).with_context(|| format!("a map cannot be split in {count}; expected 2, 4, 8, 16, 32 or 64"))
}

fn name(index: usize) -> String {
    format!("shard-{index}")
}

/// A shard of `whole` that still has every vote. It has no model and no ballots, since only the whole
/// can be proved or updated.
fn common(whole: &Trigger, shards: Shards) -> Result<Contents> {
    whole.require_whole()?;
    let mut common = Contents { model: None, ballots: Vec::new(), ..Contents::of(whole)? };
    let layout = common.layout;
    common.layout = Layout::new(layout.decision_bits(), layout.slots() / shards.count(), layout.copies())?;
    common.config.map.slots = Some(common.layout.slots());
    common.config.clock_mhz = Some(whole.clock_mhz);
    Ok(common)
}

fn part(mut common: Contents, shards: Shards, index: usize) -> Contents {
    common.votes.retain(|key| shards.owner(key.0) == index);
    common
}

/// What `split` wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Split {
    /// The entries of each shard.
    pub entries: Vec<usize>,
    /// The capacity of each.
    pub slots: usize,
    /// The cycles from a device's inputs to its results, and then through the merge block.
    pub latency_cycles: usize,
}

/// Writes a trigger for each of `count` devices, all on the same Verilog, and the block that merges
/// their answers.
pub fn split(whole: &Trigger, count: usize, out: &Path, progress: &dyn Progress) -> Result<Split> {
    let (shards, mut folder) = (shards(count)?, Folder::new(out, Kind::Split)?);
    ensure!(
        !out.read_dir().is_ok_and(|mut all| all.next().is_some()),
        "{} exists; choose another folder",
        out.display()
    );
    folder.add_all(
        "",
        Firmware::as_system_verilog(phaze_hw::merge(&crate::firmware::description(whole), shards)?.sources),
    );
    progress.step("Generating the shards");
    let (common, mut entries) = (common(whole, shards)?, Vec::new());
    let (firmware, _) = Firmware::generate(&common)?;
    folder.commit_with(|stage| {
        (0..count).try_for_each(|index| {
            let (part, mut folder) =
                (part(common.clone(), shards, index), Folder::new(&stage.join(name(index)), Kind::Trigger)?);
            let shard = firmware.trigger(&part, Vec::new()).with_context(|| format!("shard {index}"))?;
            crate::save::fill(&shard, &mut folder)?;
            entries.push(part.votes.tallies().len());
            progress.done((index + 1) as f64 / count as f64);
            folder.commit()
        })
    })?;
    let latency_cycles = firmware.hardware.latency_cycles + phaze_hw::MERGE_LATENCY as usize;
    Ok(Split { entries, slots: common.layout.slots(), latency_cycles })
}
