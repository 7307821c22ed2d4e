//! Every part of the integer layer can be proved.

use phaze_map::{Layout, Scheme};
use phaze_net::{
    Chain, EarlyExit, Events, Feature, Format, Layer, Model, Neuron, Range, Role, Rounding,
    graph::{Binary, Builder, Op, Scale, Value},
    random,
};
use phaze_proof::{Error, Job, Prover, weighted_sums};

use crate::{Case, assert_invalid, assert_refused};

fn model(input_bits: u32, layers: Vec<Layer>) -> Model {
    let format = Format::fixed(input_bits, 0, true).unwrap();
    let features = vec![Feature { name: None, format }; layers[0].fan_in()];
    Model::of_logits(features.clone(), Chain::new(vec![format.range; features.len()], layers).unwrap(), 1.0)
}

#[test]
fn random_networks() {
    for seed in 0..30 {
        let widths: &[usize] = [&[5, 9, 6, 3][..], &[1, 1], &[20, 150, 4]][seed as usize % 3];
        let case = Case::random(seed, widths, 2 + seed as u32 / 2, seed % 4 != 0);
        case.assert_provable(case.events(seed, [1, 7, 40, 100, 3][seed as usize % 5]));
    }
}

#[test]
fn every_sum_of_small_neurons_in_both_roundings() {
    for rounding in [Rounding::Floor, Rounding::HalfEven] {
        for clamps in [[(0, 3), (-2, 1)], [(-3, 4), (1, 2)]] {
            let mut neurons = Vec::new();
            for (multiplier, shift) in [(1, 0), (1, 1), (-1, 2), (3, 3), (1, 5)] {
                neurons.extend(clamps.map(|(lo, hi)| Neuron { bias: 0, multiplier, shift, clamp: Range::new(lo, hi) }));
            }
            let case = Case::new(model(8, vec![Layer { weights: vec![1; neurons.len()], neurons, rounding }]));
            case.assert_provable(Events::new(1, (-128..128).collect()));
        }
    }
}

#[test]
fn the_widest_values_beside_the_narrowest() {
    let word = Range::of_bits(32, true);
    for rounding in [Rounding::Floor, Rounding::HalfEven] {
        let neurons = vec![
            Neuron { bias: (1 << 52) - 1, multiplier: -64, shift: 56, clamp: Range::new(-7, 2) },
            Neuron { bias: -(1 << 52), multiplier: 100, shift: 0, clamp: Range::new(0, 1) },
            Neuron { bias: 0, multiplier: 1, shift: 15, clamp: word },
        ];
        let hidden = Layer { weights: vec![i16::MIN, i16::MAX, 1, 0, i16::MAX, i16::MIN], neurons, rounding };
        let neurons =
            vec![Neuron { multiplier: -4096, ..Neuron::IDENTITY }, Neuron { clamp: word, ..Neuron::IDENTITY }];
        let last = Layer { weights: vec![1, 2, i16::MIN, -5, 0, 2], neurons, rounding };
        let case = Case::new(model(32, vec![hidden, last]));
        case.assert_provable(case.events(1, 200));
    }
}

#[test]
fn zero_weights_on_zero_events() {
    let relu = Neuron { clamp: Range::new(0, 255), ..Neuron::IDENTITY };
    let layer = |neuron| Layer { weights: vec![0; 4], neurons: vec![neuron; 2], rounding: Rounding::Floor };
    Case::new(model(8, vec![layer(relu), layer(Neuron::IDENTITY)])).assert_provable(Events::new(2, vec![0; 6]));
}

#[test]
fn a_multiplier_that_only_small_weights_allow_is_refused() {
    let neurons = vec![Neuron { multiplier: 1 << 50, ..Neuron::IDENTITY }];
    let case = Case::new(model(8, vec![Layer { weights: vec![1], neurons, rounding: Rounding::Floor }]));
    let error = Prover::public(&case.model, &case.early_exit).map(drop);
    assert!(matches!(error, Err(Error::Unprovable(flaw)) if flaw.starts_with("layer 0, neuron 0:")));
}

