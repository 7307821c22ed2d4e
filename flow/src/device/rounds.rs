//! One round of the miss loop: drain, judge, update, verify and load.

use anyhow::{Result, ensure};
use phaze_host::watch::{Action, Blame, Counts, Fleet, Gate, Stop};
use phaze_net::{Digest, Events};
use phaze_report::{counted, percent};
use phaze_trigger::Trigger;
use serde::Serialize;

use super::{
    journal::Journal,
    load::{Permission, load_recorded},
    shard::Which,
};
use crate::{
    certify::Simulation,
    output::{Folder, Kind},
    progress::{Progress, Quiet},
    update::{self, Judge},
};

/// The traffic between two drains, and what came of it.
#[derive(Clone, Debug, Serialize)]
pub struct Round {
    /// The version that answered.
    pub version: usize,
    /// The events that the devices saw.
    pub events: u64,
    /// Those that missed.
    pub misses: u64,
    /// The misses that found a buffer full.
    pub dropped: u64,
    /// The kept misses that look like a broken input.
    pub broken: usize,
    /// The events that voted afterwards.
    pub admitted: usize,
    /// The entries that they added.
    pub added: usize,
}

/// A watch that is under way.
pub(super) struct Loop<'a> {
    pub fleet: Fleet<'a>,
    /// The first shard, if the fleet has several devices.
    pub first: Option<Which>,
    pub journal: Journal,
    pub trigger: Trigger,
    /// What each device must be running.
    pub maps: Vec<Option<Digest>>,
    /// The counts when the round began.
    pub start: Counts,
    pub gate: Gate,
    pub permission: Permission,
    pub rounds: Vec<Round>,
    pub progress: &'a dyn Progress,
}

impl Loop<'_> {
    pub fn set_aside_buffer(&mut self, reason: &str) -> Result<()> {
        let events = self.fleet.misses(self.trigger.early_exit.graph.inputs())?;
        if let Some(path) = self.journal.set_aside(&self.trigger, &events)? {
            self.progress.note(&format!("{} holds {} that {reason}", path.display(), counted(events.len(), "miss")));
        }
        Ok(self.fleet.release_misses()?)
    }

    /// Ends the round if it can be judged. Returns the reasons to stop.
    pub fn look(&mut self) -> Result<Vec<String>> {
        // In this order, the counts include every miss that was read.
        let missed = self.fleet.misses(self.trigger.early_exit.graph.inputs())?;
        let (now, version) = (self.fleet.counts()?, self.journal.log.current());
        ensure!(self.fleet.maps()? == self.maps, "a device no longer runs version {version}; start the watch again");
        let counts @ Counts { events, misses, dropped } = now - self.start;
        if misses < Gate::LEAST_MISSES {
            return Ok(Vec::new());
        }
        self.start = now;
        let seen = format!("{misses} of {events} events missed ({})", percent(misses as f64 / events as f64));
        self.progress.step(&format!("Version {version}: {seen}"));
        let judged = self.gate.judge(counts, &missed, &self.journal.backlog(&self.trigger)?);
        self.rounds.push(Round { version, events, misses, dropped, broken: judged.broken, admitted: 0, added: 0 });
        match judged.outcome {
            Ok(mut backlog) => {
                backlog.forget_hits(&self.trigger.golden());
                self.journal.set_backlog(&self.trigger, &backlog)?;
                self.fleet.release_misses()?;
                let admitted = self.gate.admitted(&self.trigger.golden(), &backlog);
                if admitted.is_empty() { Ok(Vec::new()) } else { self.learn(admitted, &seen) }
            }
            Err(stop) => {
                let reason = self.reason(stop, &seen, missed.len());
                self.journal.record(Action::Stop, version, &self.trigger, &[], reason.clone())?;
                self.set_aside_buffer("came with the alarm")?;
                Ok(vec![format!("{reason}; check the detector, and if the change is real, raise --jump")])
            }
        }
    }

    fn reason(&self, Stop { jumped, blame }: Stop, seen: &str, kept: usize) -> String {
        let limit = percent(self.gate.alarm().misses);
        let rate =
            if jumped { format!("the miss rate jumped: {seen}, over the limit of {limit}") } else { seen.into() };
        let Some(Blame { fault, misses }) = blame else { return rate };
        let feature = &self.trigger.manifest.features[fault.input];
        let name = feature.name.as_ref().map_or(String::new(), |name| format!(", {name:?},"));
        let symptom = match fault.stuck_at {
            Some(raw) => format!("stuck at {}", feature.format.value(raw) as f32),
            None => "far from what the other inputs predict".into(),
        };
        format!("input {}{name} looks broken in {misses} of {kept} kept misses: it is {symptom}; {rate}", fault.input)
    }

    fn learn(&mut self, admitted: Events, seen: &str) -> Result<Vec<String>> {
        let (old, new, count) = (self.journal.log.current(), self.journal.next_version(), admitted.len());
        let folder = Folder::new(&self.journal.path(new), Kind::Trigger)?;
        let added = update::add(&self.trigger, admitted.into(), &Judge::Same, update::Rates::Held, &Quiet)?
            .save(folder, &Quiet)?
            .change
            .added;
        self.journal.share_proofs(old, new)?;
        let trigger = Trigger::open(&self.journal.path(new))?.with_key(self.trigger.key_file.clone());
        let detail = format!("{} added {}", counted(count, "event"), counted(added, "entry"));
        // Each version takes over the hardware that the first load checked.
        let permission = Permission { replace: false, simulation: Simulation::Skip, ..self.permission };
        let record =
            |shards: &[Digest]| self.journal.record(Action::Update, new, &trigger, shards, format!("{seen}; {detail}"));
        let loaded = load_recorded(self.fleet.0, &trigger, self.first.as_ref(), permission, &Quiet, record)?;
        if loaded.loaded {
            self.progress.step(&format!("Version {new} is running: {detail}"));
            let round = self.rounds.last_mut().expect("a round has just ended");
            (round.admitted, round.added) = (count, added);
            (self.trigger, self.maps) = (trigger, self.fleet.maps()?);
            let mut backlog = self.journal.backlog(&self.trigger)?;
            backlog.forget_hits(&self.trigger.golden());
            self.journal.set_backlog(&self.trigger, &backlog)?;
        }
        Ok(loaded.problems)
    }
}
