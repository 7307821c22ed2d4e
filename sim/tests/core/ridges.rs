//! A student of tables, shaped as the default one for jets.

use itertools::Itertools;
use phaze_codegen::{Engine, Options, Placement, netlist};
use phaze_map::{Golden, Layout, Scheme};
use phaze_net::{
    Events, Feature, Format, Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Scale, Value, View},
    packing, random,
};
use phaze_sim::{Pin, Pins};
use rand::{Rng, seq::index::sample};

use crate::Case;

const FEATURES: usize = 16;
const SHIFTS: usize = 5;
const RIDGES: usize = 24;
const GUARD_RIDGES: usize = 4;
const CLOCK_MHZ: f64 = 160.316;

fn narrow(input: Value, scales: impl IntoIterator<Item = (u32, Range)>) -> Op {
    let scales = scales.into_iter().map(|(shift, clamp)| Scale { multiplier: 1, shift, clamp }).collect();
    Op::Requantise { input, scales, rounding: Rounding::Floor }
}

fn constant(value: i64) -> Op {
    Op::Constant { shape: vec![1], values: vec![value] }
}

/// Ridges of eight shifted inputs address tables of four fields, whose sums are the code. The guard rises if a
/// ridge leaves its table's window, or one of its own four reads a marked entry.
fn student(inputs: Vec<Range>) -> Graph {
    let (rng, mut builder) = (&mut random::seeded(1), Builder::new(inputs).unwrap());
    let (mut push, all) = (|name: &str, op: Op| builder.push(name, op).unwrap(), RIDGES + GUARD_RIDGES);
    let indices = (0..FEATURES * SHIFTS).map(|term| term / SHIFTS).collect();
    let repeated = push("ridges", Op::View(View::Slice { axis: 0, indices }, vec![Value::INPUT]));
    let input =
        push("ridges", narrow(repeated, (0..FEATURES * SHIFTS).map(|term| ((term % SHIFTS) as u32 + 1, Range::ALL))));
    let mut weights = vec![0; all * FEATURES * SHIFTS];
    for row in weights.chunks_mut(FEATURES * SHIFTS) {
        for (term, feature) in sample(rng, FEATURES, 8).into_iter().enumerate() {
            row[feature * SHIFTS + rng.random_range(0..SHIFTS)] = if term == 0 || rng.random() { 1 } else { -1 };
        }
    }
    let sums = push("ridges", Op::Linear { input, weights, biases: vec![0; all] });
    let ridges = push("ridges", narrow(sums, [(2, Range::ALL)]));
    let (page, size) = (push("ridges", narrow(ridges, [(9, Range::ALL)])), push("ridges", constant(512)));
    let start = push("ridges", Op::Binary(Binary::Multiply, page, size));
    let wrapped = push("ridges", Op::Binary(Binary::Subtract, ridges, start));
    let addresses = push("ridges", narrow(wrapped, [(0, Range::new(0, 511))]));

    let input = push("tables", Op::View(View::Slice { axis: 0, indices: (0..RIDGES).collect() }, vec![addresses]));
    let values = (0..RIDGES * 512 * 4).map(|_| rng.random_range(0..256)).collect();
    let fields = push("tables", Op::Table { input, first: 0, entries: 512, fields: 4, values });
    let totals = push("axes", Op::Reduce(Reduction::Sum, fields, 0));
    let (totals, bias) = (push("axes", Op::View(View::Reshape(vec![4]), vec![totals])), push("axes", constant(-2560)));
    let centred = push("axes", Op::Binary(Binary::Add, totals, bias));
    let axes = push("axes", narrow(centred, [4, 3, 3, 3].map(|bits| (9 - bits, Range::of_bits(bits, false)))));

    let [least, beyond] = [-225, 288].map(|bound| push("guard", constant(bound)));
    let tests = [(least, ridges), (ridges, beyond)].map(|(a, b)| push("guard", Op::Binary(Binary::AtLeast, a, b)));
    let input = push("guard", Op::View(View::Slice { axis: 0, indices: (RIDGES..all).collect() }, vec![addresses]));
    let values = (0..512).map(|address| i32::from(address % 300 == 260)).collect();
    let unseen = push("guard", Op::Table { input, first: 0, entries: 512, fields: 1, values });
    let alarms = push("guard", Op::View(View::Concatenate(0), [&tests[..], &[unseen]].concat()));
    let guard = push("guard", Op::Reduce(Reduction::Or, alarms, 0));
    push("code", Op::View(View::Concatenate(0), vec![axes, guard]));
    builder.finish().unwrap()
}

