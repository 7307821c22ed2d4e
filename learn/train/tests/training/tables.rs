//! Table neurons and their learned code.

use phaze_map::Rule;
use phaze_net::{EarlyExit, Events, Role, graph::Op};
use phaze_settings::{Config, Student};

use crate::toy::*;

/// Whether an address is clamped. Tables that are read without a clamp start at zero.
fn saturates(early_exit: &EarlyExit) -> bool {
    early_exit.graph.nodes().iter().any(|node| matches!(node.op, Op::Table { first: ..0, .. }))
}

/// Ordinary events, moved so far along the first free value that no table holds them.
fn far_out(distance: i32) -> Events {
    let events = Toy::classes(2, 500, PLAIN).events;
    Events::new(4, events.rows().flat_map(|x| [x[0] + distance, x[1] + distance, x[2] + distance, x[3]]).collect())
}

#[test]
fn ridges_keep_their_terms_and_words_fit_a_block_ram() {
    let early_exit = Toy::classes(1, 4000, PLAIN).train(&tables()).unwrap();
    let terms = most_terms(&early_exit);
    assert!(terms.len() == 2 && terms.iter().all(|&terms| terms <= 4), "{terms:?}");
    assert_eq!(early_exit.roles, [Role::Axis, Role::Axis, Role::Axis, Role::Guard]);
    for (index, node) in early_exit.graph.nodes().iter().enumerate() {
        let ranges = &early_exit.graph.tensor(phaze_net::graph::Value(index)).ranges;
        if let Op::Table { entries, .. } = node.op {
            assert!(entries == 512 && ranges.iter().map(|field| field.bits()).sum::<u32>() <= 35);
        }
    }
}

#[test]
fn a_new_map_alone_follows_a_teacher_whose_biases_moved() {
    let early_exit = Toy::classes(1, 8000, PLAIN).train(&unguarded(tables())).unwrap();
    let moved = |seed| Toy::new(seed, 8000, PLAIN, |a, b| vec![6.0 * a.abs() - 2.0, 4.0 * b - 0.5, -4.0 * b]);
    let agreement = moved(1).map(&early_exit, Rule::highest_logit(3)).agreement(&moved(2));
    assert!(agreement > 0.95, "{agreement}");
}

#[test]
fn an_address_that_wraps_misses_even_without_a_guard() {
    let build = Toy::classes(1, 4000, PLAIN);
    let early_exit = build.train(&unguarded(tables())).unwrap();
    let map = build.map(&early_exit, Rule::highest_logit(3));
    assert!(!saturates(&early_exit));
    for distance in [20_000, -32_768, 1 << 16, 1 << 22] {
        assert_eq!(map.misses(&far_out(distance)), 1.0, "at {distance}");
    }
}

#[test]
fn tables_that_saturate_give_one_code_however_far_out_an_event_is() {
    let early_exit = Student { saturate: Some(true), ..unguarded(tables()).early_exit };
    let early_exit = Toy::classes(1, 4000, PLAIN).train(&Config { early_exit, ..tables() }).unwrap();
    assert!(saturates(&early_exit) && !early_exit.roles.contains(&Role::Guard));
    let code = |pt: i32| early_exit.graph.evaluate(&[pt, 100, -200, 0]);
    assert!(code(1 << 22) == code((1 << 23) - 1) && code(-1 << 22) == code(-1 << 23));
}

#[test]
fn a_heavy_tail_makes_the_tables_saturate() {
    // The top hundredth of each feature is stretched up to a thousandfold.
    let heavy: Units = |index, value| {
        let (start, rate) = [(0.98, 350.0), (1.15, 45.0), (1.7, 21.0), (1.0, 0.0)][index];
        1000.0 * value * (rate * (value - start)).max(0.0).exp()
    };
    let (build, fresh) = (Toy::classes(1, 8000, heavy), Toy::classes(2, 8000, heavy));
    let early_exit = build.train(&tables()).unwrap();
    let map = build.map(&early_exit, Rule::highest_logit(3));
    let (agreement, misses) = (map.agreement(&fresh), map.misses(&fresh.events));
    assert!(saturates(&early_exit) && agreement > 0.96 && misses < 0.002, "{agreement}, {misses}");
}

#[test]
fn thirty_two_tables_give_no_sum_more_than_twenty_four_addends() {
    let build = Toy::new(1, 4000, PLAIN, |a, b| vec![4.0 * a, -4.0 * a, 4.0 * b, -4.0 * b]);
    let early_exit = Student { tables: Some(32), steps: Some(500), ..unguarded(tables()).early_exit };
    let early_exit = build.train(&Config { early_exit, ..tables() }).unwrap();
    let words = early_exit.graph.nodes().iter().find_map(|node| match &node.op {
        Op::Table { fields: 4, values, .. } => Some(values),
        _ => None,
    });
    let adds = |table: &[i32], field: usize| table.iter().skip(field).step_by(4).any(|&value| value != 0);
    let addends = |field| words.unwrap().chunks(4 * 512).filter(|table| adds(table, field)).count();
    assert_eq!([0, 1, 2, 3].map(addends), [24; 4]);
}
