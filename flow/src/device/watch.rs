//! The miss loop: drain, update, verify, load.

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use phaze_events::Source;
use phaze_host::{Counters, Device};
use phaze_net::Events;
use serde::Serialize;

use super::{
    Loaded, Permission,
    journal::{Action, Journal},
    load::{load, load_recorded},
};
use crate::{
    Progress, Proportion, Quiet, Report, Trigger, percent, read_events,
    update::{self, Judge},
};

/// A round lasts until it has this many misses, since fewer say too little about their rate.
const JUDGED_MISSES: u64 = 8;
/// The most values that wait for admission. The oldest events make room.
const WAITING_VALUES: usize = 1 << 22;

/// How to watch.
#[derive(Clone, Debug)]
pub struct Watch {
    /// The different events that a fingerprint needs before it is admitted.
    pub admit: usize,
    /// The loop stops when the miss rate is this many times the usual one.
    pub jump: f64,
    /// The pause before each look at a device that has its own traffic.
    pub interval: Duration,
    /// The most looks.
    pub rounds: Option<usize>,
    /// Events to send, and how many before each look. The loop ends with them.
    pub traffic: Option<(Source, usize)>,
    /// What the first load may do.
    pub permission: Permission,
}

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

/// What `watch` did.
#[derive(Clone, Debug, Serialize)]
pub struct Watched {
    /// Why it stopped early; empty if it did not.
    pub problems: Vec<String>,
    /// The current version.
    pub version: usize,
    /// Its folder.
    pub trigger: PathBuf,
    /// The misses that wait for admission.
    pub waiting: usize,
    /// Each round.
    pub rounds: Vec<Round>,
}

/// Keeps the map on `device` up to date with its misses. `folder` gets every version and the log; if
/// it has them already, the loop goes on from its current version.
pub fn watch(
    device: &mut Device,
    first: &Trigger,
    folder: &Path,
    settings: &Watch,
    progress: &dyn Progress,
) -> Result<Watched> {
    first.require_model()?;
    device.check_identity(first.manifest.hardware.identity)?;
    ensure!(settings.admit > 0, "--admit must be at least 1");
    ensure!(settings.jump >= 1.0, "--jump is {}; expected a factor of at least 1", settings.jump);
    ensure!(first.description().miss_depth > 0, "the events are too wide for a miss buffer; use `phaze update`");
    // A fixed reference, since one that followed the rate would let a slow fault creep in.
    let usual = first.manifest.config.miss_rate.max(Report::read(first)?.figures.heldout.miss_rate);
    let read = |(source, each): &(Source, usize)| {
        ensure!(*each > 0, "--round-events must be at least 1");
        Ok((read_events(source, &first.manifest.features, progress)?.events, *each))
    };
    let traffic = settings.traffic.as_ref().map(read).transpose()?;
    let looks = traffic.as_ref().map_or(usize::MAX, |(events, each)| events.len().div_ceil(*each));

    let mut problems = if Journal::is_at(folder) {
        let journal = Journal::open(folder)?;
        let (name, other) = (folder.display(), first.folder.display());
        ensure!(journal.has_run(first.manifest.map), "{name} follows another trigger than {other}; choose another");
        let permission = permit(device, &journal, settings.permission)?;
        load(device, &journal.trigger(journal.current())?, None, permission, progress)?.problems
    } else {
        load_recorded(device, first, None, settings.permission, progress, || Journal::start(first, folder))?.problems
    };
    if !Journal::is_at(folder) {
        return Ok(Watched { problems, version: 0, trigger: first.folder.clone(), waiting: 0, rounds: Vec::new() });
    }
    let journal = Journal::open(folder)?;
    let trigger = journal.trigger(journal.current())?;
    let mut run =
        Loop { start: device.counters()?, device, journal, trigger, usual, settings, rounds: Vec::new(), progress };
    if problems.is_empty() {
        run.set_aside_buffer("were in the buffer before the watch began")?;
    }
    for look in 0..looks.min(settings.rounds.unwrap_or(usize::MAX)) {
        if !problems.is_empty() {
            break;
        }
        match &traffic {
            Some((events, each)) => {
                let part = events.select((look * each..events.len()).take(*each));
                run.device.inject(first.early_exit.network.inputs(), &part)?;
            }
            None => thread::sleep(settings.interval),
        }
        problems = run.look()?;
    }
    let waiting = run.journal.waiting(&run.trigger)?.len();
    Ok(Watched { problems, version: run.journal.current(), trigger: run.trigger.folder, waiting, rounds: run.rounds })
}

/// Makes version `to` the current one, or else the one before the current one, and loads it. The misses
/// that were waiting are set aside.
pub fn rollback(
    device: &mut Device,
    folder: &Path,
    to: Option<usize>,
    permission: Permission,
    progress: &dyn Progress,
) -> Result<Loaded> {
    let mut journal = Journal::open(folder)?;
    let version = to.or(journal.parent()).context("the current version is the first; there is none to go back to")?;
    let (trigger, permission) = (journal.trigger(version)?, permit(device, &journal, permission)?);
    load_recorded(device, &trigger, None, permission, progress, || {
        journal.set_aside(&trigger, &journal.waiting(&trigger)?)?;
        journal.set_waiting(&trigger, &Events::new(trigger.manifest.features.len(), Vec::new()))?;
        journal.record(Action::Rollback, version, &trigger, format!("back from version {}", journal.current()))
    })
}

/// A journal may replace any of its own versions.
fn permit(device: &mut Device, journal: &Journal, given: Permission) -> Result<Permission> {
    let own = device.label()?.is_some_and(|label| journal.has_run(label.map));
    Ok(Permission { replace: given.replace || own, ..given })
}

struct Loop<'a> {
    device: &'a mut Device,
    journal: Journal,
    trigger: Trigger,
    /// The counters when the round began.
    start: Counters,
    usual: f64,
    settings: &'a Watch,
    rounds: Vec<Round>,
    progress: &'a dyn Progress,
}

impl Loop<'_> {
    fn set_aside_buffer(&mut self, reason: &str) -> Result<()> {
        let events = self.device.misses(self.trigger.early_exit.network.inputs())?.events;
        if let Some(path) = self.journal.set_aside(&self.trigger, &events)? {
            self.progress.note(&format!("{} misses {reason}, and are set aside in {}", events.len(), path.display()));
        }
        Ok(self.device.release_misses()?)
    }

    /// Ends the round if it can be judged. Returns the reasons to stop.
    fn look(&mut self) -> Result<Vec<String>> {
        // In this order, the counts include every miss that was read.
        let missed = self.device.misses(self.trigger.early_exit.network.inputs())?.events;
        let (status, version) = (self.device.status()?, self.journal.current());
        ensure!(
            status.map_enabled && status.label.is_some_and(|label| label.map == self.trigger.manifest.map),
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
        let added =
            update::add(&self.trigger, vec![admitted], &Judge::Same, &self.journal.path(new), &Quiet)?.change.added;
        self.journal.share_proofs(old, new)?;
        let (trigger, detail) =
            (Trigger::open(&self.journal.path(new))?, format!("{count} events added {added} entries"));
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
