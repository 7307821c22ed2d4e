//! What is too large is refused before it costs time or memory.

use std::fs;

use phaze_map::{Layout, Rule, TriggerBit};
use phaze_net::{Chain, Digest, EarlyExit, Events, Feature, Format, Layer, Model, Neuron, Range, Rounding};
use phaze_proof::{Certificate, Error, Prover, Shard, check_provable, set_map, verify};
use serde::Serialize;

use crate::{Case, assert_invalid, assert_refused};

const BATCH: (&str, u8) = ("batch-0000-000000.bin", 1);

/// A model of one 16-bit feature, whose early exit has layers of these widths and numbers of non-zero weights.
fn case(layers: &[(usize, usize)]) -> Case {
    let features = vec![Feature { name: None, format: Format::fixed(16, 0, true).unwrap() }];
    let range = features[0].format.range;
    let network = |layers: &[(usize, usize)]| {
        let mut fan_in = 1;
        let layers = layers.iter().map(|&(width, used)| {
            let mut weights = vec![0; width * std::mem::replace(&mut fan_in, width)];
            weights[..used].fill(1);
            Layer {
                weights,
                neurons: vec![Neuron { clamp: range, ..Neuron::IDENTITY }; width],
                rounding: Rounding::Floor,
            }
        });
        Chain::new(vec![range], layers.collect()).unwrap()
    };
    let early_exit = EarlyExit::exact(network(layers), 0);
    Case { early_exit, ..Case::new(Model::of_logits(features.clone(), network(&[(1, 1)]), 1.0)) }
}

fn certified(case: Case) -> Case {
    case.certify(&case.job(&case.events(1, 5), 5), "out").unwrap();
    case
}

/// Replaces a file of the certificate by the `start` of one of this `version`.
fn store(case: &Case, (name, version): (&str, u8), start: impl Serialize) {
    let bytes = postcard::to_extend(&start, format!("phaze certificate {version}\n").into_bytes()).unwrap();
    fs::write(case.folder("out").join(name), bytes).unwrap();
}

