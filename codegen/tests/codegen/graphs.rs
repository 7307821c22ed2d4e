//! Graphs against their netlists.

use itertools::Itertools;
use phaze_codegen::{Options, Pipeline, check};
use phaze_net::{
    Events, Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Scale, Value, View},
    packing::{self, Packer},
    random::{self, Kind},
};
use rand::seq::IndexedRandom;

use crate::{adders, run};

const REFUSED: [(Kind, &str); 5] = [
    (Kind::Binary(Binary::Divide), "divide"),
    (Kind::SquareRoot, "sqrt"),
    (Kind::Convolution, "convolution"),
    (Kind::MatMul, "matmul"),
    (Kind::Trees, "trees"),
];

fn assert_agrees(graph: &Graph, events: &Events, clock_mhz: f64) -> Pipeline {
    let pipeline = Pipeline::of_graph(graph, &Options { clock_mhz, ..Options::default() }).unwrap();
    let verilog = || pipeline.verilog("graph", &[]).into_iter().map(|(_, text)| text).join("");
    let packer = Packer::new(graph.inputs());
    let pack = |event: &[i32]| {
        let mut port = packer.port();
        packer.pack(event, &mut port);
        port.concat()
    };
    let seen =
        run(&pipeline.netlist, ("in_event", "out_code"), &events.rows().map(pack).collect_vec(), pipeline.latency);
    for (event, port) in events.rows().zip(seen) {
        assert_eq!(
            packing::unpack(graph.outputs(), &port).collect_vec(),
            graph.evaluate(event),
            "{event:?}\n{}",
            verilog()
        );
    }
    pipeline
}

/// Tries every event, and counts the adders.
fn adders_of_exact(inputs: &[Range], build: impl FnOnce(&mut dyn FnMut(Op) -> Value)) -> usize {
    let mut builder = Builder::new(inputs.to_vec()).unwrap();
    build(&mut |op| builder.push("only", op).unwrap());
    let events = inputs.iter().map(|range| range.lo as i32..=range.hi as i32).multi_cartesian_product();
    let events = Events::new(inputs.len(), events.flatten().collect());
    adders(&assert_agrees(&builder.finish().unwrap(), &events, 80.0).netlist)
}

fn narrow(input: Value, shift: u32, clamp: Range) -> Op {
    Op::Requantise { input, scales: vec![Scale { multiplier: 1, shift, clamp }], rounding: Rounding::Floor }
}

#[test]
fn random_graphs_of_every_operator_agree_with_their_netlists() {
    let kinds = Kind::ALL.into_iter().filter(|kind| REFUSED.iter().all(|(refused, _)| kind != refused)).collect_vec();
    for seed in 0..600 {
        let rng = &mut random::seeded(seed as u64);
        let inputs = random::features(rng, 1 + seed % 6).iter().map(|feature| feature.format.range).collect_vec();
        let chosen = [kinds[seed % kinds.len()], *kinds.choose(rng).unwrap(), *kinds.choose(rng).unwrap()];
        let graph = random::graph(rng, &inputs, &chosen, [3, 8, 20][seed % 3]);
        assert_agrees(&graph, &random::events(rng, &inputs, 40), [40.0, 160.0][seed % 2]);
    }
}

#[test]
fn any_other_operator_is_refused_by_name() {
    for (kind, name) in REFUSED {
        let graph = random::graph(&mut random::seeded(1), &[Range::new(-9, 9)], &[kind], 8);
        let refusal = Pipeline::of_graph(&graph, &Options::default()).unwrap_err().to_string();
        assert!(refusal.contains(&format!("node \"step0\" is a {name},")), "{refusal}");
    }
}

#[test]
fn a_graph_past_a_limit_is_refused() {
    let refusal = |inputs: usize, op: Op| {
        let mut builder = Builder::new(vec![Range::new(0, 1); inputs]).unwrap();
        builder.push("large", op).unwrap();
        check(&builder.finish().unwrap()).unwrap_err().to_string()
    };
    let input = Value::INPUT;
    let dense = Op::Linear { input, weights: vec![1; 201_000], biases: vec![0; 201] };
    assert!(refusal(1000, dense).contains("201000 non-zero weights; the limit is 200000"));
    assert!(refusal(70_000, narrow(input, 0, Range::ALL)).contains("140000 values for each event"));
    let table = Op::Table { input, first: 0, entries: 5000, fields: 1, values: vec![0; 5000] };
    assert!(refusal(1000, table).contains("5000000 values in tables"));
}

#[test]
fn wrapping_a_value_takes_no_adder() {
    for range in [Range::new(-700, 900), Range::new(-20, 9), Range::new(0, 300)] {
        let count = adders_of_exact(&[range], |push| {
            let (page, size) =
                (push(narrow(Value::INPUT, 7, Range::ALL)), push(Op::Constant { shape: vec![1], values: vec![128] }));
            let start = push(Op::Binary(Binary::Multiply, page, size));
            let low = push(Op::Binary(Binary::Subtract, Value::INPUT, start));
            push(narrow(low, 0, Range::new(0, 127)));
        });
        assert_eq!(count, 0);
    }
}

