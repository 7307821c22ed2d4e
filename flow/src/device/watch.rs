//! Starts, resumes and rolls back the miss loop.

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_host::Device;
use phaze_net::Events;
use serde::Serialize;

use super::{
    Loaded, Permission, Round,
    journal::{Action, Journal},
    load::{load, load_recorded},
    rounds::Loop,
};
use crate::{Progress, Trigger, read_events};

/// A shard counts the events of every other shard as misses, so its miss rate says nothing.
const NO_SHARDS: &str =
    "`watch` does not work on shards: `phaze update` the whole trigger, then `phaze device load --shard` each part";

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
    let (held, whole) = (device.info().layout, first.manifest.layout);
    ensure!(!first.is_shard(), "{} is one shard of a map, and {NO_SHARDS}", first.name());
    first.require_model()?;
    ensure!(
        held.slots() >= whole.slots(),
        "the device has {} of the trigger's {} slots, so it holds another build or a shard; {NO_SHARDS}",
        held.slots(),
        whole.slots()
    );
    device.check_identity(first.manifest.hardware.identity)?;
    ensure!(settings.admit > 0, "--admit must be at least 1");
    ensure!(settings.jump >= 1.0, "--jump is {}; expected a factor of at least 1", settings.jump);
    ensure!(
        crate::firmware::description(first).miss_depth > 0,
        "the events are too wide for a miss buffer; use `phaze update`"
    );
    // A fixed reference, since one that followed the rate would let a slow fault creep in.
    let usual = first.manifest.config.miss_rate.max(crate::report::read(first)?.figures.heldout.miss_rate);
    let read = |(source, each): &(Source, usize)| {
        ensure!(*each > 0, "--round-events must be at least 1");
        Ok((read_events(source, &first.manifest.features, progress)?.events, *each))
    };
    let traffic = settings.traffic.as_ref().map(read).transpose()?;
    let looks = traffic.as_ref().map_or(usize::MAX, |(events, each)| events.len().div_ceil(*each));

    let mut problems = if Journal::is_at(folder) {
        let journal = Journal::open(folder)?;
        let (name, other) = (folder.display(), first.name());
        ensure!(journal.has_run(first.manifest.map), "{name} follows another trigger than {other}; choose another");
        let permission = permit(device, &journal, settings.permission)?;
        load(device, &journal.trigger(journal.current())?, None, permission, progress)?.problems
    } else {
        load_recorded(device, first, None, settings.permission, progress, || Journal::start(first, folder))?.problems
    };
    if !Journal::is_at(folder) {
        return Ok(Watched { problems, version: 0, trigger: first.folder()?.into(), waiting: 0, rounds: Vec::new() });
    }
    let journal = Journal::open(folder)?;
    let trigger = journal.trigger(journal.current())?;
    let mut run =
        Loop { start: device.counters()?, device, journal, trigger, usual, settings, rounds: Vec::new(), progress };
    if problems.is_empty() {
        run.set_aside_buffer("came before the watch began")?;
    }
    for look in 0..looks.min(settings.rounds.unwrap_or(usize::MAX)) {
        if !problems.is_empty() {
            break;
        }
        match &traffic {
            Some((events, each)) => {
                let part = events.select((look * each..events.len()).take(*each));
                run.device.inject(first.early_exit.graph.inputs(), &part)?;
            }
            None => thread::sleep(settings.interval),
        }
        problems = run.look()?;
    }
    let waiting = run.journal.waiting(&run.trigger)?.len();
    Ok(Watched {
        problems,
        version: run.journal.current(),
        trigger: run.trigger.folder()?.into(),
        waiting,
        rounds: run.rounds,
    })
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
