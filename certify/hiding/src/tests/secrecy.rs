//! What a proof and an architecture do not show.

use std::{collections::HashSet, rc::Rc};

use phaze_net::{
    Digest, Events, Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Scale, Value},
    random::{self, Kind},
};
use rand::Rng;

use super::{
    CONTEXT,
    graphs::{check, hidden_graph},
    key, prover,
};
use crate::{
    Architecture, Constants, Key, Outputs, Prover,
    cheat::{self, Change, Cheat},
};

/// Two layers with weights of 8 bits. The last clamp is just what those weights can reach, as an importer sets it.
fn tagger(seed: u64) -> Graph {
    let (mut rng, mut builder) = (random::seeded(seed), Builder::new(vec![Range::new(-50, 50); 8]).unwrap());
    let mut layer = |builder: &mut Builder, inputs: usize, outputs: usize| {
        let weights = (0..inputs * outputs).map(|_| rng.random_range(-128..128)).collect();
        let op = Op::Linear { input: builder.last(), weights, biases: (0..outputs as i64).map(|at| 99 - at).collect() };
        builder.push("", op).unwrap()
    };
    let requantise = |input, shift, clamp| Op::Requantise {
        input,
        scales: vec![Scale { multiplier: 1, shift, clamp }],
        rounding: Rounding::Floor,
    };
    let sums = layer(&mut builder, 8, 100);
    builder.push("", requantise(sums, 5, Range::new(0, 30))).unwrap();
    let logits = layer(&mut builder, 100, 3);
    builder.push("", requantise(logits, 0, builder.tensor(logits).hull())).unwrap();
    builder.finish().unwrap()
}

#[test]
fn the_simulator_writes_proofs_without_the_weights() {
    let mut rng = random::seeded(1);
    let graph = hidden_graph(&mut rng, &Kind::ALL);
    let (real, events) = (prover(&graph), random::events(&mut rng, graph.inputs(), 3));
    let (public, outputs) = (real.public(), graph.evaluator().evaluate(events.values()));

    // It has zeros for weights, another key, and of the real model only the public digests of its columns.
    let zeros: Change = Rc::new(|values| values.fill(0));
    let mut simulator = Cheat { changes: vec![("sealed", zeros)], ..Cheat::default() }
        .during(|| Prover::new(&graph, Constants::Sealed, &Key::from_bytes([0; 32])).unwrap());
    simulator.take_leaves(&real, |_| true);
    let claimed = outputs.clone();
    let claim: Change = Rc::new(move |values| values.copy_from_slice(&claimed));
    let chosen =
        Cheat { changes: vec![("outputs", claim)], persists: true, chooses_challenges: true, ..Cheat::default() };
    let simulate = || (simulator.prove_public(&CONTEXT, &events, &[]).unwrap().1, cheat::zeta());
    let (unaware, zeta) = chosen.clone().during(simulate);
    let (simulated, _) = Cheat { zeta, ..chosen.clone() }.during(simulate);

    let verify = |proof: &[u8]| public.verify_public(&CONTEXT, &events, &outputs, proof);
    chosen.during(|| {
        verify(&simulated).unwrap();
        assert!(verify(&unaware).is_err());
        assert_eq!(real.prove_public(&CONTEXT, &events, &[]).unwrap().1.len(), simulated.len());
    });
    assert!(verify(&simulated).is_err());
}

#[test]
fn the_architecture_and_the_messages_depend_on_shapes_and_widths_alone() {
    let proofs = [0, 1].map(|seed| {
        let graph = tagger(seed);
        let events = random::events(&mut random::seeded(seed), graph.inputs(), 9);
        (Architecture::of(&graph, Constants::Sealed).unwrap(), prover(&graph).prove_batch(&CONTEXT, &events).unwrap().1)
    });
    assert_ne!(tagger(0).outputs(), tagger(1).outputs());
    assert_eq!(proofs[0].0, proofs[1].0);
    // A proof starts with the number of its pads.
    assert_eq!(proofs[0].1[..4], proofs[1].1[..4]);
}