#[test]
fn a_bias_above_the_result_and_a_bound_with_few_bits_take_no_adder() {
    let clamps = [Range::new(0, 7), Range::new(-4, 3), Range::new(-3, 2), Range::new(24, 31), Range::new(-1, 0)];
    for (clamp, bias) in clamps.into_iter().cartesian_product([-192, -64, 0, 32, 96]) {
        let count = adders_of_exact(&[Range::new(-128, 250), Range::new(0, 1)], |push| {
            let sum = push(Op::Linear { input: Value::INPUT, weights: vec![1, 1], biases: vec![bias] });
            let value = push(narrow(sum, 1, clamp));
            let least = push(Op::Constant { shape: vec![1], values: vec![clamp.lo & !7] });
            if clamp.lo > 0 {
                push(Op::Binary(Binary::Subtract, value, least));
            }
            push(Op::View(View::Concatenate(0), vec![value, Value(value.0 + 1 + usize::from(clamp.lo > 0))]));
        });
        assert_eq!(count, 1, "{clamp:?} after {bias}");
    }
}

#[test]
fn comparisons_with_every_constant_are_exact() {
    for range in [Range::new(-70, 150), Range::new(3, 140)] {
        let count = adders_of_exact(&[range], |push| {
            let bounds = push(Op::Constant { shape: vec![240], values: (-80..160).collect() });
            let tests =
                [(Value::INPUT, bounds), (bounds, Value::INPUT)].map(|(a, b)| push(Op::Binary(Binary::AtLeast, a, b)));
            push(Op::View(View::Concatenate(0), tests.into()));
        });
        assert_eq!(count, 0);
    }
}

#[test]
fn long_maxima_find_the_first_greatest() {
    for (count, range) in [(10, Range::new(-40, 40)), (37, Range::new(-2, 9)), (30, Range::new(-1, 2))] {
        let mut builder = Builder::new(vec![range; count]).unwrap();
        let both = [Reduction::Max, Reduction::ArgMax]
            .map(|kind| builder.push("best", Op::Reduce(kind, Value::INPUT, 0)).unwrap());
        builder.push("best", Op::View(View::Concatenate(0), both.into())).unwrap();
        // With most values low, the greatest can lie anywhere, and be anything.
        let events = random::events(&mut random::seeded(2), &vec![range; count], 200);
        let sparse =
            events.values().iter().enumerate().map(|(at, &x)| if at * at % 23 < 2 { x } else { range.lo as i32 });
        assert_agrees(
            &builder.finish().unwrap(),
            &Events::new(count, sparse.chain(events.values().iter().copied()).collect()),
            80.0,
        );
    }
}

#[test]
fn an_entry_that_is_wider_than_a_block_ram_takes_several() {
    let range = Range::new(-100, 30);
    let mut builder = Builder::new(vec![range]).unwrap();
    let values = (0..200 * 3).map(|index: i32| index.wrapping_mul(0x3c6e_f35f) >> (index % 3 * 10)).collect();
    let entry =
        builder.push("wide", Op::Table { input: Value::INPUT, first: -150, entries: 200, fields: 3, values }).unwrap();
    builder.push("wide", Op::View(View::Reshape(vec![3]), vec![entry])).unwrap();
    let pipeline = assert_agrees(&builder.finish().unwrap(), &Events::new(1, (-100..=30).collect()), 80.0);
    let shapes = pipeline.netlist.memories.iter().map(|memory| (memory.address_bits, memory.width)).collect_vec();
    assert_eq!(shapes, [(8, 33), (8, 35)]);
}

/// A guard joins many early alarms with a few late ones.
#[test]
fn a_late_value_passes_only_the_last_gate_of_a_long_or() {
    let inputs = [vec![Range::new(0, 255); 2], vec![Range::new(0, 1); 70]].concat();
    let mut builder = Builder::new(inputs.clone()).unwrap();
    let mut push = |op: Op| builder.push("guard", op).unwrap();
    let [a, b, early] = [0..1, 1..2, 2..72]
        .map(|at| push(Op::View(View::Slice { axis: 0, indices: at.collect() }, vec![Value::INPUT])));
    let late = push(Op::Binary(Binary::AtLeast, a, b));
    let alarms = push(Op::View(View::Concatenate(0), vec![late, early]));
    push(Op::Reduce(Reduction::Or, alarms, 0));
    let one_each = (0..72).flat_map(|event| (0..72).map(move |input| i32::from(input == event || input == 1)));
    let netlist = assert_agrees(&builder.finish().unwrap(), &Events::new(72, one_each.collect()), 10.0).netlist;
    let (_, last) = netlist.iter().find(|(_, node)| node.name == "guard_any0").unwrap();
    assert!(last.op.drivers().iter().any(|&(operand, _)| netlist.node(operand).name.starts_with("guard_test0")));
}

#[test]
fn two_reads_of_a_narrow_table_share_a_block_ram() {
    let inputs =
        [Range::new(-100, 400), Range::new(0, 300), Range::new(-100, 400), Range::new(0, 20), Range::new(0, 255)];
    let mut builder = Builder::new(inputs.to_vec()).unwrap();
    let values = (0..1002).map(|at| at * at % 251).collect();
    builder.push("shared", Op::Table { input: Value::INPUT, first: -100, entries: 501, fields: 2, values }).unwrap();
    builder.push("shared", Op::View(View::Reshape(vec![10]), vec![builder.last()])).unwrap();
    let events = random::events(&mut random::seeded(1), &inputs, 2000);
    assert_eq!(assert_agrees(&builder.finish().unwrap(), &events, 160.0).netlist.memories.len(), 2);
}
