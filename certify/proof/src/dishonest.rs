//! Provers that lie in one place and are consistent everywhere else. Each must fail the check that it names.

use phaze_map::{Layout, Rule};
use phaze_net::{Chain, Digest, EarlyExit, Events, Feature, Format, Layer, Model, Neuron, Range, Rounding, random};
use winter_math::{FieldElement, StarkField};

use crate::{
    Checked, Job, Prover,
    architecture::Architecture,
    batch::{Batch, Opening, Transcript, encode},
    circuit::Circuit,
    field::{F, Q},
    frame::Frame,
    segment::Place,
    slot::{
        Part::{self, *},
        Parts,
    },
    stark::{self, Committed},
    statement::{Statement, Subject},
    store, verify, weighted_sums, weights,
    witness::Witness,
};

const ACTIVATIONS: &str = "the proof of the activations fails: constraint";
const WEIGHTS: &str = "the proof of the weighted sums fails: constraint";

#[track_caller]
fn fails<T>(outcome: Checked<T>, expected: &str) {
    let flaw = outcome.err().expect("a false statement passed");
    assert!(flaw.contains(expected), "{flaw}");
}

struct Scene {
    model: Model,
    network: Chain,
    circuit: Circuit,
    weights: Committed,
    events: Events,
}

impl Scene {
    fn new(layers: Vec<Layer>, events: Events) -> Self {
        let features = vec![Feature { name: None, format: Format::fixed(16, 0, true).unwrap() }; events.width()];
        let early_exit = EarlyExit::exact(random::chain(&mut random::seeded(1), &features, &[2], 4, false), 0);
        let network = Chain::new(early_exit.graph.inputs().to_vec(), layers).unwrap();
        let model = Model::of_logits(features, network.clone(), 1.0);
        let circuit = Circuit::new(Architecture::of(&model, &network, &early_exit).unwrap()).unwrap();
        let weights = weights::trace(&circuit.weights, &circuit.architecture.layers, network.layers()).commit();
        Self { model, network, circuit, weights, events }
    }

    /// Two layers on three events, after an `edit`.
    fn deep(edit: impl FnOnce(&mut [Layer])) -> Self {
        let layer = |weights, neuron| Layer { weights, neurons: vec![neuron; 2], rounding: Rounding::Floor };
        let mut layers = vec![layer(vec![3, -2, 1, 4], relu(255)), layer(vec![5, -7, 2, 1], Neuron::IDENTITY)];
        edit(&mut layers);
        Self::new(layers, Events::new(2, vec![100, 30, -50, 200, 900, 700]))
    }

    fn place(&self) -> Place {
        Place { segment: Digest::of("test", &0), index: 0, events: self.events.len() }
    }

    fn witness(&self) -> Witness {
        Witness::new(&self.circuit, self.network.layers(), &self.events, &weighted_sums(&self.network)).unwrap()
    }

    /// Proves `witness` after an edit of the opening and of the link. Where that leaves nothing to
    /// prove, the proofs are empty.
    fn forge(&self, witness: Witness, open: impl FnOnce(&mut Opening), relink: impl FnOnce(&mut [Q])) -> Batch {
        let (Witness { logits, excess_bits, trace }, events) = (witness, self.events.values().to_vec());
        let activations = trace.commit();
        let mut opening = Opening { events, logits, excess_bits, activations: activations.root() };
        open(&mut opening);
        let transcript = Transcript::new(&self.circuit, self.place(), &opening).unwrap();
        let mut link = transcript.link(&activations);
        relink(&mut link);
        let (activation_proof, weight_proof) = transcript.prove(&link, &activations, &self.weights).unwrap_or_default();
        Batch { opening, link: encode(&link), activation_proof, weight_proof }
    }

    fn prove(&self, witness: Witness) -> Batch {
        self.forge(witness, |_| (), |_| ())
    }

    fn check(&self, batch: &Batch) -> Checked<()> {
        batch.verify(&self.circuit, self.weights.root(), self.place()).map(drop)
    }

    fn with_opening(&self, open: impl FnOnce(&mut Opening)) -> Checked<()> {
        self.check(&self.forge(self.witness(), open, |_| ()))
    }
}

/// Divides by 16 and clamps from 0 to `top`.
fn relu(top: i64) -> Neuron {
    Neuron { shift: 4, clamp: Range::new(0, top), ..Neuron::IDENTITY }
}

fn lone(neuron: Neuron, rounding: Rounding, sum: i32) -> Scene {
    Scene::new(vec![Layer { weights: vec![1], neurons: vec![neuron], rounding }], Events::new(1, vec![sum]))
}

