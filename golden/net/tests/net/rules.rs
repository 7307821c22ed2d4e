//! Each rule of the validator, broken once.

use phaze_net::{
    EarlyExit, Feature, Format, Graph, Range, Role, Rounding,
    graph::{Binary, Builder, Node, Op, Reduction, Scale, Size, Tree, TreeNode, Value, View, Window},
};

const INPUT: Value = Value::INPUT;
const FIRST: Value = Value(1);

/// Checks that the last of `ops` is refused, in a graph of four signed 32-bit inputs.
#[track_caller]
fn refused(ops: impl IntoIterator<Item = Op>, expected: &str) {
    let (mut builder, mut ops) = (Builder::new(vec![Range::of_bits(32, true); 4]).unwrap(), Vec::from_iter(ops));
    let last = ops.pop().unwrap();
    ops.into_iter().for_each(|op| _ = builder.push("sound", op).unwrap());
    let before = builder.last();
    let error = builder.push("unsound", last).unwrap_err().to_string();
    assert!(error.contains(expected) && error.contains("unsound") && builder.last() == before, "{error}");
}

fn view(view: View) -> Op {
    Op::View(view, vec![INPUT])
}

fn scaled(input: Value, scales: &[Scale]) -> Op {
    Op::Requantise { input, scales: scales.into(), rounding: Rounding::Floor }
}

fn convolution(window: Window, groups: usize, weights: usize) -> [Op; 2] {
    let (windows, weights) = (vec![window], vec![1; weights]);
    [view(View::Reshape(vec![2, 2])), Op::Convolution { input: FIRST, windows, groups, weights, biases: vec![0] }]
}

const WINDOW: Window = Window { taps: 1, stride: 1, dilation: 1, padding: 0, outputs: 2 };

#[test]
fn nodes_come_in_order_and_the_last_has_one_axis() {
    refused([Op::Input(vec![Range::new(0, 1)])], "no other, is the input");
    refused([Op::SquareRoot(FIRST)], "does not come before it");
    let node = |op| Node { name: "x".into(), columns: vec![], op };
    assert!(Graph::new(vec![node(Op::Constant { shape: vec![1], values: vec![0] })]).is_err());
    assert!(Graph::new(vec![]).is_err());
    let input = node(Op::Input(vec![Range::new(0, 1); 4]));
    let error = Graph::new(vec![input.clone(), node(view(View::Reshape(vec![2, 2])))]).unwrap_err();
    assert!(error.to_string().contains("expected one axis"));
    assert!(
        Graph::new(vec![Node { columns: vec!["pt".into()], ..input }]).unwrap_err().to_string().contains("columns")
    );
}

#[test]
fn shapes_fit_their_operators() {
    refused([Op::Constant { shape: vec![2], values: vec![1] }], "1 values for the shape");
    refused([view(View::Reshape(vec![3]))], "cannot become");
    refused([view(View::Reshape([vec![4], vec![1; 8]].concat()))], "1 to 8 axes");
    refused([view(View::Slice { axis: 0, indices: vec![] })], "none of them empty");
    refused([view(View::Slice { axis: 0, indices: vec![4] })], "beyond axis 0");
    refused([view(View::Transpose(vec![1]))], "no order");
    refused([Op::View(View::Transpose(vec![0]), vec![INPUT; 2])], "cannot take 2 tensors");
    refused([view(View::Reshape(vec![2, 2])), Op::View(View::Concatenate(0), vec![INPUT, FIRST])], "differ beside");
    refused([view(View::Reshape(vec![2, 2])), Op::Binary(Binary::Add, INPUT, FIRST)], "cannot be broadcast");
    refused([Op::Reduce(Reduction::Sum, INPUT, 1)], "no axis 1");
    refused([Op::Linear { input: INPUT, weights: vec![1; 3], biases: vec![0] }], "expected 4");
    refused([Op::MatMul(INPUT, INPUT)], "no matrix product");
    refused([scaled(INPUT, &[Scale::IDENTITY; 2])], "expected 1 or 4");
    refused([Op::Table { input: INPUT, first: 0, entries: 2, fields: 1, values: vec![0; 3] }], "neither one table");
    refused(convolution(Window { stride: 0, ..WINDOW }, 1, 2), "out of range");
    refused(convolution(WINDOW, 2, 1), "do not divide");
    refused(convolution(WINDOW, 1, 3), "expected 2");
    let flat = Op::Convolution { input: INPUT, windows: vec![WINDOW], groups: 1, weights: vec![], biases: vec![] };
    refused([flat], "a window for each axis");
}