#[test]
fn a_trunk_of_any_depth_is_computed_by_the_verifier() {
    let mut case = Case::random(3, &[4, 6, 5, 3], 8, false);
    let (inputs, layers) =
        (case.model.graph.inputs().to_vec(), phaze_net::Chain::of(&case.model.graph).unwrap().layers().to_vec());
    for trunk in 1..=3 {
        let mut own = layers[..trunk].to_vec();
        let neurons = vec![Neuron { shift: 2, clamp: Range::new(-8, 7), ..Neuron::IDENTITY }];
        own.push(Layer { weights: vec![1; layers[trunk - 1].neurons.len()], neurons, rounding: Rounding::Floor });
        case.early_exit = EarlyExit::exact(Chain::new(inputs.clone(), own).unwrap(), trunk);
        case.assert_provable(case.events(1, 50));
    }
    let foreign = random::chain(&mut random::seeded(9), &case.model.features, &[6, 2], 8, false);
    let refused = Prover::public(&case.model, &EarlyExit::exact(foreign, 1)).err();
    assert!(matches!(refused, Some(Error::Unprovable(flaw)) if flaw.contains("trunk")));
}

#[test]
fn an_early_exit_of_any_graph_is_certified_with_its_borrowed_votes() {
    let mut case = Case::small();
    let mut builder = Builder::new(case.model.graph.inputs().to_vec()).unwrap();
    let scales = vec![Scale { clamp: Range::new(-3, 3), ..Scale::IDENTITY }];
    builder.push("code", Op::Requantise { input: Value::INPUT, scales, rounding: Rounding::Floor }).unwrap();
    case.early_exit = EarlyExit { graph: builder.finish().unwrap(), trunk: 0, roles: vec![Role::Axis; 3] };
    let events = case.events(1, 20);
    case.assert_provable(events.clone());
    let layout = Layout::new(2, 512, 2).unwrap().with(Scheme::Direct);
    phaze_proof::set_map(&case.folder("proven"), layout, &case.rule()).unwrap();
    let verified = case.assert_golden("proven", &[events], &case.rule());
    assert_eq!((verified.certificate.early_exit(), verified.table.layout()), (&case.early_exit, layout));
    assert!(verified.table.slots().filter(|&slot| slot != 0).count() > verified.votes.tallies().len());
}

#[test]
fn a_model_that_is_no_dense_chain_is_refused() {
    let mut case = Case::small();
    let mut builder = Builder::from(case.model.graph);
    builder.push("twice", Op::Binary(Binary::Add, builder.last(), builder.last())).unwrap();
    case.model.graph = builder.finish().unwrap();
    let refused = Prover::public(&case.model, &case.early_exit).err();
    assert!(matches!(refused, Some(Error::Unprovable(flaw)) if flaw.contains("dense chain") && flaw.contains("add")));
}

#[test]
fn sums_from_a_narrower_model_prove_its_widened_copy() {
    let relu = Neuron { bias: 5, shift: 3, clamp: Range::new(0, 255), ..Neuron::IDENTITY };
    let layer = |weights, neurons| Layer { weights, neurons, rounding: Rounding::Floor };
    let inner = model(8, vec![layer(vec![3, -2], vec![relu]), layer(vec![6], vec![Neuron::IDENTITY])]);
    let case =
        Case::new(model(8, vec![layer(vec![3, -2, 3, -2], vec![relu; 2]), layer(vec![4, 2], vec![Neuron::IDENTITY])]));
    let (events, inner) = (case.events(1, 300), Chain::of(&inner.graph).unwrap());
    let narrow = weighted_sums(&inner);
    let widened = |events: &Events, error: f64| {
        let sums = narrow(events);
        vec![sums[0].select(ndarray::Axis(0), &[0, 0]), &sums[1] + error]
    };
    let job = Job::new(&events, &case.work);
    assert_refused(case.certify(&Job { sums: Some(&narrow), ..job }, "edited"), "a matrix per layer");
    assert_invalid(case.certify(&Job { sums: Some(&|events| widened(events, 1.0)), ..job }, "edited"), "weighted sums");
    assert!(!case.folder("edited").exists());
    case.certify(&Job { sums: Some(&|events| widened(events, 0.0)), ..job }, "edited").unwrap();
    case.assert_golden("edited", &[events], &case.rule());
}

#[test]
fn a_large_model_commits_a_16_bit_weight_in_one_cell() {
    let case = Case::random(1, &[2000, 1500, 2], 16, true);
    case.assert_provable(case.events(1, 2));
    let cells = phaze_proof::verify(&case.folder("proven")).unwrap().trace_cells;
    assert!(cells < 2 * case.model.graph.size().macs as u64, "{cells}");
}
