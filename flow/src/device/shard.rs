//! One trigger's map over several devices.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phaze_host::{Shard, Shards};
use phaze_map::{Table, Votes};
use phaze_net::Digest;
use phaze_settings::Config;
use phaze_trigger::{Contents, Trigger};
use serde::Serialize;

use crate::{
    certify::{self, Simulation},
    firmware::{self, Firmware},
    output::{Folder, Kind},
    progress::Progress,
    save,
};

/// One of the devices that share a map.
#[derive(Clone, Debug)]
pub struct Which {
    shard: Shard,
    split: Option<PathBuf>,
}

impl Which {
    /// Shard `index`, counted from 0, of `count`. Its hardware is that in the folder that [`split`]
    /// wrote, if that is given, or else what `split` would write now.
    pub fn new(index: usize, count: usize, split: Option<PathBuf>) -> Result<Self> {
        let shards = shards(count)?;
        ensure!(index < count, "there is no shard {index} of {count}; expected 0 to {}", count - 1);
        Ok(Self { shard: Shard { shards, index }, split })
    }

    /// The first of `devices` that hold a whole map between them; none if one holds it alone.
    pub(super) fn first_of(devices: usize, split: Option<&Path>) -> Result<Option<Self>> {
        ensure!(devices > 1 || split.is_none(), "--split needs a --device for each shard, in their order");
        (devices != 1).then(|| Self::new(0, devices, split.map(PathBuf::from))).transpose()
    }

    /// The shard that is `later` by so many.
    pub(super) fn shard(&self, later: usize) -> Shard {
        Shard { index: self.shard.index + later, ..self.shard }
    }

    /// The build identity that every shard of `whole` has.
    pub(super) fn identity(&self, whole: &Trigger, simulation: Simulation, progress: &dyn Progress) -> Result<Digest> {
        let Shard { shards, index } = self.shard;
        let Some(split) = &self.split else { return Ok(generate(whole, shards)?.hardware.identity) };
        let built = Trigger::open(&split.join(name(index)))?;
        ensure!(
            (built.manifest.early_exit, built.manifest.inputs, built.manifest.layout)
                == (whole.manifest.early_exit, whole.manifest.inputs, shards.layout(whole.manifest.layout)),
            "{} does not hold {} shards of the hardware of {}",
            split.display(),
            shards.count(),
            whole.name()
        );
        certify::require_hardware(&built, simulation, progress)?;
        Ok(built.manifest.hardware.identity)
    }

    /// The maps of `count` shards from this one on, which these `votes` of `whole` give.
    pub(super) fn tables(&self, whole: &Trigger, votes: &Votes, count: usize) -> Result<Vec<Table>> {
        whole.require_whole()?;
        let fingerprinter = whole.fingerprinter();
        let filling = votes.filling(&whole.manifest.rule, whole.manifest.layout, &fingerprinter)?;
        let table = |shard: Shard| {
            shard
                .table(whole.manifest.layout, &filling, &fingerprinter)
                .with_context(|| format!("shard {}", shard.index))
        };
        (0..count).map(|later| table(self.shard(later))).collect()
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

/// The settings of every shard of `whole`.
fn config(whole: &Trigger, shards: Shards) -> Config {
    let mut config = Config { clock_mhz: Some(whole.clock_mhz), ..whole.manifest.config.clone() };
    config.map.slots = Some(shards.layout(whole.manifest.layout).slots());
    config
}

/// Their hardware.
fn generate(whole: &Trigger, shards: Shards) -> Result<Firmware> {
    let (features, layout) = (&whole.manifest.features, shards.layout(whole.manifest.layout));
    Ok(Firmware::compile(&config(whole, shards), features, &whole.early_exit, layout, true)?.0)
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
/// their answers. A shard has no model and no voters, since only the whole can be proved or updated.
pub fn split(whole: &Trigger, count: usize, out: &Path, progress: &dyn Progress) -> Result<Split> {
    let (first, mut folder) = (Which::new(0, count, None)?, Folder::new(out, Kind::Split)?);
    let used = out.read_dir().is_ok_and(|mut all| all.next().is_some());
    ensure!(!used, "{} exists; choose another folder", out.display());
    whole.require_whole()?;
    let (shards, mut entries) = (first.shard.shards, Vec::new());
    folder.add_all("", Firmware::as_system_verilog(phaze_hw::merge(&firmware::description(whole), shards)?.sources));
    progress.step("Generating the shards");
    let (config, layout) = (config(whole, shards), shards.layout(whole.manifest.layout));
    let common = Contents { model: None, voters: Vec::new(), config, layout, ..Contents::of(whole)? };
    let (firmware, tables) = (generate(whole, shards)?, first.tables(whole, &common.votes, count)?);
    folder.commit_with(|stage| {
        tables.into_iter().enumerate().try_for_each(|(index, table)| {
            let (mut part, mut folder) = (common.clone(), Folder::new(&stage.join(name(index)), Kind::Trigger)?);
            part.votes.retain(|key| shards.owner(key.0) == index);
            save::fill(&firmware.trigger_with(&part, table, Vec::new())?, &mut folder)?;
            entries.push(part.votes.tallies().len());
            progress.done((index + 1) as f64 / count as f64);
            folder.commit()
        })
    })?;
    let latency_cycles = firmware.hardware.latency_cycles + phaze_hw::MERGE_LATENCY as usize;
    Ok(Split { entries, slots: layout.slots(), latency_cycles })
}
