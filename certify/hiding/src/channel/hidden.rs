//! Values that the verifier computes with, and never sees.

use std::ops::{Add, Mul, Sub};

use p3_field::PrimeCharacteristicRing;

use super::transcript::Transcript;
use crate::{algebra::E, error::Result};

/// An affine expression in the pads, which the prover committed to before its first message.
#[derive(Clone, Default)]
pub struct Hidden {
    pub constant: E,
    /// Pads by number, each with its coefficient.
    pub terms: Vec<(usize, E)>,
}

impl From<E> for Hidden {
    fn from(constant: E) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

impl Add for Hidden {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.constant += other.constant;
        self.terms.extend(other.terms);
        self
    }
}

impl Sub for Hidden {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other.mul(E::NEG_ONE))
    }
}

impl Mul<E> for Hidden {
    type Output = Self;

    fn mul(mut self, factor: E) -> Self {
        self.constant *= factor;
        self.terms.iter_mut().for_each(|(_, coefficient)| *coefficient *= factor);
        self
    }
}

/// A transcript with pads, and all that has been asserted of them.
pub struct Channel<'a> {
    pub transcript: Transcript<'a>,
    /// Only the prover has them.
    pads: Option<Vec<E>>,
    used: usize,
    zeros: Vec<Hidden>,
    products: Vec<[Hidden; 3]>,
}

impl<'a> Channel<'a> {
    pub fn new(transcript: Transcript<'a>, pads: Option<Vec<E>>) -> Self {
        Self { transcript, pads, used: 0, zeros: Vec::new(), products: Vec::new() }
    }

    pub fn proves(&self) -> bool {
        self.transcript.proves()
    }

    pub fn challenge(&mut self) -> E {
        self.transcript.challenge()
    }

    /// The pads that have been used.
    pub fn used(&self) -> usize {
        self.used
    }

    fn pad(&mut self) -> Hidden {
        self.used += 1;
        Hidden { constant: E::ZERO, terms: vec![(self.used - 1, E::ONE)] }
    }

    fn value(&self, hidden: &Hidden) -> Option<E> {
        let pads = self.pads.as_ref()?;
        Some(hidden.terms.iter().fold(hidden.constant, |sum, &(pad, coefficient)| sum + pads[pad] * coefficient))
    }

    /// Fixes `value`, by writing it plus a new pad.
    pub fn send(&mut self, value: Option<E>) -> Result<Hidden> {
        let pad = self.pad();
        let written = self.transcript.element(value.zip(self.value(&pad)).map(|(value, pad)| value + pad))?;
        Ok(Hidden::from(written) - pad)
    }

    pub fn assert_zero(&mut self, hidden: Hidden) {
        self.zeros.push(hidden);
    }

    /// Asserts that `a * b = c`.
    pub fn assert_product(&mut self, a: Hidden, b: Hidden, c: Hidden) {
        self.products.push([a, b, c]);
    }

    /// Turns each product into two assertions of zero. With a new pad x, the prover sends z = x·b. It then shows
    /// d = εa + x, which x hides. A false product has d·b = εc + z for one ε at most.
    fn settle_products(&mut self) -> Result<()> {
        let mut masked = Vec::new();
        for [a, b, c] in std::mem::take(&mut self.products) {
            let x = self.pad();
            let z = self.send(self.value(&x).zip(self.value(&b)).map(|(x, b)| x * b))?;
            masked.push([a, b, c, x, z]);
        }
        let epsilon = self.challenge();
        for [a, b, c, x, z] in masked {
            let sum = a * epsilon + x;
            let shown = self.transcript.element(self.value(&sum))?;
            self.assert_zero(sum - shown.into());
            self.assert_zero(b * shown - c * epsilon - z);
        }
        Ok(())
    }

    /// A random combination of all assertions, which is zero if each of them holds.
    pub fn conclude(&mut self) -> Result<Hidden> {
        self.settle_products()?;
        let coefficients = self.transcript.draw().elements(self.zeros.len());
        Ok(self.zeros.drain(..).zip(coefficients).fold(Hidden::default(), |sum, (zero, factor)| sum + zero * factor))
    }
}
