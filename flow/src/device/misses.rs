//! The miss buffer, as an event file.

use std::{io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use npyz::WriterBuilder;
use phaze_events::Source;
use phaze_host::Device;
use phaze_net::{Events, Feature, Format};
use phaze_trigger::Trigger;
use serde::Serialize;

use crate::{events::read_events, output::OutputFile, progress::Progress};

/// What `misses` found.
#[derive(Clone, Debug, Serialize)]
pub struct Drained {
    /// The events that were in the buffer. With none, no file is written.
    pub events: usize,
    /// The tag that each came with.
    pub tags: Vec<u32>,
    /// The misses that found the buffer full, since the device was configured.
    pub dropped: u64,
}

/// Sends any `traffic`, then moves the buffered misses to `out`: npy by that ending, else CSV. It holds
/// the features' values or, if `raw`, their integers. They leave the device only once they are on disk.
pub fn misses(
    device: &mut Device,
    trigger: &Trigger,
    traffic: Option<&Source>,
    raw: bool,
    out: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Drained> {
    let (features, ranges) = (&trigger.manifest.features, trigger.early_exit.graph.inputs());
    let out = out.map(|out| OutputFile::new(out, &[])).transpose()?;
    if let Some(out) = out.as_ref().map(OutputFile::path) {
        ensure!(!out.exists(), "{} exists, and may hold earlier misses; choose another name", out.display());
    }
    if let Some(source) = traffic {
        device.inject(ranges, &read_events(source, features, progress)?.events)?;
    }
    let kept = device.misses(ranges)?;
    if let Some(out) = out.filter(|_| !kept.events.is_empty()) {
        store(&out, features, &kept.events, raw)?;
        device.release_misses()?;
    }
    Ok(Drained { events: kept.events.len(), tags: kept.tags, dropped: device.counters()?.misses_dropped })
}

/// Writes an event file that reads back as exactly `events`, and waits until the disk has it.
pub(super) fn store(out: &OutputFile, features: &[Feature], events: &Events, raw: bool) -> Result<()> {
    let npy = out.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
    out.write(|file| {
        if raw {
            return if npy { Ok(phaze_events::write_npy(file, events)?) } else { csv(file, features, events.values()) };
        }
        let values = events.values().iter().zip(features.iter().cycle()).map(|(&raw, f)| value(&f.format, raw));
        let values: Vec<f32> = values
            .collect::<Option<_>>()
            .context("the input formats are finer than float32; give --raw, here and to `phaze update`")?;
        if !npy {
            return csv(file, features, &values);
        }
        let shape = [events.len() as u64, events.width() as u64];
        let mut writer = npyz::WriteOptions::<f32>::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        writer.extend(values)?;
        Ok(writer.finish()?)
    })
}

/// A float32 that converts to `raw`. The nearest one to its value may lie just in the step below.
fn value(format: &Format, raw: i32) -> Option<f32> {
    let nearest = format.value(raw) as f32;
    let converts = |value: &f32| value.is_finite() && format.quantise(*value).raw == raw;
    [nearest, nearest.next_up(), nearest.next_down()].into_iter().find(converts)
}

fn csv<T: Copy + Into<f64>>(file: &mut dyn Write, features: &[Feature], values: &[T]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(file);
    // A name that starts otherwise could be taken for a number, or by a spreadsheet for a formula.
    let plain = |name: &&String| name.starts_with(char::is_alphabetic);
    let names: Option<Vec<&String>> = features.iter().map(|feature| feature.name.as_ref().filter(plain)).collect();
    names.map(|names| csv.write_record(names)).transpose()?;
    for event in values.chunks(features.len()) {
        csv.serialize(event.iter().map(|&value| value.into()).collect::<Vec<f64>>())?;
    }
    Ok(csv.flush()?)
}
