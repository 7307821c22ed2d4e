//! Claims on expressions, which are passed back to the committed tensors as derivatives are in back-propagation.
//!
//! All claims of a proof are one sum: that the weights on the committed tensors give `total`. Each claim joins it times
//! a new challenge, so a false one leaves the sum false.

use std::{collections::BTreeMap, iter::zip, rc::Rc};

use p3_field::PrimeCharacteristicRing;
use phaze_net::graph::{View, wiring};

use super::sumcheck::{Reduced, sum_of_products};
use crate::{
    algebra::{E, Fate, Vector, Weight, bits_for, contract, dot, eq_run},
    channel::{Channel, Hidden},
    circuit::{Expr, Operand, Route, Store, Tensor},
    error::{Result, require},
};

/// The most elements in all the weights that a proof makes, and in those that it keeps. They bound the verifier's time
/// and memory.
const MAX_MADE: usize = 1 << 29;
const MAX_KEPT: usize = 1 << 26;
/// What a weight costs beside its elements.
const OVERHEAD: usize = 16;
/// So many products that are added up at once, and not stored, count as one element.
pub const PRODUCTS: usize = 8;

pub struct Claims<'a> {
    pub channel: Channel<'a>,
    total: Hidden,
    /// Those on each tensor of each commitment.
    weights: BTreeMap<Store, BTreeMap<usize, Vec<Weight>>>,
    made: usize,
    kept: usize,
}

impl<'a> Claims<'a> {
    pub fn new(channel: Channel<'a>) -> Self {
        Self { channel, total: Hidden::default(), weights: BTreeMap::new(), made: 0, kept: 0 }
    }

    /// Adds `value` to what the weights must give.
    pub fn owe(&mut self, value: Hidden) {
        self.total = std::mem::take(&mut self.total) + value;
    }

    /// Takes out the weights on the tensors of `store`. Their sum must then be taken off the total.
    pub fn take(&mut self, store: Store) -> BTreeMap<usize, Vec<Weight>> {
        self.weights.remove(&store).unwrap_or_default()
    }

