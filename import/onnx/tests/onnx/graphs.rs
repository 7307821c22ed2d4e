//! Graphs that are no dense chain, as integers.

use itertools::Itertools;
use phaze_net::{Feature, Format, Model, graph::Op};
use phaze_onnx::Imported;

use crate::refusals::assert_refused;
use crate::text::read;
use crate::{automatic, random_values};

const STUMP: &str = "nodes_treeids=0,0,0 nodes_nodeids=0,1,2 nodes_featureids=0,0,0 nodes_truenodeids=1,0,0 \
    nodes_falsenodeids=2,0,0 target_treeids=0,0 target_nodeids=1,2 target_ids=0,0 target_weights=1.0,-1.0";

/// The greatest error of `model` on `events`, as a share of one plus the float output.
fn error(imported: &Imported, model: &Model, events: &[f32]) -> f64 {
    let raw =
        events.iter().zip(model.features.iter().cycle()).map(|(&value, feature)| feature.format.quantise(value).raw);
    let pairs = model.graph.evaluator().evaluate(&raw.collect_vec()).into_iter().zip_eq(imported.evaluate(events));
    pairs
        .map(|(integer, float)| (integer as f64 * model.logit_step - float).abs() / (1.0 + float.abs()))
        .fold(0.0, f64::max)
}

#[test]
fn a_score_follows_events_far_beyond_those_of_the_build() {
    // The build's events lie on a line, where the first two features cancel.
    let usual = random_values(0, 3000).chunks(3).flat_map(|x| [x[0], x[0] + x[1] / 100.0, x[2], x[2]]).collect_vec();
    let anomalies = random_values(1, 400).iter().map(|value| 12.0 * value).collect_vec();
    let bodies = [
        "a = MatMul x 4x8; b = Elu a; c = MatMul b 8x4; d = Sub c x; e = Mul d d; y = ReduceMean e #1",
        "a = MatMul x 4x8; b = Gelu a; c = Softplus b; y = ReduceL2 c #1",
        "a,b,c,d = Split x axis=1; e = Sub a b; y = Pow e #2",
        "a = MatMul x 4x8; b = Abs a; y = Gemm b 8x1 #9",
    ];
    for body in bodies {
        let imported = read(4, body).unwrap();
        let model = automatic(&imported, &usual).unwrap().model;
        assert!(error(&imported, &model, &anomalies) < 0.01, "{body}: {}", error(&imported, &model, &anomalies));
    }
}

/// A certificate shows every clamp and every table of one field. A learned number has no such round digits.
#[test]
fn nothing_learned_is_left_in_a_clamp_or_in_a_function_s_table() {
    let is_round = |end: i64| (end ^ end >> 1).count_ones() <= 6;
    let normalised =
        "a = MatMul x 4x4; b = Tanh a; c = Mul b #0.731,-1.93,2.417,0.1137; d = Add c #0.31,-0.177,1.3,0.09";
    let tails = [
        "e = Relu d; y = Mul e x",
        "e = Clip d #0 #6; y = Mul e x",
        "e = Max d #0.137,-0.71,0.33,0.2; y = Mul e x",
        "e = Min d #0.137,-0.71,0.33,0.2; y = Mul e x",
        "e = PRelu d #0.137,-0.71,0.33,0.2; y = Add e x",
        "e = Relu x; f = Mul e #0.731,-1.93,2.417,0.1137; g = Add f #0.3; y = Mul g d",
        "e = Gelu d; y = Mul e x",
        "e = Exp d; y = Div x e",
        "e = Round d; y = Add e x",
        "e = ArgMax d axis=1; f = Gather #0.137,-0.71,0.33,0.2 e; y = Mul f x",
    ];
    let events = random_values(0, 1200);
    for tail in tails {
        let imported = read(4, &format!("{normalised}; {tail}")).unwrap();
        let model = automatic(&imported, &events).unwrap().model;
        let stray = events.chunks(4).filter(|event| error(&imported, &model, event) > 0.01).count();
        assert!(stray <= 3, "{tail}");
        for node in model.graph.nodes() {
            let ends = match &node.op {
                Op::Requantise { scales, .. } => scales.iter().flat_map(|it| [it.clamp.lo, it.clamp.hi]).collect(),
                &Op::Table { first, entries, fields: 1, .. } => {
                    assert!(entries > 4, "{tail}");
                    vec![first, first + entries as i64 - 1]
                }
                _ => Vec::new(),
            };
            assert!(ends.iter().copied().all(is_round), "{tail}: {ends:?}");
        }
    }
}

