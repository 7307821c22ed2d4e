//! A checked architecture, with all that the prover and the verifier derive from it.

use phaze_net::Range;
use winter_math::FieldElement;

use crate::{
    Checked,
    activations::Grid,
    architecture::Architecture,
    ensure,
    field::{Cell, Q, fold, int, sum},
    slot::{Part, Parts, Slot, scaled_bound},
    stark::Shape,
    weights::{self, Product},
};

/// The largest default batch. One less than a power of two fills a trace, whose last row is unused.
const DEFAULT_EVENTS: usize = (1 << 14) - 1;
/// A default batch has at most this many cells, whatever its events.
const DEFAULT_CELLS: usize = 3 << 22;

pub struct Circuit {
    pub architecture: Architecture,
    pub weights: Shape,
    /// The clamped neurons of the committed layers, in order.
    pub slots: Vec<Slot>,
    /// The widths of their parts in the worst case.
    bits: Parts<u32>,
    largest_batch: usize,
}

impl Circuit {
    /// Checks that no equation about `architecture` can wrap around the prime.
    pub fn new(architecture: Architecture) -> Checked<Self> {
        architecture.check()?;
        let weights = weights::shape(&architecture)?;
        let (mut slots, mut inputs) = (Vec::new(), architecture.frame.inputs().to_vec());
        for (index, layer) in (architecture.frame.early_exit.trunk..).zip(&architecture.layers) {
            let bound = layer.sum_bound(&inputs);
            for (position, neuron) in layer.neurons.iter().enumerate() {
                let locate = |flaw| format!("layer {index}, neuron {position}: {flaw}");
                if neuron.clamped() {
                    slots.push(Slot::new(neuron, layer.rounding, bound).map_err(locate)?);
                } else {
                    scaled_bound(neuron, bound).map_err(locate)?;
                }
            }
            inputs = layer.neurons.iter().map(|neuron| neuron.clamp).collect::<Vec<Range>>();
        }
        let bits = Slot::unify(&mut slots);
        let circuit = Self { largest_batch: architecture.largest_batch(), architecture, weights, slots, bits };
        circuit.worst_cells(1)?;
        Ok(circuit)
    }

    /// The grid of a batch of `events` whose excesses fit `excess_bits`.
    pub fn grid(&self, events: usize, excess_bits: u32) -> Checked<Grid> {
        let mut bits = self.bits;
        ensure!((1..=bits[Part::Excess]).contains(&excess_bits), "a sum is beyond the reach of the model's weights");
        bits.0[Part::Excess as usize] = excess_bits;
        let grid = Grid::plan(self.slots.len(), bits, events).filter(|_| events <= self.largest_batch);
        grid.ok_or_else(|| format!("one proof cannot hold a batch of {events} events of this model"))
    }

    /// The cells of a batch of `events` in the worst case. If this fits, every smaller batch does.
    pub fn worst_cells(&self, events: usize) -> Checked<usize> {
        Ok(self.grid(events, self.bits[Part::Excess])?.shape.cells())
    }

    pub fn default_batch_size(&self) -> usize {
        let mut sizes = std::iter::successors(Some(DEFAULT_EVENTS), |&size| (size > 1).then_some(size / 2));
        sizes.find(|&size| self.worst_cells(size).is_ok_and(|cells| cells <= DEFAULT_CELLS)).unwrap_or(1)
    }

    /// Wires the layers together: what the weights must show for the `link` to lead from `events` to `logits`.
    pub fn products(
        &self,
        grid: &Grid,
        link: &[Q],
        event_weights: &[Q],
        events: &[i32],
        logits: &[i64],
    ) -> Checked<Vec<Product>> {
        let (ones, logits) = (sum(event_weights), fold(event_weights, logits));
        let mut inputs = fold(event_weights, &self.architecture.frame.trunk_outputs(events));
        let mut slots = self.slots.iter().zip(grid.unpack(link));
        let mut products = Vec::new();
        for layer in &self.architecture.layers {
            let neurons = layer.neurons.iter().enumerate().map(|(position, neuron)| {
                if !neuron.clamped() {
                    return Ok((int(neuron.multiplier).inv().times(logits[position]), logits[position]));
                }
                let (slot, (parts, product)) = slots.next().expect("the link has every clamped neuron");
                slot.join(&parts, product, ones, &grid.bits)
            });
            let (sums, outputs) = neurons.collect::<Checked<_>>()?;
            products.push(Product { inputs: std::mem::replace(&mut inputs, outputs), sums });
        }
        ensure!(inputs == logits, "the logits are not the last layer's outputs");
        Ok(products)
    }
}
