//! Honest proofs give the interpreter's outputs, and verify.

use phaze_net::{
    Events, Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Scale, Value, View},
    random::{self, Kind},
};
use rand::{Rng, seq::IndexedRandom};

use super::{CONTEXT, key, prover};
use crate::{Constants, Outputs, Prover, Public, Tally};

fn interpret(graph: &Graph, events: &Events) -> Vec<i64> {
    events.rows().flat_map(|event| graph.evaluate(event)).collect()
}

/// Proves `graph` on `events`, for a verifier that has only the stored public part.
pub fn check(graph: &Graph, events: &Events) -> Prover {
    let prover = prover(graph);
    let (outputs, proof) =
        prover.prove_public(&CONTEXT, events, &[]).unwrap_or_else(|error| panic!("{error}\n{graph}"));
    assert_eq!(outputs, interpret(graph, events), "{graph}");
    let public: Public = postcard::from_bytes(&postcard::to_stdvec(prover.public()).unwrap()).unwrap();
    public.verify_public(&CONTEXT, events, &outputs, &proof).unwrap();
    prover
}

/// A graph of these `kinds`, whose every step reads hidden values.
pub fn hidden_graph(rng: &mut impl Rng, kinds: &[Kind]) -> Graph {
    random::graph(rng, &[Range::of_bits(9, true); 5], &[&[Kind::Linear, Kind::Linear], kinds].concat(), 12)
}

#[test]
fn each_operator_is_proved_as_the_interpreter_computes_it() {
    for (seed, kind) in (0..).zip(Kind::ALL) {
        let mut rng = random::seeded(seed);
        let graph = hidden_graph(&mut rng, &[kind; 4]);
        check(&graph, &random::events(&mut rng, graph.inputs(), 1 + seed as usize % 7));
    }
}

#[test]
fn random_graphs_are_proved_and_registered() {
    for seed in 0..12 {
        let mut rng = random::seeded(100 + seed);
        let kinds: Vec<Kind> = (0..20).map(|_| *Kind::ALL.choose(&mut rng).unwrap()).collect();
        let graph = random::graph(&mut rng, &[Range::new(-300, 500), Range::new(0, 1), Range::new(7, 7)], &kinds, 20);
        let count = *[1, 3, 33, 70].choose(&mut rng).unwrap();
        let prover = check(&graph, &random::events(&mut rng, graph.inputs(), count));
        prover.public().verify_registration(&prover.register().unwrap()).unwrap();
    }
}

#[test]
fn values_as_wide_as_the_validator_allows_are_proved() {
    // The declared width of the weights is far above what most of them have, so the verifier's bounds pass the field.
    let mut builder =
        Builder::new(vec![Range::of_bits(32, true), Range::new(-3, 3), Range::of_bits(20, false)]).unwrap();
    let mut push = |op| builder.push("wide", op).unwrap();
    let weights = vec![30000, 0, 5, 0, -7, 0, 0, 0, 1];
    let mixed = push(Op::Linear { input: Value::INPUT, weights, biases: vec![-1 << 49, 2, 1] });
    let again = push(Op::Linear { input: mixed, weights: vec![2, 30000, 1, 0, 9, 0, 0, 0, 999], biases: vec![0; 3] });
    let turned = push(Op::View(View::Slice { axis: 0, indices: vec![2, 2, 1] }, vec![again]));
    let small = push(Op::View(View::Slice { axis: 0, indices: vec![1, 1, 2] }, vec![mixed]));
    let product = push(Op::Binary(Binary::Multiply, turned, small));
    let divisor = push(Op::View(View::Slice { axis: 0, indices: vec![2] }, vec![again]));
    let quotient = push(Op::Binary(Binary::Divide, again, divisor));
    let scales = vec![Scale { multiplier: -3, shift: 0, clamp: Range::new(0, i64::MAX) }];
    let square = push(Op::Requantise { input: mixed, scales, rounding: Rounding::Floor });
    let [rows, columns] = [(turned, [1, 3]), (small, [3, 1])]
        .map(|(value, shape)| push(Op::View(View::Reshape(shape.to_vec()), vec![value])));
    let matrix = push(Op::MatMul(rows, columns));
    let mut parts =
        vec![product, quotient, push(Op::SquareRoot(square)), push(Op::View(View::Reshape(vec![1]), vec![matrix]))];
    parts.extend([Reduction::Sum, Reduction::ArgMax, Reduction::Max].map(|kind| push(Op::Reduce(kind, again, 0))));
    parts.push(push(Op::Binary(Binary::AtLeast, product, again)));
    for rounding in [Rounding::Floor, Rounding::HalfEven] {
        let scales = vec![
            Scale { multiplier: -255, shift: 56, clamp: Range::new(-3, 9) },
            Scale { multiplier: 1 << 50, shift: 9, clamp: Range::new(-1 << 48, (1 << 48) - 2) },
            Scale { multiplier: 3, shift: 1, clamp: Range::ALL },
        ];
        parts.push(push(Op::Requantise { input: again, scales, rounding }));
    }
    push(Op::View(View::Concatenate(0), parts));
    let graph = builder.finish().unwrap();
    check(&graph, &random::events(&mut random::seeded(0), graph.inputs(), 50));
}

