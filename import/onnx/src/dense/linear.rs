//! Symbols: affine functions of the newest layer's outputs.

use std::rc::Rc;

use ndarray::{Array2, ArrayView2};

/// `gain * (band . units[start..]) + constant`. The units are the outputs of the newest layer, or
/// the features before the first.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub start: usize,
    band: Rc<[f64]>,
    gain: f64,
    pub constant: f64,
}

impl PartialEq for Linear {
    fn eq(&self, other: &Self) -> bool {
        self.constant == other.constant && self.terms().eq(other.terms())
    }
}

impl Linear {
    pub fn new(start: usize, band: impl Into<Rc<[f64]>>, constant: f64) -> Self {
        Self { start, band: band.into(), gain: 1.0, constant }
    }

    pub fn unit(index: usize) -> Self {
        Self::new(index, [1.0], 0.0)
    }

    pub fn constant(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }

    /// `gain * self + offset`.
    pub fn affine(&self, gain: f64, offset: f64) -> Self {
        Self { gain: self.gain * gain, constant: self.constant * gain + offset, ..self.clone() }
    }

    /// Each unit with its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.start..).zip(self.band.iter().map(|coefficient| coefficient * self.gain))
    }

    /// The only term, if there is just one.
    pub fn single(&self) -> Option<(usize, f64)> {
        self.terms().next().filter(|_| self.band.len() == 1)
    }

    pub fn plus(&self, other: &Self) -> Self {
        let units = span([self, other]);
        let mut band = vec![0.0; units.len()];
        self.terms().chain(other.terms()).for_each(|(unit, coefficient)| band[unit - units.start] += coefficient);
        Self::new(units.start, band, self.constant + other.constant)
    }
}

/// The units that `symbols` reach.
pub fn span<'a>(symbols: impl IntoIterator<Item = &'a Linear>) -> std::ops::Range<usize> {
    let bands = symbols.into_iter().filter(|symbol| !symbol.band.is_empty());
    let bands = bands.map(|symbol| symbol.start..symbol.start + symbol.band.len());
    bands.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// The coefficients of `symbols`, a row each, on `units`.
pub fn matrix(symbols: &[Linear], units: std::ops::Range<usize>) -> Array2<f64> {
    let mut matrix = Array2::zeros((symbols.len(), units.len()));
    for (mut row, symbol) in matrix.outer_iter_mut().zip(symbols) {
        symbol.terms().for_each(|(unit, coefficient)| row[unit - units.start] = coefficient);
    }
    matrix
}

/// `weights . inputs`, for weights with a row per output.
pub fn product(weights: ArrayView2<f64>, inputs: &[Linear]) -> Vec<Linear> {
    let units = span(inputs);
    let bands = if inputs.iter().map(|input| input.band.len()).sum::<usize>() > 4 * inputs.len() {
        weights.dot(&matrix(inputs, units.clone()))
    } else {
        let mut bands = Array2::zeros((weights.nrows(), units.len()));
        for (mut band, row) in bands.outer_iter_mut().zip(weights.outer_iter()) {
            for (input, weight) in inputs.iter().zip(row) {
                input.terms().for_each(|(unit, coefficient)| band[unit - units.start] += weight * coefficient);
            }
        }
        bands
    };
    let constants = weights.dot(&inputs.iter().map(|input| input.constant).collect::<ndarray::Array1<f64>>());
    bands
        .outer_iter()
        .zip(constants)
        .map(|(band, constant)| Linear::new(units.start, band.to_vec(), constant))
        .collect()
}