#[test]
fn learned_gains_and_single_constants_do_not_show() {
    let graph = |gains: [i64; 2], bias: i64| {
        let mut builder = Builder::new(vec![Range::new(-50, 50); 2]).unwrap();
        let scales = gains.map(|multiplier| Scale { multiplier, shift: 8, clamp: Range::new(-31, 31) }).into();
        let op = Op::Requantise { input: Value::INPUT, scales, rounding: Rounding::HalfEven };
        let scaled = builder.push("", op).unwrap();
        let bias = builder.push("", Op::Constant { shape: vec![1], values: vec![bias] }).unwrap();
        builder.push("", Op::Binary(Binary::Add, scaled, bias)).unwrap();
        builder.finish().unwrap()
    };
    let graphs = [graph([300, -411], 5), graph([-257, 999], -7)];
    let [first, second] = graphs.each_ref().map(|graph| Architecture::of(graph, Constants::Sealed).unwrap());
    assert_eq!(first, second);
    for graph in &graphs {
        check(graph, &random::events(&mut random::seeded(2), graph.inputs(), 40));
    }
}

#[test]
fn proofs_of_nothing_but_zeros_look_random_and_share_no_mask() {
    let mut builder = Builder::new(vec![Range::new(0, 1); 4]).unwrap();
    builder.push("", Op::Linear { input: Value::INPUT, weights: vec![0; 8], biases: vec![0; 2] }).unwrap();
    let (prover, events) = (prover(&builder.finish().unwrap()), Events::new(4, vec![0; 12]));
    let [first, second] = [(); 2].map(|()| prover.prove_batch(&CONTEXT, &events).unwrap());
    assert_eq!(first.0, second.0);
    let words =
        |proof: &[u8]| proof[4..].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect::<Vec<_>>();
    let (first, second) = (words(&first.1), words(&second.1));
    // Only the three proofs of work are small.
    assert_eq!(first.iter().filter(|&&word| word < 1 << 24).count(), 3);
    let distinct: HashSet<u64> = first.iter().copied().collect();
    assert_eq!(distinct.len(), first.len());
    // Only digests under the sealed roots come again. They follow the second proof of work, and are a small part.
    let works: Vec<usize> = (0..second.len()).filter(|&at| second[at] < 1 << 24).collect();
    let again: Vec<usize> =
        (0..second.len()).filter(|at| !works.contains(at) && distinct.contains(&second[*at])).collect();
    assert!(again.iter().all(|at| (works[1]..works[2]).contains(at)), "{again:?} beside {works:?}");
    assert!(again.len().is_multiple_of(4) && again.len() < first.len() / 10);
}

#[test]
fn a_root_needs_its_key_its_context_and_its_content() {
    let other = Key::generate().unwrap();
    let root = |key: &Key, context: &Digest, value| Outputs::seal(key, context, vec![value], 1).unwrap().root();
    let roots = [
        root(&key(), &CONTEXT, 1),
        root(&other, &CONTEXT, 1),
        root(&key(), &Digest([2; 32]), 1),
        root(&key(), &CONTEXT, 0),
    ];
    assert_eq!(HashSet::from(roots).len(), 4);
    assert_eq!(format!("{other:?}"), "Key(..)");

    // Leaves of other weights, and damaged ones, are not used.
    let (honest, mut leaves) = (prover(&tagger(0)), prover(&tagger(1)).leaves());
    let reopened =
        |leaves: &[u8]| Prover::with_leaves(&tagger(0), Constants::Sealed, &key(), leaves).unwrap().public().root;
    assert_eq!(reopened(&leaves), honest.public().root);
    leaves = honest.leaves();
    leaves[100] ^= 1;
    assert_eq!(reopened(&leaves), honest.public().root);
}
