//! Early exits trained on a small task whose features are strongly correlated.

use std::collections::{BTreeMap, BTreeSet};

use phaze_net::{EarlyExit, Events, Range, random, signed_digits};
use phaze_train::{Error, Job, Settings, head_layers};
use rand::Rng;

const INPUTS: [Range; 4] = [Range::of_bits(24, true); 4];

/// Events of two free values, and logits that need both; each feature has its own scale and offset.
fn sample(seed: u64, count: usize, scales: [(f32, f32); 4]) -> (Events, Vec<f32>) {
    let mut rng = random::seeded(seed);
    let (mut values, mut logits) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let [a, b, noise]: [f32; 3] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
        let features = [a, a + 0.3 * b, a - b + 0.02 * noise, 0.0];
        values.extend(features.iter().zip(scales).map(|(feature, (scale, offset))| (feature * scale + offset) as i32));
        logits.extend([6.0 * a.abs() - 3.0, 4.0 * b, -4.0 * b]);
    }
    (Events::new(4, values), logits)
}

fn settings() -> Settings {
    Settings {
        hidden: Some(vec![8]),
        guard: Some(vec![6]),
        adder_depth: Some(vec![3, 4]),
        steps: Some(6000),
        ..Settings::default()
    }
}

fn train((events, logits): &(Events, Vec<f32>), miss_rate: f64, settings: &Settings) -> Result<EarlyExit, Error> {
    Job { inputs: &INPUTS, trunk: &[], events, logits, voters: events.len(), miss_rate, seed: 3 }
        .train(settings, &|_| ())
}

fn codes(early_exit: &EarlyExit, events: &Events) -> Vec<Vec<i64>> {
    events.rows().map(|event| early_exit.graph.evaluate(event)).collect()
}

/// The share of events whose class is the commonest of their code.
fn purity(early_exit: &EarlyExit, (events, logits): &(Events, Vec<f32>)) -> f64 {
    let mut votes: BTreeMap<Vec<i64>, [usize; 3]> = BTreeMap::new();
    for (code, logits) in codes(early_exit, events).into_iter().zip(logits.chunks(3)) {
        votes.entry(code).or_default()[(0..3).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap()] += 1;
    }
    votes.values().map(|votes| votes.iter().max().unwrap()).sum::<usize>() as f64 / events.len() as f64
}

const PLAIN: [(f32, f32); 4] = [(1000.0, 0.0); 4];

#[test]
fn scales_and_offsets_of_the_features_make_no_difference() {
    for scales in [PLAIN, [(4e6, 0.0), (400.0, -5e6), (40.0, 1e4), (1.0, 7.0)]] {
        let early_exit = train(&sample(1, 8000, scales), 0.001, &settings()).unwrap();
        let purity = purity(&early_exit, &sample(2, 8000, scales));
        assert!(purity > 0.97, "{purity} with {scales:?}");
    }
}

#[test]
fn no_neuron_has_more_terms_than_its_adder_depth_allows() {
    let early_exit = train(&sample(1, 2000, PLAIN), 0.001, &settings()).unwrap();
    let layers = head_layers(&early_exit);
    assert_eq!(layers.len(), 3);
    for (layer, most) in layers[1..].iter().zip([7, 15]) {
        assert!(
            layer.rows().all(|(_, row)| row.iter().flat_map(|&weight| signed_digits(weight.into())).count() <= most)
        );
    }
}

#[test]
fn events_that_break_a_correlation_get_new_codes_only_with_a_guard() {
    let (build, (fresh, _)) = (sample(1, 8000, PLAIN), sample(2, 2000, PLAIN));
    let broken = Events::new(4, fresh.rows().flat_map(|event| [event[0], event[1], -event[2], event[3]]).collect());
    let unseen = |settings: Settings, events: &Events| {
        let early_exit = train(&build, 0.001, &settings).unwrap();
        let known: BTreeSet<_> = codes(&early_exit, &build.0).into_iter().collect();
        codes(&early_exit, events).iter().filter(|code| !known.contains(*code)).count() as f64 / events.len() as f64
    };
    assert!(unseen(settings(), &fresh) < 0.005);
    assert!(unseen(settings(), &broken) > 0.6);
    assert!(unseen(Settings { guard: Some(vec![]), ..settings() }, &broken) < 0.2);
}

#[test]
fn a_looser_miss_budget_gives_a_finer_code() {
    let build = sample(1, 3000, PLAIN);
    let entries = |budget| {
        codes(&train(&build, budget, &settings()).unwrap(), &build.0).into_iter().collect::<BTreeSet<_>>().len()
    };
    assert!(entries(0.05) > entries(0.00001) * 3 / 2);
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let (build, settings) = (sample(1, 500, PLAIN), Settings { steps: Some(300), ..settings() });
    let with = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| train(&build, 0.01, &settings).unwrap())
    };
    assert_eq!(with(1), with(3));
}

#[test]
fn constant_events_and_logits_train_without_a_panic() {
    let constant = (Events::new(4, vec![5; 400]), vec![1.0; 300]);
    let early_exit = train(&constant, 0.01, &Settings { steps: Some(300), ..settings() }).unwrap();
    assert_eq!(purity(&early_exit, &constant), 1.0);
    assert!(matches!(train(&sample(1, 5, PLAIN), 0.01, &settings()), Err(Error::TooFewEvents(5))));
}
