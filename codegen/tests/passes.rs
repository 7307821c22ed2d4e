//! Each pass alone, against the interpreter.

use phaze_codegen::{
    Family,
    netlist::{Bit, Builder, Interpreter, Netlist, NodeId, Op, Signal, Span, Timing},
    passes::{Schedule, pipeline, prune, share_adders, split_adders},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

const OUTPUT_BITS: usize = 32;

/// Weighted sums of two signed and two unsigned bytes.
fn sums(rows: &[(Vec<i16>, i16)]) -> Netlist {
    let mut builder = Builder::new();
    builder.stage("sums");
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
    assert_eq!(netlist.validate(), Ok(()));
    let mut interpreter = Interpreter::new(netlist);
    let step = |input: &[u8; 4]| {
        interpreter.set("x", input);
        interpreter.settle();
        let output = interpreter.get("y");
        interpreter.clock(false);
        output
    };
    inputs.iter().chain(std::iter::repeat_n(&[0; 4], latency)).map(step).skip(latency).collect()
}

fn adders(netlist: &Netlist) -> usize {
    netlist.nodes.iter().filter(|node| matches!(node.op, Op::Add { .. })).count()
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
        let schedule = Schedule::new(&shared, &phaze_codegen::Delays::of(Family::Ecp5), period, None).unwrap();
        prop_assert!(schedule.paths.iter().all(|&path| path <= period));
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

#[test]
fn the_validator_names_a_node_that_reads_ahead() {
    let mut netlist = share_adders(&sums(&[(vec![1, 1, 0, 0], 0)]));
    netlist.nodes[1].op.visit_bits(|bit| *bit = Bit::Wire { node: NodeId(1), index: 0, inverted: false });
    assert_eq!(netlist.validate(), Err("sums_sum reads a bit that is not there yet".into()));
}