#[test]
fn a_feature_at_a_threshold_goes_the_way_of_the_float_model() {
    let events = (-50..50).map(|tenths| tenths as f32 / 10.0).collect_vec();
    for (mode, threshold) in
        ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"].into_iter().cartesian_product(["0.3", "-0.7", "0.0", "-1.0e-35"])
    {
        let nodes = format!("nodes_modes=BRANCH_{mode},LEAF,LEAF nodes_values={threshold},0.0,0.0");
        let imported = read(1, &format!("y = TreeEnsembleRegressor x {STUMP} {nodes}")).unwrap();
        assert_eq!(error(&imported, &automatic(&imported, &events).unwrap().model, &events), 0.0, "{mode} {threshold}");
    }
}

#[test]
fn only_the_inputs_that_need_it_widen() {
    let events =
        random_values(0, 2000).chunks(2).flat_map(|x| [(8.0 * x[0]).exp(), (9.0 * x[1]).round()]).collect_vec();
    let imported = read(2, "a = Abs x; b = Add a #0,1; c = Log b; y = MatMul c 2x3").unwrap();
    let model = automatic(&imported, &events).unwrap().model;
    assert_eq!(model.features.iter().map(|feature| feature.format.range.bits()).collect_vec(), [32, 16]);
    assert!(error(&imported, &model, &events) < 0.02);
}

#[test]
fn what_the_user_s_formats_lose_is_reported() {
    let features = vec![Feature { name: None, format: Format::fixed(4, 2, true).unwrap() }; 4];
    let quantised =
        read(4, "a = Tanh x; y = MatMul a 4x3").unwrap().quantise(features, &random_values(0, 2000), None).unwrap();
    assert!((0.5..0.95).contains(&quantised.float_agreement), "{}", quantised.float_agreement);
}

#[test]
fn a_model_that_integers_cannot_follow_is_refused() {
    let quantise = |body| automatic(&read(4, body).unwrap(), &random_values(0, 800));
    assert_refused(quantise("a = Log x; y = MatMul a 4x3"), &["NaN or infinite", "Log"]);
    assert_refused(
        quantise("a = Log x; b = IsNaN a; c = Where b #1 a; y = MatMul c 4x3"),
        &["no integer form", "IsNaN"],
    );
}

#[test]
fn a_graph_says_why_it_is_no_dense_chain() {
    assert_refused(read(4, "a = Elu x; y = MatMul a 4x3").unwrap().network(), &["no dense chain", "Elu"]);
}

#[test]
fn transposes_between_convolutions_cancel() {
    let body = "i = Reshape x #-1,1,4,4; a = Conv i 2x1x2x2; b = Relu a; c = Conv b 3x2x2x2; y = GlobalMaxPool c";
    let graph = automatic(&read(16, body).unwrap(), &random_values(0, 1600)).unwrap().model.graph;
    let names = graph.nodes().iter().map(|node| node.op.name()).filter(|name| name != "reshape").join(" ");
    assert_eq!(names, "input convolution requantise convolution max max");
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    let imported = read(4, "a = MatMul x 4x8; b = Gelu a; y = MatMul b 8x3").unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| automatic(&imported, &random_values(2, 40_000)).unwrap())
    };
    assert!(on(1) == on(3));
}
