//! The test bench: loads the map through the write port, then streams every event twice.
//!
//! The first pass sends an event in each cycle. The second leaves random gaps, fills them with other
//! data, sets a default decision for most events and, if there is one, reads the map's other copy.

use phaze_codegen::READ_BACK_CYCLES;
use phaze_map::Golden;
use phaze_net::{Events, is_saturated, packing::Packer, random};
use rand::Rng;
use serde::Serialize;

use crate::{
    Error, Mismatch, Pin, Pins,
    scoreboard::{Expected, Scoreboard},
};

/// Events whose golden answers are computed at a time.
const CHUNK: usize = 1 << 14;
/// No core takes longer than this to answer.
const MAX_LATENCY: usize = 1100;

/// What a simulation saw. Cycles count from an event's arrival on the input port.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The events that were compared, each with and without gaps.
    pub events: usize,
    /// The events for which anything differed.
    pub mismatches: usize,
    /// The first of them.
    pub first_mismatch: Option<Mismatch>,
    /// The words of the map that did not read back as they were written.
    pub map_word_errors: usize,
    /// The whole cycles before the one in which the code settles.
    pub code_cycles: Option<u64>,
    /// The whole cycles before the one in which the fingerprint settles.
    pub fingerprint_cycles: Option<u64>,
    /// The cycles until the decision leaves its register.
    pub latency_cycles: Option<u64>,
    /// The fewest cycles between two decisions.
    pub interval_cycles: Option<u64>,
}

impl Comparison {
    /// Whether the core did exactly what the golden model does.
    pub fn passed(&self) -> bool {
        self.mismatches == 0 && self.map_word_errors == 0
    }
}

/// Compares `core`, whose tag is `tag_bits` wide, with `golden` on `events`. `progress` is told the
/// share of the work that is done.
pub fn compare(
    core: &mut impl Pins,
    golden: &Golden,
    tag_bits: u32,
    events: &Events,
    progress: &dyn Fn(f64),
) -> Result<Comparison, Error> {
    if events.is_empty() {
        return Err(Error::NoEvents);
    }
    let scoreboard = Scoreboard::new(golden.early_exit.graph.outputs(), golden.table.layout());
    let mut bench = Bench { core, golden, scoreboard, cycle: 0 };
    bench.core.settle();
    bench.core.clock(true);
    let mut map_word_errors = 0;
    for (pass, gaps) in [false, true].into_iter().enumerate() {
        let copy = pass % golden.table.layout().copies();
        if copy == pass {
            map_word_errors += bench.load(copy);
        }
        bench.stream(events, copy, gaps, tag_bits, &|done| progress((pass as f64 + done) / 2.0));
    }
    let Scoreboard { latencies: [code_cycles, fingerprint_cycles, latency_cycles], interval, wrong, first, .. } =
        bench.scoreboard;
    Ok(Comparison {
        events: events.len(),
        mismatches: wrong.len(),
        first_mismatch: first,
        map_word_errors,
        code_cycles,
        fingerprint_cycles,
        latency_cycles,
        interval_cycles: interval,
    })
}

struct Bench<'a, P> {
    core: &'a mut P,
    golden: &'a Golden<'a>,
    scoreboard: Scoreboard<'a>,
    cycle: u64,
}

impl<P: Pins> Bench<'_, P> {
    /// Runs one cycle, and returns the word on the maintenance port during it.
    fn step(&mut self) -> u128 {
        self.core.settle();
        self.scoreboard.observe(self.core, self.cycle);
        let word = self.core.get(Pin::MapReadWord);
        self.core.clock(false);
        self.cycle += 1;
        word
    }

    /// Writes the map to `copy`, and counts the words that read back differently.
    fn load(&mut self, copy: usize) -> usize {
        let words = self.golden.table.words();
        self.core.set(Pin::MapCopy, copy as u128);
        self.core.set(Pin::MapWrite, 1);
        for (index, &word) in words.iter().enumerate() {
            self.core.set(Pin::MapIndex, index as u128);
            self.core.set(Pin::MapWriteWord, word);
            self.step();
        }
        self.core.set(Pin::MapWrite, 0);
        let read = (0..words.len() + READ_BACK_CYCLES).map(|index| {
            self.core.set(Pin::MapIndex, (index % words.len()) as u128);
            self.step()
        });
        read.skip(READ_BACK_CYCLES).zip(words).filter(|(read, written)| read != *written).count()
    }

    fn stream(&mut self, events: &Events, copy: usize, gaps: bool, tag_bits: u32, progress: &dyn Fn(f64)) {
        let (inputs, code_width) =
            (self.golden.early_exit.graph.inputs(), self.golden.early_exit.graph.outputs().len());
        let decision_bits = self.golden.table.layout().decision_bits();
        self.core.set(Pin::MapEnable, 1);
        self.core.set(Pin::MapSelect, copy as u128);
        let packer = Packer::new(inputs);
        let (mut rng, mut port) = (random::seeded(0), packer.port());
        let mut drive = |core: &mut P, row: &[i32], valid: bool| {
            packer.pack(row, &mut port);
            core.drive(Pin::InEvent, port.as_flattened());
            core.set(Pin::InValid, valid.into());
        };
        for (chunk, values) in events.values().chunks(CHUNK * events.width()).enumerate() {
            for (event, code) in (chunk * CHUNK..).zip(self.golden.codes(values).chunks(code_width)) {
                while gaps && rng.random_bool(0.25) {
                    drive(self.core, events.row(rng.random_range(0..events.len())), false);
                    self.step();
                }
                let (row, tag) = (events.row(event), u128::from(rng.random::<u64>() >> (64 - tag_bits)));
                drive(self.core, row, true);
                self.core.set(Pin::InTag, tag);
                let default_decision = u32::from(gaps && rng.random_bool(0.75)) << rng.random_range(0..decision_bits);
                self.core.set(Pin::DefaultDecision, default_decision.into());
                let (entered, code, answer) = (self.cycle, code.to_vec(), self.golden.answer(code));
                let saturated = is_saturated(inputs, row);
                self.scoreboard.expect(Expected { event, entered, code, answer, tag, default_decision, saturated });
                self.step();
            }
            progress(((chunk + 1) * CHUNK).min(events.len()) as f64 / events.len() as f64);
        }
        self.core.set(Pin::InValid, 0);
        for _ in 0..MAX_LATENCY {
            if !self.scoreboard.is_drained() {
                self.step();
            }
        }
        self.scoreboard.give_up();
    }
}
