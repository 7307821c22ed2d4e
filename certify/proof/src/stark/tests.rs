//! A dishonest prover for each constraint, and for each check that winterfell leaves to its caller.

use phaze_net::{Digest, random};
use rand::Rng;
use winter_air::proof::{Proof, Queries};
use winter_crypto::{ElementHasher, VectorCommitment};
use winter_math::{FieldElement, StarkField, polynom};
use winter_utils::Serializable;
use winter_verifier::AcceptableOptions;

use super::{air::ClaimAir, matrix::Sealed, merkle::Tree, prove::prove_with, *};
use crate::field::Cell;

const BROKEN: &str = "constraint evaluations over the out-of-domain frame are inconsistent";

/// Two bytes and a nibble in each row, so the helpers are a pair, a lone cell and two tables.
fn trace(rows: usize, seed: u64) -> Trace {
    let (mut trace, mut rng) = (Trace::zeros(Shape::new(rows, &[8, 8, 4])), random::seeded(seed));
    for row in trace.cells.chunks_mut(5).take(rows - 1) {
        row[..3].copy_from_slice(&[256, 256, 16].map(|limit| rng.random_range(0..limit)));
    }
    trace
}

/// The true claim about the sum of the first column.
fn claim(trace: &Trace) -> Claim {
    let rows = trace.shape.rows - 1;
    Claim {
        seed: Digest::of("test", &0),
        shape: trace.shape.clone(),
        in_range: true,
        clamps: vec![],
        row_weights: vec![Q::ONE; rows],
        column_weights: vec![Q::ONE],
        total: Q::from((0..rows).map(|row| trace.row(row)[0] as u32).sum::<u32>()),
    }
}

fn honest(committed: &Committed, claim: &Claim) -> Proof {
    prove_with(committed, claim, |alphas| auxiliary::columns(&committed.trace, claim, alphas))
}

/// Proves a trace with a 16 in its nibble. `forge` gets the auxiliary rows and the running sum's error.
fn with_a_bad_cell(forge: impl FnOnce(&mut [[Q; 5]], Q)) -> String {
    let mut trace = trace(MIN_ROWS, 1);
    trace.cells[2] = 16;
    let (claim, committed) = (claim(&trace), trace.commit());
    let proof = prove_with(&committed, &claim, |alphas| {
        let mut columns = auxiliary::columns(&committed.trace, &claim, alphas);
        let rows = columns.as_chunks_mut().0;
        let error = rows[MIN_ROWS - 1][0] - claim.total;
        forge(rows, error);
        columns
    });
    verify(&proof.to_bytes(), &claim, committed.root()).unwrap_err()
}

#[test]
fn a_true_claim_has_100_proven_bits_and_a_wrong_total_fails() {
    let committed = trace(MIN_ROWS, 1).commit();
    let mut claim = claim(&committed.trace);
    let security = verify(&prove(&committed, &claim), &claim, committed.root());
    assert_eq!(security, Ok(Security { proven: 101, conjectured: 102 }));
    claim.total += Q::ONE;
    assert_eq!(verify(&prove(&committed, &claim), &claim, committed.root()).unwrap_err(), BROKEN);
}

#[test]
fn the_largest_trace_has_100_proven_bits() {
    let shape = Shape::new(MAX_ROWS, &[8; MAX_COLUMNS]);
    let claim = Claim { shape, ..claim(&trace(MIN_ROWS, 1)) };
    let proof = Proof { context: ClaimAir::of(&claim).header(), ..Proof::new_dummy() };
    assert!(proof.proven_security::<Blake3>().udr_bits() >= 100);
}

#[test]
fn the_sum_must_end_at_the_total() {
    assert_eq!(with_a_bad_cell(|_, _| ()), BROKEN);
}

#[test]
fn the_sum_must_start_at_zero() {
    assert_eq!(with_a_bad_cell(|rows, error| rows.iter_mut().for_each(|row| row[0] -= error)), BROKEN);
}

#[test]
fn the_sum_must_follow_its_steps() {
    assert_eq!(with_a_bad_cell(|rows, error| rows[MIN_ROWS - 1][0] -= error), BROKEN);
}

#[test]
fn no_pair_or_table_helper_can_absorb_the_error() {
    for helper in 1..5 {
        let flaw = with_a_bad_cell(|rows, error| {
            rows[MIN_ROWS - 2][helper] -= error;
            rows[MIN_ROWS - 1][0] -= error;
        });
        assert_eq!(flaw, BROKEN);
    }
}

fn rows(sealed: &Sealed, points: usize) -> Vec<Vec<F>> {
    (0..points).map(|point| sealed.matrix.read(point, &mut Vec::new()).to_vec()).collect()
}

