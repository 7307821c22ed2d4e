//! Teachers that give labels or a score, and trigger bits that were asked for.

use phaze_map::{Rule, TriggerBit};
use phaze_net::{Link, Meaning};
use phaze_points::default_rule;

use crate::toy::*;

/// The bit that passes one in so many of the events of `toy`, by `signal` against the other outputs.
fn one_in(count: usize, toy: &Toy, signal: usize, against: &[usize]) -> TriggerBit {
    let bit = TriggerBit { against: against.to_vec(), ..TriggerBit::of_output("rare", signal) };
    let mut scores: Vec<f64> = toy.rows().map(|outputs| bit.score(outputs, STEP)).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    TriggerBit { threshold: scores[scores.len() / count], ..bit }
}

#[test]
fn the_code_tells_each_of_several_labels() {
    // The first label's logit is always the highest, so a code of the winner would tell nothing.
    let labels = |seed| Toy {
        meaning: Meaning::Labels(Link::Sigmoid),
        ..Toy::new(seed, 8000, PLAIN, |a, b| vec![4.0 * a + 2.0, 4.0 * a - 1.0, 4.0 * a.min(b) - 0.5])
    };
    for config in [relus(), tables()].map(unguarded) {
        let (build, rule) = (labels(1), default_rule(Meaning::Labels(Link::Sigmoid), 3, &[]).unwrap());
        let agreement = build.map(&build.train(&config).unwrap(), rule).agreement(&labels(2));
        assert!(agreement > 0.96, "{agreement}");
    }
}

#[test]
fn a_score_can_be_cut_far_out_in_its_tail_whatever_its_units() {
    let scores = |seed, unit: f32| Toy {
        meaning: Meaning::Score(Link::Identity),
        ..Toy::new(seed, 20_000, PLAIN, |a, b| vec![unit * (3.0 * (a + 0.5 * b).abs()).exp()])
    };
    for (config, unit) in [relus(), tables()].map(unguarded).into_iter().zip([1e3, 1e-2]) {
        let (build, fresh) = (scores(1, unit), scores(2, unit));
        let early_exit = build.train(&config).unwrap();
        for (count, least) in [(100, 0.7), (1000, 0.5)] {
            let map = build.map(&early_exit, Rule::Bits(vec![one_in(count, &build, 0, &[])]));
            let overlap = map.agreement_where(&fresh, |decision| decision.has(0));
            assert!(
                overlap > least && map.agreement(&fresh) > 1.0 - 0.8 / count as f64,
                "{overlap} at 1 in {count} in {unit}s"
            );
        }
    }
}

#[test]
fn a_bit_that_was_asked_for_is_resolved_even_among_the_losers() {
    // Its score is the difference of two classes that never win.
    let toy = |seed| Toy::new(seed, 8000, PLAIN, |a, b| vec![5.0 * a, -5.0 * a, 2.0 * b - 20.0, -2.0 * b - 20.0]);
    let (mut build, config) = (toy(1), unguarded(tables()));
    build.bits = vec![one_in(50, &build, 2, &[3])];
    let early_exit = build.train(&config).unwrap();
    let overlap =
        build.map(&early_exit, Rule::Bits(build.bits.clone())).agreement_where(&toy(2), |decision| decision.has(0));
    assert!(overlap > 0.85, "{overlap}");
}