#[test]
fn trees_stay_within_their_inputs_nodes_and_leaves() {
    let split = |feature, below| TreeNode::Split { feature, threshold: 0, below };
    let nodes = vec![split(0, 1), TreeNode::Leaf(0), TreeNode::Leaf(1)];
    let sound = Tree { first_output: 0, width: 1, nodes, leaves: vec![3, 4] };
    let trees = |input, tree: Tree| Op::Trees { input, outputs: 1, trees: vec![tree] };
    for root in [split(4, 1), split(0, 0), split(0, 2), TreeNode::Leaf(2)] {
        refused([trees(INPUT, Tree { nodes: [&[root], &sound.nodes[1..]].concat(), ..sound.clone() })], "cannot have");
    }
    refused([trees(INPUT, Tree { first_output: 1, ..sound.clone() })], "other outputs");
    refused([trees(INPUT, Tree { nodes: vec![], ..sound.clone() })], "incomplete");
    refused([view(View::Reshape(vec![2, 2])), trees(FIRST, sound)], "one axis");
}

#[test]
fn no_event_overflows_or_leaves_an_operators_domain() {
    let times = |multiplier| scaled(INPUT, &[Scale { multiplier, ..Scale::IDENTITY }]);
    assert!(Builder::new(vec![Range::new(0, 1 << 31)]).is_err());
    refused([Op::Binary(Binary::Multiply, INPUT, INPUT)], "2^53");
    refused([Op::Constant { shape: vec![1], values: vec![1 << 53] }], "2^53 or more");
    refused([times(1 << 22), Op::Reduce(Reduction::Max, FIRST, 0)], "it reads a value");
    refused([times(1 << 29)], "2^60");
    refused([scaled(INPUT, &[Scale { shift: 57, ..Scale::IDENTITY }])], "at most 56");
    refused([scaled(INPUT, &[Scale { clamp: Range { lo: 1, hi: 0 }, ..Scale::IDENTITY }])], "holds no value");
    refused([Op::Binary(Binary::Divide, INPUT, INPUT)], "expected a positive one");
    let one = Op::Constant { shape: vec![1], values: vec![1] };
    refused([times(1 << 21), one, Op::Binary(Binary::Divide, FIRST, Value(2))], "2^52");
    refused([Op::SquareRoot(INPUT)], "expected 0 to");
    refused([Op::Reduce(Reduction::Or, INPUT, 0)], "can be negative");
    refused([Op::Select(INPUT, INPUT, INPUT)], "not zero or one");
    refused([Op::Table { input: INPUT, first: 0, entries: 2, fields: 1, values: vec![0; 2] }], "2 entries from 0");
}

#[test]
fn a_graph_past_a_limit_is_refused_from_its_shapes() {
    refused(convolution(Window { outputs: 1 << 40, ..WINDOW }, 1, 2), "a tensor would have 1099511627776 values");
    refused(convolution(Window { outputs: 1 << 20, taps: 1 << 10, ..WINDOW }, 1, 1 << 11), "values for each event");
    let none = Size::default();
    let more = [
        (Size { nodes: 1, ..none }, "nodes"),
        (Size { weights: 1, ..none }, "weights"),
        (Size { tree_nodes: 1, ..none }, "trees"),
        (Size { macs: 1, ..none }, "products"),
    ];
    assert!(Size::LIMIT.plus(none).is_ok());
    assert!(more.iter().all(|(node, what)| Size::LIMIT.plus(*node).unwrap_err().to_string().contains(what)));
}

#[test]
fn a_code_with_neighbours_is_small() {
    let check = |count: usize, bits: u32, role: Role| {
        let format = Format::fixed(bits, 0, false).unwrap();
        let graph = Builder::new(vec![format.range; count]).unwrap().finish().unwrap();
        EarlyExit { graph, trunk: 0, roles: vec![role; count] }
            .check(&vec![Feature { name: None, format }; count])
            .is_ok()
    };
    assert!(check(6, 3, Role::Axis) && check(7, 8, Role::Exact));
    assert!(!check(7, 1, Role::Axis) && !check(2, 10, Role::Axis));
}