#[test]
fn an_early_exit_past_a_limit_is_refused() {
    let refusals: [(&[(usize, usize)], &str); 5] = [
        (&[(4097, 4097)], "4097 values in the early exit's code"),
        (&[(32768, 1), (1, 1)], "32769 neurons"),
        (&[(8192, 1), (4096, 1)], "zeros included"),
        (&[(512, 512), (512, 512 * 512)], "non-zero weights"),
        (&[(1, 1); 4097], "4097 layers"),
    ];
    for (layers, expected) in refusals {
        let case = case(layers);
        let error = Prover::public(&case.model, &case.early_exit).map(drop).unwrap_err();
        assert!(matches!(error, Error::Unprovable(_)) && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_code_of_constants_cannot_lengthen_the_sweep_of_all_codes() {
    let mut case = case(&[(4096, 2)]);
    let (inputs, mut layers) =
        (case.model.graph.inputs().to_vec(), phaze_net::Chain::of(&case.early_exit.graph).unwrap().layers().to_vec());
    layers[0].neurons[1].clamp = Range::new(0, 255);
    case.early_exit.graph = Chain::new(inputs, layers).unwrap().into();
    let error = Prover::public(&case.model, &case.early_exit).map(drop).unwrap_err();
    assert!(error.to_string().contains("mostly constants"), "{error}");
}

#[test]
fn the_largest_real_early_exit_is_proved() {
    let case = case(&[(4096, 4096), (4096, 200_000)]);
    case.certify(&case.job(&case.events(1, 3), 3), "out").unwrap();
}

#[test]
fn a_costly_early_exit_bounds_the_batch() {
    let case = case(&[(500, 500), (500, 250_000)]);
    let events = case.events(1, 40_000);
    assert_refused(case.prover().prove(&case.job(&events, 40_000), Shard::ALL, |_| ()), "one proof cannot hold");
}

#[test]
fn a_long_code_bounds_the_batch() {
    // Beside its code, an event has its feature, the same as the model's input, and its logit.
    let (case, most) = (case(&[(4096, 2)]), (1 << 25) / (4096 + 3));
    let events = case.events(1, most + 1);
    // This shard has no parts, so nothing is proved.
    let plan = |batch_size| case.prover().prove(&case.job(&events, batch_size), Shard::new(9, 9).unwrap(), |_| ());
    plan(most).unwrap();
    assert_refused(plan(most + 1), "one proof cannot hold");
}

#[test]
fn too_many_logits_are_refused() {
    let case = Case::random(1, &[1, 32769], 2, true);
    let error = check_provable(&case.model, &case.early_exit).unwrap_err();
    assert!(error.to_string().contains("32769 logits"), "{error}");
}

#[test]
fn long_codes_of_tiny_events_are_not_all_kept() {
    let case = case(&[(4096, 2)]);
    let events = Events::new(1, (0..4200).collect());
    assert_invalid(case.certify(&case.job(&events, 4200), "out"), "code values in the map's entries");
}

#[test]
fn a_rule_cannot_repeat_a_class_or_outgrow_its_file() {
    let case = certified(Case::small());
    let set = |name: &str, signal, against| {
        let rule = Rule::Bits(vec![TriggerBit { signal, against, ..TriggerBit::of_output(name, 0) }]);
        set_map(&case.folder("out"), Layout::new(1, 64, 1).unwrap(), &rule)
    };
    for (signal, against) in [(vec![0, 1, 0], vec![]), (vec![0], vec![1, 1])] {
        assert!(set("top", signal, against).unwrap_err().to_string().contains("twice"));
    }
    set("top", vec![0], vec![0, 1]).unwrap();
    assert_refused(set(&"x".repeat(1 << 18), vec![0], vec![]), "bytes in the file");
    verify(&case.folder("out")).unwrap();
}

#[test]
fn each_file_has_its_own_size() {
    let public = [("statement", 129), ("registration", 5), ("map", 1), ("batch-0000-000000", 9)];
    let hiding = [("statement", 129), ("registration", 65), ("batch-0000-000000", 65), ("votes-0000-000000", 65)];
    for (case, sizes) in [(certified(Case::small()), public), (certified(Case::small().hidden()), hiding)] {
        for (name, mebibytes) in sizes {
            let file = fs::File::options().write(true).open(case.folder(&format!("out/{name}.bin"))).unwrap();
            let length = file.metadata().unwrap().len();
            file.set_len(mebibytes << 20).unwrap();
            assert_invalid(verify(&case.folder("out")), &format!("{name}.bin: there are {} bytes", mebibytes << 20));
            file.set_len(length).unwrap();
        }
    }
}

#[test]
fn lists_are_counted_before_they_are_decoded() {
    let case = certified(Case::small());
    let folder = case.folder("out");
    store(&case, BATCH, (vec![0; 15], vec![0; 1 << 20]));
    assert_invalid(verify(&folder), "1048576 logits; the limit is 10");
    store(&case, BATCH, vec![0; 16]);
    assert_invalid(verify(&folder), "16 feature values; the limit is 15");
    assert!(Certificate::open(&folder).unwrap().events().unwrap_err().to_string().contains("the limit is 15"));

    // No features, the logits' step and no inputs, then the early exit's empty layers or the model's.
    let (start, empty) = ((0u8, 1f64, 0u8), vec![[0u8; 3]; 5000]);
    store(&case, ("statement.bin", 1), (start, &empty));
    assert_invalid(verify(&folder), "5000 layers");
    store(&case, ("statement.bin", 1), (start, [0u8; 2], vec![[0u8; 4]; 5000]));
    assert_invalid(verify(&folder), "5000 layers");
    // Each of two layers is within the limit for both.
    store(&case, ("statement.bin", 1), (start, vec![(0u8, vec![Neuron::IDENTITY; 20_000], 0u8); 2]));
    assert_invalid(verify(&folder), "40000 neurons");
    // An empty early exit, and one committed layer.
    store(&case, ("statement.bin", 1), (start, [0u8; 2], 1u8, [1u8, 1, 0], (1usize << 21) + 1));
    assert_invalid(verify(&folder), "2097153 neurons in the committed layers");
}

#[test]
fn so_are_those_of_a_hiding_certificate() {
    let case = certified(Case::small().hidden());
    let (folder, statement) = (case.folder("out"), ("statement.bin", 3));
    store(&case, ("votes-0000-000000.bin", 1), 1usize << 20);
    assert_invalid(verify(&folder), "1048576 sums of votes");
    store(&case, BATCH, 16usize);
    assert_invalid(verify(&folder), "16 feature values; the limit is 15");

    // Each list is empty, up to the one that is too long.
    store(&case, statement, (1usize << 15) + 1);
    assert_invalid(verify(&folder), "32769 features");
    store(&case, statement, (0u8, 1f64, (8usize << 20) + 1));
    assert_invalid(verify(&folder), "8388609 bytes in the early exit's graph");
    store(&case, statement, (0u8, 1f64, 0u8, (16usize << 20) + 1));
    assert_invalid(verify(&folder), "16777217 bytes in the model's graph");
    store(&case, statement, (0u8, 1f64, [0u8; 2], [Digest([0; 32]); 2], (1usize << 16) + 1));
    assert_invalid(verify(&folder), "65537 segments");
}
