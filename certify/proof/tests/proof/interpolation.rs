//! Takes a whole model of several layers out of a public certificate's statement and registration.
//!
//! The registration opens about 190 values of the polynomial through the committed weights. That fixes the weights of
//! a small model. `phaze-hiding`'s `src/tests/masks.rs` makes this attack on the hiding registration of the same model.

use std::{fs, iter::zip, path::Path};

use phaze_net::{Chain, Digest, Feature, Layer, Neuron, Range, Rounding};
use phaze_proof::Certificate;
use serde::de::DeserializeOwned;
use winter_air::proof::{Proof, merge_ood_evaluations};
use winter_crypto::{DefaultRandomCoin, ElementHasher, RandomCoin, hashers::Blake3_256};
use winter_math::{
    FieldElement, StarkField, ToElements,
    fields::{QuadExtension, f64::BaseElement as F},
};
use winter_utils::{ByteReader, Deserializable, Serializable, SliceReader};

use crate::Case;

type Blake3 = Blake3_256<F>;
/// What a statement says of a layer: the bytes of a weight and of a bias, the rounding, and each neuron's multiplier,
/// shift and clamp.
type Outline = (u32, u32, Rounding, Vec<(i64, u32, Range)>);

fn read<T: DeserializeOwned>(path: &Path) -> T {
    postcard::from_bytes(fs::read(path).unwrap().strip_prefix(b"phaze certificate 1\n").unwrap()).unwrap()
}

/// Each point that a registration opens, with the first column's value there. The points follow from its transcript.
fn openings(proof: &Proof, commitment: Digest) -> Vec<(F, F)> {
    let (trace, points) = (proof.trace_info(), proof.lde_domain_size());
    let seed = Digest::of("phaze registration 1", &commitment).0;
    let seed: Vec<F> = seed.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into()).collect();
    let mut coin = DefaultRandomCoin::<Blake3>::new(&[proof.context.to_elements(), seed].concat());
    let layers = proof.options().to_fri_options().num_fri_layers(points);
    let (traces, quotient, fri) = proof.commitments.clone().parse::<Blake3>(2, layers).unwrap();
    let frames =
        proof.ood_frame.clone().parse::<QuadExtension<F>>(trace.main_trace_width(), trace.aux_segment_width(), 2);
    let (columns, quotients) = frames.unwrap();
    let frames = Blake3::hash_elements(&merge_ood_evaluations(&columns, &quotients));
    traces.into_iter().chain([quotient, frames]).chain(fri).for_each(|digest| coin.reseed(digest));
    let mut positions = coin.draw_integers(proof.options().num_queries(), points, proof.pow_nonce).unwrap();
    positions.sort_unstable();
    positions.dedup();

    let rows = Vec::<u8>::read_from_bytes(&proof.trace_queries[0].to_bytes()).unwrap();
    let rows: Vec<F> = SliceReader::new(&rows).read_many(positions.len() * trace.main_trace_width()).unwrap();
    let point = |position: usize| F::GENERATOR * F::get_root_of_unity(points.ilog2()).exp(position as u64);
    zip(positions.into_iter().map(point), rows.into_iter().step_by(trace.main_trace_width())).collect()
}

/// The first `used` cells of a column of so many `rows`, whose other cells are zero.
///
/// At x, the column's polynomial is (x^rows - 1)/rows times the sum of cell·g/(x - g), over the rows' points g. That
/// sum is N(x)/D(x), where D has those points as roots. So the openings give N, and N's value at g gives the cell.
fn interpolate(openings: &[(F, F)], rows: usize, used: usize) -> Vec<u64> {
    let roots: Vec<F> = winter_math::get_power_series(F::get_root_of_unity(rows.ilog2()), used);
    let gaps = |x: F| roots.iter().filter(|&&root| root != x).fold(F::ONE, |product, &root| product * (x - root));
    let numerator = |&(x, value): &(F, F)| (x, value * F::new(rows as u64) / (x.exp(rows as u64) - F::ONE) * gaps(x));
    let (xs, values): (Vec<F>, Vec<F>) = openings[..used].iter().map(numerator).unzip();
    let numerator = winter_math::polynom::interpolate(&xs, &values, false);
    roots.iter().map(|&root| (winter_math::polynom::eval(&numerator, root) / (root * gaps(root))).as_int()).collect()
}

/// The layers of the model in `folder`, which must be so small that its weights fill one column of bytes.
fn recover(folder: &Path) -> Vec<Layer> {
    let (features, _step, _early_exit, outlines): (Vec<Feature>, f64, (Chain, usize), Vec<Outline>) =
        read(&folder.join("statement.bin"));
    let proof = Proof::from_bytes(&read::<Vec<u8>>(&folder.join("registration.bin"))).unwrap();
    let fan_ins = || [features.len()].into_iter().chain(outlines.iter().map(|outline| outline.3.len()));
    let bytes = |(&(weight, bias, _, ref neurons), fan_in): (&Outline, usize)| {
        neurons.len() * (fan_in * weight as usize + bias as usize)
    };
    let openings = openings(&proof, Certificate::open(folder).unwrap().commitment());
    let mut cells = interpolate(&openings, proof.trace_info().length(), zip(&outlines, fan_ins()).map(bytes).sum());

    let mut next = |bytes: u32| {
        cells.drain(..bytes as usize).rev().fold(0u64, |high, byte| high << 8 | byte) as i64 - (1 << (8 * bytes - 1))
    };
    let layer = |(&(weight_bytes, bias_bytes, rounding, ref neurons), fan_in): (&Outline, usize)| {
        let mut weights = Vec::new();
        let neuron = |&(multiplier, shift, clamp): &(i64, u32, Range)| {
            weights.extend((0..fan_in).map(|_| next(weight_bytes) as i16));
            Neuron { bias: next(bias_bytes), multiplier, shift, clamp }
        };
        let neurons = neurons.iter().map(neuron).collect();
        Layer { weights, neurons, rounding }
    };
    zip(&outlines, fan_ins()).map(layer).collect()
}

#[test]
fn a_public_registration_alone_gives_every_weight_of_every_layer() {
    let case = Case::random(2, &[5, 7, 6, 3], 8, true);
    case.certify(&case.job(&case.events(1, 1), 1), "out").unwrap();
    assert_eq!(recover(&case.folder("out")), Chain::of(&case.model.graph).unwrap().layers());
}
