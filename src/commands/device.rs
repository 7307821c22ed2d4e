//! `device` and its subcommands.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use phaze_flow::{
    Trigger,
    device::{self, Address, Decision, Label, Loaded, Permission, Status, Watch, Which},
    percent,
};

use crate::{
    arguments::{Events, OptionalEvents},
    terminal::{Terminal, columns, facts},
};

#[derive(Subcommand)]
pub enum Device {
    /// Check a trigger's certificate, and switch the device to its map
    Load {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        allow: Allow,
        /// Load only this shard of the map, counted from 0
        #[arg(long, value_name = "I", requires = "shards")]
        shard: Option<usize>,
        /// The number of devices that share the map
        #[arg(long, value_name = "N", requires = "shard")]
        shards: Option<usize>,
    },
    /// Send events, and compare the answers with the golden model
    Inject {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        events: Events,
        /// The CSV file to write: fingerprint, hit, decision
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
        /// The bit mask that a miss gives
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
        at: At,
        /// The version [default: the one that the current version was made from]
        #[arg(long, value_name = "VERSION")]
        to: Option<usize>,
        #[command(flatten)]
        allow: Allow,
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
pub struct Target {
    /// The trigger [default: the DIR of sim:DIR]
    dir: Option<PathBuf>,
    #[command(flatten)]
    at: At,
}

impl Target {
    fn trigger(&self) -> Result<Trigger> {
        match (&self.dir, &self.at.device) {
            (Some(dir), _) | (None, Address::Sim(dir)) => Trigger::open(dir),
            _ => bail!("name the trigger's folder too, as in: phaze device load DIR --device D"),
        }
    }
}

#[derive(Args)]
pub struct Allow {
    /// Allow a map that has no certificate
    #[arg(long)]
    uncertified: bool,
    /// Allow a map that has another commitment than the running one, or does not extend its certificate
    #[arg(long)]
    replace: bool,
}

impl Allow {
    fn permission(&self) -> Permission {
        Permission { uncertified: self.uncertified, replace: self.replace }
    }
}

#[derive(Args)]
pub struct WatchArguments {
    #[command(flatten)]
    target: Target,
    /// The folder for every version and the log; an earlier watch there is continued
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Admit a fingerprint after this many different events
    #[arg(long, default_value_t = 3, value_name = "N")]
    admit: usize,
    /// Stop when the miss rate is this many times the usual one
    #[arg(long, default_value_t = 10.0, value_name = "FACTOR")]
    jump: f64,
    /// The pause before each look at the device
    #[arg(long, default_value_t = 10.0, value_name = "SECONDS")]
    interval: f64,
    /// End after this many looks [default: never, or at the end of --events]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    #[command(flatten)]
    events: OptionalEvents,
    /// How many of --events to send before each look
    #[arg(long, default_value_t = 20_000, value_name = "N")]
    round_events: usize,
    #[command(flatten)]
    allow: Allow,
}

impl Device {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        match self {
            Self::Load { target, allow, shard, shards } => {
                let shard = shard.zip(shards).map(|(index, count)| Which::new(index, count)).transpose()?;
                let (trigger, mut device) = (target.trigger()?, device::open(&target.at.device, terminal)?);
                show_load(&device::load(&mut device, &trigger, shard, allow.permission(), terminal)?, terminal)
            }
            Self::Inject { target, events, out } => {
                let trigger = target.trigger()?;
                let mut device = device::open_for(&target.at.device, &trigger, terminal)?;
                let seen = device::inject(&mut device, &trigger, &events.source(), out.as_deref(), terminal)?;
                let first =
                    seen.first_mismatch.map_or(String::new(), |event| format!("; FAILED first at event {event}"));
                terminal.show(&seen, || {
                    facts([
                        ("Events", seen.events.to_string()),
                        ("Misses", seen.misses.to_string()),
                        ("Mismatches", format!("{}{first}", seen.mismatches)),
                        ("Throughput", format!("{:.0} events a second", seen.events_per_second)),
                    ])
                })?;
                Ok(seen.mismatches == 0)
            }
            Self::Status { at } => show_status(&device::open(&at.device, terminal)?.status()?, terminal),
            Self::Set { at, default_decision, miss_prescale } => {
                let mut device = device::open(&at.device, terminal)?;
                default_decision.map(|mask| device.set_default_decision(Decision(mask))).transpose()?;
                miss_prescale.map(|prescale| device.set_miss_prescale(prescale)).transpose()?;
                show_status(&device.status()?, terminal)
            }
            Self::Misses { target, events, out } => {
                let (trigger, traffic) = (target.trigger()?, events.source());
                let mut device = device::open_for(&target.at.device, &trigger, terminal)?;
                let found =
                    device::misses(&mut device, &trigger, traffic.as_ref(), events.raw(), out.as_deref(), terminal)?;
                let place = match out.filter(|_| found.events > 0) {
                    Some(out) => format!("moved to {}", out.display()),
                    None => "in the buffer".into(),
                };
                terminal
                    .show(&found, || format!("{} misses {place}; {} found it full", found.events, found.dropped))?;
                Ok(true)
            }
            Self::Watch(arguments) => arguments.run(terminal),
            Self::Rollback { folder, at, to, allow } => {
                let mut device = device::open(&at.device, terminal)?;
                show_load(&device::rollback(&mut device, &folder, to, allow.permission(), terminal)?, terminal)
            }
            Self::Split { dir, shards, out } => {
                let split = device::split(&Trigger::open(&dir)?, shards, &out, terminal)?;
                let part = |(index, entries)| {
                    (format!("shard-{index}"), format!("{entries} entries in {} slots", split.slots))
                };
                let latency = ("Latency".into(), format!("{} cycles with the merge block", split.latency_cycles));
                terminal.show(&split, || facts(split.entries.iter().enumerate().map(part).chain([latency])))?;
                Ok(true)
            }
        }
    }
}

impl WatchArguments {
    fn run(self, terminal: &Terminal) -> Result<bool> {
        let Self { target, admit, jump, rounds, .. } = &self;
        let settings = Watch {
            admit: *admit,
            jump: *jump,
            interval: Duration::try_from_secs_f64(self.interval).context("--interval")?,
            rounds: *rounds,
            traffic: self.events.source().map(|source| (source, self.round_events)),
            permission: self.allow.permission(),
        };
        if matches!(target.at.device, Address::Sim(_)) && settings.traffic.is_none() && rounds.is_none() {
            bail!("a simulated device has no traffic of its own; give --events");
        }
        let (trigger, mut device) = (target.trigger()?, device::open(&target.at.device, terminal)?);
        let watched = device::watch(&mut device, &trigger, &self.out, &settings, terminal)?;
        terminal.show(&watched, || {
            let head = ["Version", "Events", "Miss rate", "Dropped", "Admitted", "New entries"].map(String::from);
            let rows = watched.rounds.iter().map(|round| {
                let rate = percent(round.misses as f64 / round.events as f64);
                let [version, admitted, added] = [round.version, round.admitted, round.added].map(|n| n.to_string());
                [version, round.events.to_string(), rate, round.dropped.to_string(), admitted, added]
            });
            let state = [
                ("Current", watched.trigger.display().to_string()),
                ("Waiting", format!("{} misses", watched.waiting)),
            ];
            let problems = watched.problems.iter().map(|problem| ("STOPPED", problem.clone()));
            columns([head].into_iter().chain(rows)) + "\n" + &facts(state.into_iter().chain(problems))
        })?;
        Ok(watched.problems.is_empty())
    }
}

fn describe(label: &Label) -> Vec<(&'static str, String)> {
    let map = ("Map digest", label.map.to_string());
    match label.certified {
        Some(by) => vec![map, ("Commitment", by.commitment.to_string()), ("Certificate", by.certificate.to_string())],
        None => vec![map, ("Certificate", "none".into())],
    }
}

fn show_load(loaded: &Loaded, terminal: &Terminal) -> Result<bool> {
    terminal.show(loaded, || match loaded.loaded {
        true => format!("The device runs the map.\n{}", facts(describe(&loaded.label))),
        false => format!("REFUSED; the device is as it was.\n{}", loaded.problems.join("\n")),
    })?;
    Ok(loaded.loaded)
}

fn show_status(status: &Status, terminal: &Terminal) -> Result<bool> {
    let (info, counters) = (&status.info, &status.counters);
    let state = [
        ("Build", info.identity.to_string()),
        ("Latency", format!("{} cycles at {} MHz", info.latency_cycles, info.clock_mhz)),
        ("Capacity", format!("{} slots, in {} copies", info.layout.slots(), info.layout.copies())),
        ("Map", if status.map_enabled { "answering" } else { "none: every event is a miss" }.into()),
    ];
    let counts = [
        ("Default decision", status.default_decision.into()),
        ("Miss prescale", status.miss_prescale.into()),
        ("Events", counters.events),
        ("Hits", counters.hits),
        ("Misses", counters.misses),
        ("  in the buffer", status.misses_held.into()),
        ("  dropped", counters.misses_dropped),
        ("Saturations", counters.saturations),
        ("Corrected look-ups", counters.corrected),
        ("Uncorrectable look-ups", counters.uncorrectable),
        ("Scrub repairs", counters.scrub_repairs),
        ("Scrub failures", counters.scrub_failures),
    ];
    let counts = counts.map(|(label, count): (_, u64)| (label, count.to_string()));
    let bits = ("Decision bits, from 0", format!("{:?}", counters.decision_bits));
    let rows = state.into_iter().chain(status.label.iter().flat_map(describe)).chain(counts).chain([bits]);
    terminal.show(status, || facts(rows))?;
    Ok(true)
}
