//! One round of the miss loop: drain, judge, admit, update, verify and load.

use anyhow::{Result, ensure};
use itertools::Itertools;
use phaze_host::{Counters, Device};
use phaze_net::Events;
use serde::Serialize;

use super::{
    Permission, Watch,
    journal::{Action, Journal},
    load::load_recorded,
};
use crate::{
    Progress, Proportion, Quiet, Trigger, counted,
    output::{Folder, Kind},
    percent,
    update::{self, Judge},
};

/// A round lasts until it has this many misses, since fewer say too little about their rate.
const JUDGED_MISSES: u64 = 8;
/// The most values that wait for admission. The oldest events make room.
const WAITING_VALUES: usize = 1 << 22;

/// The traffic between two drains, and what came of it.
#[derive(Clone, Debug, Serialize)]
pub struct Round {
    /// The version that answered.
    pub version: usize,
    /// The events that the device saw.
    pub events: u64,
    /// Those that missed.
    pub misses: u64,
    /// The misses that found the buffer full.
    pub dropped: u64,
    /// The events that voted afterwards.
    pub admitted: usize,
    /// The entries that they added.
    pub added: usize,
}

/// A watch that is under way.
pub(super) struct Loop<'a> {
    pub device: &'a mut Device,
    pub journal: Journal,
    pub trigger: Trigger,
    /// The counters when the round began.
    pub start: Counters,
    /// The miss rate that a jump is measured against.
    pub usual: f64,
    pub settings: &'a Watch,
    pub rounds: Vec<Round>,
    pub progress: &'a dyn Progress,
}

impl Loop<'_> {
    pub fn set_aside_buffer(&mut self, reason: &str) -> Result<()> {
        let events = self.device.misses(self.trigger.early_exit.graph.inputs())?.events;
        if let Some(path) = self.journal.set_aside(&self.trigger, &events)? {
            self.progress.note(&format!("{} holds {} that {reason}", path.display(), counted(events.len(), "miss")));
        }
        Ok(self.device.release_misses()?)
    }

    /// Ends the round if it can be judged. Returns the reasons to stop.
    pub fn look(&mut self) -> Result<Vec<String>> {
        // In this order, the counts include every miss that was read.
        let missed = self.device.misses(self.trigger.early_exit.graph.inputs())?.events;
        let (status, version) = (self.device.status()?, self.journal.current());
        ensure!(
            status.runs(self.trigger.manifest.map),
            "the device no longer runs version {version}; start the watch again"
        );
        let since = |count: fn(&Counters) -> u64| count(&status.counters).saturating_sub(count(&self.start));
        let (events, misses, dropped) = (since(|c| c.events), since(|c| c.misses), since(|c| c.misses_dropped));
        if misses < JUDGED_MISSES {
            return Ok(Vec::new());
        }
        self.start = status.counters;
        self.rounds.push(Round { version, events, misses, dropped, admitted: 0, added: 0 });
        let rate = Proportion::wilson(misses as f64 / events as f64, events as f64);
        let seen = format!("{misses} of {events} events missed ({})", percent(rate.value));
        self.progress.step(&format!("Version {version}: {seen}"));
        if rate.interval[0] > self.settings.jump * self.usual {
            let (jump, usual) = (self.settings.jump, percent(self.usual));
            let reason = format!("the miss rate jumped: {seen}, over {jump} times the usual {usual}");
            self.journal.record(Action::Stop, version, &self.trigger, reason.clone())?;
            self.set_aside_buffer("came with the jump")?;
            return Ok(vec![format!("{reason}; check the detector, and if the change is real, raise --jump")]);
        }
        let admitted = self.admit(&missed)?;
        if admitted.is_empty() { Ok(Vec::new()) } else { self.learn(admitted, &seen) }
    }

    /// Stores `missed` with the events that wait, and returns those whose fingerprints have enough.
    fn admit(&mut self, missed: &Events) -> Result<Events> {
        let (width, earlier) = (missed.width(), self.journal.waiting(&self.trigger)?);
        // A host that stops before it releases the buffer reads the same events again.
        let all = earlier.rows().chain(missed.rows()).unique().flatten().copied().collect();
        let waiting = self.keep_unknown(&Events::new(width, all))?;
        self.device.release_misses()?;
        let answers = self.trigger.golden().run(waiting.values());
        let counts = answers.iter().counts_by(|answer| answer.fingerprint);
        Ok(waiting.select(answers.iter().positions(|answer| counts[&answer.fingerprint] >= self.settings.admit)))
    }

    /// Makes those of `events` that the map does not know the ones that wait.
    fn keep_unknown(&self, events: &Events) -> Result<Events> {
        let answers = self.trigger.golden().run(events.values());
        let unknown = answers.iter().positions(|answer| answer.lookup.decision.is_none());
        let waiting = events.select(unknown.tail(WAITING_VALUES / events.width()));
        self.journal.set_waiting(&self.trigger, &waiting).map(|()| waiting)
    }

    fn learn(&mut self, admitted: Events, seen: &str) -> Result<Vec<String>> {
        let (old, new, count) = (self.journal.current(), self.journal.next_version(), admitted.len());
        let folder = Folder::new(&self.journal.path(new), Kind::Trigger)?;
        let added =
            update::add(&self.trigger, vec![admitted], &Judge::Same, &Quiet)?.save(folder, &Quiet)?.change.added;
        self.journal.share_proofs(old, new)?;
        let (trigger, detail) = (
            Trigger::open(&self.journal.path(new))?,
            format!("{} added {}", counted(count, "event"), counted(added, "entry")),
        );
        let permission = Permission { replace: false, ..self.settings.permission };
        let record = || self.journal.record(Action::Update, new, &trigger, format!("{seen}; {detail}"));
        let loaded = load_recorded(self.device, &trigger, None, permission, &Quiet, record)?;
        if loaded.loaded {
            self.progress.step(&format!("Version {new} is running: {detail}"));
            let round = self.rounds.last_mut().expect("a round has just ended");
            (round.admitted, round.added) = (count, added);
            self.trigger = trigger;
            self.keep_unknown(&self.journal.waiting(&self.trigger)?)?;
        }
        Ok(loaded.problems)
    }
}