/// The points at which `proof` opened these `rows`.
fn opened(proof: &Proof, rows: &[Vec<F>]) -> Vec<usize> {
    let queries = proof.trace_queries[0].clone();
    let (_, table) = queries.parse::<F, Blake3, Tree>(rows.len(), proof.num_unique_queries.into(), 5).unwrap();
    table.rows().map(|opened| rows.iter().position(|row| row == opened).unwrap()).collect()
}

#[test]
fn a_root_that_interleaves_two_traces_proves_neither() {
    let attempt = |seeds: [u64; 2], own: usize| {
        let mut traces = seeds.map(|seed| trace(MIN_ROWS, seed).commit());
        let both = traces.each_ref().map(|committed| rows(&committed.sealed, BLOWUP * MIN_ROWS));
        let mixed: Vec<_> = (0..BLOWUP * MIN_ROWS).map(|point| both[point % 2][point].clone()).collect();
        let committed = &mut traces[own];
        committed.sealed.tree = Tree::new(mixed.iter().map(|row| Blake3::hash_elements(row)).collect()).unwrap();
        let claim = claim(&committed.trace);
        let mut proof = honest(committed, &claim);
        let points = opened(&proof, &both[own]);
        let (_, paths) = committed.sealed.tree.open_many(&points).unwrap();
        let values = points.iter().map(|&point| mixed[point].clone()).collect();
        proof.trace_queries[0] = Queries::new::<Blake3, F, Tree>(paths, values);
        verify(&proof.to_bytes(), &claim, committed.root())
    };
    assert!(attempt([1, 1], 0).is_ok());
    for own in 0..2 {
        assert!(attempt([1, 2], own).unwrap_err().contains("low-degree proof failed"));
    }
}

#[test]
fn a_remainder_that_is_fitted_to_the_queries_fails() {
    let committed = trace(2048, 1).commit();
    let claim = claim(&committed.trace);
    let proof = honest(&committed, &claim);
    // After one folding, 256 coefficients are checked at fewer than 256 of 512 points.
    let queried = opened(&proof, &rows(&committed.sealed, 4096));
    let point = |index: &usize| (F::GENERATOR * F::get_root_of_unity(9).exp(*index as u64)).lift();
    let unseen = polynom::poly_from_roots(&queried.iter().map(point).collect::<Vec<_>>());
    let mut remainder = proof.fri_proof.parse_remainder::<Q>().unwrap();
    remainder.iter_mut().rev().zip(unseen).for_each(|(coefficient, change)| *coefficient += change);
    let mut bytes = proof.to_bytes();
    let end = bytes.len() - 9;
    bytes.splice(end - 256 * 16..end, remainder.iter().flat_map(Serializable::to_bytes));

    let (forged, options) = (Proof::from_bytes(&bytes).unwrap(), AcceptableOptions::OptionSet(vec![OPTIONS]));
    assert_eq!(winter_verifier::verify::<ClaimAir, Blake3, Coin, Tree>(forged, &claim, &options), Ok(()));
    assert_eq!(verify(&bytes, &claim, committed.root()).unwrap_err(), "its FRI remainder is not the committed one");
}

#[test]
fn an_opening_has_no_spare_node_or_leaf() {
    let (sealed, points) = (trace(MIN_ROWS, 1).commit().sealed, [900, 2, 3, 77]);
    let (leaves, mut paths) = sealed.tree.open_many(&points).unwrap();
    assert!(Tree::verify_many(sealed.root(), &points, &leaves, &paths).is_ok());
    assert!(Tree::verify_many(sealed.root(), &points, &[&leaves[..], &leaves[..1]].concat(), &paths).is_err());
    paths.0.nodes[0].push(leaves[0]);
    assert!(Tree::verify_many(sealed.root(), &points, &leaves, &paths).is_err());
}

#[test]
fn every_count_in_a_proof_is_bounded() {
    let committed = trace(MIN_ROWS, 1).commit();
    let claim = claim(&committed.trace);
    let (bytes, root) = (prove(&committed, &claim), committed.root());
    // Each section opens with its counts.
    let proof = honest(&committed, &claim);
    let queries = proof.trace_queries.iter().chain([&proof.constraint_queries]).map(Serializable::to_bytes);
    let head = [proof.context.to_bytes(), vec![0], proof.commitments.to_bytes()];
    let sections = head.into_iter().chain(queries).chain([proof.ood_frame.to_bytes(), proof.fri_proof.to_bytes()]);
    let mut start = 0;
    for section in sections {
        let end = start + section.len();
        for place in (start..end.min(start + 40)).chain(end - 1..end) {
            for value in [0, 1, 0x80, 0xff].into_iter().filter(|&value| value != bytes[place]) {
                let mut changed = bytes.clone();
                changed[place] = value;
                let flaw = verify(&changed, &claim, root).unwrap_err();
                assert_ne!(flaw, verify::PANICKED, "byte {place} set to {value}");
            }
        }
        start = end;
    }
    assert!(verify(&[&bytes[..], &[0]].concat(), &claim, root).is_err());
}
