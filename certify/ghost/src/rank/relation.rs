//! The rank relation, as further nodes of the model's graph.
//!
//! Let A hold a layer's inputs beside its outputs, a row for each event. The prover supplies V, with r columns. If VᵀV
//! is at most 1 on the diagonal and 1/r in size elsewhere, then |V|² ≤ 2. If (AV)ᵀ(AV) is entrywise within τ²/2r of
//! τ²I, then the singular values of AV are at least τ/√2. So A has r of at least τ/2, up to the rounding of AV, which
//! is below τ/2^19 in each entry.

use ndarray::Array2;
use phaze_net::graph::{Binary, Node, Op, Reduction, Scale, Value, View};
use phaze_net::{Events, Range, Rounding};

/// τ is this many bits above the step that AV is rounded to. A value that saturates fails on the diagonal.
const IMAGE_BITS: u32 = 19;
/// The bits of a word of advice, with the sign.
const ADVICE_BITS: u32 = 16;
/// In a direction that counts, the layer's integers have about this root mean square: well above their rounding.
const FLOOR: usize = 16;

/// One layer's part of the statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// Its inputs and its outputs.
    pub sides: [Value; 2],
    /// Their number, which is the greatest rank.
    pub columns: usize,
    /// The rank that is claimed.
    pub rank: usize,
}

impl Layer {
    /// The bits of V's fraction: as many as leave its products within the arithmetic.
    pub(super) fn bits(&self) -> u32 {
        ((52 - self.columns.next_power_of_two().ilog2()) / 2).min(24)
    }
}

/// τ for so many `rows`. It is a power of two.
pub fn threshold(rows: usize) -> usize {
    (FLOOR * rows.isqrt()).next_power_of_two()
}

/// The nodes whose one output is 1 if each layer has its rank, and else 0.
pub struct Relation {
    pub nodes: Vec<Node>,
    /// The constants that the prover chooses, and hides.
    pub advice: Vec<Value>,
}

impl Relation {
    fn push(&mut self, op: Op) -> Value {
        self.nodes.push(Node { name: "rank".into(), columns: Vec::new(), op });
        Value(self.nodes.len() - 1)
    }

    /// A layer's V, from two words of advice. Without `directions` they are empty.
    fn advice(&mut self, layer: &Layer, directions: Option<&Array2<i32>>) -> Value {
        let (shape, shift) = (vec![layer.columns, layer.rank], layer.bits() + 1 - ADVICE_BITS);
        let words = [(shift, -1), (0, (1 << shift) - 1)].map(|(shift, mask)| {
            let values = directions.into_iter().flatten().map(|&entry| i64::from((entry >> shift) & mask)).collect();
            self.push(Op::Constant { shape: shape.clone(), values })
        });
        self.advice.extend(words);
        let unit = self.push(Op::Constant { shape: vec![1], values: vec![1 << shift] });
        let high = self.push(Op::Binary(Binary::Multiply, words[0], unit));
        self.push(Op::Binary(Binary::Add, high, words[1]))
    }

    /// Whether each entry of MᵀM, for a `matrix` of `rank` columns, is within `slack` of a number: `centre` on the
    /// diagonal, and else zero. The diagonal's slack comes first.
    fn gram_within(&mut self, matrix: Value, rank: usize, centre: i64, slack: [i64; 2]) -> Value {
        let transposed = self.push(Op::View(View::Transpose(vec![1, 0]), vec![matrix]));
        let gram = self.push(Op::MatMul(transposed, matrix));
        let gram = self.push(Op::View(View::Reshape(vec![rank * rank]), vec![gram]));
        let [least, most] = [-1, 1].map(|sign| {
            let bound = |at| if at % (rank + 1) == 0 { centre + sign * slack[0] } else { sign * slack[1] };
            self.push(Op::Constant { shape: vec![rank * rank], values: (0..rank * rank).map(bound).collect() })
        });
        let sides = [(gram, least), (most, gram)].map(|(a, b)| self.push(Op::Binary(Binary::AtLeast, a, b)));
        self.push(Op::View(View::Concatenate(0), sides.into()))
    }

    /// The relation for the nodes of a `model` on all of `events` at once. It reads no weight, so the nodes may be
    /// without theirs. The prover gives each layer's `directions`, and the verifier none.
    pub fn new(model: &[Node], events: &Events, layers: &[Layer], directions: &[Array2<i32>]) -> Self {
        let Op::Input(features) = &model[0].op else { unreachable!("the first node is the input") };
        let mut relation = Self { nodes: Vec::new(), advice: Vec::new() };
        let (input, shape) = (relation.push(Op::Input(features.repeat(events.len()))), shape(events));
        let (rows, threshold_bits) = (shape[0], threshold(shape[0]).ilog2());
        let offset = relation.push(Op::View(View::Reshape(shape), vec![input])).0;
        for mut node in model[1..].iter().cloned() {
            node.op.operands_mut().into_iter().for_each(|operand| operand.0 += offset);
            relation.nodes.push(node);
        }
        let mut checks = Vec::new();
        for (index, layer @ &Layer { sides, rank, .. }) in layers.iter().enumerate() {
            let values = relation.push(Op::View(View::Concatenate(1), sides.map(|side| Value(side.0 + offset)).into()));
            // This holds the layer to its stated width, whatever its rank.
            let values = relation.push(Op::View(View::Reshape(vec![rows, layer.columns]), vec![values]));
            if rank == 0 {
                continue;
            }
            let (directions, one) = (relation.advice(layer, directions.get(index)), 1 << (2 * layer.bits()));
            checks.push(relation.gram_within(directions, rank, 0, [one, one / rank as i64]));
            let (input, shift) =
                (relation.push(Op::MatMul(values, directions)), layer.bits() + threshold_bits - IMAGE_BITS);
            let scales = vec![Scale { multiplier: 1, shift, clamp: Range::of_bits(IMAGE_BITS + 2, true) }];
            let (image, square) =
                (relation.push(Op::Requantise { input, scales, rounding: Rounding::Floor }), 1 << (2 * IMAGE_BITS));
            checks.push(relation.gram_within(image, rank, square, [square / (2 * rank as i64); 2]));
        }
        let all = relation.push(Op::View(View::Concatenate(0), checks));
        let passed = relation.push(Op::Reduce(Reduction::Sum, all, 0));
        let count = layers.iter().map(|layer| 4 * (layer.rank * layer.rank) as i64).sum();
        let count = relation.push(Op::Constant { shape: vec![1], values: vec![count] });
        relation.push(Op::Binary(Binary::AtLeast, passed, count));
        relation
    }
}

/// The input of a model that takes all `events` at once. Its first axis gives the rows of A: a dense chain has one
/// for each event, and a language model one for each token of its only event.
fn shape(events: &Events) -> Vec<usize> {
    if events.len() > 1 { vec![events.len(), events.width()] } else { vec![events.width()] }
}
