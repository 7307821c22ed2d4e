//! The forward pass as the nodes of an integer graph. A tensor has a row per token and a column per unit.

use phaze_net::Range;
use phaze_net::graph::{Binary, Node, Op, Reduction, Value, View};

use super::nodes::{Fixed, Nodes, power};
use super::outline::NARROW_BITS;
use super::weights::Rows;
use super::{Outline, Span};
use crate::pass::{Arithmetic, forward};
use crate::{Error, Result, Site, Transformer};

const NARROW: Range = Range::of_bits(NARROW_BITS, true);
/// A root mean square has this many bits below the step of the stream.
const ROOT_BITS: i32 = 4;
/// Its reciprocal is 2 to this power over it. The product with the stream then just fits the arithmetic.
const RECIPROCAL_BITS: i32 = 35;
/// The greatest variance, at the step of the root's square.
const MAX_VARIANCE: i64 = 1 << 50;
/// A score's gap to the best is one of these, in units of 2^[`GAP_STEP`]. So is its exponential, of which the best has
/// the greatest, and the widest gap zero.
const GAPS: Range = Range::of_bits(NARROW_BITS, false);
const GAP_STEP: i32 = -12;
/// The step of rotary sines and cosines.
const TURN_STEP: i32 = -14;

/// The graph that maps [`Span::length`] tokens to the model's greedy choice after each of the last [`Span::tokens`].
pub struct Lowered {
    /// They have yet to pass the validator.
    pub nodes: Vec<Node>,
    /// Each product with weights, in order. The last gives the logits.
    pub products: Vec<(Site, Value)>,
    /// What one unit of a logit stands for.
    pub logit_step: f64,
}

impl Outline {
    /// The graph of `model` for `span`. Without a model, weights and embeddings are empty and biases zero.
    pub fn lower(&self, model: Option<&Transformer>, span: Span) -> Result<Lowered> {
        self.check(span)?;
        let (length, nodes) = (span.length(), Nodes { list: Vec::new(), name: "input".into() });
        let mut steps = Integers { outline: self, model, length, nodes, products: Vec::new() };
        steps.nodes.push(Op::Input(vec![Range::new(0, self.vocabulary as i64 - 1); length]));
        let mut last = forward(&mut steps, self.family, self.shape)?;
        last.value =
            steps.nodes.view(View::Slice { axis: 0, indices: (span.prompt - 1..length).collect() }, last.value);
        let logits = steps.map(Site::Logits, &last)?;
        let choices = steps.nodes.push(Op::Reduce(Reduction::ArgMax, logits.value, 1));
        steps.nodes.view(View::Reshape(vec![span.tokens]), choices);
        Ok(Lowered { nodes: steps.nodes.list, products: steps.products, logit_step: libm::ldexp(1.0, logits.step) })
    }
}

struct Integers<'a> {
    outline: &'a Outline,
    model: Option<&'a Transformer>,
    length: usize,
    nodes: Nodes,
    products: Vec<(Site, Value)>,
}

/// A tensor with the number of heads that it is made of.
type Heads = (Fixed, usize);

impl<'a> Integers<'a> {
    /// The weights that give `site`, if they are known, and their step. The next nodes are named after it.
    fn weights(&mut self, site: Site) -> Result<(Option<Rows<'a>>, i32)> {
        self.nodes.name = site.to_string();
        let step =
            self.outline.weights.get(&site).ok_or_else(|| Error(format!("the outline has no step for {site}")))?;
        Ok((self.model.and_then(|model| Rows::at(model, site)), (*step).into()))
    }

    fn look_up(&mut self, site: Site, input: Value, entries: usize) -> Result<Fixed> {
        let ((rows, step), fields) = (self.weights(site)?, self.outline.shape.width);
        let values = rows.map_or_else(Vec::new, |rows| rows.weights(step));
        Ok(Fixed { value: self.nodes.push(Op::Table { input, first: 0, entries, fields, values }), step })
    }

    /// The mean of each row, rounded down.
    fn mean(&mut self, rows: Value) -> Value {
        let sums = self.nodes.push(Op::Reduce(Reduction::Sum, rows, 1));
        self.nodes.with_number(Binary::Divide, sums, self.outline.shape.width as i64)
    }

