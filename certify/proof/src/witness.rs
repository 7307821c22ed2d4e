//! What the model does on a batch of events.

use ndarray::{Array2, ShapeBuilder};
use phaze_net::{Chain, Events, Layer};
use rayon::prelude::*;

use crate::{
    Checked,
    circuit::Circuit,
    ensure,
    slot::{Part, bits},
    stark::Trace,
};

/// Events whose sums are asked for at once.
const BLOCK: usize = 256;

/// Gives every layer's weighted sums for some events, as [`weighted_sums`] of the model does.
pub type Sums<'a> = dyn Fn(&Events) -> Vec<Array2<f64>> + Sync + 'a;

/// A function that gives each layer's weighted sums, without biases: a row per neuron and a column per event.
pub fn weighted_sums(chain: &Chain) -> impl Fn(&Events) -> Vec<Array2<f64>> + Sync {
    let evaluator = chain.graph().evaluator();
    move |events| {
        let matrix = |sums: Vec<f64>| Array2::from_shape_vec((sums.len() / events.len(), events.len()).f(), sums);
        let layers = chain.weighted_sums(&evaluator, events.values()).into_iter();
        layers.map(|sums| matrix(sums).expect("every event has every sum")).collect()
    }
}

pub struct Witness {
    pub logits: Vec<i64>,
    pub excess_bits: u32,
    pub trace: Trace,
}

/// The results for one [`BLOCK`] of events.
struct Block {
    /// The biased sum of each slot, event after event.
    sums: Vec<i64>,
    logits: Vec<i64>,
    /// Every excess, ORed.
    excesses: i64,
}

impl Witness {
    /// Completes the `sums` of all the model's `layers` on `events`.
    pub fn new(circuit: &Circuit, layers: &[Layer], events: &Events, sums: &Sums) -> Checked<Self> {
        let blocks = events.values().par_chunks(BLOCK * events.width()).map(|values| {
            let events = Events::new(events.width(), values.to_vec());
            Block::new(circuit, layers, &sums(&events), events.len())
        });
        let blocks: Vec<Block> = blocks.collect::<Checked<_>>()?;
        let excess_bits = bits(blocks.iter().fold(1, |all, block| all | block.excesses) as u64);
        let grid = circuit.grid(events.len(), excess_bits)?;
        let trace = grid.trace(events.len(), |event, index| {
            let (slot, sum) =
                (&circuit.slots[index], blocks[event / BLOCK].sums[event % BLOCK * circuit.slots.len() + index]);
            slot.split(sum, slot.activate(sum), grid.bits[Part::Excess])
        });
        Ok(Self { logits: blocks.into_iter().flat_map(|block| block.logits).collect(), excess_bits, trace })
    }
}

impl Block {
    fn new(circuit: &Circuit, layers: &[Layer], dots: &[Array2<f64>], events: usize) -> Checked<Self> {
        let shapes = layers.iter().map(|layer| (layer.neurons.len(), events));
        ensure!(dots.iter().map(Array2::dim).eq(shapes), "the sums need a matrix per layer, of neurons by events");
        let (mut sums, mut excesses) = (vec![0; events * circuit.slots.len()], 0);
        let committed = layers.iter().zip(dots).skip(circuit.architecture.frame.early_exit.trunk);
        let neurons = committed.flat_map(|(layer, dots)| layer.neurons.iter().zip(dots.outer_iter()));
        let clamped = neurons.filter(|(neuron, _)| neuron.clamp != phaze_net::Range::ALL);
        for (index, ((neuron, dots), slot)) in clamped.zip(&circuit.slots).enumerate() {
            for (sum, &dot) in sums[index..].iter_mut().step_by(circuit.slots.len()).zip(dots) {
                *sum = dot as i64 + neuron.bias;
                excesses |= slot.split(*sum, slot.activate(*sum), 0)[Part::Excess];
            }
        }
        let (last, dots) = (&layers[layers.len() - 1], &dots[layers.len() - 1]);
        let logits = dots.t().into_iter().zip(last.neurons.iter().cycle());
        let logits = logits.map(|(&dot, neuron)| neuron.activate(dot as i64, last.rounding)).collect();
        Ok(Self { sums, logits, excesses })
    }
}
