//! The prover's side of winterfell's protocol, round by round.

use rayon::prelude::*;
use winter_air::{
    Air, ConstraintCompositionCoefficients, DeepCompositionCoefficients,
    proof::{Commitments, OodFrame, Proof, QuotientOodFrame, TraceOodFrame, merge_ood_evaluations},
};
use winter_crypto::{ElementHasher, RandomCoin};
use winter_fri::{FriProver, ProverChannel};
use winter_math::{
    FieldElement, StarkField, ToElements, batch_inversion, fft, get_power_series_with_offset, polynom::syn_div,
};

use super::{
    BLOWUP, Blake3, Claim, Coin, Committed, GRINDING_BITS, Hash, OPTIONS, QUERIES, air::ClaimAir, auxiliary,
    claim::Frame, matrix::Matrix, merkle::Tree,
};
use crate::field::{Cell, F, PHI, Q};

/// Points that one task works on.
const RUN: usize = 1024;
const DRAWN: &str = "nearly every hash is a field element";

/// Proves `claim`. If it is false, so is the proof.
pub fn prove(committed: &Committed, claim: &Claim) -> Vec<u8> {
    prove_with(committed, claim, |alphas| auxiliary::columns(&committed.trace, claim, alphas)).to_bytes()
}

/// Proves `claim` with the auxiliary columns that `columns` makes from the challenges.
pub(super) fn prove_with(committed: &Committed, claim: &Claim, columns: impl FnOnce(&[Q]) -> Vec<Q>) -> Proof {
    let (air, rows, main) = (ClaimAir::of(claim), claim.shape.rows, &committed.sealed);
    let coin = Coin::new(&[air.header().to_elements(), claim.to_elements()].concat());
    let mut channel = Channel { coin, commitments: Commitments::default() };
    channel.commit(main.root());

    let alphas = air.get_aux_rand_elements::<Q, _>(&mut channel.coin).expect(DRAWN);
    let auxiliary = {
        let (columns, width) = (columns(alphas.rand_elements()), 2 * claim.auxiliary_width());
        let cells = Q::slice_as_base_elements(&columns);
        Matrix::from_values(rows, width, |row, column| cells[row * width + column]).seal()
    };
    channel.commit(auxiliary.root());

    let weights = air.get_constraint_composition_coefficients(&mut channel.coin).expect(DRAWN);
    let quotient = {
        let parts = air.context().num_constraint_composition_columns();
        let values = quotient(claim, parts, &main.matrix, &auxiliary.matrix, alphas.rand_elements(), &weights);
        let coefficients = interpolate(values);
        let cell = |power: usize, column: usize| coefficients[column / 2 * rows + power].base_element(column % 2);
        Matrix::from_coefficients(rows, 2 * parts, cell).seal()
    };
    channel.commit(quotient.root());

    let z: Q = channel.coin.draw().expect(DRAWN);
    let matrices = [&main.matrix, &auxiliary.matrix, &quotient.matrix];
    let (trace_frame, quotient_frame) = frames_at(z, rows, matrices);
    channel.coin.reseed(Blake3::hash_elements(&merge_ood_evaluations(&trace_frame, &quotient_frame)));
    let mut ood_frame = OodFrame::default();
    ood_frame.set_trace_states(&trace_frame);
    ood_frame.set_quotient_states(&quotient_frame);

    let weights = air.get_deep_composition_coefficients(&mut channel.coin).expect(DRAWN);
    let mut fri = FriProver::<Q, _, Blake3, Tree>::new(OPTIONS.to_fri_options());
    fri.build_layers(&mut channel, deep_composition(claim, z, matrices, &weights));

    let ground = |&nonce: &u64| channel.coin.check_leading_zeros(nonce) >= GRINDING_BITS;
    let pow_nonce = (1..u64::MAX).find(ground).expect("one nonce in 2^16 will do");
    let mut points = channel.coin.draw_integers(QUERIES, BLOWUP * rows, pow_nonce).expect(DRAWN);
    points.sort_unstable();
    points.dedup();
    Proof {
        context: air.header(),
        num_unique_queries: points.len() as u8,
        commitments: channel.commitments,
        trace_queries: vec![main.open(&points), auxiliary.open(&points)],
        constraint_queries: quotient.open(&points),
        ood_frame,
        fri_proof: fri.build_proof(&points),
        pow_nonce,
    }
}

struct Channel {
    coin: Coin,
    commitments: Commitments,
}

impl Channel {
    fn commit(&mut self, root: Hash) {
        self.commitments.add::<Blake3>(&root);
        self.coin.reseed(root);
    }
}

impl ProverChannel<Q> for Channel {
    type Hasher = Blake3;

    fn commit_fri_layer(&mut self, root: Hash) {
        self.commit(root);
    }

    fn draw_fri_alpha(&mut self) -> Q {
        self.coin.draw().expect(DRAWN)
    }
}

/// The coefficients of the polynomial with these values on the domain, or on its even points.
fn interpolate(mut values: Vec<Q>) -> Vec<Q> {
    let twiddles = fft::get_inv_twiddles(values.len());
    fft::interpolate_poly_with_offset(&mut values, &twiddles, F::GENERATOR);
    values
}

