//! From a trigger to a netlist with no pipeline registers.

mod field;
mod fingerprint;
mod layer;
mod logic;
mod map;

use phaze_map::{Fingerprinter, Layout};
use phaze_net::{Chain, EarlyExit, Range};

use crate::{
    Options,
    netlist::{Bit, Builder, Gate, Netlist, Signal, StageId, Timing},
};

/// The cycles from the maintenance port's address to its word.
pub const READ_BACK_CYCLES: usize = 2;

/// The whole core.
pub fn core(early_exit: &EarlyExit, layout: Layout, options: &Options) -> Netlist {
    let mut builder = Builder::new();
    builder.stage("sideband");
    let (valid, event) = event_inputs(&mut builder, early_exit.graph.inputs());
    let tag = builder.input("in_tag", options.tag_bits as usize);
    let enable = builder.input("map_enable", 1)[0];
    let select = builder.input("map_select", 1)[0];
    let default = builder.input("default_decision", layout.decision_bits() as usize);
    let port = map::Maintenance {
        write: builder.input("map_write", 1)[0],
        copy: builder.input("map_copy", 1)[0],
        index: builder.input("map_index", layout.words().ilog2() as usize),
        word: builder.input("map_write_word", layout.word_bits() as usize),
    };
    builder.label("saturated");
    let saturated = saturated(&mut builder, &event, early_exit.graph.inputs());
    builder.label("gate");
    let live = builder.gate(Gate::And, [valid, enable]);
    let default = builder.bitwise(Gate::And, vec![vec![valid; default.len()], default]);

    let (last_layer, code) = network(&mut builder, &Chain::of(&early_exit.graph).expect("it was checked"), event);
    let hashing = builder.stage("fingerprint");
    let key = fingerprint::fingerprint(&mut builder, options.engine, &goldilocks(early_exit), &code);
    builder.stage("map");
    let answer = map::map(&mut builder, layout, &key, select, &port);
    let hit = builder.gate(Gate::And, [live, answer.found, !answer.uncorrectable]);
    let miss = builder.gate(Gate::And, [valid, !hit]);
    // With no slot found the answer is zeros, so the decision need not wait for `hit`.
    let trusted = builder.gate(Gate::And, [live, !answer.uncorrectable]);
    let stored = builder.bitwise(Gate::And, vec![vec![trusted; default.len()], answer.decision]);
    let fallback = builder.bitwise(Gate::And, vec![vec![!hit; default.len()], default]);
    let decision = builder.bitwise(Gate::Or, vec![stored, fallback]);

    let results = [
        ("out_valid", vec![valid]),
        ("out_tag", tag),
        ("out_hit", vec![hit]),
        ("out_miss", vec![miss]),
        ("out_decision", decision),
        ("out_fingerprint", key.clone()),
        ("out_saturated", vec![saturated]),
        ("out_corrected", vec![answer.corrected]),
        ("out_uncorrectable", vec![answer.uncorrectable]),
    ];
    results.iter().for_each(|(name, bits)| builder.output(name, bits, Timing::Result));
    builder.output("map_read_word", &answer.read_word, Timing::After(READ_BACK_CYCLES));
    builder.output("code_valid", &[valid], Timing::Tap(last_layer));
    builder.output("code", &pack(&code, early_exit.graph.outputs()), Timing::Tap(last_layer));
    builder.output("fingerprint_valid", &[valid], Timing::Tap(hashing));
    builder.output("fingerprint", &key, Timing::Tap(hashing));
    builder.finish()
}

pub(crate) fn goldilocks(early_exit: &EarlyExit) -> phaze_map::Goldilocks {
    match Fingerprinter::new(early_exit, phaze_map::Scheme::Goldilocks).hash() {
        phaze_map::Hash::Goldilocks(constants) => constants.clone(),
        phaze_map::Hash::Rabin(_) => unreachable!("the scheme is Goldilocks"),
    }
}

/// One network alone, from `in_event` to `out_code`.
pub fn bare_network(bare: &Chain) -> Netlist {
    let mut builder = Builder::new();
    builder.stage("sideband");
    let (valid, event) = event_inputs(&mut builder, bare.graph().inputs());
    let (_, code) = network(&mut builder, bare, event);
    builder.output("out_valid", &[valid], Timing::Result);
    builder.output("out_code", &pack(&code, bare.graph().outputs()), Timing::Result);
    builder.finish()
}

fn event_inputs(builder: &mut Builder, ranges: &[Range]) -> (Bit, Vec<Signal>) {
    let valid = builder.valid_input("in_valid");
    let packed = builder.input("in_event", phaze_net::packing::width(ranges));
    let fields = phaze_net::packing::offsets(ranges).zip(ranges);
    (valid, fields.map(|(offset, &range)| Signal::new(&packed[offset..], range.into())).collect())
}

fn pack(values: &[Signal], ranges: &[Range]) -> Vec<Bit> {
    values.iter().zip(ranges).flat_map(|(value, range)| value.low_bits(range.bits() as usize)).collect()
}

/// The last layer's stage, and its outputs.
fn network(builder: &mut Builder, network: &Chain, event: Vec<Signal>) -> (StageId, Vec<Signal>) {
    network.layers().iter().enumerate().fold((StageId(0), event), |(_, inputs), (index, layer)| {
        (
            builder.stage(&format!("layer{index}")),
            layer::layer(builder, layer, &inputs, network.ranges_after(index + 1)),
        )
    })
}

/// Whether some feature sits at a limit of its format.
fn saturated(builder: &mut Builder, event: &[Signal], ranges: &[Range]) -> Bit {
    let limits = event.iter().zip(ranges).flat_map(|(value, range)| range.limits().map(move |limit| (value, limit)));
    let at_limit: Vec<Bit> = limits.map(|(value, limit)| builder.equals(value.bits(), limit.into())).collect();
    builder.gate(Gate::Or, at_limit)
}
