//! The proof of one batch of events, in a public certificate.
//!
//! 1. The events, their logits and the root of the activation trace are hashed, giving `r`.
//! 2. The prover sends the link: each slot's sums over the batch, event `b` weighing `r^b`.
//! 3. The link is hashed, giving `s`. One STARK ties the link to the activations, and one to the weights.

use phaze_net::{Digest, Events};
use serde::{Deserialize, Serialize};
use winter_math::get_power_series;
use winter_utils::{ByteReader, Serializable, SliceReader};

use crate::{
    Checked,
    activations::Grid,
    circuit::Circuit,
    ensure,
    field::{Q, sum},
    scheme::Receipt,
    segment::Place,
    stark::{self, Claim, Committed, challenge},
    weights,
    witness::Witness,
};

/// What the prover fixes before the first challenge.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub events: Vec<i32>,
    pub logits: Vec<i64>,
    pub excess_bits: u32,
    pub activations: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub opening: Opening,
    #[serde(with = "serde_bytes")]
    pub link: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub activation_proof: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub weight_proof: Vec<u8>,
}

/// The protocol's state after the first challenge.
pub struct Transcript<'a> {
    circuit: &'a Circuit,
    opening: &'a Opening,
    digest: Digest,
    grid: Grid,
    event_weights: Vec<Q>,
}

impl<'a> Transcript<'a> {
    pub fn new(circuit: &'a Circuit, place: Place, opening: &'a Opening) -> Checked<Self> {
        let grid = circuit.grid(place.events, opening.excess_bits)?;
        let digest = Digest::of("phaze batch 1", &(place, opening));
        Ok(Self { circuit, opening, digest, grid, event_weights: get_power_series(challenge(digest), place.events) })
    }

    pub fn link(&self, activations: &Committed) -> Vec<Q> {
        self.grid.link(&activations.trace, &self.event_weights)
    }

    /// The claims about the activations and about the weights that follow from `link`.
    fn claims(&self, link: &[Q]) -> Checked<[Claim; 2]> {
        let Self { circuit, opening, grid, event_weights, .. } = self;
        let digest = Digest::of("phaze link 1", &(self.digest, encode(link)));
        let (s, seed) = (challenge(digest), |purpose| Digest::of(purpose, &digest));
        let products = circuit.products(grid, link, event_weights, &opening.events, &opening.logits)?;
        let (layers, ones) = (&circuit.architecture.layers, sum(event_weights));
        Ok([
            grid.claim(seed("phaze activations 1"), event_weights, link, s),
            weights::claim(&circuit.weights, seed("phaze weights 1"), layers, &products, ones, s),
        ])
    }

    /// The proofs about the activations and about the weights.
    pub fn prove(&self, link: &[Q], activations: &Committed, weights: &Committed) -> Checked<(Vec<u8>, Vec<u8>)> {
        let [first, second] = self.claims(link)?;
        Ok(rayon::join(|| stark::prove(activations, &first), || stark::prove(weights, &second)))
    }
}

pub fn encode(link: &[Q]) -> Vec<u8> {
    link.iter().flat_map(Serializable::to_bytes).collect()
}

impl Batch {
    pub fn prove(
        circuit: &Circuit,
        weights: &Committed,
        place: Place,
        events: &Events,
        witness: Witness,
    ) -> Checked<Self> {
        let Witness { logits, excess_bits, trace } = witness;
        let activations = trace.commit();
        let opening =
            Opening { events: events.values().to_vec(), logits, excess_bits, activations: activations.root() };
        let transcript = Transcript::new(circuit, place, &opening)?;
        let link = transcript.link(&activations);
        let (activation_proof, weight_proof) = transcript.prove(&link, &activations, weights)?;
        Ok(Self { opening, link: encode(&link), activation_proof, weight_proof })
    }

    /// Checks that the model whose registered weights have this `root` gives these logits.
    pub fn verify(&self, circuit: &Circuit, root: Digest, place: Place) -> Checked<Receipt> {
        let (Opening { events, logits, .. }, architecture) = (&self.opening, &circuit.architecture);
        architecture.frame.events(events, place.events)?;
        let whole = Some(logits.len()) == place.events.checked_mul(architecture.logits());
        ensure!(whole, "it does not hold the logits of {} events", place.events);

        let transcript = Transcript::new(circuit, place, &self.opening)?;
        let mut reader = SliceReader::new(&self.link);
        let link = reader.read_many(transcript.grid.link_len()).ok().filter(|_| !reader.has_more_bytes());
        let [activations, weights] = transcript.claims(&link.ok_or("its link is malformed")?)?;
        let first = stark::verify(&self.activation_proof, &activations, self.opening.activations);
        let first = first.map_err(|flaw| format!("the proof of the activations fails: {flaw}"))?;
        let second = stark::verify(&self.weight_proof, &weights, root);
        let second = second.map_err(|flaw| format!("the proof of the weighted sums fails: {flaw}"))?;
        Ok(Receipt { security: first.weakest(second), trace_cells: activations.shape.cells() + weights.shape.cells() })
    }
}
