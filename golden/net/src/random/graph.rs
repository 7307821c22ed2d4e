//! Random graphs.

use rand::{
    Rng,
    seq::{IndexedRandom, SliceRandom},
};

use crate::{
    Graph, Range, Rounding,
    graph::{Binary, Builder, Op, Reduction, Scale, Tree, TreeNode, Value, View, Window},
};

/// The most values in a tensor.
const LARGEST: usize = 48;

/// An operator that a random graph may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the operator of its name")]
pub enum Kind {
    View,
    Binary(Binary),
    Select,
    SquareRoot,
    Reduce(Reduction),
    Linear,
    Convolution,
    MatMul,
    Requantise,
    Table,
    Trees,
}

impl Kind {
    /// Every operator.
    pub const ALL: [Self; 18] = [
        Self::View,
        Self::Binary(Binary::Add),
        Self::Binary(Binary::Subtract),
        Self::Binary(Binary::Multiply),
        Self::Binary(Binary::Divide),
        Self::Binary(Binary::AtLeast),
        Self::Select,
        Self::SquareRoot,
        Self::Reduce(Reduction::Sum),
        Self::Reduce(Reduction::Max),
        Self::Reduce(Reduction::ArgMax),
        Self::Reduce(Reduction::Or),
        Self::Linear,
        Self::Convolution,
        Self::MatMul,
        Self::Requantise,
        Self::Table,
        Self::Trees,
    ];
}

/// A graph with a step of each of `kinds`, in that order, and the constants, views, comparisons and
/// requantisations that they need. Its outputs fit `bits` each, and hold some values of every step.
pub fn graph(rng: &mut impl Rng, inputs: &[Range], kinds: &[Kind], bits: u32) -> Graph {
    let mut maker =
        Maker { builder: Builder::new(inputs.to_vec()).expect("the inputs are sound"), rng, name: String::new() };
    let (mut steps, mut outputs) = (vec![Value::INPUT], Vec::new());
    for (index, &kind) in kinds.iter().enumerate() {
        maker.name = format!("step{index}");
        let input = *steps[steps.len().saturating_sub(2)..].choose(maker.rng).expect("there is the input");
        let op = maker.op(kind, input);
        steps.push(maker.push(op));
    }
    maker.name = "code".into();
    for &step in &steps[1..] {
        let some = maker.arrange(step, &[2]);
        outputs.push(maker.fit(some, Range::of_bits(bits, true)));
    }
    maker.push(Op::View(View::Concatenate(0), outputs));
    maker.builder.finish().expect("the output has one axis")
}

struct Maker<'a, R> {
    builder: Builder,
    rng: &'a mut R,
    name: String,
}

