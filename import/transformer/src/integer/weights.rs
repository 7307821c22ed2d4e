//! Weights as integers. Each normalisation's gain and bias are folded into the maps that read it, so that all that a
//! model has learnt lies in matrices and their biases.

use ndarray::{Array1, Array2, CowArray, Ix2};

use crate::{Norm, Part, Positions, Site, Transformer};

/// The bits of a weight or of an entry of an embedding, with the sign.
pub const WEIGHT_BITS: u32 = 16;
/// A matrix's step leaves room for weights of this share of its greatest bias.
const BIAS_SHARE: f32 = 1.0 / 256.0;

/// The greatest magnitude among `values`, or a NaN if one is.
pub fn peak<'a>(values: impl IntoIterator<Item = &'a f32>) -> f32 {
    f32::from_bits(values.into_iter().map(|value| value.abs().to_bits()).fold(0, u32::max))
}

/// The factor of attention's scores, which the queries take.
pub fn query_scale(model: &Transformer, site: Site) -> f32 {
    if matches!(site, Site::Block(_, Part::Queries)) { (model.head_width as f32).sqrt().recip() } else { 1.0 }
}

/// The map or the table that gives a site.
pub struct Rows<'a> {
    weights: CowArray<'a, f32, Ix2>,
    /// Each column's factor.
    gains: Vec<f32>,
    biases: Vec<f64>,
}

impl<'a> Rows<'a> {
    pub fn at(model: &'a Transformer, site: Site) -> Option<Self> {
        let table = |table: &'a Array2<f32>| (table.as_standard_layout(), Array1::zeros(table.nrows()), None);
        let (weights, biases, norm) = match (site, &model.positions, model.map_at(site)) {
            (Site::Tokens, ..) => table(&model.embedding),
            (Site::Positions, Positions::Learned(rows), _) => table(rows),
            (Site::Logits, ..) => table(model.decoder()),
            // A tied decoder stays the embedding, so this normalisation is a map of its own.
            (Site::Last, ..) => (Array2::from_diag(&model.norm.gain).into(), model.norm.bias.clone(), None),
            (_, _, (norm, Some(linear))) => (linear.weights.as_standard_layout(), linear.bias.clone(), norm),
            _ => return None,
        };
        let (scale, gains) = (query_scale(model, site), vec![1.0; weights.ncols()]);
        let mut rows = Self { weights, gains, biases: biases.iter().map(|&bias| bias.into()).collect() };
        if let Some(Norm { gain, bias }) = norm {
            let (gain, bias) = (gain.to_vec(), bias.to_vec());
            // A sum in this order is the same on every machine.
            let moved = |row: &[f32]| row.iter().zip(&bias).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
            let biases = rows.each().zip(&rows.biases).map(|(row, own)| (own + moved(row)) * f64::from(scale));
            (rows.biases, rows.gains) = (biases.collect(), gain.iter().map(|gain| gain * scale).collect());
        }
        Some(rows)
    }

    fn each(&self) -> impl Iterator<Item = &[f32]> {
        self.weights.as_slice().expect("the layout is standard").chunks(self.gains.len())
    }

    /// The magnitude that its step must hold.
    pub fn peak(&self) -> f32 {
        let mut columns = vec![0f32; self.gains.len()];
        for row in self.each() {
            columns.iter_mut().zip(row).for_each(|(peak, weight)| *peak = peak.max(weight.abs()));
        }
        let weights = columns.iter().zip(&self.gains).map(|(peak, gain)| peak * gain);
        peak(&Vec::from_iter(weights.chain(self.biases.iter().map(|&bias| bias as f32 * BIAS_SHARE))))
    }

    /// Its weights in units of 2^`step`, row after row. Any that do not fit saturate.
    pub fn weights<W: From<i16>>(&self, step: i32) -> Vec<W> {
        let gains = Vec::from_iter(self.gains.iter().map(|&gain| libm::ldexpf(gain, -step)));
        let mut weights = Vec::with_capacity(self.weights.len());
        for row in self.each() {
            weights.extend(row.iter().zip(&gains).map(|(weight, gain)| W::from(nearest(weight * gain))));
        }
        weights
    }

    /// Its biases in units of 2^`step`.
    pub fn biases(&self, step: i32) -> Vec<i64> {
        self.biases.iter().map(|&bias| libm::ldexp(bias, -step).round_ties_even() as i64).collect()
    }
}

/// Adding 1.5 * 2^23 leaves the nearest integer in the low bits. Unlike a cast, that vectorises.
fn nearest(value: f32) -> i16 {
    let limit = f32::from(i16::MAX);
    (value.clamp(-limit, limit) + 12_582_912.0).to_bits() as i16
}