/// Claims that a lone neuron takes `sum` to `a`, with some of the slot's parts `forged`.
fn claim(top: i64, rounding: Rounding, sum: i32, a: i64, forged: &[(Part, i64)]) -> Checked<()> {
    let scene = lone(relu(top), rounding, sum);
    let mut parts = scene.circuit.slots[0].split(sum.into(), a, 8);
    forged.iter().for_each(|&(part, value)| parts.0[part as usize] = value);
    let trace = scene.circuit.grid(1, 8).unwrap().trace(1, |_, _| parts);
    scene.check(&scene.prove(Witness { logits: vec![a], excess_bits: 8, trace }))
}

#[test]
fn the_truth_passes_the_same_way() {
    assert_eq!(Scene::deep(|_| ()).with_opening(|_| ()), Ok(()));
    for (sum, a) in [(100, 6), (-48, 0), (16 * 300, 255)] {
        assert_eq!(claim(255, Rounding::Floor, sum, a, &[]), Ok(()));
    }
    for (sum, a) in [(40, 2), (41, 3), (55, 3), (56, 4), (-9, 0), (200, 5)] {
        assert_eq!(claim(5, Rounding::HalfEven, sum, a, &[]), Ok(()));
    }
}

#[test]
fn wrong_rounding() {
    fails(claim(255, Rounding::Floor, 100, 5, &[(Excess, 0), (Remainder, 20)]), ACTIVATIONS);
    fails(claim(255, Rounding::Floor, 100, 7, &[(Excess, 0), (Remainder, -12)]), ACTIVATIONS);
    fails(claim(255, Rounding::Floor, 100, 7, &[(Excess, 0), (Remainder, 4)]), WEIGHTS);
}

#[test]
fn an_excess_between_the_bounds() {
    // 3 * (2 * 85 / 255 - 1) is -1, so every range and every linear equation holds.
    fails(claim(255, Rounding::Floor, 16 * 84, 85, &[(Excess, 3), (Remainder, 0)]), ACTIVATIONS);
    // The same with a stored room: 3 * (2 * 2 / 6 - 1).
    fails(claim(6, Rounding::Floor, 16, 2, &[(Excess, 3), (Remainder, 0)]), ACTIVATIONS);
}

#[test]
fn a_skipped_or_a_needless_relu() {
    fails(claim(255, Rounding::Floor, -48, -3, &[]), ACTIVATIONS);
    fails(claim(255, Rounding::Floor, 48, 0, &[(Excess, -3), (Remainder, 0)]), ACTIVATIONS);
    fails(claim(255, Rounding::Floor, 48, 0, &[]), WEIGHTS);
}

#[test]
fn an_output_above_the_clamp() {
    fails(claim(255, Rounding::Floor, 16 * 256, 256, &[]), ACTIVATIONS);
    fails(claim(7, Rounding::Floor, 16 * 9, 9, &[]), ACTIVATIONS);
    fails(claim(6, Rounding::Floor, 16 * 7, 7, &[]), ACTIVATIONS);
    fails(claim(6, Rounding::Floor, 16 * 7, 7, &[(OutputRoom, 0)]), "an output is outside its clamp");
}

#[test]
fn a_tie_rounded_to_the_odd_side() {
    let tie = |sum, forged: &[(Part, i64)]| claim(255, Rounding::HalfEven, sum, 3, &[&[(Excess, 0)], forged].concat());
    fails(tie(40, &[(Remainder, -1), (RemainderRoom, 15)]), ACTIVATIONS);
    fails(tie(40, &[(Remainder, 0), (RemainderRoom, 16), (Parity, 0)]), "a parity is wrong");
    fails(tie(40, &[(Remainder, 1), (RemainderRoom, 17), (Parity, -1), (Half, 2)]), ACTIVATIONS);
    fails(tie(56, &[(Remainder, 15), (RemainderRoom, -1)]), ACTIVATIONS);
    fails(tie(56, &[(Remainder, 15), (RemainderRoom, 0)]), "a remainder is too large");
}

#[test]
fn a_wrong_tie_under_a_challenge_that_winterfell_doubles_wrongly() {
    let layer = Layer { weights: vec![1], neurons: vec![relu(255)], rounding: Rounding::HalfEven };
    let Scene { circuit, events, .. } = Scene::new(vec![layer], Events::new(1, vec![40, 48]));
    let (grid, weights) = (circuit.grid(2, 8).unwrap(), [Q::ONE, Q::new(F::new(9223372039002259455), F::new(5))]);
    let check = |first: [i64; 7], logits: [i64; 2]| {
        let trace = grid.trace(2, |event, _| Parts([first, [3, 0, 7, 252, 7, 1, 1]][event]));
        circuit.products(&grid, &grid.link(&trace, &weights), &weights, events.values(), &logits).map(drop)
    };
    fails(check([3, 0, 0, 252, 16, 0, 2], [3, 3]), "a parity is wrong");
    assert_eq!(check([2, 0, 16, 253, 0, 0, 1], [2, 3]), Ok(()));
}