    /// Asserts that nothing is owed, once every commitment's weights have been taken.
    pub fn finish(mut self) -> Channel<'a> {
        assert!(self.weights.is_empty(), "a commitment was left out");
        self.channel.assert_zero(self.total);
        self.channel
    }

    /// Claims that each value of `tensor` is zero, by that of its extension at a random point.
    pub fn vanish(&mut self, tensor: &Tensor) -> Result<()> {
        let mut draws = self.channel.transcript.draw();
        let scale = draws.elements(1)[0];
        let factors = tensor.shape.iter().map(|&length| eq_run(&draws.elements(bits_for(length)), 0, length));
        self.weigh(&tensor.expr, Weight::new(scale, factors))
    }

    /// Counts so many elements that are about to be `made`, and to be `kept`.
    pub fn spend(&mut self, made: usize, kept: usize) -> Result<()> {
        (self.made, self.kept) = (self.made + made, self.kept + kept);
        const ADVICE: &str = "prove fewer events at once";
        require!(self.made <= MAX_MADE, Unprovable, "the proof would take too long to check; {ADVICE}");
        require!(self.kept <= MAX_KEPT, Unprovable, "the proof would take too much memory to check; {ADVICE}");
        Ok(())
    }

    /// Gives back so many elements that are no longer `kept`.
    pub fn release(&mut self, kept: usize) {
        self.kept -= kept;
    }

    /// Adds the values of `expr`, under this `weight`, to the sum.
    pub fn weigh(&mut self, expr: &Expr, weight: Weight) -> Result<()> {
        self.spend(weight.held() + OVERHEAD, 0)?;
        match expr {
            Expr::Public(values) => {
                self.spend(values.len() / PRODUCTS, 0)?;
                self.total.constant -= weight.dot(values);
            }
            Expr::Indices => self.total.constant -= weight.dot_indices(),
            Expr::Stored(store, index) => {
                let (held, others) =
                    (weight.held(), self.weights.entry(*store).or_default().entry(*index).or_default());
                if let Some(dense) =
                    weight.is_dense().then(|| others.iter_mut().find(|other| other.is_dense())).flatten()
                {
                    *dense = dense.plus(&weight);
                } else {
                    others.push(weight);
                    self.spend(0, held + OVERHEAD)?;
                }
            }
            Expr::Sum(terms, offsets) => {
                if offsets != &[0] {
                    self.spend(weight.around(offsets.len(), 1).saturating_sub(weight.held()), 0)?;
                    self.total.constant -= weight.by_column(offsets).sum();
                }
                terms.iter().try_for_each(|(gains, term)| self.weigh(term, weight.by_column(gains)))?;
            }
            Expr::Routed { source, route, inner } => {
                let block = weight.around(route.outputs, *inner);
                let elements = block / route.outputs * route.inputs;
                require!(elements <= MAX_KEPT, Unprovable, "a claim has {elements} elements; the limit is {MAX_KEPT}");
                self.spend(route.pairs.len().max(block.saturating_sub(weight.held())), 0)?;
                self.weigh(source, back_along(&weight, route, *inner))?;
            }
            Expr::Transposed { source, shape, order } => self.weigh(source, transposed_back(&weight, shape, order))?,
            Expr::Product(operands) => self.product(operands, &weight)?,
        }
        Ok(())
    }

    /// Sums out each axis that only one operand has, and runs a sumcheck over those that both have.
    fn product(&mut self, operands: &[Operand; 2], weight: &Weight) -> Result<()> {
        let shape: Vec<usize> = zip(&operands[0].shape, &operands[1].shape).map(|(&a, &b)| a.max(b)).collect();
        let last = shape.len() - 1;
        let mut weights = weight.by_axis(&shape[..last]).expect("a product is stored before its axes are joined");
        let is_shared = |axis: usize| operands[0].shape[axis] == operands[1].shape[axis];
        let shared: Vec<usize> = (0..=last).filter(|&axis| shape[axis] > 1 && is_shared(axis)).collect();
        // The zeros that fill the summed axis may have any weight.
        weights.push(vec![E::ONE; shape[last].next_power_of_two()].into());
        let contracted = |operand: &Operand| {
            let fate = |axis| if is_shared(axis) { Fate::Kept(shape[axis]) } else { Fate::Summed(&weights[axis]) };
            let axes: Vec<Fate> = (0..=last).filter(|&axis| operand.shape[axis] > 1).map(fate).collect();
            contract(operand.values.as_ref().expect("the prover has the values"), &axes)
        };
        let vectors = self.channel.proves().then(|| operands.each_ref().map(contracted));
        let variables = shared.iter().map(|&axis| bits_for(shape[axis])).sum();
        let Reduced { sum, point, product, factors } = if shared.iter().all(|&axis| axis == last) {
            sum_of_products(&mut self.channel, None, variables, vectors)?
        } else {
            let filled = |&axis: &usize| {
                let zeros = std::iter::repeat(E::ZERO);
                weights[axis].iter().copied().chain(zeros).take(shape[axis].next_power_of_two()).collect()
            };
            let vectors = vectors.map(|[a, b]| [a, b, Vector::product(shared.iter().map(filled).collect())]);
            let Reduced { sum, point, product, factors } =
                sum_of_products(&mut self.channel, None, variables, vectors)?;
            Reduced { sum, point, product, factors: factors.map(|[a, b, _]| [a, b]) }
        };
        self.owe(sum * -weight.scale);

        let (mut rest, mut gain) = (&point[..], E::ONE);
        for axis in shared {
            let own;
            (own, rest) = rest.split_at(bits_for(shape[axis]));
            let at_point: Rc<[E]> = eq_run(own, 0, shape[axis]).into();
            gain *= if axis == last { E::ONE } else { dot(&weights[axis], &at_point) };
            weights[axis] = at_point;
        }
        let values = [self.channel.send(factors.map(|it| it[0]))?, self.channel.send(factors.map(|it| it[1]))?];
        self.channel.assert_product(values[0].clone() * gain, values[1].clone(), product);
        for (operand, value) in zip(operands, values) {
            let (scale, axes) = (self.channel.challenge(), (0..=last).filter(|&axis| operand.shape[axis] > 1));
            self.owe(value * scale);
            self.weigh(&operand.expr, Weight::new(scale, axes.map(|axis| weights[axis].clone())))?;
        }
        Ok(())
    }
}

