//! `patterns`: EMP pattern files, to test a trigger in a board's framework.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use phaze_events::Source;
pub use phaze_host::patterns::{Compared, Difference, Spacing};
use phaze_host::patterns::{Packets, Pattern, Ports, Wiring};
use phaze_report::counted;
pub use phaze_sim::device::Replayed;
use phaze_trigger::Trigger;
use serde::Serialize;

use crate::{
    events::read_events,
    output::{Folder, Kind, OutputFile},
    progress::Progress,
    read,
    simulate::{default_events, verilate},
};

/// The name of the layout beside a pattern file.
const LAYOUT: &str = "layout.toml";
/// A board's buffers hold about a thousand frames, and this size some ten million words.
const MAX_PATTERN_MIB: u64 = 1024;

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
    spacing: Spacing,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Written> {
    let (mut folder, packets) = (Folder::new(out, Kind::Patterns)?, packets(trigger, layout, spacing)?);
    let replaces_layout = layout.and_then(|file| file.canonicalize().ok()) == Some(folder.target().join(LAYOUT));
    ensure!(!replaces_layout, "the layout would be replaced; move it out of {}", out.display());
    ensure!(count != Some(0), "--count must be at least 1");
    let events = match source {
        Some(source) => read_events(source, &trigger.manifest.features, progress)?.events,
        None => default_events(trigger)?,
    };
    let events = events.select(0..events.len().min(count.unwrap_or(usize::MAX)));
    let [input, output] = packets.patterns(&trigger.golden(), &events);
    for (name, pattern) in [("input.txt", &input), ("expected.txt", &output)] {
        let mut text = Vec::new();
        pattern.write(&mut text, &trigger.manifest.config.name)?;
        folder.add(name, text);
    }
    folder.add(LAYOUT, packets.wiring().to_string());
    folder.commit()?;
    let [input_links, output_links] = [&input, &output].map(|pattern| pattern.links().into());
    Ok(Written { events: events.len(), frames: input.frames(), input_links, output_links })
}

/// Compares the links of `expected` with the same links of `captured`, at the offset that fits best.
/// `layout`, or the one beside `expected`, names the fields.
pub fn compare(expected: &Path, captured: &Path, layout: Option<&Path>) -> Result<Compared> {
    let (wiring, wanted) = (read_wiring(find_layout(layout, expected).as_deref())?, read_pattern(expected, None)?);
    let seen = read_pattern(captured, Some(wanted.links()))?;
    read::within(expected, || Ok(phaze_host::patterns::compare(&wanted, &seen, wiring.as_ref())?))
}

/// Replays the pattern `file` and compares with the golden model. `out` gets the output pattern.
pub fn replay(
    trigger: &Trigger,
    file: &Path,
    layout: Option<&Path>,
    out: Option<&Path>,
    wave: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Replayed> {
    let layout = find_layout(layout, file);
    let inputs: Vec<_> = layout.iter().cloned().chain([file.into()]).collect();
    let out = out.map(|out| OutputFile::text(out, &inputs)).transpose()?;
    let packets = packets(trigger, layout.as_deref(), Spacing::default())?;
    let pattern = read_pattern(file, Some(packets.input_links()))?;
    let arrivals = read::within(file, || Ok(packets.arrivals(&pattern)?))?;
    let mut core = verilate(trigger, trigger.verilog()?, wave, progress)?;
    progress.step(&format!("Replaying {}", counted(pattern.frames(), "frame")));
    let seen =
        phaze_sim::device::replay(&mut core, &trigger.golden(), &arrivals, trigger.manifest.hardware.latency_cycles);
    if let Some(out) = out {
        out.write(|file| Ok(packets.capture(&seen.results).write(file, &trigger.manifest.config.name)?))?;
    }
    Ok(seen)
}

/// The file that was `given`, or else the layout beside `pattern`, if there is either.
fn find_layout(given: Option<&Path>, pattern: &Path) -> Option<PathBuf> {
    given.map(PathBuf::from).or_else(|| Some(pattern.with_file_name(LAYOUT)).filter(|path| path.exists()))
}

fn read_wiring(layout: Option<&Path>) -> Result<Option<Wiring>> {
    layout.map(|path| read::text(path, read::MAX_TOML_MIB, |text| Ok(Wiring::parse(text)?))).transpose()
}

fn read_pattern(path: &Path, links: Option<&[usize]>) -> Result<Pattern> {
    read::text(path, MAX_PATTERN_MIB, |text| Ok(Pattern::parse(text, links)?))
}

fn packets(trigger: &Trigger, layout: Option<&Path>, spacing: Spacing) -> Result<Packets> {
    let manifest = &trigger.manifest;
    let ports = Ports { features: &manifest.features, tag_bits: manifest.config.tag_bits, layout: manifest.layout };
    Ok(Packets::new(ports, read_wiring(layout)?, spacing)?)
}
