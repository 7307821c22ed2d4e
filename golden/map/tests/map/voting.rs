//! Votes in integers, against the scores in floating point.

use phaze_map::{Grading, Pooling, Rule, TriggerBit, Vote, Voting};
use phaze_net::{Range, Weight, random::seeded};
use rand::Rng;

fn grades(bit: TriggerBit, width: usize, step: f64, outputs: &[i64]) -> Vec<u8> {
    let voting = Voting::new(&Rule::Bits(vec![bit]), &vec![Range::ALL; width], step).unwrap();
    voting.votes(outputs).iter().map(|vote| vote.0[0]).collect()
}

#[test]
fn a_vote_on_a_ramp_rises_by_an_equal_part_between_each_two_scores() {
    let ramp = |knots: &[f64]| TriggerBit { grading: Grading::Ramp(knots.to_vec()), ..TriggerBit::of_output("x", 0) };
    let outputs = [i64::MIN, 8, 9, 10, 11, 12, i64::MAX];
    assert_eq!(grades(ramp(&[8.0, 12.0]), 1, 1.0, &outputs), [0, 0, 63, 127, 191, 255, 255]);
    let outputs = [0, 1 << 9, 1 << 10, 1 << 30, 3 << 43, 1 << 45];
    let knots = [0.0, 1.0, (1u64 << 20) as f64, (1u64 << 35) as f64];
    assert_eq!(grades(ramp(&knots), 1, 1.0 / 1024.0, &outputs), [0, 42, 85, 170, 233, 255]);
    assert!(Voting::new(&Rule::Bits(vec![ramp(&[1.0, 1.0])]), &[Range::ALL], 1.0).is_err());
}

#[test]
fn pooled_scores_follow_those_in_floating_point_at_any_step() {
    let mut rng = seeded(1);
    let sums = [Weight::Exponential, Weight::Sigmoid, Weight::Linear].map(Pooling::Sum);
    for pooling in sums.into_iter().chain([Pooling::Highest]) {
        for (step, signal, against) in
            [(0.03, vec![0], vec![1, 2, 3]), (1e-4, vec![0, 3], vec![1, 2]), (1e-12, vec![], vec![1, 2])]
        {
            let span = if pooling == Pooling::Sum(Weight::Linear) { 0.0..1.0 } else { -6.0..6.0 };
            let outputs: Vec<i64> = (0..2000).map(|_| (rng.random_range(span.clone()) / step) as i64).collect();
            // One grade is a hundredth of a nat.
            let grading = Grading::Ramp(vec![-1.0, 1.55]);
            let bit = TriggerBit { signal, against, pooling, grading, ..TriggerBit::of_output("x", 0) };
            // The ends of a ramp are rounded to the score's unit.
            let tolerance = if bit.pooling == Pooling::Highest { 1.5 + 100.0 * step } else { 1.5 };
            for (outputs, grade) in outputs.chunks(4).zip(grades(bit.clone(), 4, step, &outputs)) {
                let expected = (100.0 * (bit.score(outputs, step) + 1.0)).clamp(0.0, 255.0);
                assert!((f64::from(grade) - expected).abs() < tolerance, "{bit:?} at {step}: {grade} for {expected}");
            }
        }
    }
}

#[test]
fn the_graph_gives_the_rules_own_decision_where_no_classes_are_pooled() {
    let mut rng = seeded(2);
    let cut = |threshold, grading| TriggerBit { against: vec![1], threshold, grading, ..TriggerBit::of_output("x", 2) };
    let bits = Rule::Bits(vec![cut(0.3, Grading::Step), cut(-0.7, Grading::Float), cut(1e300, Grading::Step)]);
    for rule in [Rule::highest_logit(3), bits] {
        for range in [Range::new(-9, 9), Range::ALL] {
            let graph = rule.voting(&[range; 3], 0.1).unwrap();
            for _ in 0..500 {
                let outputs = [(); 3].map(|()| rng.random_range(-9..=9));
                let grades = graph.evaluate(&Voting::limbs(&[range; 3], &outputs));
                assert_eq!(
                    grades,
                    Vote::from(rule.decide(&outputs, 0.1)).0[..3].iter().map(|&g| g.into()).collect::<Vec<i64>>()
                );
            }
        }
    }
}

#[test]
fn a_bit_of_format_1_that_pools_classes_still_votes_but_has_no_graph() {
    let bit = TriggerBit { against: vec![1, 2], grading: Grading::Float, ..TriggerBit::of_output("x", 0) };
    assert!(Rule::Bits(vec![bit.clone()]).voting(&[Range::ALL; 3], 1.0).unwrap_err().to_string().contains("retune"));
    assert_eq!(grades(bit, 3, 1e-9, &[693_147_180, 0, 0, 693_147_181, 0, 0]), [0, 1]);
}
