//! `device`: a trigger on a running device.

mod journal;
mod load;
mod misses;
mod shard;
mod watch;

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use phaze_events::Source;
pub use phaze_host::{Address, Device, Label, Status};
use phaze_host::{Serial, Transport, Xdma};
pub use phaze_map::Decision;
use phaze_map::{Answer, Lookup};
use serde::Serialize;

use crate::{
    Progress, Trigger,
    output::{input_files, write_file},
    read_events,
    run::write_answers,
};
pub use load::{Loaded, Permission, load};
pub use misses::{Drained, misses};
pub use shard::{Split, Which, split};
pub use watch::{Round, Watch, Watched, rollback, watch};

/// Opens the device at `address`. A simulated one is fresh, and has no map.
pub fn open(address: &Address, progress: &dyn Progress) -> Result<Device> {
    let transport: Box<dyn Transport> = match address {
        Address::Xdma(prefix) => Box::new(Xdma::open(prefix)?),
        Address::Serial(port) => Box::new(Serial::open(port)?),
        Address::Sim(folder) => {
            let trigger = Trigger::open(folder)?;
            progress.step("Starting the simulated device");
            Box::new(phaze_sim::device::transport(&trigger.description(), &trigger.verilog()?)?)
        }
    };
    Ok(Device::open(transport)?)
}

/// Opens the device at `address` to work with `trigger`. A simulated one is given its map, certified
/// or not; any other is left as it is.
pub fn open_for(address: &Address, trigger: &Trigger, progress: &dyn Progress) -> Result<Device> {
    let (mut device, identity) = (open(address, progress)?, trigger.manifest.hardware.identity);
    device.check_identity(identity)?;
    if matches!(address, Address::Sim(_)) {
        device.load(identity, &trigger.table, Label { map: trigger.manifest.map, certified: None })?;
    }
    Ok(device)
}

/// What `inject` saw.
#[derive(Clone, Debug, Serialize)]
pub struct Injected {
    /// The events that were sent.
    pub events: usize,
    /// Those that the device missed.
    pub misses: usize,
    /// Those that it answered otherwise than the golden model.
    pub mismatches: usize,
    /// The first of them, counted from 0.
    pub first_mismatch: Option<usize>,
    /// The time from the first event sent to the last answer.
    pub seconds: f64,
    /// The throughput over that time.
    pub events_per_second: f64,
}

/// Sends the events of `source` to a device that runs `trigger`, and compares its answers with the
/// golden model's. `out` gets them in `run`'s columns.
pub fn inject(
    device: &mut Device,
    trigger: &Trigger,
    source: &Source,
    out: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Injected> {
    let status = device.status()?;
    ensure!(
        status.map_enabled && status.label.is_some_and(|label| label.map == trigger.manifest.map),
        "the device is not running the map of {}; `phaze device load` loads it",
        trigger.folder.display()
    );
    let events = read_events(source, &trigger.manifest.features, progress)?.events;
    progress.step(&format!("Sending {} events", events.len()));
    let start = Instant::now();
    let seen = device.inject(trigger.early_exit.network.inputs(), &events)?;
    let seconds = start.elapsed().as_secs_f64();

    let golden = trigger.golden().run(events.values());
    let differs = |&event: &usize| {
        let (seen, Answer { fingerprint, lookup }) = (seen[event], golden[event]);
        let decision = lookup.decision.unwrap_or(Decision(status.default_decision));
        (seen.fingerprint, seen.hit, seen.decision) != (fingerprint, lookup.decision.is_some(), decision)
    };
    if let Some(out) = out {
        let answer = |seen: &phaze_host::Answer| Answer {
            fingerprint: seen.fingerprint,
            lookup: Lookup { decision: seen.hit.then_some(seen.decision), ..Lookup::default() },
        };
        let answers: Vec<Answer> = seen.iter().map(answer).collect();
        write_file(out, &input_files(source), |file| write_answers(file, &answers, None))?;
    }
    Ok(Injected {
        events: seen.len(),
        misses: seen.iter().filter(|answer| !answer.hit).count(),
        mismatches: (0..seen.len()).filter(differs).count(),
        first_mismatch: (0..seen.len()).find(differs),
        seconds,
        events_per_second: seen.len() as f64 / seconds,
    })
}
