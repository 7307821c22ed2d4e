//! Starts, resumes and rolls back the miss loop.

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_host::{
    Device,
    watch::{Action, Backlog, Fleet, Gate},
};
use phaze_net::Digest;
use phaze_trigger::Trigger;
use serde::Serialize;

use super::{
    journal::Journal,
    load::{Loaded, Permission, load_recorded},
    rounds::{Loop, Round},
    shard::Which,
};
use crate::{events::read_events, firmware, progress::Progress, report};

/// How to watch.
#[derive(Clone, Debug)]
pub struct Watch {
    /// The different events that a fingerprint needs before it is admitted.
    pub admit: usize,
    /// The loop stops when the miss rate is this many times the usual one, or broken inputs a tenth of that.
    pub jump: f64,
    /// The pause before each look at a device that has its own traffic.
    pub interval: Duration,
    /// The most looks.
    pub rounds: Option<usize>,
    /// Events to send, and how many before each look. The loop ends with them.
    pub traffic: Option<(Source, usize)>,
    /// The folder that `split` wrote for several devices.
    pub split: Option<PathBuf>,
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
    /// Those that are kept out because they look like a broken input.
    pub broken: usize,
    /// Each round.
    pub rounds: Vec<Round>,
}

/// Keeps the map up to date with its misses, on one device or on one for each shard, in their order. `folder` gets
/// every version and the log; if it has them already, the loop goes on from its current version.
pub fn watch(
    devices: &mut [Device],
    trigger: &Trigger,
    folder: &Path,
    settings: &Watch,
    progress: &dyn Progress,
) -> Result<Watched> {
    let first = Which::first_of(devices.len(), settings.split.as_deref())?;
    check(devices, trigger, settings)?;
    let usual = trigger.manifest.config.miss_rate.max(report::read(trigger)?.figures.heldout.miss_rate);
    let gate = Gate::new(&trigger.test_events()?, usual, settings.jump, settings.admit);
    let read = |(source, each): &(Source, usize)| {
        ensure!(*each > 0, "--round-events must be at least 1");
        Ok((read_events(source, &trigger.manifest.features, progress)?.events, *each))
    };
    let traffic = settings.traffic.as_ref().map(read).transpose()?;
    let looks = traffic.as_ref().map_or(usize::MAX, |(events, each)| events.len().div_ceil(*each));

    let (journal, mut problems) = begin(devices, trigger, first.as_ref(), folder, settings.permission, progress)?;
    let Some(journal) = journal else {
        let trigger = trigger.folder()?.into();
        return Ok(Watched { problems, version: 0, trigger, waiting: 0, broken: 0, rounds: Vec::new() });
    };
    let mut fleet = Fleet(devices);
    let mut run = Loop {
        maps: fleet.maps()?,
        start: fleet.counts()?,
        trigger: current(&journal, trigger)?,
        permission: settings.permission,
        rounds: Vec::new(),
        gate,
        fleet,
        first,
        journal,
        progress,
    };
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
                run.fleet.inject(trigger.early_exit.graph.inputs(), &part)?;
            }
            None => thread::sleep(settings.interval),
        }
        problems = run.look()?;
    }
    let (Backlog { waiting, broken }, version) = (run.journal.backlog(&run.trigger)?, run.journal.log.current());
    let (waiting, broken) = (waiting.len(), broken.len());
    Ok(Watched { problems, version, trigger: run.trigger.folder()?.into(), waiting, broken, rounds: run.rounds })
}

/// Refuses what no watch can work with.
fn check(devices: &mut [Device], trigger: &Trigger, settings: &Watch) -> Result<()> {
    trigger.require_model()?;
    crate::commitment::require_own_key(trigger)?;
    ensure!(settings.admit > 0, "--admit must be at least 1");
    ensure!(settings.jump >= 1.0, "--jump is {}; expected a factor of at least 1", settings.jump);
    ensure!(
        firmware::description(trigger).miss_depth > 0,
        "the events are too wide for a miss buffer; use `phaze update`"
    );
    if let [device] = devices {
        let (held, whole) = (device.info().layout.slots(), trigger.manifest.layout.slots());
        ensure!(
            held >= whole,
            "the device has {held} of the trigger's {whole} slots, so it holds another build or a shard; \
             for shards, give a --device for each, in their order"
        );
        return Ok(device.check_identity(trigger.manifest.hardware.identity)?);
    }
    for (index, device) in devices.iter_mut().enumerate() {
        ensure!(
            device.is_shard()?,
            "device {index} cannot tell its own misses from the other shards'; \
             program it with what this phaze's `synth` makes of a shard"
        );
    }
    Ok(())
}

/// The current version of a watch that follows `trigger`.
fn current(journal: &Journal, trigger: &Trigger) -> Result<Trigger> {
    Ok(journal.trigger(journal.log.current())?.with_key(trigger.key_file.clone()))
}

/// Loads the current version, or else `trigger`, which starts the journal unless it is refused.
fn begin(
    devices: &mut [Device],
    trigger: &Trigger,
    first: Option<&Which>,
    folder: &Path,
    permission: Permission,
    progress: &dyn Progress,
) -> Result<(Option<Journal>, Vec<String>)> {
    if !Journal::is_at(folder) {
        let start = |shards: &[Digest]| Journal::start(trigger, shards, folder);
        let problems = load_recorded(devices, trigger, first, permission, progress, start)?.problems;
        return Ok((Journal::is_at(folder).then(|| Journal::open(folder)).transpose()?, problems));
    }
    let (journal, name, other) = (Journal::open(folder)?, folder.display(), trigger.name());
    ensure!(journal.log.has_run(trigger.manifest.map), "{name} follows another trigger than {other}; choose another");
    let (current, permission) = (current(&journal, trigger)?, permit(devices, &journal, permission)?);
    let problems = load_recorded(devices, &current, first, permission, progress, |_| Ok(()))?.problems;
    Ok((Some(journal), problems))
}

/// Makes version `to` the current one, or else the one before the current one, and loads it on one device or on one
/// for each shard of `split`. The misses that were waiting are set aside. `key` is the file of the certificate's key,
/// if the versions do not hold it.
pub fn rollback(
    devices: &mut [Device],
    folder: &Path,
    to: Option<usize>,
    split: Option<&Path>,
    key: Option<PathBuf>,
    permission: Permission,
    progress: &dyn Progress,
) -> Result<Loaded> {
    let (first, mut journal) = (Which::first_of(devices.len(), split)?, Journal::open(folder)?);
    let version =
        to.or(journal.log.parent()).context("the current version is the first; there is none to go back to")?;
    let (trigger, permission) = (journal.trigger(version)?.with_key(key), permit(devices, &journal, permission)?);
    load_recorded(devices, &trigger, first.as_ref(), permission, progress, |shards| {
        let backlog = journal.backlog(&trigger)?;
        journal.set_aside(&trigger, &backlog.waiting)?;
        journal.set_backlog(&trigger, &Backlog { waiting: backlog.waiting.select([]), ..backlog })?;
        journal.record(
            Action::Rollback,
            version,
            &trigger,
            shards,
            format!("back from version {}", journal.log.current()),
        )
    })
}

/// A journal may replace any of its own versions. A device with no map has nothing to lose.
fn permit(devices: &mut [Device], journal: &Journal, given: Permission) -> Result<Permission> {
    let mut own = true;
    for device in devices {
        own &= device.label()?.is_none_or(|label| journal.log.has_run(label.map));
    }
    Ok(Permission { replace: given.replace || own, ..given })
}
