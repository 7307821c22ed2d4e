//! Float networks as integers.

use ndarray::{Array1, array};
use phaze_net::{Feature, Format, Model, Range, Rounding};
use phaze_onnx::{Dense, FloatNetwork, Imported, import, is_own};

use crate::{decision, files, import_bytes, random_network, random_values};

fn features(count: usize, bits: u32) -> Vec<Feature> {
    vec![
        Feature { name: None, format: Format { rounding: Rounding::HalfEven, ..Format::fixed(bits, 3, true).unwrap() } };
        count
    ]
}

fn agreement(network: &FloatNetwork, model: &Model, events: &[f32]) -> f64 {
    let raw: Vec<i32> = events
        .iter()
        .zip(model.features.iter().cycle())
        .map(|(&value, feature)| feature.format.quantise(value).raw)
        .collect();
    let ours = model
        .graph
        .evaluator()
        .map(&raw, |logits| decision(&logits.iter().map(|&logit| logit as f64).collect::<Vec<_>>()));
    let logits = network.evaluate(events);
    logits.chunks(network.outputs()).zip(&ours).filter(|(logits, ours)| decision(logits) == **ours).count() as f64
        / ours.len() as f64
}

#[test]
fn random_networks_keep_their_decisions_on_unseen_and_larger_events() {
    for (seed, widths) in (0..).zip([&[8, 32, 16, 4][..], &[8, 24, 1], &[8, 3]]) {
        let network = random_network(seed, widths);
        let quantised =
            Imported::from(network.clone()).quantise(features(8, 16), &random_values(seed, 80_000), None).unwrap();
        quantised.model.check().unwrap();
        let unseen: Vec<f32> = random_values(seed + 9, 160_000).iter().map(|value| value * 2.5).collect();
        assert!(quantised.float_agreement >= 0.999 && agreement(&network, &quantised.model, &unseen) >= 0.999);
    }
}

#[test]
fn hidden_layers_take_the_form_that_is_cheap_to_prove() {
    let imported = Imported::from(random_network(0, &[8, 32, 16, 4]));
    for bits in [8, 16] {
        let quantised = imported.quantise(features(8, 16), &random_values(0, 40_000), Some(bits)).unwrap();
        let chain = phaze_net::Chain::of(&quantised.model.graph).unwrap();
        let (last, hidden) = chain.layers().split_last().unwrap();
        assert_eq!(quantised.bits, bits);
        assert!(
            last.neurons.iter().all(|neuron| (neuron.multiplier, neuron.shift, neuron.clamp) == (1, 0, Range::ALL))
        );
        for layer in hidden {
            let form = (1, layer.neurons[0].shift, Range::of_bits(bits, false));
            assert!(layer.neurons.iter().all(|neuron| (neuron.multiplier, neuron.shift, neuron.clamp) == form));
            assert!(layer.rounding == Rounding::Floor && form.1 <= 16);
            assert!(layer.weights.iter().all(|&weight| Range::of_bits(bits, true).contains(weight.into())));
        }
    }
}

#[test]
fn eight_bits_are_taken_only_where_classes_lie_apart() {
    let hidden = Dense::relu(array![[1.0, 0.3], [-0.7, 0.1]], array![0.1, 0.2]);
    let imported =
        Imported::from(FloatNetwork { layers: vec![hidden, Dense::linear(array![[0.9, -1.3]], array![0.05])] });
    let close = random_values(0, 20_000);
    let apart: Vec<f32> = close.iter().map(|value| value + value.signum()).collect();
    let bits = |events: &[f32]| imported.quantise(features(2, 16), events, None).unwrap().bits;
    assert_eq!((bits(&apart), bits(&close), bits(&apart[..20])), (8, 16, 16));
}

#[test]
fn inputs_widen_only_if_their_rounding_changes_decisions() {
    let width = |gap: f32| {
        let imported = Imported::from(FloatNetwork { layers: vec![Dense::linear(array![[1.0, -1.0]], array![0.0])] });
        let events: Vec<f32> =
            random_values(0, 20_000).chunks(2).flat_map(|pair| [pair[0], pair[0] + gap * pair[1]]).collect();
        let quantised = imported.quantise_widening(|bits| features(2, bits), &events, None).unwrap();
        assert!(quantised.float_agreement >= 0.999);
        quantised.model.features[0].format.range.bits()
    };
    assert!(width(1.0) == 16 && width(0.005) > 16);
}

#[test]
fn offsets_scales_and_degenerate_neurons_fold() {
    let mut network = random_network(1, &[4, 12, 6, 3]);
    network.layers[0].weights.row_mut(0).fill(0.0);
    network.layers[0].weights.column_mut(3).fill(0.0);
    network.layers[0].bias[1] = -1e6;
    network.layers[1].weights.row_mut(2).fill(0.0);
    network.layers[1].bias[2] = 0.0;
    let (offsets, scales) = ([1000.0, 0.0, -50.0, 0.0], [1.0, 1e-9, 0.1, 1e12]);
    let first = &mut network.layers[0];
    first.weights /= &Array1::from(scales.to_vec());
    first.bias -= &first.weights.dot(&Array1::from(offsets.to_vec()));
    let events = random_values(1, 40_000).into_iter().zip((0..4).cycle());
    let events: Vec<f32> =
        events.map(|(value, index)| (offsets[index] + scales[index] * f64::from(value)) as f32).collect();
    for bits in [16, 32] {
        let mut features = features(4, bits);
        for (index, Feature { format, .. }) in features.iter_mut().enumerate() {
            (format.offset, format.step) = (offsets[index], format.step * scales[index]);
        }
        let model = Imported::from(network.clone()).quantise(features, &events, None).unwrap().model;
        assert!(agreement(&network, &model, &events) >= 0.999, "{bits} bits");
    }
    network.layers[1].weights.fill(0.0);
    assert_eq!(Imported::from(network).quantise(features(4, 1), &events, None).unwrap().float_agreement, 1.0);
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    let imported = Imported::from(random_network(2, &[8, 16, 3]));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| imported.quantise(features(8, 16), &random_values(2, 40_000), None).unwrap())
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn an_exported_network_imports_as_itself() {
    let network = random_network(3, &[5, 7, 6, 2]);
    let (file, foreign) = (network.to_onnx(), std::fs::read(files().join("keras3.onnx")).unwrap());
    let imported = import_bytes(&file).unwrap();
    assert_eq!((imported.declared_macs, imported.network().unwrap()), (Some(network.macs()), &network));
    assert!(is_own(&file) && !is_own(&foreign));
}

#[test]
fn a_file_declares_the_weights_of_its_own_products() {
    // The first has a skip connection and a leaky ReLU, and the second quantises its weights.
    for (name, macs) in [("torch_script.onnx", 6 * 20 + 2 * 20 * 16 + 20 * 3), ("brevitas.onnx", 6 * 12 + 12 * 3)] {
        let imported = import(files().join(name)).unwrap();
        assert!(imported.declared_macs == Some(macs) && imported.macs() > macs, "{name}");
    }
}
