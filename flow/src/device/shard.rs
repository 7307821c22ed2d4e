//! One trigger's map over several devices.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use phaze_host::Shards;
use phaze_map::Layout;
use serde::Serialize;

use crate::{
    Contents, Progress, Trigger, integration,
    output::{Folder, Kind},
};

/// One of the devices that share a map.
#[derive(Clone, Copy, Debug)]
pub struct Which {
    index: usize,
    shards: Shards,
}

fn shards(count: usize) -> Result<Shards> {
    Shards::new(count).with_context(|| format!("a map cannot be split in {count}; expected 2, 4, 8, 16, 32 or 64"))
}

impl Which {
    /// Shard `index`, counted from 0, of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        let shards = shards(count)?;
        ensure!(index < count, "there is no shard {index} of {count}; expected 0 to {}", count - 1);
        Ok(Self { index, shards })
    }

    /// This device's part of `whole`, in memory only.
    pub(super) fn of(self, whole: &Trigger) -> Result<Trigger> {
        Ok(self.contents(whole)?.render(&mut Folder::new(tempfile::tempdir()?.path(), Kind::Trigger)?, None)?.0)
    }

    /// It has no model and no ballots, since only the whole can be proved or updated.
    fn contents(self, whole: &Trigger) -> Result<Contents> {
        let mut part = Contents { model: None, ballots: Vec::new(), ..Contents::of(whole)? };
        part.votes.retain(|key| self.shards.owner(key.0) == self.index);
        let layout = part.layout;
        part.layout = Layout::new(layout.decision_bits(), layout.slots() / self.shards.count(), layout.copies())?;
        part.config.map.slots = Some(part.layout.slots());
        Ok(part)
    }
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
    folder.add_all("", integration::as_system_verilog(phaze_hw::merge(&whole.description(), shards)?.sources));
    let mut split = Split { entries: Vec::new(), slots: 0, latency_cycles: 0 };
    progress.step("Generating the shards");
    folder.commit_with(|stage| {
        (0..count).try_for_each(|index| {
            let part = Which { index, shards }.contents(whole)?;
            let mut folder = Folder::new(&stage.join(format!("shard-{index}")), Kind::Trigger)?;
            let (_, core) = part.render(&mut folder, None).with_context(|| format!("shard {index}"))?;
            split.entries.push(part.votes.tallies().len());
            (split.slots, split.latency_cycles) =
                (part.layout.slots(), core.latency + phaze_hw::MERGE_LATENCY as usize);
            progress.done((index + 1) as f64 / count as f64);
            folder.commit()
        })
    })?;
    Ok(split)
}
