//! An input pattern through the core's Verilog, one frame in each cycle.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use phaze_net::{Events, Range, packing};
use phaze_sim::{Pin, Pins};
use serde::Serialize;

use super::{
    emp::{Cell, Frame, Pattern},
    layout::{Layout, Packet},
    results,
};
use crate::{Progress, Trigger, counted, output::OutputFile, simulate::verilate};

/// In the order of [`results`].
const RESULT: [Pin; 5] = [Pin::OutDecision, Pin::OutHit, Pin::OutSaturated, Pin::OutTag, Pin::OutFingerprint];

/// What a replay saw.
#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    /// The events in the file.
    pub events: usize,
    /// The results that were missing, surplus, late or not the golden model's.
    pub mismatches: usize,
    /// The cycles from the first event's last frame to its result.
    pub latency_cycles: Option<usize>,
    /// The fewest cycles between two results.
    pub interval_cycles: Option<usize>,
}

/// The events of an input pattern, each with its tag and the cycle of its last frame.
struct Arrivals {
    events: Events,
    tags: Vec<u64>,
    cycles: Vec<usize>,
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
    let layout = Layout::find(layout, file);
    let inputs: Vec<_> = layout.iter().cloned().chain([file.into()]).collect();
    let out = out.map(|out| OutputFile::text(out, &inputs)).transpose()?;
    let [input, output] = Layout::packets(layout.as_deref(), trigger)?;
    let (pattern, ranges) = (Pattern::read(file, Some(&input.links))?, trigger.early_exit.graph.inputs());
    let arrivals = arrivals(&pattern, &input, ranges).with_context(|| file.display().to_string())?;
    let mut core = verilate(trigger, trigger.verilog()?, wave, progress)?;
    progress.step(&format!("Replaying {}", counted(pattern.frames.len(), "frame")));
    let seen = drive(&mut core, trigger, &arrivals, pattern.frames.len());

    if let Some(out) = out {
        let mut frames = Vec::new();
        for (cycle, result) in &seen {
            let idle = |number| Frame { number, cells: vec![Cell::default(); output.links.len()] };
            frames.extend((frames.len()..*cycle).map(idle));
            output.push(&mut frames, result);
        }
        let pattern = Pattern { links: output.links, frames };
        out.write(|file| pattern.write(file, &trigger.manifest.config.name))?;
    }
    let due = arrivals.cycles.iter().map(|cycle| cycle + trigger.manifest.hardware.latency_cycles);
    let expected = due.zip(results(trigger, &arrivals.events, &arrivals.tags));
    let pairs = expected.zip_longest(seen.iter().copied());
    Ok(Replayed {
        events: arrivals.events.len(),
        mismatches: pairs.filter(|pair| pair.as_ref().both().is_none_or(|(expected, seen)| expected != seen)).count(),
        latency_cycles: seen.first().and_then(|(cycle, _)| cycle.checked_sub(arrivals.cycles[0])),
        interval_cycles: seen.windows(2).map(|pair| pair[1].0 - pair[0].0).min(),
    })
}

fn arrivals(pattern: &Pattern, packet: &Packet, ranges: &[Range]) -> Result<Arrivals> {
    let (mut values, mut tags, mut cycles, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while let Some(idle) = pattern.frames[next..].iter().position(Frame::is_valid) {
        let (first, whole) = (next + idle, |frame: &Frame| frame.cells.iter().all(|cell| cell.valid));
        next = first + packet.frames;
        let frames = pattern.frames.get(first..next).filter(|frames| frames.iter().all(whole)).with_context(|| {
            let number = pattern.frames[first].number;
            format!("the event at frame {number} is not valid on every link for {}", counted(packet.frames, "frame"))
        })?;
        let mut fields = vec![0; ranges.len() + 1];
        packet.read(frames, &mut fields);
        for (field, &range) in fields.iter().zip(ranges) {
            values.extend(packing::unpack(&[range], &field.to_le_bytes()).map(|value| value as i32));
        }
        tags.push(fields[ranges.len()]);
        cycles.push(next - 1);
    }
    ensure!(!tags.is_empty(), "it has no valid frames, so there is nothing to compare");
    let events = Events::new(ranges.len(), values);
    events.check(ranges)?;
    Ok(Arrivals { events, tags, cycles })
}

/// Loads the map, runs `frames` cycles and then the pipeline empty. Returns each result after its cycle.
fn drive(core: &mut impl Pins, trigger: &Trigger, arrivals: &Arrivals, frames: usize) -> Vec<(usize, [u64; 5])> {
    core.set(Pin::MapWrite, 1);
    core.settle();
    core.clock(true);
    for (index, &word) in trigger.table.words().iter().enumerate() {
        core.set(Pin::MapIndex, index as u128);
        core.set(Pin::MapWriteWord, word);
        core.settle();
        core.clock(false);
    }
    core.set(Pin::MapWrite, 0);
    core.set(Pin::MapEnable, 1);

    let packer = packing::Packer::new(trigger.early_exit.graph.inputs());
    let (mut port, mut next, mut seen) = (packer.port(), 0, Vec::new());
    for cycle in 0..=frames + 2 * trigger.manifest.hardware.latency_cycles {
        let arrives = arrivals.cycles.get(next) == Some(&cycle);
        core.set(Pin::InValid, arrives.into());
        if arrives {
            packer.pack(arrivals.events.row(next), &mut port);
            core.drive(Pin::InEvent, port.as_flattened());
            core.set(Pin::InTag, arrivals.tags[next].into());
            next += 1;
        }
        core.settle();
        seen.extend((core.get(Pin::OutValid) == 1).then(|| (cycle, RESULT.map(|pin| core.get(pin) as u64))));
        core.clock(false);
    }
    seen
}