    /// `x` by token, head and coordinate.
    fn by_head(&mut self, (x, heads): Heads) -> Value {
        self.nodes.view(View::Reshape(vec![self.length, heads, self.outline.shape.head_width]), x.value)
    }

    /// `x` with those three axes in this `order`, and each group repeated for the heads that share it.
    fn for_each_head(&mut self, x: Heads, order: [usize; 3]) -> Value {
        let (mut value, heads) = (self.by_head(x), self.outline.shape.heads);
        if x.1 != heads {
            let indices = (0..heads).map(|head| head / (heads / x.1)).collect();
            value = self.nodes.view(View::Slice { axis: 1, indices }, value);
        }
        self.nodes.view(View::Transpose(order.into()), value)
    }

    /// The exponential of each score's gap to the best in its row, and zero for a later token.
    fn exponentials(&mut self, scores: Fixed) -> Result<Value> {
        let (length, growth) = (self.length, self.outline.shape.head_width.next_power_of_two().ilog2());
        let (spread, widest_gap) = (2 * NARROW_BITS - 1 + growth, GAP_STEP + NARROW_BITS as i32 - scores.step);
        let depth = power(widest_gap.max(spread as i32) + 1)?;
        let values = (0..length * length).map(|at| if at % length > at / length { -depth } else { 0 }).collect();
        let mask = self.nodes.push(Op::Constant { shape: vec![length, length], values });
        let masked = self.nodes.binary(Binary::Add, scores.value, mask);
        let best = self.nodes.push(Op::Reduce(Reduction::Max, masked, 2));
        let gaps = Fixed { value: self.nodes.binary(Binary::Subtract, best, masked), ..scores };
        let gaps = self.nodes.floor(gaps, GAP_STEP, GAPS)?.value;
        Ok(self.nodes.table(gaps, GAPS, |gap| GAPS.hi as f64 * libm::exp(-libm::ldexp(gap, GAP_STEP))))
    }
}

