//! What graphs compute, how they print, and which of them are chains.

use phaze_net::{
    Chain, EarlyExit, Graph, Layer, Link, Model, Neuron, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Value, View, Window},
    random::{self, Kind},
};

const INPUT: Value = Value::INPUT;

/// The output of `ops`, each of which may read the event and those before it.
fn run(event: &[i32], ops: impl IntoIterator<Item = Op>) -> Vec<i64> {
    let mut builder =
        Builder::new(event.iter().map(|&value| Range::new(value.into(), value.into())).collect()).unwrap();
    ops.into_iter().for_each(|op| _ = builder.push("test", op).unwrap());
    let size = builder.tensor(builder.last()).size();
    builder.push("flat", Op::View(View::Reshape(vec![size]), vec![builder.last()])).unwrap();
    builder.finish().unwrap().evaluate(event)
}

fn shaped(shape: &[usize]) -> Op {
    Op::View(View::Reshape(shape.into()), vec![INPUT])
}

#[test]
fn each_operator_gives_the_value_worked_out_by_hand() {
    let (event, matrix) = ([1, -7, 4, 4, 0, 2], Value(1));
    let on_matrix = |op: Op| run(&event, [shaped(&[2, 3]), op]);
    assert_eq!(on_matrix(Op::View(View::Transpose(vec![1, 0]), vec![matrix])), [1, 4, -7, 0, 4, 2]);
    assert_eq!(on_matrix(Op::View(View::Slice { axis: 1, indices: vec![2, 2] }, vec![matrix])), [4, 4, 2, 2]);
    assert_eq!(on_matrix(Op::Reduce(Reduction::Sum, matrix, 0)), [5, -7, 6]);
    assert_eq!(on_matrix(Op::Reduce(Reduction::Max, matrix, 1)), [4, 4]);
    assert_eq!(on_matrix(Op::Linear { input: matrix, weights: vec![1, 0, -2], biases: vec![10] }), [3, 10]);
    assert_eq!(run(&event, [Op::Reduce(Reduction::ArgMax, INPUT, 0)]), [2]);
    assert_eq!(run(&[1, 4, 5], [Op::Reduce(Reduction::Or, INPUT, 0)]), [5]);
    assert_eq!(run(&[8, 9], [Op::SquareRoot(INPUT)]), [2, 3]);
    let two = Op::Constant { shape: vec![1], values: vec![2] };
    assert_eq!(run(&event, [two.clone(), Op::Binary(Binary::Divide, INPUT, Value(1))]), [0, -4, 2, 2, 0, 1]);
    let at_least = Op::Binary(Binary::AtLeast, INPUT, Value(1));
    assert_eq!(run(&event, [two, at_least, Op::Select(Value(2), Value(1), INPUT)]), [1, -7, 2, 2, 0, 2]);
    assert_eq!(run(&event, [shaped(&[2, 3]), shaped(&[3, 2]), Op::MatMul(matrix, Value(2))]), [-27, -27, 4, -24]);
    let table = Op::Table { input: INPUT, first: -1, entries: 2, fields: 2, values: vec![5, 6, 7, 8] };
    assert_eq!(run(&[0, -1], [table]), [7, 8, 5, 6]);
    let windows = vec![Window { taps: 2, stride: 2, dilation: 3, padding: 1, outputs: 3 }];
    let convolution = Op::Convolution { input: matrix, windows, groups: 1, weights: vec![1, 10], biases: vec![0] };
    assert_eq!(run(&event, [shaped(&[6, 1]), convolution]), [40, -7, 4]);
}

#[test]
fn the_evaluator_equals_the_interpreter_and_ranges_hold_on_random_graphs() {
    for seed in 0..300 {
        let rng = &mut random::seeded(seed);
        let inputs: Vec<Range> = random::features(rng, 6).iter().map(|feature| feature.format.range).collect();
        let graph = random::graph(rng, &inputs, &Kind::ALL, 4 + seed as u32 % 12);
        let events = random::events(rng, &inputs, 37);
        for event in events.rows() {
            for (node, values) in graph.trace(event).iter().enumerate() {
                let tensor = graph.tensor(Value(node));
                assert!(
                    values.iter().enumerate().all(|(index, &x)| tensor.range(index).contains(x)),
                    "v{node} of\n{graph}"
                );
            }
        }
        let expected: Vec<i64> = events.rows().flat_map(|event| graph.evaluate(event)).collect();
        assert_eq!(graph.evaluator().evaluate(events.values()), expected, "seed {seed}:\n{graph}");
        assert_eq!(postcard::from_bytes::<Graph>(&postcard::to_stdvec(&graph).unwrap()).unwrap(), graph);
    }
}