/// The weight on the input of `route` that gives the same sum as `weight` on its output.
fn back_along(weight: &Weight, route: &Route, inner: usize) -> Weight {
    weight.along(route.outputs, inner, |block, wiring::Axis { outer, length, inner }| {
        let mut sums = vec![E::ZERO; outer * route.inputs * inner];
        for (sums, block) in zip(sums.chunks_mut(route.inputs * inner), block.chunks(length * inner)) {
            for (index, &(to, from)) in route.pairs.iter().enumerate() {
                let pairs = zip(&mut sums[from as usize * inner..][..inner], &block[to as usize * inner..]);
                pairs.for_each(|(sum, &own)| *sum += route.gains.get(index).map_or(own, |&gain| own * gain));
            }
        }
        sums
    })
}

/// The same for a transposition that gave this `shape`.
fn transposed_back(weight: &Weight, shape: &[usize], order: &[usize]) -> Weight {
    // An axis of length one moves no value.
    let (shape, order): (Vec<usize>, Vec<usize>) = zip(shape, order).filter(|(length, _)| **length > 1).unzip();
    let mut back: Vec<usize> = (0..order.len()).collect();
    back.sort_by_key(|&axis| order[axis]);
    let fixed = (0..back.len()).take_while(|&axis| back[axis] == axis).count();
    if fixed == back.len() {
        return weight.clone();
    }
    if let Some(factors) = weight.by_axis(&shape) {
        return Weight::new(weight.scale, back.iter().map(|&axis| factors[axis].clone()));
    }
    let moved = View::Transpose(back[fixed..].iter().map(|axis| axis - fixed).collect());
    let sources = wiring::view(&moved, &[&shape[fixed..]]);
    weight.along(sources.len(), 1, |block, _| {
        block.chunks(sources.len()).flat_map(|block| sources.iter().map(|&(_, index)| block[index as usize])).collect()
    })
}

#[cfg(test)]
mod tests {
    use phaze_net::Digest;

    use super::*;
    use crate::channel::{Role, Transcript};

    #[test]
    fn factors_that_must_be_merged_count_as_their_product() {
        // Rows of 20 values straddle the two factors.
        let weight = Weight::new(E::ONE, [vec![E::ONE; 102], vec![E::ONE; 110]]);
        let route = Rc::new(Route { inputs: 1, outputs: 20, pairs: vec![(0, 0)], gains: Vec::new() });
        let routed = Expr::Routed { source: Rc::new(Expr::Indices), route, inner: 1 };
        for expr in [routed, Expr::Sum(Vec::new(), (0..20).collect())] {
            let mut claims = Claims::new(Channel::new(Transcript::new(Role::Rehearsal, &Digest([0; 32])), None));
            claims.weigh(&expr, weight.clone()).unwrap();
            assert!(claims.made >= 102 * 110, "{}", claims.made);
        }
    }

    #[test]
    fn a_convolution_of_one_group_keeps_its_claim_in_factors() {
        // Events, places, and taps with channels.
        let weight = Weight::new(E::ONE, [100, 20, 9 * 4].map(|length| vec![E::ONE; length]));
        assert_eq!(transposed_back(&weight, &[1, 100, 20, 9, 4], &[3, 0, 1, 2, 4]).held(), weight.held());
    }
}
