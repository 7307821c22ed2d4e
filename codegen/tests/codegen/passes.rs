//! Each pass alone, against the interpreter.

use itertools::Itertools;
use phaze_codegen::{
    Delays, Family, Placement,
    netlist::{Bit, Builder, Gate, Netlist, Op, Part, Signal, Span, Start, Timing},
    passes::{Schedule, pipeline, plant_trees, prune, share_adders, split_adders},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::Rng;

use crate::{adders, zoo::zoo};

const OUTPUT_BITS: usize = 32;

/// Weighted sums of two signed and two unsigned bytes.
fn sums(rows: &[(Vec<i16>, i16)]) -> Netlist {
    let mut builder = Builder::new();
    builder.stage("sums", Part::Exit, "");
    let spans = [(-128, 127), (0, 255), (-128, 127), (0, 255)].map(|(lo, hi)| Span { lo, hi });
    let inputs: Vec<Signal> =
        builder.input("x", 32).chunks(8).zip(spans).map(|(bits, span)| Signal::new(bits, span)).collect();
    builder.label("sum");
    let sum = |(weights, bias): &(Vec<i16>, i16)| {
        builder.sum(inputs.iter().zip(weights.iter().map(|&w| w.into())), (*bias).into())
    };
    let bits: Vec<Bit> = rows.iter().map(sum).flat_map(|sum| sum.low_bits(OUTPUT_BITS)).collect();
    builder.output("y", &bits, Timing::Result);
    builder.finish()
}

fn run(netlist: &Netlist, inputs: &[[u8; 4]], latency: usize) -> Vec<Vec<u8>> {
    crate::run(netlist, ("x", "y"), &inputs.iter().map(|input| input.to_vec()).collect_vec(), latency)
}

fn schedule(netlist: &Netlist, period: f64) -> Schedule {
    Schedule::new(netlist, &Delays::of(Family::Ecp5, Placement::Free), period, None).unwrap()
}

fn depth(netlist: &Netlist) -> usize {
    let mut depths: Vec<usize> = Vec::new();
    for node in &netlist.nodes {
        depths.push(node.op.drivers().iter().map(|(driver, _)| depths[driver.0] + 1).max().unwrap_or(0));
    }
    depths.into_iter().max().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn passes_keep_every_sum(
        rows in vec((vec(prop_oneof![-3i16..=3, any::<i16>()], 4), prop_oneof![Just(0), any::<i16>()]), 1..6),
        inputs in vec(prop::array::uniform4(prop_oneof![Just(0x80), Just(0x7f), Just(0xff), Just(0), any::<u8>()]), 24),
        period in 5.0..20.0,
    ) {
        let original = sums(&rows);
        let expected = run(&original, &inputs, 0);
        let shared = share_adders(&original);
        prop_assert_eq!(&run(&shared, &inputs, 0), &expected);
        prop_assert_eq!(&run(&prune(&shared), &inputs, 0), &expected);
        prop_assert_eq!(&run(&split_adders(&shared, 5), &inputs, 0), &expected);
        let schedule = schedule(&shared, period);
        prop_assert!(schedule.paths().iter().all(|&path| path <= period));
        prop_assert_eq!(&run(&pipeline(&shared, &schedule), &inputs, schedule.latency), &expected);

        let terms = |(weights, _): &(Vec<i16>, i16)| 1 + weights.iter().flat_map(|&w| phaze_net::signed_digits(w.into())).count();
        prop_assert!(depth(&shared) <= rows.iter().map(terms).max().unwrap().next_power_of_two().ilog2() as usize);
    }
}

#[test]
fn a_pair_that_repeats_is_added_once() {
    let rows = [(vec![1, 1, 1, 0], 0), (vec![4, 4, 0, 1], 0), (vec![-2, -2, 8, 0], 0)];
    assert_eq!(adders(&share_adders(&sums(&rows))), 4);
}

#[test]
fn a_deep_sum_does_not_deepen_its_neighbour() {
    // Sharing x0 + x1 and then that plus x2 would save an adder, but make the first sum three deep.
    let rows = [(vec![1, 1, 1, 1], 0), (vec![1, 1, 1, 0b1010_1010_1010], 0)];
    let mut netlist = share_adders(&sums(&rows));
    netlist.outputs[0].bits.truncate(OUTPUT_BITS);
    assert_eq!(depth(&prune(&netlist)), 2);
}

#[test]
fn a_sum_that_nothing_reads_is_pruned() {
    let mut netlist = share_adders(&sums(&[(vec![1, 1, 0, 0], 0), (vec![0, 0, 1, 1], 0)]));
    netlist.outputs[0].bits.truncate(OUTPUT_BITS);
    assert_eq!((adders(&netlist), adders(&prune(&netlist))), (2, 1));
}

fn random_inputs() -> Vec<[u8; 4]> {
    let mut rng = phaze_net::random::seeded(1);
    (0..300).map(|_| rng.random()).collect()
}

fn count(netlist: &Netlist, is: fn(&Op) -> bool) -> usize {
    netlist.nodes.iter().filter(|node| is(&node.op)).count()
}

#[test]
fn each_pass_keeps_every_kind_of_node_and_changes_its_own() {
    let (original, inputs) = (zoo(true), random_inputs());
    assert_eq!(original.nodes.iter().map(|node| std::mem::discriminant(&node.op)).unique().count(), 9);
    let expected = run(&original, &inputs, 0);
    assert!(expected.iter().unique().count() > 290);
    let [pruned, planted, shared, split] =
        [prune(&original), plant_trees(&original), share_adders(&original), split_adders(&original, 5)];
    assert!([&pruned, &planted, &shared, &split].iter().all(|netlist| run(netlist, &inputs, 0) == expected));

    assert!(pruned.nodes.len() + 1 == original.nodes.len() && pruned.nodes.iter().all(|node| node.name != "zoo_dead"));
    let sums = |netlist| count(netlist, |op| matches!(op, Op::Sum { .. }));
    let compressors = |netlist| count(netlist, |op| matches!(op, Op::Gate { gate: Gate::Majority, .. }));
    assert_eq!([sums(&original), sums(&planted), sums(&shared)], [4, 2, 0]);
    assert_eq!(compressors(&planted), compressors(&original) + 1);
    assert!(split.nodes.iter().all(|node| node.width <= 5 || !matches!(node.op, Op::Add { .. })));
}

/// A table takes a cycle, so only the pipeline brings an event's values together. An input that is held needs none.
#[test]
fn the_pipeline_brings_every_kind_of_node_into_step() {
    let (flat, inputs) = (share_adders(&plant_trees(&zoo(false))), random_inputs());
    let expected = inputs.iter().map(|&input| run(&flat, &[input; 2], 0).swap_remove(1)).collect_vec();
    for period in [4.5, 7.0, 40.0] {
        let schedule = schedule(&flat, period);
        let pipelined = pipeline(&flat, &schedule);
        assert!(run(&pipelined, &inputs, schedule.latency) == expected, "at {period} ns");
        let starts = pipelined.nodes.iter().filter_map(|node| match node.op {
            Op::Register { start, .. } => Some((node.name.rsplit_once("_q").unwrap().0, start)),
            _ => None,
        });
        let expected = |name: &str| match name {
            "valid" => Start::Reset,
            "zoo_gate_2" | "zoo_mux" | "zoo_table" => Start::Zero,
            _ => Start::Unknown,
        };
        assert_eq!(starts.into_iter().find(|&(name, start)| start != expected(name)), None);
    }
}
