//! `device watch`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use clap::Args;
use phaze_flow::{
    counted,
    device::{self, Address, Alarm, Watch},
    percent,
};

use super::{Allow, Fleet, trigger};
use crate::{
    arguments::{KeyFile, OptionalEvents},
    terminal::{Terminal, columns, facts},
};

#[derive(Args)]
pub struct WatchArguments {
    /// The whole trigger [default: the DIR of sim:DIR]
    dir: Option<PathBuf>,
    #[command(flatten)]
    fleet: Fleet,
    /// The folder for every version and the log; an earlier watch there is continued
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Admit a fingerprint after this many different events
    #[arg(long, default_value_t = 3, value_name = "N")]
    admit: usize,
    /// Stop when the miss rate is this many times the usual one, or broken inputs reach a tenth of that
    #[arg(long, default_value_t = Alarm::USUAL_JUMP, value_name = "FACTOR")]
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
    #[command(flatten)]
    key: KeyFile,
}

impl WatchArguments {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let Self { fleet, admit, jump, rounds, .. } = &self;
        let settings = Watch {
            admit: *admit,
            jump: *jump,
            interval: Duration::try_from_secs_f64(self.interval).context("--interval")?,
            rounds: *rounds,
            traffic: self.events.source().map(|source| (source, self.round_events)),
            split: fleet.split.clone(),
            permission: self.allow.permission(),
        };
        if matches!(fleet.device[0], Address::Sim(_)) && settings.traffic.is_none() && rounds.is_none() {
            bail!("a simulated device has no traffic of its own; give --events");
        }
        let (trigger, mut devices) =
            (trigger(self.dir.as_deref(), &fleet.device[0])?.with_key(self.key.key.clone()), fleet.open(terminal)?);
        let watched = device::watch(&mut devices, &trigger, &self.out, &settings, terminal)?;
        terminal.show(&watched, || {
            let head =
                ["Version", "Events", "Miss rate", "Dropped", "Broken", "Admitted", "New entries"].map(String::from);
            let rows = watched.rounds.iter().map(|round| {
                let rate = percent(round.misses as f64 / round.events as f64);
                let [version, broken, admitted, added] =
                    [round.version, round.broken, round.admitted, round.added].map(|n| n.to_string());
                [version, round.events.to_string(), rate, round.dropped.to_string(), broken, admitted, added]
            });
            let state = [
                ("Current", watched.trigger.display().to_string()),
                ("Waiting", counted(watched.waiting, "miss")),
                ("Kept out as broken", counted(watched.broken, "miss")),
            ];
            let problems = watched.problems.iter().map(|problem| ("STOPPED", problem.clone()));
            columns([head].into_iter().chain(rows)) + "\n" + &facts(state.into_iter().chain(problems))
        })?;
        Ok(watched.problems.is_empty())
    }
}
