//! `device` and its subcommands.

mod show;
mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use phaze_flow::{
    Trigger,
    device::{self, Address, Decision, Permission, Which},
};

use crate::{
    arguments::{Events, KeyFile, OptionalEvents, Simulate},
    terminal::Terminal,
};
use watch::WatchArguments;

#[derive(Subcommand)]
pub enum Device {
    /// Check a trigger's certificate, and switch the device to its map
    Load {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        allow: Allow,
        #[command(flatten)]
        key: KeyFile,
        /// Load only this shard of the map, counted from 0
        #[arg(long, value_name = "I", requires = "shards")]
        shard: Option<usize>,
        /// The number of devices that share the map
        #[arg(long, value_name = "N", requires = "shard")]
        shards: Option<usize>,
        /// The folder that `split` wrote; needed if another version of phaze wrote it
        #[arg(long, value_name = "FOLDER", requires = "shard")]
        split: Option<PathBuf>,
    },
    /// Send events, and compare the answers with the golden model
    Inject {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        events: Events,
        /// The CSV file to write: fingerprint, hit, decision and any scores
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Show the build, the running map and the counters
    Status {
        #[command(flatten)]
        at: At,
    },
    /// Change the device's settings
    Set {
        #[command(flatten)]
        at: At,
        /// The bit mask that every miss gives; 0 leaves that to the map's fallback
        #[arg(long, value_name = "MASK")]
        default_decision: Option<u32>,
        /// Keep one miss in this many; 0 keeps none
        #[arg(long, value_name = "N")]
        miss_prescale: Option<u16>,
    },
    /// Move the buffered misses to an event file, after sending any --events
    Misses {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        events: OptionalEvents,
        /// The new file to write, as npy or else CSV; without it, the misses stay on the device
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Repeat drain, update, verify and load, on the device's own traffic or on --events
    Watch(WatchArguments),
    /// Go back to an earlier version of a watch
    Rollback {
        /// The folder that `watch` wrote
        folder: PathBuf,
        #[command(flatten)]
        fleet: Fleet,
        /// The version [default: the one that the current version was made from]
        #[arg(long, value_name = "VERSION")]
        to: Option<usize>,
        #[command(flatten)]
        allow: Allow,
        #[command(flatten)]
        key: KeyFile,
    },
    /// Split a trigger's map between several devices, and write the block that merges their answers
    Split {
        /// The trigger
        dir: PathBuf,
        /// The number of devices: 2, 4, 8, 16, 32 or 64
        #[arg(long, value_name = "N")]
        shards: usize,
        /// The new folder to write
        #[arg(long, value_name = "FOLDER")]
        out: PathBuf,
    },
}

#[derive(Args)]
pub struct At {
    /// xdma:/dev/xdma0, serial:PORT or sim:DIR
    #[arg(long)]
    device: Address,
}

#[derive(Args)]
pub struct Fleet {
    /// xdma:/dev/xdma0, serial:PORT or sim:DIR; for a split map, give one for each shard, in their order
    #[arg(long, required = true)]
    device: Vec<Address>,
    /// The folder that `split` wrote; needed if another version of phaze wrote it
    #[arg(long, value_name = "FOLDER")]
    split: Option<PathBuf>,
}

impl Fleet {
    fn open(&self, terminal: &Terminal) -> Result<Vec<device::Device>> {
        self.device.iter().map(|address| device::open(address, terminal)).collect()
    }
}

#[derive(Args)]
pub struct Target {
    /// The trigger [default: the DIR of sim:DIR]
    dir: Option<PathBuf>,
    #[command(flatten)]
    at: At,
}

impl Target {
    fn trigger(&self) -> Result<Trigger> {
        trigger(self.dir.as_deref(), &self.at.device)
    }
}

/// The trigger in `dir`, or else the one that a simulated `device` holds.
fn trigger(dir: Option<&Path>, device: &Address) -> Result<Trigger> {
    match (dir, device) {
        (Some(dir), _) => Ok(Trigger::open(dir)?),
        (None, Address::Sim(dir)) => Ok(Trigger::open(dir)?),
        _ => bail!("name the trigger's folder too, as in: phaze device load DIR --device D"),
    }
}

#[derive(Args)]
pub struct Allow {
    /// Allow a map that has no certificate
    #[arg(long)]
    uncertified: bool,
    /// Allow a map with another decision rule or commitment than the running one, or that does not extend its certificate
    #[arg(long)]
    replace: bool,
    /// Allow a trigger that failed the checks of its build
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    simulate: Simulate,
}

impl Allow {
    fn permission(&self) -> Permission {
        Permission {
            uncertified: self.uncertified,
            replace: self.replace,
            failed: self.failed,
            simulation: self.simulate.simulation(),
        }
    }
}

impl Device {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        match self {
            Self::Load { target, allow, key, shard, shards, split } => {
                let shard = shard.zip(shards).map(|(index, count)| Which::new(index, count, split)).transpose()?;
                let (trigger, mut device) =
                    (target.trigger()?.with_key(key.key), device::open(&target.at.device, terminal)?);
                show::load(
                    &device::load(&mut device, &trigger, shard.as_ref(), allow.permission(), terminal)?,
                    terminal,
                )
            }
            Self::Inject { target, events, out } => {
                let trigger = target.trigger()?;
                let mut device = device::open_for(&target.at.device, &trigger, terminal)?;
                show::inject(
                    &device::inject(&mut device, &trigger, &events.source(), out.as_deref(), terminal)?,
                    terminal,
                )
            }
            Self::Status { at } => show::status(&device::open(&at.device, terminal)?.status()?, terminal),
            Self::Set { at, default_decision, miss_prescale } => {
                let mut device = device::open(&at.device, terminal)?;
                default_decision.map(|mask| device.set_default_decision(Decision(mask))).transpose()?;
                miss_prescale.map(|prescale| device.set_miss_prescale(prescale)).transpose()?;
                show::status(&device.status()?, terminal)
            }
            Self::Misses { target, events, out } => {
                let (trigger, traffic) = (target.trigger()?, events.source());
                let mut device = device::open_for(&target.at.device, &trigger, terminal)?;
                let found =
                    device::misses(&mut device, &trigger, traffic.as_ref(), events.raw(), out.as_deref(), terminal)?;
                show::misses(&found, out.as_deref(), terminal)
            }
            Self::Watch(arguments) => arguments.run(terminal),
            Self::Rollback { folder, fleet, to, allow, key } => {
                let (mut devices, split) = (fleet.open(terminal)?, fleet.split.as_deref());
                let loaded = device::rollback(&mut devices, &folder, to, split, key.key, allow.permission(), terminal)?;
                show::load(&loaded, terminal)
            }
            Self::Split { dir, shards, out } => {
                show::split(&device::split(&Trigger::open(&dir)?, shards, &out, terminal)?, terminal)
            }
        }
    }
}
