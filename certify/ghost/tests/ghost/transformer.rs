use ndarray::{Array1, Array2, Axis, concatenate};
use phaze_ghost::{
    audit,
    hollow::{self, Disguise, Plan},
};
use phaze_net::random::seeded;
use phaze_transformer::{Block, Family, Linear, Shape, Transformer};

pub fn inner(family: Family, tied: bool) -> Transformer {
    let groups = if family == Family::Llama { 1 } else { 3 };
    let shape = Shape { blocks: 2, width: 12, heads: 3, groups, head_width: 4, neurons: 21 };
    Transformer::random(&mut seeded(1), family, shape, 40, tied)
}

fn distance(a: &Transformer, b: &Transformer) -> f32 {
    let tokens = Array2::from_shape_fn((2, 30), |(row, place)| ((row + 3) * place * place % 40) as u32);
    (a.logits(tokens.view()) - b.logits(tokens.view()))
        .fold(0.0, |most, error| if error.abs() < most { most } else { error.abs() })
}

/// The audit finds a model no larger than `inner`, and the folder that holds it gives the same logits.
fn assert_undone(inner: &Transformer, outer: &Transformer, case: &str) {
    assert!(distance(inner, outer) < 1e-3, "{case}: {}", distance(inner, outer));
    let (found, smaller) = audit::transformer(outer, None, &Default::default()).unwrap();
    assert!(found.effective_macs <= inner.macs(), "{case}: {found:#?}");
    assert!(found.hollow || outer.macs() < 2 * inner.macs(), "{case}");
    let folder = tempfile::tempdir().unwrap();
    smaller.unwrap().save(folder.path()).unwrap();
    let smaller = Transformer::load(folder.path()).unwrap();
    assert_eq!(smaller.macs(), found.effective_macs);
    assert!(distance(inner, &smaller) < 2e-3, "{case}: {}", distance(inner, &smaller));
}

#[test]
fn every_construction_keeps_the_logits_and_is_undone() {
    for family in [Family::Gpt2, Family::Llama] {
        for (index, plan) in crate::plans().iter().enumerate() {
            let inner = inner(family, (index + index / 4) % 2 == 0);
            let outer = hollow::transformer(inner.clone(), plan).unwrap();
            assert_eq!(outer.decoder.is_some(), inner.decoder.is_some() || plan.disguises.contains(&Disguise::Rotate));
            assert_undone(&inner, &outer, &format!("{family:?} {plan:?}"));
        }
    }
}

#[test]
fn honest_models_pass() {
    for family in [Family::Gpt2, Family::Llama] {
        let (found, smaller) = audit::transformer(&inner(family, true), None, &Default::default()).unwrap();
        assert!(!found.hollow && smaller.is_none(), "{found:#?}");
    }
}

#[test]
fn blocks_that_undo_each_other_go() {
    let (inner, mut outer) = (inner(Family::Gpt2, true), inner(Family::Gpt2, true));
    let push = Array1::linspace(-2.0, 3.0, 12);
    let mut ghost = Block::identity(Family::Gpt2, inner.shape());
    ghost.feed_forward.output.bias = push.clone();
    outer.tables().last().unwrap().scaled_add(-1.0, &push);
    outer.blocks.insert(0, ghost.clone());
    outer.blocks[1].feed_forward.output.bias -= &push;
    outer.blocks.insert(2, ghost);
    assert_undone(&inner, &outer, "moved biases");
}

#[test]
fn wider_heads_are_narrowed() {
    let inner = inner(Family::Gpt2, true);
    let mut outer = hollow::transformer(inner.clone(), &Plan { width: 2, ..Plan::default() }).unwrap();
    // Each head joins its copy, which doubles the scores where the wider head divides by root two more.
    let order: Vec<usize> = (0..24).map(|unit| unit / 8 * 4 + unit % 4 + unit % 8 / 4 * 12).collect();
    for attention in outer.blocks.iter_mut().map(|block| &mut block.attention) {
        for linear in [&mut attention.query, &mut attention.key, &mut attention.value] {
            *linear = linear.select(&order);
        }
        attention.query.weights /= 2f32.sqrt();
        attention.query.bias /= 2f32.sqrt();
        attention.output.weights = attention.output.weights.select(Axis(1), &order);
    }
    outer.head_width = 8;
    assert_undone(&inner, &outer, "wide heads");
}

#[test]
fn gated_neurons_with_split_factors_are_joined() {
    let (inner, mut outer) = (inner(Family::Llama, true), inner(Family::Llama, true));
    let twice: Vec<usize> = (0..42).map(|neuron| neuron % 21).collect();
    for layer in outer.blocks.iter_mut().map(|block| &mut block.feed_forward) {
        let (whole, part) = (layer.factors.take().unwrap().weights, layer.sums.weights.sin());
        layer.factors = Some(Linear { weights: concatenate![Axis(0), &whole - &part, part], bias: Array1::zeros(42) });
        layer.sums = layer.sums.select(&twice);
        layer.output.weights = layer.output.weights.select(Axis(1), &twice);
    }
    assert_undone(&inner, &outer, "split factors");
}

#[test]
fn bad_tokens_and_huge_plans_are_refused() {
    let inner = inner(Family::Gpt2, true);
    let refusal =
        |tokens: Array2<u32>| audit::transformer(&inner, Some(tokens.view()), &Default::default()).unwrap_err();
    assert!(refusal(Array2::from_elem((4, 4), 40)).to_string().contains("token 40"));
    assert!(refusal(Array2::zeros((4, 1))).to_string().contains("one token"));
    let huge = Plan { depth: 64, pad: 64, width: 64, ..Plan::default() };
    assert!(hollow::transformer(inner, &huge).unwrap_err().to_string().contains("the limit is"));
}
