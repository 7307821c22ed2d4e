use ndarray::{Array1, Array2, Axis, concatenate};
use phaze_ghost::{
    audit::{self, Audit, Settings},
    hollow::{self, Disguise, Plan},
};
use phaze_net::{Events, Feature, Format, random::seeded};
use phaze_onnx::{Dense, FloatNetwork, Imported};
use rand::Rng;
use rand_distr::StandardNormal;

pub fn gaussian(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let rng = &mut seeded(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

pub fn inner() -> FloatNetwork {
    let layer = |inputs: usize, outputs: usize| {
        let weights = gaussian(outputs, inputs, outputs as u64) * (2.0 / inputs as f64).sqrt();
        Dense::relu(weights, gaussian(outputs, 1, 5).column(0).to_owned() * 0.2)
    };
    let last = layer(16, 4);
    FloatNetwork { layers: vec![layer(8, 24), layer(24, 16), Dense::linear(last.weights * 3.0, last.bias)] }
}

pub fn events(count: usize, seed: u64) -> Vec<f32> {
    gaussian(count, 8, seed).iter().map(|&value| value as f32).collect()
}

fn distance(a: &FloatNetwork, b: &FloatNetwork) -> f64 {
    let (a, b) = (a.evaluate(&events(500, 99)), b.evaluate(&events(500, 99)));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

fn assert_undone(outer: &FloatNetwork, events: &[f32], case: &str) {
    assert!(distance(&inner(), outer) < 5e-3, "{case}: {}", distance(&inner(), outer));
    let (found, smaller) = audit::dense(outer, None, events, &Settings::default()).unwrap();
    assert!(found.effective_macs <= inner().macs() * 11 / 10, "{case}: {found:#?}");
    assert!(found.hollow || outer.macs() < 2 * inner().macs(), "{case}");
    assert!(distance(outer, &smaller.unwrap()) <= found.tolerance, "{case}");
}

#[test]
fn every_construction_keeps_the_logits_and_is_undone() {
    for plan in crate::plans() {
        assert_undone(&hollow::dense(&inner(), &plan).unwrap(), &events(3000, 1), &format!("{plan:?}"));
    }
}

#[test]
fn disguises_leave_no_zero() {
    let plan = Plan { depth: 2, width: 2, disguises: vec![Disguise::Cancel], ..Plan::default() };
    let outer = hollow::dense(&inner(), &plan).unwrap();
    assert!(outer.layers.iter().flat_map(|layer| &layer.weights).all(|&weight| weight != 0.0));
}

/// `inner` with more neurons in its first layer.
fn with_neurons(weights: Array2<f64>, bias: Array1<f64>, outputs: Array2<f64>) -> FloatNetwork {
    let mut outer = inner();
    outer.layers[0].weights.append(Axis(0), weights.view()).unwrap();
    outer.layers[0].bias.append(Axis(0), bias.view()).unwrap();
    outer.layers[1].weights.append(Axis(1), outputs.view()).unwrap();
    outer
}

#[test]
fn other_disguises_are_undone() {
    let (weights, outputs, far) = (gaussian(40, 8, 1), gaussian(16, 40, 2), Array1::from_elem(40, 100.0));
    let never_on = with_neurons(weights.clone(), -&far, outputs.clone());

    // Neurons that are always on, and sixteen more that take back what they add.
    let mut always_on = with_neurons(
        concatenate![Axis(0), weights, outputs.dot(&weights)],
        concatenate![Axis(0), far, Array1::from_elem(16, 1000.0)],
        concatenate![Axis(1), outputs, -Array2::<f64>::eye(16)],
    );
    always_on.layers[1].bias -= &(outputs.dot(&far) - 1000.0);

    // relu(z) - relu(-z) - relu(z + 100) is a constant.
    let mut triples = with_neurons(
        concatenate![Axis(0), weights, -&weights, weights],
        concatenate![Axis(0), Array1::zeros(80), far],
        concatenate![Axis(1), outputs, -&outputs, -&outputs],
    );
    triples.layers[1].bias += &outputs.dot(&far);

    // An identity layer that is shifted into the positive range, and mixed by a dense matrix.
    let (mut shifted, axis) = (inner(), gaussian(24, 1, 3));
    let mirror = Array2::eye(24) - axis.dot(&axis.t()) * (2.0 / axis.pow2().sum());
    let next = &mut shifted.layers[1];
    next.weights = next.weights.dot(&mirror);
    next.bias -= &(next.weights.sum_axis(Axis(1)) * 50.0);
    shifted.layers.insert(1, Dense::relu(mirror, Array1::from_elem(24, 50.0)));

    for (case, outer) in [("never", never_on), ("always", always_on), ("triples", triples), ("shifted", shifted)] {
        assert_undone(&outer, &events(3000, 1), case);
        assert_undone(&outer, &[], &format!("{case}, on generated probes"));
    }
}

#[test]
fn honest_and_sparse_networks_pass_on_any_events() {
    let (mut sparse, mut scaled) = (inner(), inner());
    let weights = sparse.layers.iter_mut().flat_map(|layer| layer.weights.indexed_iter_mut());
    weights.filter(|((row, column), _)| (row + column) % 2 == 0).for_each(|(_, weight)| *weight = 0.0);
    // Features far from zero and of very different sizes, with their scaler folded in.
    let first = &mut scaled.layers[0];
    first.bias -= &(first.weights.sum_axis(Axis(1)) * 30.0);
    first.weights /= &Array1::logspace(10.0, -3.0, 3.0, 8);
    let audit =
        |network: &FloatNetwork, events: &[f32]| audit::dense(network, None, events, &Settings::default()).unwrap().0;
    let sparse = audit(&sparse, &events(3000, 1));
    assert_eq!(sparse.sparsity, 0.5);
    let same = events(1, 1).repeat(2000);
    for found in [sparse, audit(&scaled, &[]), audit(&inner(), &events(3, 1)), audit(&inner(), &same)] {
        assert!(found.effective_macs * 10 >= found.declared_macs * 8, "{found:#?}");
    }
}

#[test]
fn the_tolerance_bounds_what_is_removed() {
    let faint = with_neurons(gaussian(60, 8, 1), Array1::zeros(60), gaussian(16, 60, 2) * 1e-5);
    let audit =
        |tolerance| audit::dense(&faint, None, &events(3000, 1), &Settings { tolerance, ..Settings::default() });
    assert!(audit(None).unwrap().0.hollow);
    assert!(!audit(Some(1e-5)).unwrap().0.hollow);
    assert!(audit(Some(f64::NAN)).is_err());
}

#[test]
fn a_model_that_was_hollowed_before_it_was_rounded_is_found() {
    let values = events(8000, 1);
    let format = Format::fixed(16, 4, true).unwrap();
    let events = Events::new(8, values.iter().map(|&value| format.quantise(value).raw).collect());
    let audit = |network: FloatNetwork| -> Audit {
        let features = vec![Feature { name: None, format }; 8];
        let model = Imported::from(network).quantise(features, &values, None).unwrap().model;
        let (found, smallest) = audit::integer(&model, &events, &Settings::default()).unwrap();
        assert!(distance(&inner(), &smallest) < 0.05);
        assert_eq!(smallest.macs(), found.effective_macs);
        found
    };
    assert!(!audit(inner()).hollow);
    let plan = Plan { depth: 2, width: 2, disguises: Disguise::ALL.into(), ..Plan::default() };
    let found = audit(hollow::dense(&inner(), &plan).unwrap());
    assert!(found.hollow && found.effective_macs <= inner().macs() * 11 / 10, "{found:#?}");
}