/// Two ReLUs, and logits that read both them and the event.
fn skip_connection() -> Builder {
    let mut builder = Builder::new(vec![Range::new(-8, 7); 2]).unwrap();
    let relu = Neuron { shift: 1, clamp: Range::new(0, 15), ..Neuron::IDENTITY };
    let hidden = Layer { weights: vec![1, 2, -3, 1], neurons: vec![relu; 2], rounding: Rounding::Floor };
    let hidden = hidden.push_to(&mut builder, "hidden", INPUT).unwrap();
    let input = builder.push("skip", Op::View(View::Concatenate(0), vec![INPUT, hidden])).unwrap();
    builder.push("logits", Op::Linear { input, weights: vec![1, 0, 0, 1, 0, -1, 2, 0], biases: vec![0, 5] }).unwrap();
    builder
}

#[test]
fn a_graph_prints_as_short_text() {
    let mut builder = skip_connection();
    builder.push("winner", Op::Reduce(Reduction::ArgMax, builder.last(), 0)).unwrap();
    let expected = "\
v0 = input : [2] -8..=7  # input
v1 = linear v0 : [2] -29..=31  # hidden
v2 = requantise v1 : [2] 0..=15  # hidden
v3 = concatenate v0 v2 axis=0 : [4] -8..=15  # skip
v4 = linear v3 : [2] -8..=33  # logits
v5 = argmax v4 axis=0 : [1] 0..=1  # winner
";
    let graph = builder.finish().unwrap();
    assert_eq!(graph.to_string(), expected);
    assert!(Chain::of(&graph).unwrap_err().to_string().contains("argmax"));
}

#[test]
fn a_skip_connection_is_carried_through_a_chain() {
    let graph = skip_connection().finish().unwrap();
    let chain = Chain::of(&graph).unwrap();
    let events = random::events(&mut random::seeded(1), graph.inputs(), 200);
    assert!(events.rows().all(|event| chain.graph().evaluate(event) == graph.evaluate(event)));
    assert!(EarlyExit::exact(graph, 0).as_chain().is_none());
}

#[test]
fn a_chain_comes_back_from_its_graph() {
    for seed in 0..20 {
        let rng = &mut random::seeded(seed);
        let features = random::features(rng, 3);
        let chain = random::chain(rng, &features, &[4, 5, 2], 8, seed % 2 == 0);
        assert_eq!(Chain::of(chain.graph()).unwrap(), chain);
        let trunk = EarlyExit::exact(chain.clone(), 2).trunk_layers().unwrap().unwrap();
        assert_eq!(trunk.layers(), Model::of_logits(features, chain, 1.0).dense_start());
    }
}

#[test]
fn a_threshold_on_a_models_own_output_is_taken_back_to_the_graphs() {
    let hard = Link::Clipped { slope: 0.2, intercept: 0.5, lo: 0.0, hi: 1.0 };
    for link in [Link::Sigmoid, Link::Tanh, hard, Link::Identity] {
        assert!((link.apply(link.invert(0.7).unwrap()) - 0.7).abs() < 1e-12);
    }
    assert_eq!([Link::Sigmoid.invert(1.0), Link::Tanh.invert(-1.5), hard.invert(0.0)], [None; 3]);
}

#[test]
fn the_evaluator_ors_single_bits_and_wider_values() {
    for (most, expected) in [(1, [0, 1, 1, 1]), (2, [0, 1, 2, 3])] {
        let mut builder = Builder::new(vec![Range::new(0, 1), Range::new(0, most.into())]).unwrap();
        builder.push("any", Op::Reduce(Reduction::Or, INPUT, 0)).unwrap();
        assert_eq!(builder.finish().unwrap().evaluator().evaluate(&[0, 0, 1, 0, 0, most, 1, most]), expected);
    }
}