#[test]
fn the_votes_of_sealed_batches_add_up() {
    let mut rng = random::seeded(3);
    let features = random::features(&mut rng, 6);
    let graph = Graph::from(random::chain(&mut rng, &features, &[17, 9, 3], 12, true));
    let (prover, mut sealed, mut roots, mut winners) = (prover(&graph), Vec::new(), Vec::new(), Vec::new());
    for count in [64, 21, 1] {
        let events = random::events(&mut rng, graph.inputs(), count);
        let (root, proof) = prover.prove_batch(&CONTEXT, &events).unwrap();
        prover.public().verify_batch(&CONTEXT, &events, &root, &proof).unwrap();
        let outputs = interpret(&graph, &events);
        winners.extend(outputs.chunks(3).map(|logits| (0..3).rev().max_by_key(|&class| logits[class]).unwrap() as i64));
        sealed.push(Outputs::seal(&key(), &CONTEXT, outputs, 3).unwrap());
        roots.push((root, count));
    }
    let winner = |builder: &mut Builder, outputs| builder.push("winner", Op::Reduce(Reduction::ArgMax, outputs, 0));
    let tally = Tally::new(&prover.public().architecture, winner).unwrap();
    let entries: Vec<u32> = (0..86).map(|event| event % 5).collect();
    let (mut sums, proof) = tally.prove(&key(), &CONTEXT, &sealed, &entries).unwrap();
    assert_eq!(sums, (0..5).map(|entry| winners[entry..].iter().step_by(5).sum()).collect::<Vec<i64>>());
    tally.verify(&CONTEXT, &roots, &entries, &sums, &proof).unwrap();
    sums[4] ^= 1;
    assert!(tally.verify(&CONTEXT, &roots, &entries, &sums, &proof).is_err());
}

#[test]
fn a_tied_embedding_is_sealed_once_for_any_number_of_tokens() {
    let mut rng = random::seeded(4);
    let weights: Vec<i16> = (0..200 * 24).map(|_| rng.random()).collect();
    let model = |tokens: usize| {
        let mut builder = Builder::new(vec![Range::new(0, 199); tokens]).unwrap();
        let values = weights.iter().map(|&weight| weight.into()).collect();
        let input =
            builder.push("", Op::Table { input: Value::INPUT, first: 0, entries: 200, fields: 24, values }).unwrap();
        let logits = builder.push("", Op::Linear { input, weights: weights.clone(), biases: vec![0; 200] }).unwrap();
        let next = builder.push("", Op::Reduce(Reduction::ArgMax, logits, 1)).unwrap();
        builder.push("", Op::View(View::Reshape(vec![tokens]), vec![next])).unwrap();
        builder.finish().unwrap()
    };
    let (short, graph) = (Prover::new(&model(2), Constants::Public, &key()).unwrap(), model(5));
    let long = Prover::with_leaves(&graph, Constants::Public, &key(), &short.leaves()).unwrap();
    assert_eq!(long.public().architecture.sealed_values(), 200 * 24 + 200);
    assert!(long.public().architecture.is_of(graph.nodes()) && !short.public().architecture.is_of(graph.nodes()));
    long.public().verify_registration(&short.register().unwrap()).unwrap();

    let events = random::events(&mut rng, graph.inputs(), 1);
    let mut known = graph.trace(events.row(0));
    let (tokens, proof) = long.prove_public(&CONTEXT, &events, &known).unwrap();
    assert_eq!(tokens, interpret(&graph, &events));
    long.public().verify_public(&CONTEXT, &events, &tokens, &proof).unwrap();
    known[2][0] += 1;
    assert!(long.prove_public(&CONTEXT, &events, &known).is_err());
}

#[test]
fn a_long_table_and_many_narrow_events_are_proved() {
    let mut builder = Builder::new(vec![Range::new(-30, 30); 2]).unwrap();
    let input = builder.push("", Op::Linear { input: Value::INPUT, weights: vec![999, -5], biases: vec![1] }).unwrap();
    let (first, entries) = (-40_000, 100_003);
    let values = (0..entries as i32).map(|address| address % 77).collect();
    builder.push("", Op::Table { input, first, entries, fields: 1, values }).unwrap();
    let graph = builder.finish().unwrap();
    check(&graph, &random::events(&mut random::seeded(5), graph.inputs(), 70_001));
}

/// Stored certificates hold such digests, so every version must find the same one, on every processor.
#[test]
fn a_model_keeps_its_digest() {
    let mut builder = Builder::new(vec![Range::new(0, 9); 70]).unwrap();
    let weights = (0..70 * 601).map(|index: i32| (index * 31 % 251 - 125) as i16).collect();
    builder.push("", Op::Linear { input: Value::INPUT, weights, biases: (0..601).collect() }).unwrap();
    assert_eq!(
        prover(&builder.finish().unwrap()).public().digest().to_string(),
        "21f86b05aab41d9bf454b07a9df7535cc1cfee043fb5cfc3151fb44bdae78609"
    );
}
