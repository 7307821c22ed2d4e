//! The Verilog as a reviewer reads it.

use std::{env, fs, path::Path};

use itertools::Itertools;
use phaze_codegen::{Core, Engine, Options, compile};
use phaze_map::{Layout, Scheme};
use phaze_net::{
    EarlyExit, Feature, Format, Range, Rounding,
    graph::{Builder, Node, Op, Reduction, Scale, Value, View},
    random,
};

/// Two neurons, a table and an arg-max on a direct map. `names` are those of two features, two classes and a node.
fn small(names: [&str; 5]) -> Core {
    let feature =
        |name: &str, signed| Feature { name: Some(name.into()), format: Format::fixed(5, 3, signed).unwrap() };
    let features = [feature(names[0], false), feature(names[1], true)];
    let mut builder = Builder::new(features.iter().map(|feature| feature.format.range).collect()).unwrap();
    let op = Op::Linear { input: Value::INPUT, weights: vec![3, -2, 1, 4], biases: vec![-5, 0] };
    let logits =
        builder.push_node(Node { name: names[4].into(), columns: vec![names[2].into(), names[3].into()], op }).unwrap();
    let mut push = |name: &str, op: Op| builder.push(name, op).unwrap();
    let winner = push("code", Op::Reduce(Reduction::ArgMax, logits, 0));
    let first = push("level", Op::View(View::Slice { axis: 0, indices: vec![0] }, vec![logits]));
    let scales = vec![Scale { multiplier: 1, shift: 0, clamp: Range::new(0, 127) }];
    let input = push("level", Op::Requantise { input: first, scales, rounding: Rounding::Floor });
    let values = (0..128).map(|address: i32| (address + 1).ilog2() as i32).collect();
    let level = push("level", Op::Table { input, first: 0, entries: 128, fields: 1, values });
    push("code", Op::View(View::Concatenate(0), vec![winner, level]));
    let options =
        Options { name: "small".into(), engine: Engine::Rabin, clock_mhz: 100.0, tag_bits: 4, ..Options::default() };
    let layout = Layout::new(2, 16, 2).unwrap().with(Scheme::Direct);
    compile(&features, &EarlyExit::exact(builder.finish().unwrap(), 0), layout, &options).unwrap()
}

/// After a change that is meant, run this with `UPDATE_SNAPSHOTS=1`, and review the difference.
#[test]
fn a_small_core_is_as_its_snapshot() {
    let sources = small(["pT", "eta", "top", "QCD jet", "logits"]).sources();
    let files = sources.iter().map(|(name, text)| format!("==> {name} <==\n{text}")).join("\n");
    let text: String = files.split_inclusive('\n').filter(|line| !line.starts_with("// Early exit ")).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/codegen/small.snapshot");
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    assert_eq!(text.lines().zip(expected.lines()).find(|(seen, expected)| seen != expected), None);
    assert_eq!(text.len(), expected.len());
    assert!(text.contains("// Let logits_sum0_top = 3*x0_pt - 2*x1_eta - 5\n"));
}

#[test]
fn a_users_text_never_becomes_code() {
    let core = small(["*/ `define\nendmodule", "\\ $finish; \u{3b7}", "", "(* keep *)", "../Map"]);
    for (name, text) in core.sources() {
        assert!(name.trim_end_matches(".v").chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name}");
        assert!(
            ["*/", "`define", "$", "\\", "keep *"].iter().all(|bad| !text.contains(bad)) && text.is_ascii(),
            "{text}"
        );
        assert_eq!(text.lines().filter(|line| line.starts_with("endmodule")).count(), 1);
    }
    assert!(core.sources().iter().map(|(name, _)| name).all_unique());
}

#[test]
fn a_cuckoo_map_is_a_few_modules_with_instances_and_the_same_every_time() {
    let rng = &mut random::seeded(5);
    let features = random::features(rng, 6);
    let early_exit = EarlyExit::exact(random::chain(rng, &features, &[12, 5], 3, false), 0);
    for (scheme, clock_mhz, decision_bits) in
        [(Scheme::Goldilocks, 80.0, 5), (Scheme::Goldilocks, 200.0, 5), (Scheme::Rabin, 160.0, 8)]
    {
        let (layout, options) =
            (Layout::new(decision_bits, 4096, 2).unwrap(), Options { clock_mhz, ..Options::default() });
        let [sources, again] =
            [(); 2].map(|()| compile(&features, &early_exit, layout.with(scheme), &options).unwrap().sources());
        assert!(sources == again);
        let map = sources.iter().filter(|(name, _)| name.starts_with("trigger_map")).collect_vec();
        let lines: usize = map.iter().map(|(_, text)| text.lines().count()).sum();
        assert!(
            map.len() <= 5 && lines < 200 * map.len(),
            "{lines} lines in {:?}",
            map.iter().map(|(name, _)| name).collect_vec()
        );
        assert_eq!(map.iter().map(|(_, text)| text.matches("trigger_map_bank u_bank").count()).sum::<usize>(), 4);
    }
}
