//! `patterns`: EMP pattern files, to test a trigger in a board's framework.

mod compare;
mod emp;
mod layout;
mod replay;

use std::path::Path;

use anyhow::{Result, ensure};
use phaze_events::Source;
use phaze_net::{Events, is_saturated};
use serde::Serialize;

use crate::{
    Progress, Trigger,
    output::{Folder, Kind},
    read_events,
    simulate::default_events,
};
pub use compare::{Compared, Difference, compare};
use emp::Pattern;
use layout::Layout;
pub use replay::{Replayed, replay};

/// What `patterns` wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Written {
    /// The events.
    pub events: usize,
    /// The frames in each file.
    pub frames: usize,
    /// The links of the input file.
    pub input_links: Vec<usize>,
    /// The links of the expected output.
    pub output_links: Vec<usize>,
}

/// Writes `input.txt`, `expected.txt` and `layout.toml` to `out`, for at most `count` events of
/// `source` or else of those that `sim` uses. An event's tag is its index.
pub fn write(
    trigger: &Trigger,
    source: Option<&Source>,
    count: Option<usize>,
    layout: Option<&Path>,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Written> {
    let (mut folder, packets) = (Folder::new(out, Kind::Patterns)?, Layout::packets(layout, trigger)?);
    let replaces_layout = layout.and_then(|file| file.canonicalize().ok()) == Some(folder.target().join(layout::FILE));
    ensure!(!replaces_layout, "the layout would be replaced; move it out of {}", out.display());
    ensure!(count != Some(0), "--count must be at least 1");
    let events = match source {
        Some(source) => read_events(source, &trigger.manifest.features, progress)?.events,
        None => default_events(trigger)?,
    };
    let events = events.select(0..events.len().min(count.unwrap_or(usize::MAX)));
    let tags: Vec<u64> = (0..events.len() as u64).collect();
    let [mut input, mut output] =
        packets.each_ref().map(|packet| Pattern { links: packet.links.clone(), frames: Vec::new() });
    for ((event, &tag), result) in events.rows().zip(&tags).zip(results(trigger, &events, &tags)) {
        let values: Vec<u64> = event.iter().map(|&value| value as u64).chain([tag]).collect();
        packets[0].push(&mut input.frames, &values);
        packets[1].push(&mut output.frames, &result);
    }
    for (name, pattern) in [("input.txt", &input), ("expected.txt", &output)] {
        let mut text = Vec::new();
        pattern.write(&mut text, &trigger.manifest.config.name)?;
        folder.add(name, text);
    }
    folder.add(layout::FILE, layout::spell(&packets)?);
    folder.commit()?;
    Ok(Written {
        events: events.len(),
        frames: input.frames.len(),
        input_links: input.links,
        output_links: output.links,
    })
}

/// The golden model's decision, hit, saturated, tag and fingerprint for each event.
fn results(trigger: &Trigger, events: &Events, tags: &[u64]) -> Vec<[u64; 5]> {
    let (ranges, answers) = (trigger.early_exit.graph.inputs(), trigger.golden().run(events.values()));
    let result = |((event, &tag), answer): ((&[i32], &u64), phaze_map::Answer)| {
        let saturated = is_saturated(ranges, event);
        let decision = answer.lookup.decision;
        [decision.unwrap_or_default().0.into(), decision.is_some().into(), saturated.into(), tag, answer.fingerprint.0]
    };
    events.rows().zip(tags).zip(answers).map(result).collect()
}