/// The weighted sum of the constraints, each divided by the rows where it must vanish. Its degree is
/// below `parts` times the rows, so with one part the even points are enough.
fn quotient(
    claim: &Claim,
    parts: usize,
    main: &Matrix,
    auxiliary: &Matrix,
    alphas: &[Q],
    weights: &ConstraintCompositionCoefficients<Q>,
) -> Vec<Q> {
    let (rows, points) = (claim.shape.rows, BLOWUP * claim.shape.rows);
    let public = Matrix::from_values(rows, claim.public_width(), |row, column| claim.public_cell(row, column));
    let (step, last_row) = (F::get_root_of_unity(points.ilog2()), F::get_root_of_unity(rows.ilog2()).inv());
    let point = |index: usize| F::GENERATOR * step.exp(index as u64);
    let over_all_rows: [F; BLOWUP] = std::array::from_fn(|coset| (point(coset).exp(rows as u64) - F::ONE).inv());
    let (main_weights, auxiliary_weights) = weights.transition.split_at(claim.clamps.len().max(1));

    let mut values = vec![Q::ZERO; parts * rows];
    let stride = BLOWUP / parts;
    values.par_chunks_mut(RUN).enumerate().for_each(|(run, values)| {
        let first = stride * run * RUN;
        let xs = get_power_series_with_offset(step.exp(stride as u64), point(first), values.len());
        let over_ends = batch_inversion(&xs.iter().map(|&x| (x - F::ONE) * (x - last_row)).collect::<Vec<_>>());
        let [mut row, mut known, mut helpers] = Default::default();
        let mut results = vec![Q::ZERO; claim.auxiliary_width()];
        for (index, (value, (x, over_ends))) in
            (first..).step_by(stride).zip(values.iter_mut().zip(xs.into_iter().zip(over_ends)))
        {
            let frame = Frame {
                row: main.read(index, &mut row),
                public: public.read(index, &mut known),
                auxiliary: Q::slice_from_base_elements(auxiliary.read(index, &mut helpers)),
                next_sum: auxiliary.first_pair((index + BLOWUP) & (points - 1)),
            };
            claim.auxiliary_constraints(&frame, alphas, &mut results);
            let transitions = F::dot(main_weights, claim.main_constraints(frame.row))
                + Q::dot(auxiliary_weights, results.iter().copied());
            let at_first = weights.boundary[1] * frame.auxiliary[0];
            let at_last =
                frame.row[0].times(weights.boundary[0]) + weights.boundary[2] * (frame.auxiliary[0] - claim.total);
            *value = ((x - last_row) * over_all_rows[index % BLOWUP]).times(transitions)
                + ((x - last_row) * over_ends).times(at_first)
                + ((x - F::ONE) * over_ends).times(at_last);
        }
    });
    values
}

/// Every column at `z` and one row on, by barycentric interpolation from the even points.
fn frames_at(z: Q, rows: usize, [main, auxiliary, quotient]: [&Matrix; 3]) -> (TraceOodFrame<Q>, QuotientOodFrame<Q>) {
    let xs = get_power_series_with_offset(F::get_root_of_unity(rows.ilog2()), F::GENERATOR, rows);
    let shift = F::GENERATOR.exp(rows as u64);
    let common = (shift * F::new(rows as u64)).inv().times(z.exp(rows as u64) - shift.lift());
    let inverses = batch_inversion(&xs.iter().map(|x| z - x.lift()).collect::<Vec<_>>());
    let mut weights: Vec<Q> = xs.iter().zip(inverses).map(|(x, inverse)| x.times(common * inverse)).collect();
    let joined = |parts: Vec<Q>| parts.chunks_exact(2).map(|pair| pair[0] + PHI * pair[1]).collect::<Vec<_>>();
    let evaluate = |weights: &[Q]| {
        ([main.sum_rows(weights), joined(auxiliary.sum_rows(weights))], joined(quotient.sum_rows(weights)))
    };
    let (trace, quotient) = evaluate(&weights);
    weights.rotate_right(1);
    let (next_trace, next_quotient) = evaluate(&weights);
    let trace_frame = TraceOodFrame::new(trace.concat(), next_trace.concat(), trace[0].len());
    (trace_frame, QuotientOodFrame::new(quotient, next_quotient))
}

/// The polynomial whose low degree shows that the columns have the claimed values around `z`.
fn deep_composition(claim: &Claim, z: Q, matrices: [&Matrix; 3], weights: &DeepCompositionCoefficients<Q>) -> Vec<Q> {
    let rows = claim.shape.rows;
    let (main, auxiliary) = weights.trace.split_at(claim.shape.width());
    let split = |weights: &[Q]| weights.iter().flat_map(|&weight| [weight, PHI * weight]).collect::<Vec<_>>();
    let mut sums = vec![Q::ZERO; rows];
    for (matrix, weights) in matrices.into_iter().zip([main.to_vec(), split(auxiliary), split(&weights.constraints)]) {
        matrix.sum_columns(&weights, &mut sums);
    }
    let sum = interpolate(sums);
    let [here, next] = [z, F::get_root_of_unity(rows.ilog2()).times(z)].map(|point| syn_div(&sum, 1, point));
    let coefficients: Vec<Q> = here.into_iter().zip(next).map(|(here, next)| here + next).collect();
    fft::evaluate_poly_with_offset(&coefficients, &fft::get_twiddles(rows), F::GENERATOR, BLOWUP)
}
