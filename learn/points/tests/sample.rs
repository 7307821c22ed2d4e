//! The split of a sample whose events repeat.

use std::collections::HashSet;

use itertools::Itertools;
use phaze_net::{Events, Meaning, Range, random};
use phaze_points::{Outputs, Sample};
use phaze_settings::Config;
use rand::seq::SliceRandom;

/// The random events at these `rows` of a list of them, of which the first so many were `built` from.
fn sample(rows: &[usize], labels: Option<Vec<u32>>, weights: Option<Vec<f64>>, built: usize) -> Sample {
    let events = random::events(&mut random::seeded(1), &[Range::of_bits(16, true); 4], 3000);
    let different = events.rows().unique().flatten().copied().collect();
    of(Events::new(4, different).select(rows.iter().copied()), labels, weights, built)
}

fn of(events: Events, labels: Option<Vec<u32>>, weights: Option<Vec<f64>>, built: usize) -> Sample {
    let outputs = Outputs::new(vec![0; events.len()], 1, 1.0, Meaning::of_logits(1));
    let mut sample = Sample::new(events, outputs, labels, weights, &Config::default());
    sample.split(built, &Config::default());
    sample
}

fn plain(rows: &[usize]) -> Sample {
    sample(rows, None, None, rows.len())
}

fn total(sample: &Sample, events: impl Iterator<Item = usize>) -> f64 {
    events.map(|event| sample.weight(event)).sum()
}

#[test]
fn events_without_copies_are_split_as_stored_triggers_were() {
    let mut order = (0..1000u32).collect_vec();
    order.shuffle(&mut random::seeded(Config::default().seed));
    let sample = plain(&(0..1000).collect_vec());
    assert!(sample.held().chain(sample.fit()).eq(order.into_iter().map(|event| event as usize)));
    assert_eq!((sample.held().len(), sample.different_held(), sample.counted()), (200, 200, 1000));
}

#[test]
fn an_event_and_its_copies_fall_on_one_side_count_once_and_all_vote() {
    for different in [50, 2000] {
        let rows = (0..60 * different).map(|row| row % different).collect_vec();
        let sample = plain(&rows);
        let held: HashSet<usize> = sample.held_voters().map(|event| rows[event]).collect();
        assert!(sample.fit_voters().all(|event| !held.contains(&rows[event])));
        assert_eq!([held.len(), sample.held().len(), sample.different_held()], [different / 5; 3]);
        assert!(sample.fit().map(|event| rows[event]).all_unique());
        assert!(sample.fit().all(|event| sample.weight(event) == 60.0 && sample.copies(event) == 60));
        assert!(sample.held_voters().chain(sample.fit_voters()).sorted().eq(0..rows.len()));
    }
}

#[test]
fn events_with_many_copies_are_held_out_no_more_often_than_others() {
    let rows = (0..2000).chain((0..50_000).map(|row| row % 1000)).collect_vec();
    let sample = plain(&rows);
    let oversampled = sample.held().filter(|&event| rows[event] < 1000).count();
    assert!((170..=230).contains(&oversampled), "{oversampled} of 400");
}

#[test]
fn each_label_keeps_the_weight_of_its_copies() {
    let rows = (0..3000).map(|row| row % 500).collect_vec();
    let labels = (0..3000).map(|row| u32::from(row >= 2000)).collect_vec();
    let weights = (0..3000).map(|row| f64::from(row % 7) - 1.0).collect_vec();
    let sample = sample(&rows, Some(labels.clone()), Some(weights.clone()), rows.len());
    for label in [0, 1] {
        let wanted: f64 = weights.iter().zip(&labels).filter(|own| *own.1 == label).map(|own| own.0).sum();
        let counted = sample.held().chain(sample.fit()).filter(|&event| labels[event] == label);
        assert_eq!(total(&sample, counted), wanted);
    }
    // `retune` may be given labels that `build` was not.
    assert!(sample.held_voters().sorted().eq(plain(&rows).held_voters().sorted()));
    assert_eq!(sample.different_held(), 100);
}

#[test]
fn added_events_leave_the_split_alone_and_their_copies_of_held_out_ones_are_held_out() {
    let rows = (0..1000).chain(0..300).chain((0..2000).rev()).chain([7; 900]).collect_vec();
    let (built, grown) = (plain(&rows[..1300]), sample(&rows, None, None, 1300));
    assert!(grown.held().eq(built.held()));
    let held: HashSet<usize> = built.held().map(|event| rows[event]).collect();
    assert!(grown.fit_voters().all(|event| !held.contains(&rows[event])));
    assert_eq!((grown.counted(), total(&grown, 0..rows.len())), (2000, rows.len() as f64));
}

#[test]
fn an_event_that_fills_half_of_the_sample_fills_half_of_either_side() {
    let rows = (0..4000).map(|row| if row % 2 == 0 { 0 } else { 1 + row / 2 }).collect_vec();
    let sample = plain(&rows);
    for side in [sample.held().collect_vec(), sample.fit().collect_vec()] {
        let empty = total(&sample, side.iter().copied().filter(|&event| rows[event] == 0));
        assert!((empty / total(&sample, side.into_iter()) - 0.5).abs() < 0.05);
    }
    assert_eq!(sample.different_held(), 1 + sample.held().filter(|&event| rows[event] != 0).count());
}

#[test]
fn events_with_few_possible_values_are_seen_on_both_sides_as_new_ones_will_be() {
    let values = (0..4000).flat_map(|event| [256 * (event % 4), event / 4 % 8 - 3]).collect();
    let sample = of(Events::new(2, values), None, None, 4000);
    assert_eq!((sample.held().len(), sample.different_held()), (800, 32));
    assert_eq!(sample.fit().map(|event| sample.events.row(event)).unique().count(), 32);
}
