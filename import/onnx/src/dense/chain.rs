//! Builds the chain of layers while the graph runs on symbols.
//!
//! Each activation adds a layer, after which symbols speak of that layer's outputs. A symbol that
//! is still needed then, such as the stream of a skip connection, is carried through the layer.

use phaze_net::{MAX_FAN_IN, Range, Rounding};

use super::linear::{self, Linear};
use super::network::{Activation, Dense, FloatNetwork, Quantiser};
use crate::float::{Budget, round};
use crate::{MAX_WEIGHTS, Result, fail};

pub struct Chain {
    layers: Vec<Dense>,
    /// The number of units that symbols speak of.
    width: usize,
    weights: usize,
    pub budget: Budget,
    /// How many values were carried through a layer.
    pub carried: usize,
    /// What the last units of the newest ReLU layer carry; of a pair, the first has it all.
    cargo: Vec<Linear>,
}

impl Chain {
    /// An empty chain on `width` features.
    pub fn new(width: usize, budget: Budget) -> Self {
        Self { layers: Vec::new(), width, weights: 0, budget, carried: 0, cargo: Vec::new() }
    }

    fn dense(&mut self, sums: &[Linear], activation: Activation) -> Result<Dense> {
        self.weights += sums.len() * self.width;
        if !(1..=MAX_FAN_IN).contains(&sums.len()) || self.weights > MAX_WEIGHTS {
            fail!(
                "a layer of {} neurons brings it to {} weights; the limits are 1 to {MAX_FAN_IN} neurons and \
                 {MAX_WEIGHTS} weights",
                sums.len(),
                self.weights
            );
        }
        self.budget.spend(&[sums.len(), self.width])?;
        let weights = linear::matrix(sums, 0..std::mem::replace(&mut self.width, sums.len()));
        let layer = Dense { weights, bias: sums.iter().map(|sum| sum.constant).collect(), activation };
        if !layer.weights.iter().chain(&layer.bias).all(|value| value.abs() < f64::from(f32::MAX)) {
            fail!("a weight or bias of layer {} is infinite", self.layers.len());
        }
        Ok(layer)
    }

    fn push(&mut self, sums: &[Linear], activation: Activation) -> Result<()> {
        let layer = self.dense(sums, activation)?;
        self.layers.push(layer);
        Ok(())
    }

    fn is_never_negative(&self, symbol: &Linear) -> bool {
        let Some(layer) = self.layers.last() else { return false };
        let unsigned = |unit: usize| layer.quantiser().is_none_or(|quantiser| !quantiser.ranges[unit].signed());
        symbol.constant >= 0.0 && symbol.terms().all(|(unit, coefficient)| coefficient >= 0.0 && unsigned(unit))
    }

    /// The ReLU of each of `sums`. The `live` symbols are rewritten to keep their meaning.
    pub fn relu(&mut self, mut sums: Vec<Linear>, live: Vec<&mut Linear>) -> Result<Vec<Linear>> {
        if sums.iter().all(|sum| self.is_never_negative(sum)) {
            return Ok(sums);
        }
        let outputs = (0..sums.len()).map(Linear::unit).collect();
        self.carried += live.len();
        self.cargo.clear();
        for symbol in live {
            // x = relu(x) - relu(-x)
            let signs: &[f64] = if self.is_never_negative(symbol) { &[1.0] } else { &[1.0, -1.0] };
            let carried = Linear::new(sums.len(), signs, 0.0);
            sums.extend(signs.iter().map(|&sign| symbol.affine(sign, 0.0)));
            self.cargo
                .extend([std::mem::replace(symbol, carried), Linear::constant(0.0)].into_iter().take(signs.len()));
        }
        self.push(&sums, Activation::Relu)?;
        Ok(outputs)
    }

    /// Each of `sums`, rounded and clamped to its range. The `live` symbols keep their meaning.
    pub fn quantise(
        &mut self,
        (mut sums, mut ranges): (Vec<Linear>, Vec<Range>),
        rounding: Rounding,
        mut live: Vec<&mut Linear>,
    ) -> Result<Vec<Linear>> {
        let outputs = (0..sums.len()).map(Linear::unit).collect();
        let after_relu = self.layers.last().is_some_and(|layer| layer.activation == Activation::Relu);
        if after_relu && sums.iter().all(|sum| sum.single().is_some()) && self.unload(&mut live)? {
            self.absorb_relu(&mut sums, &mut ranges, rounding)?;
        }
        if !live.is_empty() {
            // Only integers pass through a quantiser unchanged.
            let Some(previous) = self.layers.last().and_then(Dense::quantiser) else {
                fail!("a skip connection that is not quantised passes a quantiser");
            };
            self.carried += self.width;
            live.into_iter().for_each(|symbol| symbol.start += sums.len());
            sums.extend((0..self.width).map(Linear::unit));
            ranges.extend(&previous.ranges);
        }
        for (sum, range) in sums.iter_mut().zip(&mut ranges).filter(|(_, range)| range.span() == 0) {
            (*sum, *range) = (Linear::constant(range.lo as f64), Range::new(range.lo, range.lo + 1));
        }
        self.push(&sums, Activation::Quantised(Quantiser { ranges, rounding }))?;
        Ok(outputs)
    }

    /// Restates `live` in the newest layer's inputs, if that layer only carries them.
    fn unload(&mut self, live: &mut [&mut Linear]) -> Result<bool> {
        let first = self.width - self.cargo.len();
        if live.iter().any(|symbol| symbol.terms().any(|(unit, _)| unit < first)) {
            return Ok(false);
        }
        self.carried = self.carried.saturating_sub(live.len());
        for symbol in live {
            self.budget.spend(&[symbol.terms().count(), linear::span(&self.cargo).len()])?;
            let terms = symbol.terms().map(|(unit, coefficient)| self.cargo[unit - first].affine(coefficient, 0.0));
            **symbol = terms.fold(Linear::constant(symbol.constant), |sum, term| sum.plus(&term));
        }
        Ok(true)
    }

    /// Takes back the newest layer, whose ReLU becomes one bound of each range.
    fn absorb_relu(&mut self, sums: &mut [Linear], ranges: &mut [Range], rounding: Rounding) -> Result<()> {
        let layer = self.layers.pop().expect("there is a ReLU layer");
        self.width = layer.weights.ncols();
        self.weights -= layer.weights.len();
        self.budget.spend(&[sums.len(), self.width])?;
        for (sum, range) in sums.iter_mut().zip(ranges) {
            let (unit, gain) = sum.single().expect("each sum reads one neuron");
            let at_zero = range.clamp_value(round(sum.constant, rounding));
            *range = if gain >= 0.0 { Range::new(at_zero, range.hi) } else { Range::new(range.lo, at_zero) };
            *sum = Linear::new(0, layer.weights.row(unit).to_vec(), layer.bias[unit]).affine(gain, sum.constant);
        }
        Ok(())
    }

    pub fn finish(mut self, logits: &[Linear]) -> Result<FloatNetwork> {
        self.push(logits, Activation::None)?;
        Ok(FloatNetwork { layers: self.layers })
    }
}