impl Arithmetic for Integers<'_> {
    type Tensor = Fixed;
    type Error = Error;

    fn embed(&mut self) -> Result<Fixed> {
        let tokens = self.look_up(Site::Tokens, Value::INPUT, self.outline.vocabulary)?;
        if self.outline.positions == 0 {
            return Ok(tokens);
        }
        let places = Op::Constant { shape: vec![self.length], values: (0..self.length as i64).collect() };
        let places = self.nodes.push(places);
        let positions = self.look_up(Site::Positions, places, self.outline.positions)?;
        self.nodes.add(tokens, positions)
    }

    fn normalise(&mut self, stream: &Fixed, centre: bool) -> Result<Fixed> {
        self.nodes.name = "normalisation".into();
        let mut x = *stream;
        if centre {
            let mean = self.mean(x.value);
            x.value = self.nodes.binary(Binary::Subtract, x.value, mean);
        }
        let (squares, root_step) = (self.nodes.multiply(x, x), x.step - ROOT_BITS);
        let variance = Fixed { value: self.mean(squares.value), ..squares };
        let variance = self.nodes.floor(variance, 2 * root_step, Range::new(0, MAX_VARIANCE))?.value;
        // The root is at least one step of the stream, which bounds its reciprocal.
        let epsilon = libm::ldexp(self.outline.epsilon.into(), -2 * root_step).round() as i64;
        let guarded = self.nodes.with_number(Binary::Add, variance, epsilon.clamp(1 << (2 * ROOT_BITS), MAX_VARIANCE));
        let (root, one) = (self.nodes.push(Op::SquareRoot(guarded)), self.nodes.number(1 << RECIPROCAL_BITS));
        let reciprocal =
            Fixed { value: self.nodes.binary(Binary::Divide, one, root), step: -RECIPROCAL_BITS - root_step };
        let normal = self.nodes.multiply(x, reciprocal);
        self.nodes.round(normal, self.outline.normal_step(), NARROW)
    }

    fn map(&mut self, site: Site, inputs: &Fixed) -> Result<Fixed> {
        let (rows, step) = self.weights(site)?;
        let (weights, biases) = match rows {
            Some(rows) => (rows.weights(step), rows.biases(step + inputs.step)),
            None => (Vec::new(), vec![0; self.outline.units(site)]),
        };
        let value = self.nodes.push(Op::Linear { input: inputs.value, weights, biases });
        self.products.push((site, value));
        Ok(Fixed { value, step: step + inputs.step })
    }

    fn turn(&mut self, x: Fixed, heads: usize) -> Result<Fixed> {
        let (length, width, frequencies) = (self.length, self.outline.shape.head_width, &self.outline.frequencies);
        let mut wave = |function: fn(f64) -> f64, signs: [f64; 2]| {
            let entry = |at: usize| {
                let angle = f64::from(frequencies[at % frequencies.len()]) * (at / width) as f64;
                libm::ldexp(signs[at % width / frequencies.len()] * function(angle), -TURN_STEP).round() as i64
            };
            let op = Op::Constant { shape: vec![length, 1, width], values: (0..length * width).map(entry).collect() };
            Fixed { value: self.nodes.push(op), step: TURN_STEP }
        };
        let (cosines, sines) = (wave(libm::cos, [1.0, 1.0]), wave(libm::sin, [-1.0, 1.0]));
        let own = Fixed { value: self.by_head((x, heads)), ..x };
        let partners = View::Slice { axis: 2, indices: (0..width).map(|at| (at + width / 2) % width).collect() };
        let partners = Fixed { value: self.nodes.view(partners, own.value), ..x };
        let (kept, taken) = (self.nodes.multiply(own, cosines), self.nodes.multiply(partners, sines));
        let turned = self.nodes.add(kept, taken)?;
        self.nodes.round(turned, x.step, NARROW)
    }

    fn attend(&mut self, block: usize, [queries, keys, values]: [Fixed; 3]) -> Result<Fixed> {
        self.nodes.name = format!("block {block} attention");
        let shape = self.outline.shape;
        let left = self.for_each_head((queries, shape.heads), [1, 0, 2]);
        let right = self.for_each_head((keys, shape.groups), [1, 2, 0]);
        let scores = Fixed { value: self.nodes.push(Op::MatMul(left, right)), step: queries.step + keys.step };
        let (shares, rows) = (self.exponentials(scores)?, self.for_each_head((values, shape.groups), [1, 0, 2]));
        let weighted = self.nodes.push(Op::MatMul(shares, rows));
        // The best score's share alone reaches this clamp, which only tells the validator so.
        let totals = Fixed { value: self.nodes.push(Op::Reduce(Reduction::Sum, shares, 2)), step: 0 };
        let totals = self.nodes.floor(totals, 0, Range::new(GAPS.hi, GAPS.hi * self.length as i64))?.value;
        let means = self.nodes.binary(Binary::Divide, weighted, totals);
        let by_token = self.nodes.view(View::Transpose(vec![1, 0, 2]), means);
        let joined = View::Reshape(vec![self.length, shape.heads * shape.head_width]);
        Ok(Fixed { value: self.nodes.view(joined, by_token), ..values })
    }

    fn activate(&mut self, sums: Fixed) -> Result<Fixed> {
        let (activation, unit) = (self.outline.activation, libm::ldexp(1.0, sums.step));
        let output = |sum: f64| f64::from(activation.apply((sum * unit) as f32)) / unit;
        Ok(Fixed { value: self.nodes.table(sums.value, NARROW, output), ..sums })
    }

    fn multiply(&mut self, left: Fixed, right: Fixed) -> Result<Fixed> {
        Ok(self.nodes.multiply(left, right))
    }

    fn add(&mut self, left: Fixed, right: Fixed) -> Result<Fixed> {
        self.nodes.add(left, right)
    }

    fn settle(&mut self, site: Site, x: Fixed) -> Result<Fixed> {
        let clamp = Range::of_bits(self.outline.bits(site), true);
        self.outline.values.get(&site).map_or(Ok(x), |&step| self.nodes.round(x, step.into(), clamp))
    }
}
