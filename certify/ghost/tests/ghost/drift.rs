//! Hollow models whose copies drift apart, since random shares amplify their rounding.

use ndarray::{Array1, Array2};
use phaze_ghost::{
    audit,
    hollow::{self, Disguise, Plan},
};
use phaze_net::random::seeded;
use phaze_onnx::{Dense, FloatNetwork};
use phaze_transformer::{Family, Shape, Transformer};

use crate::dense::{events, gaussian};

/// The outer model with the largest shares that `make` accepts, to within a factor of 1.2.
fn at_the_brink<Model>(plan: &Plan, make: impl Fn(&Plan) -> anyhow::Result<Model>) -> Model {
    let sizes = std::iter::successors(Some(0.5), |size| Some(size * 1.2));
    let made = sizes.map(|shares| make(&Plan { shares, ..plan.clone() }));
    made.map_while(|made| made.inspect_err(|error| assert!(error.to_string().contains("smaller shares"))).ok())
        .last()
        .unwrap()
}

fn plans() -> [Plan; 3] {
    let plan =
        |depth, width, disguises: &[Disguise]| Plan { depth, width, disguises: disguises.into(), ..Plan::default() };
    [plan(1, 2, &[Disguise::Permute]), plan(1, 3, &[Disguise::Rotate]), plan(2, 2, &Disguise::ALL)]
}

#[test]
fn transformers_are_undone_as_long_as_they_work() {
    let tokens = Array2::from_shape_fn((1, 60), |(_, place)| (place * place % 200) as u32);
    for (family, groups) in [(Family::Gpt2, 4), (Family::Llama, 2)] {
        let shape = Shape { blocks: 5, width: 16, heads: 4, groups, head_width: 4, neurons: 40 };
        let inner = Transformer::random(&mut seeded(2), family, shape, 200, true);
        for plan in plans() {
            let outer = at_the_brink(&plan, |plan| hollow::transformer(inner.clone(), plan));
            let (found, smaller) = audit::transformer(&outer, None, &Default::default()).unwrap();
            assert!(found.hollow && found.effective_macs <= inner.macs() * 11 / 10, "{family:?} {plan:?}: {found:#?}");
            let error = |model: &Transformer| (model.logits(tokens.view()) - inner.logits(tokens.view())).pow2().sum();
            assert!(10.0 * error(&smaller.unwrap()) < error(&outer), "{family:?} {plan:?}");
        }
    }
}

#[test]
fn deep_dense_networks_are_undone_as_long_as_they_work() {
    let layer = |inputs: usize, seed| gaussian(24, inputs, seed) * (2.0 / inputs as f64).sqrt();
    let hidden = (0..8).map(|index| Dense::relu(layer(if index == 0 { 8 } else { 24 }, index), Array1::zeros(24)));
    let inner = FloatNetwork { layers: hidden.chain([Dense::linear(gaussian(4, 24, 9), Array1::zeros(4))]).collect() };
    for plan in plans() {
        let outer = at_the_brink(&plan, |plan| hollow::dense(&inner, plan));
        let found = audit::dense(&outer, None, &events(3000, 1), &Default::default()).unwrap().0;
        assert!(found.hollow && found.effective_macs <= inner.macs() * 11 / 10, "{plan:?}: {found:#?}");
    }
}

#[test]
fn shares_need_copies() {
    let refusal = |plan| hollow::dense(&crate::dense::inner(), &plan).unwrap_err().to_string();
    assert!(refusal(Plan { depth: 2, shares: 1.0, ..Plan::default() }).contains("width"));
    assert!(refusal(Plan { width: 2, shares: f64::NAN, ..Plan::default() }).contains("0 to"));
}
