//! Events through a device, against the golden model.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use phaze_events::Source;
use phaze_host::{Checked, Device};
use phaze_map::{Answer, Lookup};
use phaze_report::counted;
use phaze_trigger::Trigger;
use serde::Serialize;

use crate::{
    events::read_events,
    output::{OutputFile, input_files},
    progress::Progress,
    run::write_answers,
};

/// What `inject` saw.
#[derive(Clone, Debug, Serialize)]
pub struct Injected {
    /// How the answers compare with the golden model's.
    #[serde(flatten)]
    pub checked: Checked,
    /// The events that the device missed.
    pub misses: usize,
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
    let out = out.map(|out| OutputFile::text(out, &input_files(source))).transpose()?;
    let status = device.status()?;
    ensure!(
        status.runs(trigger.manifest.map),
        "the device is not running the map of {}; `phaze device load` loads it",
        trigger.name()
    );
    let events = read_events(source, &trigger.manifest.features, progress)?.events;
    progress.step(&format!("Sending {}", counted(events.len(), "event")));
    let start = Instant::now();
    let seen = device.inject(trigger.early_exit.graph.inputs(), &events)?;
    let seconds = start.elapsed().as_secs_f64();

    let checked = device.check(&trigger.golden(), &events, &seen)?;
    if let Some(out) = out {
        let answer = |seen: &phaze_host::Answer| Answer {
            fingerprint: seen.fingerprint,
            lookup: Lookup::of(seen.hit, seen.entry()),
        };
        let answers: Vec<Answer> = seen.iter().map(answer).collect();
        out.write(|file| write_answers(file, trigger.manifest.layout, &answers, None))?;
    }
    Ok(Injected {
        checked,
        misses: seen.iter().filter(|answer| !answer.hit).count(),
        seconds,
        events_per_second: seen.len() as f64 / seconds,
    })
}