#[test]
fn a_wrong_logit() {
    fails(Scene::deep(|_| ()).with_opening(|opening| opening.logits[5] += 1), WEIGHTS);
    fails(Scene::deep(|_| ()).with_opening(|opening| opening.logits.swap(0, 2)), WEIGHTS);
    let clamped = lone(relu(255), Rounding::Floor, 100);
    fails(clamped.with_opening(|opening| opening.logits[0] += 1), "the logits are not the last layer's outputs");
}

#[test]
fn a_wrong_input() {
    fails(Scene::deep(|_| ()).with_opening(|opening| opening.events[3] ^= 1), WEIGHTS);
    let outside = lone(Neuron::IDENTITY, Rounding::Floor, 1 << 15);
    fails(outside.with_opening(|_| ()), "32768 is outside");
}

#[test]
fn another_weight_or_bias() {
    let scene = Scene::deep(|_| ());
    for layer in 0..2 {
        fails(scene.check(&scene.prove(Scene::deep(|layers| layers[layer].weights[3] += 1).witness())), WEIGHTS);
        fails(scene.check(&scene.prove(Scene::deep(|layers| layers[layer].neurons[0].bias = 1).witness())), WEIGHTS);
    }
}

#[test]
fn a_link_that_hides_other_activations() {
    // The weights are satisfied, since the link is the true one; the committed trace is not.
    let (scene, other) = (Scene::deep(|_| ()), Scene::deep(|layers| layers[0].neurons[0].bias = 1));
    let (truth, false_trace) = (scene.witness().trace.commit(), other.witness().trace.commit());
    let opening = Opening { activations: false_trace.root(), ..scene.prove(scene.witness()).opening };
    let transcript = Transcript::new(&scene.circuit, scene.place(), &opening).unwrap();
    let link = transcript.link(&truth);
    let proofs = [&false_trace, &truth].map(|trace| transcript.prove(&link, trace, &scene.weights).unwrap());
    let mut batch = Batch { opening, link: encode(&link), activation_proof: vec![], weight_proof: vec![] };
    for (proofs, expected) in proofs.into_iter().zip([ACTIVATIONS, "activations fails: it opens another commitment"]) {
        (batch.activation_proof, batch.weight_proof) = proofs;
        fails(scene.check(&batch), expected);
    }
}

#[test]
fn every_entry_of_the_link_is_bound() {
    let scene = Scene::deep(|_| ());
    for entry in 0..8 {
        fails(scene.check(&scene.forge(scene.witness(), |_| (), |link| link[entry] += Q::ONE)), ACTIVATIONS);
    }
}

#[test]
fn a_link_entry_plus_the_prime() {
    let scene = lone(relu(255), Rounding::Floor, 100);
    let mut batch = scene.prove(scene.witness());
    assert_eq!(batch.link[..8], 6u64.to_le_bytes());
    batch.link[..8].copy_from_slice(&(6 + F::MODULUS).to_le_bytes());
    fails(scene.check(&batch), "its link is malformed");
}

#[test]
fn a_proof_for_a_foreign_root_or_another_place() {
    let (scene, other) = (Scene::deep(|_| ()), Scene::deep(|layers| layers[0].weights[0] += 1));
    fails(scene.check(&other.prove(other.witness())), "weighted sums fails: it opens another commitment");
    let (batch, place) = (scene.prove(scene.witness()), scene.place());
    for moved in [Place { index: 1, ..place }, Place { segment: Digest::of("test", &1), ..place }] {
        fails(batch.verify(&scene.circuit, scene.weights.root(), moved), "the proof of the activations fails");
    }
}

#[test]
fn a_weight_of_128_cannot_be_registered() {
    let Scene { circuit, model, .. } = Scene::deep(|_| ());
    let register = |weight: i32| {
        let mut trace = weights::trace(
            &circuit.weights,
            &circuit.architecture.layers,
            phaze_net::Chain::of(&model.graph).unwrap().layers(),
        );
        trace.cells[0] = weight + 128;
        let committed = trace.commit();
        let claim = weights::registration(&circuit.weights, circuit.architecture.commitment(committed.root()));
        stark::verify(&stark::prove(&committed, &claim), &claim, committed.root())
    };
    assert!(register(127).is_ok() && register(-128).is_ok());
    fails(register(128), "constraint");
    fails(register(-129), "constraint");
}

