//! Damaged and oversized input gives an error, and never an acceptance or a panic.

use phaze_net::{
    Digest, Events, Range,
    graph::{Builder, Op, Value, View},
    random::{self, Kind},
};
use rand::Rng;

use super::{CONTEXT, graphs::hidden_graph, key, prover};
use crate::{Architecture, Constants, Error, MAX_PROOF_BYTES, Prover, Public};

#[test]
fn a_damaged_proof_or_another_statement_fails() {
    let mut rng = random::seeded(0);
    let graph = hidden_graph(&mut rng, &[]);
    let (prover, events) = (prover(&graph), random::events(&mut rng, graph.inputs(), 2));
    let (public, (root, proof)) = (prover.public(), prover.prove_batch(&CONTEXT, &events).unwrap());
    let verify = |proof: &[u8]| public.verify_batch(&CONTEXT, &events, &root, proof);
    verify(&proof).unwrap();
    for round in 0..300 {
        // The messages come first, and are a small part of the bytes.
        let (mut damaged, place) = (proof.clone(), rng.random_range(0..proof.len() >> (round / 4 % 4 * 4)));
        match round % 4 {
            0 => damaged.truncate(place),
            1 => damaged[place..].iter_mut().take(9).for_each(|byte| *byte = 0xff),
            _ => damaged[place] ^= 1 << rng.random_range(0..8),
        }
        assert!(matches!(verify(&damaged), Err(Error::Invalid(_))), "round {round}, byte {place}");
    }
    assert!(verify(&[&proof[..], &[0]].concat()).unwrap_err().to_string().contains("bytes to spare"));
    assert!(verify(&vec![0; MAX_PROOF_BYTES + 1]).unwrap_err().to_string().contains("is longer than"));

    let other = Digest([9; 32]);
    assert!(public.verify_batch(&other, &events, &root, &proof).is_err());
    assert!(public.verify_batch(&CONTEXT, &events.select([1, 0]), &root, &proof).is_err());
    assert!(public.verify_batch(&CONTEXT, &events, &other, &proof).is_err());
    assert!(public.verify_registration(&proof).is_err());
    assert!(Public { root: other, ..public.clone() }.verify_batch(&CONTEXT, &events, &root, &proof).is_err());
}

#[test]
fn a_damaged_architecture_is_refused_or_takes_no_proof() {
    let mut rng = random::seeded(1);
    for kinds in Kind::ALL.chunks(2) {
        let graph = hidden_graph(&mut rng, kinds);
        let (prover, events) = (prover(&graph), random::events(&mut rng, graph.inputs(), 2));
        let (root, proof) = prover.prove_batch(&CONTEXT, &events).unwrap();
        let stored = postcard::to_stdvec(prover.public()).unwrap();
        for _ in 0..300 {
            let (mut damaged, place) = (stored.clone(), rng.random_range(0..stored.len().min(600)));
            let huge = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
            let byte = [rng.random_range(0..6), rng.random()];
            damaged.splice(place..=place, [&byte[..1], &byte[1..], &huge][rng.random_range(0..3)].iter().copied());
            if let Some(public) = postcard::from_bytes::<Public>(&damaged).ok().filter(|it| it != prover.public()) {
                assert!(public.verify_batch(&CONTEXT, &events, &root, &proof).is_err());
            }
        }
    }
}

#[test]
fn a_batch_past_the_limit_or_out_of_range_is_refused() {
    let mut builder = Builder::new(vec![Range::new(0, 3)]).unwrap();
    let wide =
        builder.push("", Op::View(View::Slice { axis: 0, indices: vec![0; 1 << 16] }, vec![Value::INPUT])).unwrap();
    builder.push("", Op::SquareRoot(wide)).unwrap();
    let prover = prover(&builder.finish().unwrap());
    let architecture = &prover.public().architecture;
    assert!(architecture.batch_size() <= architecture.max_batch() && architecture.max_batch() < 1024);
    let verify = |values| prover.public().verify_batch(&CONTEXT, &Events::new(1, values), &CONTEXT, &[]);
    for count in [0, architecture.max_batch() + 1] {
        assert!(matches!(verify(vec![0; count]), Err(Error::Unprovable(_))));
        assert!(matches!(prover.prove_batch(&CONTEXT, &Events::new(1, vec![0; count])), Err(Error::Unprovable(_))));
    }
    assert!(verify(vec![4]).unwrap_err().to_string().contains("4 is outside 0 to 3"));
}

#[test]
fn advice_passes_only_where_the_verifier_expects_it() {
    let mut builder = Builder::new(vec![Range::new(0, 3); 2]).unwrap();
    let advice = builder.push("", Op::Constant { shape: vec![2], values: vec![-300, 7] }).unwrap();
    builder.push("", Op::Binary(phaze_net::graph::Binary::Multiply, Value::INPUT, advice)).unwrap();
    let (graph, events) = (builder.finish().unwrap(), Events::new(2, vec![2, 3]));
    let prover = Prover::new(&graph, Constants::Advised(vec![advice]), &key()).unwrap();
    let (outputs, proof) = prover.prove_public(&CONTEXT, &events, &[]).unwrap();
    assert_eq!(outputs, [-600, 21]);
    prover.public().verify_public(&CONTEXT, &events, &outputs, &proof).unwrap();
    assert!(
        prover.public().verify_batch(&CONTEXT, &events, &CONTEXT, &proof).unwrap_err().to_string().contains("choose")
    );

    let mut nodes = graph.nodes().to_vec();
    assert!(!prover.public().architecture.is_of(&nodes));
    assert!(!Architecture::of(&graph, Constants::Sealed).unwrap().is_of(&nodes));
    nodes[advice.0].op = Op::Constant { shape: vec![2], values: vec![] };
    assert!(prover.public().architecture.is_of(&nodes));
}
