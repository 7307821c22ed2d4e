//! An input pattern through a core, one frame in each cycle.

use itertools::Itertools;
use phaze_host::patterns::{Arrivals, Outputs, outputs, with_scores};
use phaze_map::Golden;
use phaze_net::packing::Packer;
use serde::Serialize;

use crate::{Pin, Pins};

/// In the order of [`Outputs`].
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
    /// Each result, after its cycle.
    #[serde(skip)]
    pub results: Vec<(usize, Outputs)>,
}

/// Loads the map of `golden` into `core`, plays `arrivals`, and expects each answer `latency` cycles later.
pub fn replay(core: &mut impl Pins, golden: &Golden, arrivals: &Arrivals, latency: usize) -> Replayed {
    let results = drive(core, golden, arrivals, arrivals.cycles.last().map_or(0, |last| last + 2 * latency + 1));
    let due = arrivals.cycles.iter().map(|cycle| cycle + latency);
    let pairs = due.zip(outputs(golden, &arrivals.events, &arrivals.tags)).zip_longest(results.iter().copied());
    Replayed {
        events: arrivals.events.len(),
        mismatches: pairs.filter(|pair| pair.as_ref().both().is_none_or(|(expected, seen)| expected != seen)).count(),
        latency_cycles: results
            .first()
            .zip(arrivals.cycles.first())
            .and_then(|((seen, _), &sent)| seen.checked_sub(sent)),
        interval_cycles: results.windows(2).map(|pair| pair[1].0 - pair[0].0).min(),
        results,
    }
}

fn drive(core: &mut impl Pins, golden: &Golden, arrivals: &Arrivals, last_cycle: usize) -> Vec<(usize, Outputs)> {
    core.set(Pin::MapWrite, 1);
    core.settle();
    core.clock(true);
    for (index, &word) in golden.table.words().iter().enumerate() {
        core.set(Pin::MapIndex, index as u128);
        core.set(Pin::MapWriteWord, word);
        core.settle();
        core.clock(false);
    }
    core.set(Pin::MapWrite, 0);
    core.set(Pin::MapEnable, 1);

    let packer = Packer::new(golden.early_exit.graph.inputs());
    let (mut port, mut next, mut seen) = (packer.port(), 0, Vec::new());
    for cycle in 0..=last_cycle {
        let arrives = arrivals.cycles.get(next) == Some(&cycle);
        core.set(Pin::InValid, arrives.into());
        if arrives {
            packer.pack(arrivals.events.row(next), &mut port);
            core.drive(Pin::InEvent, port.as_flattened());
            core.set(Pin::InTag, arrivals.tags[next].into());
            next += 1;
        }
        core.settle();
        if core.get(Pin::OutValid) == 1 {
            let layout = golden.table.layout();
            seen.push((cycle, with_scores(RESULT.map(|pin| core.get(pin) as u64), core.scores(layout), layout)));
        }
        core.clock(false);
    }
    seen
}