#[test]
fn an_architecture_that_frees_an_output_or_wraps() {
    let circuit = Scene::deep(|_| ()).circuit;
    let with = |edit: fn(&mut Architecture)| {
        let mut architecture = circuit.architecture.clone();
        edit(&mut architecture);
        Circuit::new(architecture)
    };
    fails(with(|a| a.layers[0].neurons[0].multiplier = 0), "the multiplier is zero");
    fails(with(|a| a.layers[0].neurons[0].clamp = Range::new(3, 3)), "the clamp or the shift");
    fails(with(|a| a.layers[0].neurons[0].clamp = Range::ALL), "the clamp or the shift");
    fails(with(|a| a.layers[1].neurons[0].shift = 1), "the clamp or the shift");
    fails(with(|a| a.layers[0].neurons[0].shift = 55), "can pass 2^62");
    fails(with(|a| a.layers[0].neurons[0].multiplier = 1 << 40), "can pass 2^62");
    fails(with(|a| a.layers[1].neurons[0].multiplier = i64::MIN), "can pass 2^62");
    fails(with(|a| a.layers[0].weight_bytes = 8), "one or two bytes");
    fails(with(|a| a.layers[0].bias_bytes = 8), "one to seven bytes");
    fails(circuit.grid(1, 64), "beyond the reach");
}

#[test]
fn an_excess_that_wraps_around_the_prime() {
    // In units of 2^31, an excess of 33 bits would let 5 pass as 5 plus the prime, and so saturate.
    let neuron = Neuron { shift: 32, ..relu(255) };
    let wide = Neuron { multiplier: 1 << 12, shift: 0, ..neuron };
    let layer = Layer { weights: vec![1, 0], neurons: vec![neuron, wide], rounding: Rounding::HalfEven };
    let scene = Scene::new(vec![layer], Events::new(1, vec![5]));
    let (slots, grid) = (&scene.circuit.slots, scene.circuit.grid(1, 33).unwrap());
    let mut parts = [slots[0].split(5, 255, grid.bits[Excess]), slots[1].split(0, 0, grid.bits[Excess])];
    let offset = (i128::from(F::MODULUS) + 5) - ((255 << 32) - (1 << 31) + 1);
    let remainder = offset as i64 & ((1 << 31) - 1);
    parts[0].0[Excess as usize] = (offset >> 31) as i64;
    parts[0].0[Remainder as usize] = remainder;
    parts[0].0[RemainderRoom as usize] = (1 << 32) - 2 - remainder;
    let witness = Witness { logits: vec![255, 0], excess_bits: 33, trace: grid.trace(1, |_, slot| parts[slot]) };
    fails(scene.check(&scene.prove(witness)), WEIGHTS);
}

#[test]
fn a_statement_that_is_changed_after_the_proofs() {
    let (scene, scratch) = (Scene::deep(|_| ()), tempfile::tempdir().unwrap());
    let (work, folder) = (scratch.path().join("work"), scratch.path().join("certificate"));
    let prover = Prover::public(&scene.model, &scene.circuit.architecture.frame.early_exit).unwrap();
    let (layout, rule) = (Layout::new(2, 16, 1).unwrap(), Rule::highest_logit(2));
    let verified = prover.certify(&Job::new(&scene.events, &work), layout, &rule, &folder, |_| ()).unwrap();
    let with = |edit: &dyn Fn(&mut Statement)| {
        let mut statement = verified.certificate.statement.clone();
        edit(&mut statement);
        statement.segments[0].commitment = statement.subject.commitment();
        store::write(&folder.join(store::STATEMENT), Default::default(), &statement).unwrap();
        verify(&folder).map_err(|error| error.to_string())
    };
    fn frame(statement: &mut Statement) -> &mut Frame {
        let Subject::Public { architecture, .. } = &mut statement.subject else { panic!("the certificate hides") };
        &mut architecture.frame
    }
    // Another early exit would give the events other fingerprints.
    let network = random::chain(&mut random::seeded(2), &scene.model.features, &[2], 4, false);
    fails(with(&|s| frame(s).early_exit.graph = network.clone().into()), "the weights' ranges fails");
    fails(with(&|s| frame(s).features[0].format.step *= 2.0), "the weights' ranges fails");
    fails(with(&|s| frame(s).logit_step = 2.0), "the weights' ranges fails");
    fails(with(&|s| s.segments[0].parent = Some(s.segments[0].events)), "extends another certificate");
    assert!(with(&|_| ()).is_ok());

    let huge = |s: &mut Statement| (s.segments[0].count, s.segments[0].batch_size) = (usize::MAX, usize::MAX);
    fails(with(&huge), "events in a batch");

    // True proofs of other events than the segment names.
    let mut segment = verified.certificate.segments()[0];
    segment.events = scene.events.select([0, 1, 1]).digest();
    let place = segment.places().next().unwrap();
    let batch = Batch::prove(&scene.circuit, &scene.weights, place, &scene.events, scene.witness()).unwrap();
    store::write(&folder.join(store::batch_name(0, 0)), Default::default(), &batch).unwrap();
    fails(with(&|s| s.segments[0] = segment), "hold other events than it names");
}
