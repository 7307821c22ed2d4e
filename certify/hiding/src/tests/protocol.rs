//! The checks of the protocol itself: its messages, its proofs of work, its lookups and its seals.

use std::rc::Rc;

use phaze_net::{Events, Range};

use super::{
    CONTEXT,
    dishonest::{attempt, bump, clamp, graph},
    key, prover,
};
use crate::{
    argument::{prove, verify},
    cheat::{Change, Cheat},
    circuit::{Circuit, Store},
    commit::sponge::{S_BOXES, WIDTH},
};

/// A damaged byte changes every later challenge, so it would be noticed even in a message that nothing checks.
#[test]
fn every_message_is_checked_and_has_a_pad_of_its_own() {
    let (prover, events) = (prover(&graph([clamp(0, 10)])), Events::new(3, vec![1, 2, 3]));
    let (outputs, proof) = prover.prove_public(&CONTEXT, &events, &[]).unwrap();
    let passes = |&message: &usize| {
        let cheat = Cheat { misread: Some(message), ..Cheat::default() };
        cheat.during(|| prover.public().verify_public(&CONTEXT, &events, &outputs, &proof)).is_ok()
    };
    // A proof starts with the number of its pads. Only the blinds' sum needs none.
    let messages = u32::from_le_bytes(proof.as_chunks().0[0]) as usize + 1;
    assert_eq!((0..=messages).find(passes), Some(messages));
}

#[test]
fn a_proof_without_work_fails() {
    let (prover, idle) = (prover(&graph([])), Cheat { omitted: "work", ..Cheat::default() });
    let proof = idle.clone().during(|| prover.register().unwrap());
    idle.during(|| prover.public().verify_registration(&proof).unwrap());
    assert_eq!(prover.public().verify_registration(&proof).unwrap_err().to_string(), "the proof of work is wrong");
}

#[test]
fn a_wrong_count_or_a_wrong_step_of_a_seal_fails() {
    let (relu, event) = (graph([clamp(0, 10)]), [1, 2, 3]);
    assert!(!attempt(&relu, event, &vec![], "").unwrap());
    let (salt, column) = (bump("preimage", 0), bump("preimage", 4));
    assert!(!attempt(&relu, event, &vec![salt.clone()], "digest").unwrap());
    assert!(attempt(&relu, event, &vec![column.clone()], "digest").is_err(), "the fold must match the column");
    // A cube is only ever squared, and the digest reads these two powers of the last round only as their sum.
    let cube: (_, Change) = ("cube", Rc::new(|cubes| cubes[70] = -cubes[70]));
    let last = S_BOXES - WIDTH;
    let swap: (_, Change) = ("seventh power", Rc::new(move |powers| powers.swap(last + 4, last + 8)));
    for change in [&cube, &swap] {
        assert!(!attempt(&relu, event, &vec![change.clone()], change.0).unwrap());
    }
    for change in [bump("count", 0), salt, column, bump("fold", 4000), cube, swap] {
        assert!(attempt(&relu, event, &vec![change.clone()], "").is_err(), "{}", change.0);
    }
}

/// Whether a stored `value` keeps the relations that `constrain` adds.
fn holds(value: i64, constrain: impl Fn(&mut Circuit, &crate::circuit::Tensor)) -> bool {
    let circuit = |proves: bool| {
        let mut circuit = Circuit::new(Store::Trace, proves, 8);
        let x = circuit.store(&[1], proves.then(|| vec![value]));
        constrain(&mut circuit, &x);
        circuit.close()
    };
    let proof = Cheat { persists: true, ..Cheat::default() }.during(|| prove(&key(), &CONTEXT, &circuit(true), &[]));
    verify(&CONTEXT, &circuit(false), &[], &proof.unwrap()).is_ok()
}

#[test]
fn a_range_holds_exactly_its_values() {
    for range in [Range::new(4, 4), Range::new(-3, 70_000), Range::of_bits(41, true)] {
        for value in [range.lo - 1, range.lo, range.hi, range.hi + 1] {
            assert_eq!(holds(value, |circuit, x| drop(circuit.narrow("", x, &[range]))), range.contains(value));
        }
    }
}

#[test]
fn a_row_of_another_table_does_not_count() {
    let look_up = |table: usize| {
        holds(5, |circuit, x| {
            circuit.assert_bits("", x, 0, 3);
            circuit.assert_bits("", x, 4, 2);
            circuit.fractions[0].table = table;
        })
    };
    assert!(look_up(0) && !look_up(1));
}
