//! From a trigger to a netlist with no pipeline registers.

mod compare;
mod exit;
mod field;
mod fingerprint;
mod logic;
mod map;
mod neuron;
mod slot;
mod table;

use phaze_map::{Cells, Fingerprinter, Hash, Layout, Scheme};
use phaze_net::{Graph, Range, packing};

use crate::{
    Options,
    netlist::{Bit, Builder, Gate, Netlist, Part, Signal, Timing},
    program::Program,
};

/// The cycles from the maintenance port's address to its word.
pub const READ_BACK_CYCLES: usize = 2;

const SIDEBAND: &str = "Carries the valid bit, the tag and the settings beside each event.";
const FEATURES: &str = "Cuts in_event into its features, and says whether one sits at a limit of its format.";
const PARITY: &str = "Says whether a word that an event read from a table has a flipped bit.";
const FINGERPRINT: &str = "Computes the fingerprint of the code.";
const MAP: &str = "Looks the fingerprint up, corrects what it reads, and gives the decision.";

/// The whole core. `program` is that of `graph`.
pub fn core(graph: &Graph, program: &Program, keys: &Fingerprinter, layout: Layout, options: &Options) -> Netlist {
    let mut builder = Builder::new();
    let (valid, event) = event_inputs(&mut builder, graph);
    let tag = builder.input("in_tag", options.tag_bits as usize);
    let enable = builder.input("map_enable", 1)[0];
    let select = builder.input("map_select", 1)[0];
    let default = builder.input("default_decision", layout.decision_bits() as usize);
    let port = map::Maintenance {
        write: builder.input("map_write", 1)[0],
        copy: builder.input("map_copy", 1)[0],
        index: builder.input("map_index", layout.index_bits() as usize),
        word: builder.input("map_write_word", layout.word_bits() as usize),
    };
    builder.label("live");
    let live = builder.gate(Gate::And, [valid, enable]);
    builder.label("falls_back");
    let falls_back = if layout.has_fallback() { builder.equals(&default, 0) } else { Bit::ZERO };
    builder.label("default");
    let mut default = builder.bitwise(Gate::And, vec![vec![valid; default.len()], default]);
    default.resize(layout.entry_bits() as usize, Bit::ZERO);

    builder.stage("features", Part::Beside, FEATURES);
    let features = exit::features(&mut builder, program, &event);
    let saturated = saturated(&mut builder, &features, graph.inputs());
    let (code, words) = exit::exit(&mut builder, program, features);
    builder.stage("parity", Part::Beside, PARITY);
    let damaged = table::damaged(&mut builder, words);

    builder.stage("fingerprint", Part::Lookup, FINGERPRINT);
    let packed = pack(&code, graph.outputs());
    let key = match keys.hash() {
        Hash::Goldilocks(constants) => fingerprint::goldilocks(&mut builder, options.engine, constants, &code),
        Hash::Rabin(constants) => fingerprint::rabin(&mut builder, constants, &packed),
    };

    builder.stage("map", Part::Lookup, MAP);
    let cells = Cells::new(keys, layout.fallback_bits());
    let cell: Vec<Bit> =
        cells.sources().map(|(value, bit)| code[value].low_bits(bit as usize + 1)[bit as usize]).collect();
    let answer = map::map(&mut builder, layout, (&key, &cell), select, &port);
    builder.label("live");
    let live = builder.gate(Gate::And, [live, !damaged]);
    builder.label("lost");
    let uncorrectable = builder.gate(Gate::Or, [answer.uncorrectable, damaged]);
    builder.label("hit");
    let hit = builder.gate(Gate::And, [live, answer.found, !answer.uncorrectable]);
    builder.label("miss");
    let miss = builder.gate(Gate::And, [valid, !hit]);
    builder.label("decision");
    let mut decision = if layout.scheme() == Scheme::Direct {
        // The word holds the entry or the fallback, so this is no deeper than `hit`.
        let wanted = builder.gate(Gate::Or, [answer.found, falls_back]);
        let taken = builder.gate(Gate::And, [live, wanted, !answer.uncorrectable]);
        builder.mux(taken, answer.entry, default)
    } else {
        // With no slot found the answer is zeros, so the decision need not wait for `hit`.
        let trusted = builder.gate(Gate::And, [live, !answer.uncorrectable]);
        let taken = builder.gate(Gate::And, [live, falls_back, !answer.found, !answer.uncorrectable]);
        let offers =
            [(trusted, answer.entry), (!hit, default)].into_iter().chain(answer.fallback.map(|own| (taken, own)));
        let offers =
            offers.map(|(when, bits)| builder.bitwise(Gate::And, vec![vec![when; bits.len()], bits])).collect();
        builder.bitwise(Gate::Or, offers)
    };
    let scores = decision.split_off(layout.decision_bits() as usize);

    let results = [
        ("out_valid", vec![valid]),
        ("out_tag", tag),
        ("out_hit", vec![hit]),
        ("out_miss", vec![miss]),
        ("out_decision", decision),
        ("out_score", scores),
        ("out_fingerprint", key.clone()),
        ("out_saturated", vec![saturated]),
        ("out_corrected", vec![answer.corrected]),
        ("out_uncorrectable", vec![uncorrectable]),
    ];
    for (name, bits) in results.iter().filter(|(_, bits)| !bits.is_empty()) {
        builder.output(name, bits, Timing::Result);
    }
    builder.output("map_read_word", &answer.read_word, Timing::After(READ_BACK_CYCLES));
    for (name, bits) in [("code", packed), ("fingerprint", key)] {
        builder.output(&format!("{name}_valid"), &[valid], Timing::Tap(name));
        builder.output(name, &bits, Timing::Tap(name));
    }
    builder.finish()
}

/// One graph alone, from `in_event` to `out_code`.
pub fn bare(graph: &Graph, program: &Program) -> Netlist {
    let mut builder = Builder::new();
    let (valid, event) = event_inputs(&mut builder, graph);
    builder.stage("features", Part::Beside, FEATURES);
    let features = exit::features(&mut builder, program, &event);
    let (code, _) = exit::exit(&mut builder, program, features);
    builder.output("out_valid", &[valid], Timing::Result);
    builder.output("out_code", &pack(&code, graph.outputs()), Timing::Result);
    builder.finish()
}

fn event_inputs(builder: &mut Builder, graph: &Graph) -> (Bit, Vec<Bit>) {
    builder.stage("sideband", Part::Beside, SIDEBAND);
    (builder.valid_input("in_valid"), builder.input("in_event", packing::width(graph.inputs())))
}

fn pack(values: &[Signal], ranges: &[Range]) -> Vec<Bit> {
    values.iter().zip(ranges).flat_map(|(value, range)| value.low_bits(range.bits() as usize)).collect()
}

/// Whether some feature sits at a limit of its format.
fn saturated(builder: &mut Builder, features: &[Signal], ranges: &[Range]) -> Bit {
    let mut at_limit = Vec::new();
    for (index, (value, range)) in features.iter().zip(ranges).enumerate() {
        builder.label(format_args!("limit{index}"));
        for limit in range.limits() {
            let equal = value.bits().iter().enumerate().map(|(place, bit)| bit.invert_if((limit >> place) & 1 == 0));
            at_limit.push(builder.fold(Gate::And, equal.collect()));
        }
    }
    builder.label("saturated");
    builder.gate(Gate::Or, at_limit)
}