impl<R: Rng> Maker<'_, R> {
    fn push(&mut self, op: Op) -> Value {
        self.builder.push(&self.name, op).expect("the operands were made to fit")
    }

    fn lengths(&mut self, axes: usize) -> Vec<usize> {
        (0..axes).map(|_| self.rng.random_range(1..=3)).collect()
    }

    /// Random values of `input`, in this `shape`.
    fn arrange(&mut self, input: Value, shape: &[usize]) -> Value {
        let size = self.builder.tensor(input).size();
        let flat = self.push(Op::View(View::Reshape(vec![size]), vec![input]));
        let indices = (0..shape.iter().product()).map(|_| self.rng.random_range(0..size)).collect();
        let some = self.push(Op::View(View::Slice { axis: 0, indices }, vec![flat]));
        self.push(Op::View(View::Reshape(shape.to_vec()), vec![some]))
    }

    /// `input` in `clamp`, shifted so that its values fall below, inside and above that.
    fn fit(&mut self, input: Value, clamp: Range) -> Value {
        let scale = |range: &Range| Scale {
            multiplier: 1,
            shift: (range.magnitude() / (4 * clamp.magnitude())).max(1).ilog2(),
            clamp,
        };
        let scales = self.builder.tensor(input).ranges.iter().map(scale).collect();
        self.push(Op::Requantise { input, scales, rounding: Rounding::Floor })
    }

    /// Values of `input`, or constants, that can be broadcast to `shape`.
    fn partner(&mut self, input: Value, shape: &[usize]) -> Value {
        let kept = &shape[self.rng.random_range(0..shape.len())..];
        let shape: Vec<usize> = kept.iter().map(|&length| if self.rng.random_bool(0.2) { 1 } else { length }).collect();
        if self.rng.random_bool(0.7) {
            return self.arrange(input, &shape);
        }
        let values = (0..shape.iter().product()).map(|_| self.rng.random_range(-40..=40)).collect();
        self.push(Op::Constant { shape, values })
    }

    fn weights(&mut self, rows: usize, columns: usize) -> (Vec<i16>, Vec<i64>) {
        let (used, rng) = (self.rng.random_range(0.1..1.0), &mut self.rng);
        let weights =
            (0..rows * columns).map(|_| i16::from(rng.random_bool(used)) * rng.random_range(-20..=20)).collect();
        (weights, (0..rows).map(|_| rng.random_range(-100..=100)).collect())
    }

    fn op(&mut self, kind: Kind, source: Value) -> Op {
        let (source, axes) = (self.fit(source, Range::of_bits(10, true)), self.rng.random_range(1..=3));
        let shape = self.lengths(axes);
        let (input, axis, columns) = (self.arrange(source, &shape), self.rng.random_range(0..axes), shape[axes - 1]);
        match kind {
            Kind::View if self.rng.random() => {
                let mut order: Vec<usize> = (0..axes).collect();
                order.shuffle(self.rng);
                Op::View(View::Transpose(order), vec![input])
            }
            Kind::View => {
                let indices = vec![shape[axis] - 1, 0];
                let other = self.push(Op::View(View::Slice { axis, indices }, vec![input]));
                Op::View(View::Concatenate(axis), vec![other, input])
            }
            Kind::Binary(kind) => {
                let other = self.partner(source, &shape);
                Op::Binary(kind, input, if kind == Binary::Divide { self.fit(other, Range::new(1, 30)) } else { other })
            }
            Kind::Select => {
                let [bar, other] = [(); 2].map(|()| self.partner(source, &shape));
                Op::Select(self.push(Op::Binary(Binary::AtLeast, input, bar)), input, other)
            }
            Kind::SquareRoot => Op::SquareRoot(self.fit(input, Range::new(0, 400))),
            Kind::Reduce(Reduction::Or) => Op::Reduce(Reduction::Or, self.fit(input, Range::new(0, 20)), axis),
            // Few values make ties.
            Kind::Reduce(Reduction::ArgMax) => Op::Reduce(Reduction::ArgMax, self.fit(input, Range::new(-3, 3)), axis),
            Kind::Reduce(kind) => Op::Reduce(kind, input, axis),
            Kind::Linear => {
                let rows = self.rng.random_range(1..=LARGEST * columns / shape.iter().product::<usize>()).min(13);
                let (weights, biases) = self.weights(rows, columns);
                Op::Linear { input, weights, biases }
            }
            Kind::Convolution => self.convolution(source, &shape[1..]),
            Kind::MatMul => {
                let [rows, inner, columns] = [(); 3].map(|()| self.rng.random_range(1..=5));
                let a = self.arrange(source, &[&shape[1..], &[rows, inner]].concat());
                Op::MatMul(a, self.arrange(source, &[&shape[1..], &[inner, columns]].concat()))
            }
            Kind::Requantise => {
                let scales = (0..if self.rng.random() { 1 } else { columns }).map(|_| Scale {
                    multiplier: *[1, 1, -1, 3, -5, 8].choose(self.rng).expect("there are some"),
                    shift: self.rng.random_range(0..5),
                    clamp: Range::new(self.rng.random_range(-90..=3), self.rng.random_range(4..=90)),
                });
                let scales = scales.collect();
                Op::Requantise {
                    input,
                    scales,
                    rounding: if self.rng.random() { Rounding::Floor } else { Rounding::HalfEven },
                }
            }
            Kind::Table => {
                let addresses = Range::of_bits(self.rng.random_range(2..=9), self.rng.random());
                let (entries, fields) = (addresses.span() as usize + 1, self.rng.random_range(1..=3));
                let count = entries * fields * if self.rng.random() { 1 } else { columns };
                let values = (0..count).map(|_| self.rng.random_range(-70..=200)).collect();
                Op::Table { input: self.fit(input, addresses), first: addresses.lo, entries, fields, values }
            }
            Kind::Trees => {
                let trees = (0..4).map(|_| self.tree()).collect();
                Op::Trees { input: self.arrange(source, &[4]), outputs: 3, trees }
            }
        }
    }

    fn convolution(&mut self, source: Value, extents: &[usize]) -> Op {
        let [groups, seen, rows] = self.lengths(3)[..] else { unreachable!("there are three") };
        let window = |_| {
            let [taps, stride, dilation, padding, outputs] = self.lengths(5)[..] else {
                unreachable!("there are five")
            };
            Window { taps, stride, dilation, padding: padding - 1, outputs }
        };
        let windows: Vec<Window> = extents.iter().map(window).collect();
        let shape: Vec<usize> = extents.iter().map(|extent| extent + 2).chain([groups * seen]).collect();
        let (weights, biases) =
            self.weights(groups * rows, windows.iter().map(|window| window.taps).product::<usize>() * seen);
        Op::Convolution { input: self.arrange(source, &shape), windows, groups, weights, biases }
    }

    /// A tree of four features, which adds to some of three outputs.
    fn tree(&mut self) -> Tree {
        let (mut nodes, rng) = (vec![TreeNode::Leaf(0)], &mut self.rng);
        for _ in 0..rng.random_range(0..12) {
            let (place, below) = (rng.random_range(0..nodes.len()), nodes.len() as u32);
            if matches!(nodes[place], TreeNode::Leaf(_)) {
                nodes[place] =
                    TreeNode::Split { feature: rng.random_range(0..4), threshold: rng.random_range(-20..=20), below };
                nodes.extend([(); 2].map(|()| TreeNode::Leaf(rng.random_range(0..5))));
            }
        }
        let width = rng.random_range(1..=3);
        let leaves = (0..5 * width).map(|_| rng.random_range(-50..=50)).collect();
        Tree { first_output: rng.random_range(0..=3 - width), width, nodes, leaves }
    }
}