fn case(clock_mhz: f64, max_latency: Option<usize>, count: usize) -> Case {
    let features = vec![Feature { name: None, format: Format::fixed(14, 4, true).unwrap() }; FEATURES];
    let graph = student(features.iter().map(|feature| feature.format.range).collect());
    let layout = Layout::new(5, 1 << packing::width(graph.outputs()), 2).unwrap().with(Scheme::Direct);
    let options = Options { engine: Engine::Rabin, clock_mhz, max_latency, ..Options::default() };
    let case = Case::new(&features, graph, layout, &options, count);
    // Smaller values keep every other event within the windows.
    let scaled = |(index, event): (usize, &[i32])| event.iter().map(|value| value >> (index % 2 * 5)).collect_vec();
    Case { events: Events::new(FEATURES, case.events.rows().enumerate().flat_map(scaled).collect()), ..case }
}

#[test]
fn it_takes_four_cycles_with_a_table_and_the_map_as_registers_and_agrees_under_verilator() {
    let case = case(CLOCK_MHZ, None, 2000);
    let pipeline = &case.core.pipeline;
    assert_eq!((pipeline.latency, pipeline.placement), (4, Placement::Pinned), "{:?}", pipeline.paths);
    println!("the cycles take an estimated {:.2?} ns", pipeline.paths);
    let adders = pipeline.netlist.nodes.iter().filter(|node| matches!(node.op, netlist::Op::Add { .. })).collect_vec();
    assert_eq!(adders.len(), 7 * (RIDGES + GUARD_RIDGES) + 4 * 15);
    assert!(adders.iter().map(|adder| &adder.op).all_unique(), "synthesis would merge two adders");
    let codes = Golden::new(&case.early_exit, &case.table).codes(case.events.values());
    assert!(codes.chunks(5).unique().count() > 500 && codes.chunks(5).map(|code| code[4]).unique().count() == 2);
    phaze_sim::lint(&case.core.top(), &case.core.sources()).unwrap_or_else(|error| panic!("{error}"));
    case.assert_agrees(&case.verilate(case.core.sources()).unwrap());
}

#[test]
fn another_clock_or_slot_only_places_the_registers_again() {
    let slots = [(40.079, None), (120.237, None), (200.395, None), (CLOCK_MHZ, Some(7))];
    let latencies = slots.map(|(clock_mhz, slot)| case(clock_mhz, slot, 1).core.latency);
    assert!(latencies[0] == 3 && latencies[1] <= 4 && latencies[2] > 4 && latencies[3] == 7, "{latencies:?}");
}

#[test]
fn a_flipped_bit_in_a_table_makes_a_miss_and_is_flagged() {
    let case = case(CLOCK_MHZ, None, 1);
    // An event of zeros reads the first word of each table, and every word of this map is a hit.
    let answer = |table: usize, flip: u128| {
        let mut netlist = case.core.pipeline.netlist.clone();
        netlist.memories[table].contents.as_mut().unwrap()[0] ^= flip;
        let map = netlist.memories.last_mut().unwrap();
        map.contents = Some(vec![case.table.layout().secded().encode(0b1101); 1 << map.address_bits]);
        let mut core = netlist::Interpreter::new(&netlist);
        for (pin, value) in [(Pin::InValid, 1), (Pin::MapEnable, 1), (Pin::DefaultDecision, 9)] {
            Pins::set(&mut core, pin, value);
        }
        for _ in 0..case.core.latency {
            core.settle();
            core.clock(false);
        }
        core.settle();
        [Pin::OutHit, Pin::OutMiss, Pin::OutUncorrectable, Pin::OutDecision].map(|pin| Pins::get(&core, pin))
    };
    assert_eq!(answer(0, 0), [1, 0, 0, 0b110]);
    assert!((0..33).all(|bit| answer(bit % RIDGES, 1 << bit) == [0, 1, 1, 9]));
}
