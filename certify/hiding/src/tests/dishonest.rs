//! Each relation rejects a witness that keeps all the others.

use std::rc::Rc;

use phaze_net::{
    Events, Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Scale, Tree, TreeNode, Value, View},
};

use super::{CONTEXT, key, prover};
use crate::{
    Constants, Error, Outputs, Prover, Result, Tally,
    cheat::{Change, Cheat},
};

type Changes = Vec<(&'static str, Change)>;

/// Sets the first values of the choice of this `name`.
fn set(name: &'static str, first: &'static [i64]) -> (&'static str, Change) {
    (name, Rc::new(|values| values[..first.len()].copy_from_slice(first)))
}

pub fn bump(name: &'static str, index: usize) -> (&'static str, Change) {
    (name, Rc::new(move |values| values[index] += 1))
}

/// A graph that hides its three inputs behind sealed weights, and then has these operators on `Value(1)` and on.
pub fn graph(ops: impl IntoIterator<Item = Op>) -> Graph {
    let mut builder = Builder::new(vec![Range::new(-100, 100); 3]).unwrap();
    let identity = Op::Linear { input: Value::INPUT, weights: vec![1, 0, 0, 0, 1, 0, 0, 0, 1], biases: vec![0; 3] };
    for op in [identity].into_iter().chain(ops) {
        builder.push("", op).unwrap();
    }
    builder.finish().unwrap()
}

fn requantise(shift: u32, (lo, hi): (i64, i64), rounding: Rounding) -> Op {
    Op::Requantise {
        input: Value(1),
        scales: vec![Scale { multiplier: 1, shift, clamp: Range::new(lo, hi) }],
        rounding,
    }
}

pub fn clamp(lo: i64, hi: i64) -> Op {
    requantise(0, (lo, hi), Rounding::Floor)
}

/// Its declared range passes 2^56, though its values stay below 2^53.
fn magnify() -> Op {
    let scales = vec![Scale { multiplier: 1 << 46, ..Scale::IDENTITY }];
    Op::Requantise { input: Value(1), scales, rounding: Rounding::Floor }
}

/// Whether a prover that makes these `changes` passes, without the `omitted` relation. If so, whether it lied.
pub fn attempt(graph: &Graph, events: impl Into<Vec<i32>>, changes: &Changes, omitted: &'static str) -> Result<bool> {
    let events = Events::new(3, events.into());
    let outputs = graph.evaluator().evaluate(events.values());
    let honest = Outputs::seal(&key(), &CONTEXT, outputs, graph.outputs().len())?.root();
    Cheat { changes: changes.clone(), omitted, persists: true, ..Cheat::default() }.during(|| {
        let prover = prover(graph);
        let (root, proof) = prover.prove_batch(&CONTEXT, &events).expect("the cheat persists");
        prover.public().verify_batch(&CONTEXT, &events, &root, &proof).map(|()| root != honest)
    })
}

/// Checks that the `changes` give wrong outputs, and that `relation` alone stands in their way.
#[track_caller]
fn only<const N: usize>(relation: &'static str, graph: &Graph, event: [i32; N], changes: Changes) {
    assert!(matches!(attempt(graph, event, &changes, ""), Err(Error::Invalid(_))), "{relation} let it pass");
    assert!(attempt(graph, event, &changes, relation).expect(relation), "{relation} hid no lie");
}

#[test]
fn a_wrong_requantisation_fails() {
    let (floor, event) = (graph([requantise(2, (0, 10), Rounding::Floor)]), [21, 60, 0]);
    only("rounding", &floor, event, vec![set("result", &[6]), set("excess", &[0])]);
    only("rounding", &floor, event, vec![set("result", &[4]), set("excess", &[0])]);
    only("excess below", &floor, event, vec![set("result", &[6])]);
    only("excess above", &floor, event, vec![set("result", &[4])]);
    only("size of excess", &floor, event, vec![set("result", &[0]), set("size of excess", &[-5])]);
    only("clamp", &floor, [44, 0, 0], vec![set("result", &[11])]);
    only("outputs", &floor, event, vec![bump("outputs", 2)]);

    let even = graph([requantise(2, (0, 10), Rounding::HalfEven)]);
    only("rounding", &even, [10, 0, 0], vec![set("result", &[3]), set("excess", &[0])]);
    only("rounding", &even, [14, 0, 0], vec![set("result", &[3]), set("excess", &[0])]);
    only("parity", &even, [10, 0, 0], vec![set("result", &[3]), set("parity", &[-1])]);
    only("clamp", &even, [44, 0, 0], vec![set("result", &[11])]);
}

#[test]
fn a_wrong_quotient_or_root_fails() {
    let divisor = Op::View(View::Slice { axis: 0, indices: vec![1] }, vec![Value(2)]);
    let division = graph([clamp(1, 30), divisor, Op::Binary(Binary::Divide, Value(1), Value(3))]);
    only("remainder", &division, [45, 7, 0], vec![set("quotient", &[7])]);
    only("remainder below divisor", &division, [42, 7, 0], vec![set("quotient", &[5])]);
    // In the field, twice this is 45.
    const HALF: i64 = 22 - 0x7fff_ffff_8000_0000;
    only("quotient", &division, [45, 2, 0], vec![set("quotient", &[HALF]), set("remainder", &[0])]);
    let root = graph([clamp(0, 99), Op::SquareRoot(Value(2))]);
    only("square not above", &root, [24, 0, 0], vec![set("root", &[5])]);
    only("next square above", &root, [25, 0, 0], vec![set("root", &[4])]);
}

#[test]
fn a_wrong_cut_of_a_wide_operand_fails() {
    // The declared widths let the last layer reach 2^45, so its square is proved in parts.
    let layer =
        |input, weights: &[i16]| Op::Linear { input, weights: weights.to_vec(), biases: vec![0; weights.len() / 3] };
    let (first, second) = (layer(Value(1), &[1, 0, 0, 0, 0, 0, 0, 0, 30000]), layer(Value(2), &[1, 30000, 0]));
    let (square, changes) =
        (graph([first, second, Op::Binary(Binary::Multiply, Value(3), Value(3))]), vec![set("high part", &[2])]);
    assert!(!attempt(&square, [9, 9, 9], &vec![], "").unwrap());
    assert!(attempt(&square, [9, 9, 9], &changes, "").is_err());
    for part in ["low part", "partial product"] {
        only(part, &square, [9, 9, 9], vec![bump(part, 0)]);
    }
}

#[test]
fn a_wrong_product_or_a_wrong_copy_of_a_wide_value_fails() {
    only("copy", &graph([Op::Binary(Binary::Add, Value(1), Value(1))]), [3, 5, 1], vec![bump("copy", 0)]);
    let max = graph([magnify(), Op::Reduce(Reduction::Max, Value(2), 0)]);
    only("operand", &max, [3, 5, 1], vec![bump("operand", 1)]);
    let scales = vec![Scale { multiplier: 1 << 50, shift: 50, clamp: Range::new(0, 10) }];
    let scaled = graph([Op::Requantise { input: Value(1), scales, rounding: Rounding::Floor }]);
    only("scaled value", &scaled, [3, 5, 1], vec![bump("scaled value", 0)]);
}

#[test]
fn a_wrong_reduction_fails() {
    let [max, arg_max] = [Reduction::Max, Reduction::ArgMax].map(|kind| graph([Op::Reduce(kind, Value(1), 0)]));
    only("gap", &max, [3, 5, 1], vec![set("winner", &[0])]);
    only("marked gap", &max, [3, 5, 1], vec![set("greatest", &[6])]);
    only("marks add up", &max, [3, 5, 1], vec![set("greatest", &[6]), set("marks", &[0, 0, 0])]);
    only("gap", &arg_max, [5, 5, 1], vec![set("winner", &[1])]);
    only("mark is a bit", &arg_max, [3, 5, 1], vec![set("before", &[2, 0, 0])]);
    only("marks add up", &arg_max, [3, 5, 1], vec![set("greatest", &[6]), set("before", &[1, 1, 1])]);
    let or = graph([clamp(0, 3), Op::Reduce(Reduction::Or, Value(2), 0)]);
    only("bit", &or, [2, 0, 0], vec![set("bits", &[2, 0])]);
    only("bits add up", &or, [2, 0, 0], vec![set("bits", &[1, 0])]);
}

#[test]
fn a_wrong_entry_condition_or_feature_fails() {
    for fields in [1, 2] {
        let values = (0..4 * fields as i32).map(|index| index * index).collect();
        let table = Op::Table { input: Value(2), first: -1, entries: 4, fields, values };
        let flat = Op::View(View::Reshape(vec![3 * fields]), vec![Value(3)]);
        only("table", &graph([clamp(-1, 2), table, flat]), [1, 2, -1], vec![bump("entry", 1)]);
    }
    let mask = Op::Constant { shape: vec![3], values: vec![1, 0, 1] };
    let select = graph([mask, Op::Select(Value(2), Value(1), Value(2))]);
    only("condition", &select, [9, 9, 9], vec![set("sealed 2", &[2])]);

    // A doubled weight leads to the next column's table.
    let tables =
        graph([Op::Table { input: Value(1), first: -100, entries: 201, fields: 1, values: (0..603).collect() }]);
    only("address", &tables, [60, 0, 0], vec![set("sealed 0", &[2])]);

    let split = |feature, below| TreeNode::Split { feature, threshold: 5, below };
    let nodes = vec![split(0, 1), split(2, 3), TreeNode::Leaf(0), TreeNode::Leaf(1), TreeNode::Leaf(2)];
    let trees = vec![Tree { first_output: 0, width: 1, nodes, leaves: vec![0, -4, 4] }];
    let forest = graph([Op::Trees { input: Value(1), outputs: 1, trees }]);
    only("node", &forest, [9, 0, 0], vec![bump("node", 0)]);
    // The first event's second split reads the second event.
    only("feature", &forest, [0, 0, 0, 9, 9, 9], vec![set("sealed 3", &[0, 3])]);
}

#[test]
fn advice_of_more_than_16_bits_fails() {
    let advice = Op::Constant { shape: vec![2], values: vec![1 << 15, -1] };
    let advised = graph([advice, Op::Reduce(Reduction::Sum, Value(2), 0)]);
    for (omitted, passes) in [("", false), ("advice", true)] {
        Cheat { omitted, persists: true, ..Cheat::default() }.during(|| {
            let prover = Prover::new(&advised, Constants::Advised(vec![Value(2)]), &key()).unwrap();
            let events = Events::new(3, vec![0; 3]);
            let (outputs, proof) = prover.prove_public(&CONTEXT, &events, &[]).unwrap();
            assert_eq!(prover.public().verify_public(&CONTEXT, &events, &outputs, &proof).is_ok(), passes);
        });
    }
}

#[test]
fn an_honest_prover_writes_no_false_proof() {
    let cheat = Cheat { changes: vec![bump("result", 0)], ..Cheat::default() };
    let proof = cheat.during(|| prover(&graph([clamp(0, 10)])).prove_batch(&CONTEXT, &Events::new(3, vec![1, 2, 3])));
    assert!(matches!(proof, Err(Error::Invalid(_))));
}

#[test]
fn an_oversized_weight_and_a_root_of_two_models_fail() {
    let wide = graph([Op::Linear { input: Value(1), weights: vec![1, 2, 3], biases: vec![1 << 30] }]);
    let register = |changes: Changes| {
        Cheat { changes, persists: true, ..Cheat::default() }.during(|| {
            let prover = prover(&wide);
            prover.public().verify_registration(&prover.register().unwrap())
        })
    };
    register(vec![set("sealed 0", &[7, -8]), set("sealed 3", &[(1 << 31) - 1])]).unwrap();
    for change in [set("sealed 0", &[8]), set("sealed 0", &[-9]), set("sealed 3", &[1 << 31])] {
        assert!(register(vec![change]).is_err());
    }

    let other = Cheat { changes: vec![bump("sealed 2", 0)], ..Cheat::default() }.during(|| prover(&wide));
    let mut mixed = prover(&wide);
    mixed.take_leaves(&other, |position| position % 2 == 1);
    let proof = Cheat { persists: true, ..Cheat::default() }.during(|| mixed.register().unwrap());
    assert!(mixed.public().verify_registration(&proof).is_err());
}

#[test]
fn wrong_sums_of_votes_fail() {
    let model = prover(&graph([magnify()]));
    let winner = |builder: &mut Builder, outputs| builder.push("winner", Op::Reduce(Reduction::ArgMax, outputs, 0));
    let tally = Tally::new(&model.public().architecture, winner).unwrap();
    let batch = [Outputs::seal(&key(), &CONTEXT, vec![1, 5, 2, 7, 0, 0], 3).unwrap()];
    for change in [bump("sums", 0), set("output", &[1, 5, 9])] {
        for (omitted, passes) in [("", false), (change.0, true)] {
            Cheat { changes: vec![change.clone()], omitted, persists: true, ..Cheat::default() }.during(|| {
                let (sums, proof) = tally.prove(&key(), &CONTEXT, &batch, &[0, 0]).unwrap();
                assert_eq!(sums, [2]);
                assert_eq!(tally.verify(&CONTEXT, &[(batch[0].root(), 2)], &[0, 0], &sums, &proof).is_ok(), passes);
            });
        }
    }
}
