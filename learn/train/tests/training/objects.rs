//! Students that pool over lists of objects.

use phaze_map::Rule;
use phaze_net::{EarlyExit, Events, Feature, Format, Meaning, random};
use phaze_settings::{Collection, Config, Student};
use phaze_train::{Error, Job};
use rand::Rng;

use crate::toy::*;

const OBJECTS: usize = 6;

/// Events of jets with a pT and an angle each, and then a pile-up. The teacher weighs their width against the pile-up.
/// Later jets are written in finer steps.
fn jets(seed: u64, count: usize) -> Toy {
    let (mut rng, mut values, mut outputs) = (random::seeded(seed), Vec::new(), Vec::new());
    for _ in 0..count {
        let (pile_up, mut width) = (rng.random_range(0..100), 0.0);
        for object in 0..OBJECTS {
            let (pt, angle) = (rng.random_range(2.0..6.0f64).exp(), rng.random_range(-1.0..1.0));
            values.extend([(pt * f64::from(1 << (object / 3))) as i32, (200.0 * angle) as i32]);
            width += pt * angle * angle;
        }
        values.push(pile_up);
        outputs.push((0.05 * (width - 100.0 - 2.0 * f64::from(pile_up)) / STEP) as i64);
    }
    Toy { events: Events::new(2 * OBJECTS + 1, values), outputs, meaning: Meaning::of_logits(1), bits: Vec::new() }
}

fn train(toy: &Toy, early_exit: Student) -> Result<EarlyExit, Error> {
    let feature = |name: String, integer_bits| Feature {
        name: Some(name),
        format: Format::fixed(16, integer_bits, true).unwrap(),
    };
    let jet = |object| {
        [feature(format!("Jet_pt[{object}]"), 16 - object as i32 / 3), feature(format!("Jet_eta[{object}]"), 9)]
    };
    let features: Vec<Feature> = (0..OBJECTS).flat_map(jet).chain([feature("pile_up".into(), 16)]).collect();
    let config = Config { miss_rate: 0.01, ..config(Student { guard: Some(vec![]), steps: Some(2500), ..early_exit }) };
    toy.with_job(&config, |job| Job { features: &features, shape: &[features.len()], ..*job }.train(&|_| ()))
}

fn is_pooled(early_exit: &EarlyExit) -> bool {
    early_exit.graph.nodes().iter().any(|node| node.name == "pooled")
}

#[test]
fn lists_are_pooled_unasked_where_that_does_better() {
    let (build, fresh) = (jets(1, 9000), jets(2, 4000));
    let early_exit = train(&build, Student::default()).unwrap();
    let agreement = build.map(&early_exit, Rule::highest_logit(1)).agreement(&fresh);
    assert!(is_pooled(&early_exit) && agreement > 0.94, "{agreement}");
    let event = fresh.events.row(0);
    let swapped = [&event[2..4], &event[..2], &event[4..]].concat();
    assert_eq!(early_exit.graph.evaluate(event), early_exit.graph.evaluate(&swapped));
}

#[test]
fn lists_whose_order_matters_are_not() {
    let mut build = jets(1, 9000);
    build.outputs = build.events.rows().map(|event| i64::from(event[1] - event[3]) * 50_000).collect();
    assert!(!is_pooled(&train(&build, Student::default()).unwrap()));
}

#[test]
fn each_collection_gets_its_own_sums() {
    let placed = |first| Collection::Placed { first, objects: 3, features: 2 };
    let (build, collections) = (jets(1, 7000), Some(vec![placed(0), placed(6)]));
    let early_exit = train(&build, Student { collections, object_tables: Some(2), ..Student::default() }).unwrap();
    let pooled = early_exit.graph.nodes().iter().rfind(|node| node.name == "pooled").unwrap();
    assert_eq!(pooled.columns[7..], ["pooled7", "pile_up"]);
    assert!(build.map(&early_exit, Rule::highest_logit(1)).agreement(&jets(2, 2000)) > 0.9);
}

#[test]
fn a_collection_that_the_inputs_do_not_hold_is_refused() {
    let named = |lists: &[&str]| Collection::Named(lists.iter().map(|&list| list.into()).collect());
    let cases = [
        (vec![named(&["Jet_pt", "Jet_phi"])], "Jet_phi"),
        (vec![named(&[])], "not all lists"),
        (vec![Collection::Placed { first: 2, objects: usize::MAX, features: 2 }], "there are 13 inputs"),
        (vec![named(&["Jet_pt", "Jet_eta"]), named(&["Jet_pt"])], "twice"),
    ];
    for (collections, cause) in cases {
        let error = train(&jets(1, 100), Student { collections: Some(collections), ..Student::default() }).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
