//! What holds for both kinds of neuron, and which kind a job gets.

use phaze_map::Rule;
use phaze_net::{Events, packing};
use phaze_settings::{Config, Engine, Student};
use phaze_train::{Error, check};

use crate::toy::*;

fn quick(config: Config) -> Config {
    Config { early_exit: Student { steps: Some(200), ..config.early_exit.clone() }, ..config }
}

#[test]
fn scales_and_offsets_of_the_features_make_no_difference() {
    let mixed: Units = |index, value| value * [4e6, 400.0, 40.0, 1.0][index] + [0.0, -5e6, 1e4, 7.0][index];
    for (config, units) in itertools::iproduct!([relus(), tables()].map(unguarded), [PLAIN, mixed]) {
        let build = Toy::classes(1, 8000, units);
        let early_exit = build.train(&config).unwrap();
        let agreement = build.map(&early_exit, Rule::highest_logit(3)).agreement(&Toy::classes(2, 8000, units));
        assert!(agreement > 0.97, "{agreement} with {:?}", config.early_exit);
    }
}

#[test]
fn events_that_break_a_correlation_miss_only_with_a_guard() {
    let (build, fresh) = (Toy::classes(1, 8000, PLAIN), Toy::classes(2, 4000, PLAIN).events);
    let broken = Events::new(4, fresh.rows().flat_map(|event| [event[0], event[1], -event[2], event[3]]).collect());
    for config in [relus(), tables()] {
        let (guarded, plain) = (build.train(&config).unwrap(), build.train(&unguarded(config)).unwrap());
        let [guarded, plain] = [&guarded, &plain].map(|early_exit| build.map(early_exit, Rule::highest_logit(3)));
        let misses = [guarded.misses(&fresh), guarded.misses(&broken), plain.misses(&broken)];
        assert!(misses[0] < 0.002 && misses[1] > 0.6 && misses[2] < misses[1] / 2.0, "{misses:?}");
    }
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let build = Toy::classes(1, 6000, PLAIN);
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| [relus(), config(Student::default())].map(|config| build.train(&quick(config)).unwrap()))
    };
    assert_eq!(with(1), with(3));
}

#[test]
fn constant_events_and_logits_train_without_a_panic() {
    let constant = Toy::new(1, 100, |_, _| 5.0, |_, _| vec![1.0; 3]);
    for config in [relus(), tables()].map(quick) {
        let early_exit = constant.train(&config).unwrap();
        assert_eq!(constant.map(&early_exit, Rule::highest_logit(3)).agreement(&constant), 1.0);
        assert!(matches!(Toy::classes(1, 5, PLAIN).train(&config), Err(Error::TooFewEvents(5))));
    }
}

#[test]
fn the_settings_the_engine_and_the_slot_select_the_neurons() {
    let build = Toy::classes(1, 500, PLAIN);
    let gets_tables = |config: Config| has_tables(&build.train(&quick(config)).unwrap());
    let tight = Config { max_latency: Some(4), ..config(Student::default()) };
    assert!(gets_tables(tight.clone()) && gets_tables(Config { fingerprint: Engine::Estrin, ..tables() }));
    assert!(!gets_tables(Config { fingerprint: Engine::Estrin, ..tight.clone() }));
    assert!(!gets_tables(Config {
        early_exit: Student { adder_depth: Some(vec![2, 2]), ..Student::default() },
        ..tight
    }));
    // So few events cannot show that tables are as good.
    assert!(!gets_tables(config(Student::default())));
    let both = check(&Student { tables: Some(4), ..relus().early_exit }).unwrap_err();
    assert!(both.to_string().contains("only one kind"));
}

#[test]
fn a_task_gets_the_neurons_that_do_it_better() {
    let config = unguarded(config(Student { steps: Some(3000), code_bits: Some(8), ..Student::default() }));
    // Tables draw stripes at no cost, but their few bits cannot tell sixteen sectors apart.
    let stripes = Toy::new(1, 8000, PLAIN, |a, b| vec![3.0 * (9.0 * a).sin() + 2.0 * (5.0 * b).cos()]);
    let towards = |a: f32, b: f32, angle: f32| 30.0 * (a * angle.cos() + b * angle.sin());
    let sectors = Toy::new(1, 8000, PLAIN, |a, b| (0..16).map(|class| towards(a, b, class as f32 * 0.39)).collect());
    assert!(has_tables(&stripes.train(&config).unwrap()));
    assert!(!has_tables(&sectors.train(&config).unwrap()));
}

#[test]
fn no_code_is_wider_than_it_may_be() {
    let limits = [6, 8, 12];
    for config in [relus(), tables()].map(quick) {
        let trained = Toy::classes(1, 4000, PLAIN).with_job(&config, |job| job.train_each(&limits.map(Some), &|_| ()));
        let widths: Vec<_> = trained.unwrap().iter().map(|exit| packing::width(exit.graph.outputs()) as u32).collect();
        assert!(widths.iter().zip(limits).all(|(&width, limit)| width <= limit), "{widths:?}");
    }
}

#[test]
fn a_plain_head_decides_much_as_the_teacher_does() {
    let (build, fresh, rule) = (Toy::classes(1, 4000, PLAIN), Toy::classes(2, 2000, PLAIN), Rule::highest_logit(3));
    for config in [relus(), tables()].map(unguarded) {
        let early_exit = build.train(&config).unwrap();
        let head = build.with_job(&config, |job| job.plain_head(&early_exit, &fresh.events)).unwrap();
        let same = |(own, wanted)| rule.decide(own, STEP) == rule.decide(wanted, STEP);
        let agreement = share(head.chunks(3).zip(fresh.rows()).map(same));
        assert!(agreement > 0.9, "{agreement}");
    }
}
