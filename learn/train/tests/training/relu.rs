//! ReLU neurons and their compact code.

use phaze_map::Rule;
use phaze_net::graph::{Op, Reduction};
use phaze_settings::Config;

use crate::toy::*;

#[test]
fn the_graph_says_what_it_does_and_keeps_its_adder_depths() {
    let early_exit = Toy::classes(1, 2000, PLAIN).train(&relus()).unwrap();
    let terms = most_terms(&early_exit);
    assert!(terms.len() == 4 && terms.iter().zip([7, 15, 7, 15]).all(|(&terms, most)| terms <= most), "{terms:?}");
    let nodes = early_exit.graph.nodes();
    let mut parts: Vec<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
    parts.dedup();
    assert_eq!(parts, ["input", "inputs", "hidden0", "logits", "guard_hidden0", "guard", "code"]);
    let winner = nodes.iter().find_map(|node| match node.op {
        Op::Reduce(Reduction::ArgMax, logits, _) => Some(&nodes[logits.0].columns),
        _ => None,
    });
    assert_eq!(winner.unwrap(), &["wide", "up", "down"]);
    assert_eq!(nodes[0].columns, ["pt", "mass", "width", "spare"]);
}

#[test]
fn a_looser_miss_budget_gives_a_finer_code() {
    let build = Toy::classes(1, 3000, PLAIN);
    let entries = |miss_rate| {
        let early_exit = build.train(&Config { miss_rate, ..relus() }).unwrap();
        build.map(&early_exit, Rule::highest_logit(3)).entries.len()
    };
    assert!(entries(0.05) > entries(0.00001) * 3 / 2);
}
