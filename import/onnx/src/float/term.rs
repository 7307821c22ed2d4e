//! Tensor arithmetic, as the reader spells it.

use itertools::Itertools;
use phaze_net::graph::{View, broadcast};

use super::{
    builder::{Operand, Term},
    function::Function,
    graph::Node,
    op::{Op, Reduction},
    tensor::{Tensor, size},
};
use crate::{Result, fail};

impl<'a> Term<'a> {
    pub fn node(self) -> Node {
        self.builder.graph()[self.id].clone()
    }

    pub fn shape(self) -> Vec<usize> {
        self.builder.graph()[self.id].shape.clone()
    }

    pub fn rank(self) -> usize {
        self.shape().len()
    }

    pub fn size(self) -> usize {
        self.builder.graph()[self.id].size()
    }

    /// Its values, if they are the same for every event.
    pub fn known(self) -> Option<Tensor> {
        self.builder.graph()[self.id].known().cloned()
    }

    /// The one number that it holds everywhere, if it is such a constant.
    pub fn number(self) -> Option<f64> {
        self.known()?.iter().copied().all_equal_value().ok()
    }

    /// The term that its node reads at `index`.
    pub fn input(self, index: usize) -> Self {
        self.builder.at(self.builder.graph()[self.id].inputs[index])
    }

    /// `op` of this term and `others`.
    pub fn then(self, op: Op, others: &[Self]) -> Result<Self> {
        self.builder.push(op, &[self].iter().chain(others).map(|term| term.id).collect_vec())
    }

    /// `op` of two terms, unless the second is the `neutral` number.
    fn binary(self, op: Op, other: impl Operand, neutral: f64) -> Result<Self> {
        let other = self.builder.term(other);
        let idle = other.size() == 1 && other.rank() <= self.rank() && other.number() == Some(neutral);
        if idle { Ok(self) } else { self.then(op, &[other]) }
    }

    pub fn plus(self, other: impl Operand) -> Result<Self> {
        self.binary(Op::Add, other, 0.0)
    }

    pub fn minus(self, other: impl Operand) -> Result<Self> {
        self.binary(Op::Subtract, other, 0.0)
    }

    pub fn times(self, other: impl Operand) -> Result<Self> {
        self.binary(Op::Multiply, other, 1.0)
    }

    pub fn over(self, other: impl Operand) -> Result<Self> {
        self.binary(Op::Divide, other, 1.0)
    }

    pub fn squared(self) -> Result<Self> {
        self.times(self)
    }

    pub fn reciprocal(self) -> Result<Self> {
        self.builder.term(1.0).over(self)
    }

    /// One minus it, which is also the logical NOT.
    pub fn complement(self) -> Result<Self> {
        self.builder.term(1.0).minus(self)
    }

    pub fn at_least(self, other: impl Operand) -> Result<Self> {
        self.then(Op::AtLeast, &[self.builder.term(other)])
    }

    pub fn at_most(self, other: impl Operand) -> Result<Self> {
        self.builder.term(other).at_least(self)
    }

    pub fn equals(self, other: impl Operand) -> Result<Self> {
        let other = self.builder.term(other);
        self.at_least(other)?.times(self.at_most(other)?)
    }

    /// `yes` where this term is one, and `no` where it is zero.
    pub fn select(self, yes: impl Operand, no: impl Operand) -> Result<Self> {
        let (yes, no) = (self.builder.term(yes), self.builder.term(no));
        match self.number() {
            Some(holds) => {
                let shape = broadcast(&[&self.shape(), &yes.shape(), &no.shape()])?;
                (if holds != 0.0 { yes } else { no }).expand(&shape)
            }
            None => self.then(Op::Select, &[yes, no]),
        }
    }

    pub fn max(self, other: impl Operand) -> Result<Self> {
        match (self, self.builder.term(other)) {
            (x, bound) | (bound, x) if bound.known().is_some() => x.clip(bound, f64::INFINITY),
            (a, b) => a.at_least(b)?.select(a, b),
        }
    }

    pub fn min(self, other: impl Operand) -> Result<Self> {
        match (self, self.builder.term(other)) {
            (x, bound) | (bound, x) if bound.known().is_some() => x.clip(f64::NEG_INFINITY, bound),
            (a, b) => a.at_least(b)?.select(b, a),
        }
    }

    /// Between two constant bounds.
    pub fn clip(self, lo: impl Operand, hi: impl Operand) -> Result<Self> {
        self.then(Op::Clip, &[self.builder.term(lo), self.builder.term(hi)])
    }

    /// With a constant `slope` below zero.
    pub fn leaky(self, slope: impl Operand) -> Result<Self> {
        self.then(Op::Leaky, &[self.builder.term(slope)])
    }

    pub fn abs(self) -> Result<Self> {
        self.leaky(-1.0)
    }

    pub fn apply(self, function: Function) -> Result<Self> {
        self.then(Op::Function(function), &[])
    }

    /// The reduction over all `axes`, which keep a length of one.
    pub fn reduce(self, kind: Reduction, axes: &[usize]) -> Result<Self> {
        let shape = self.shape();
        let needed = axes.iter().filter(|&&axis| kind == Reduction::ArgMax || shape.get(axis) != Some(&1));
        needed.copied().try_fold(self, |term, axis| term.then(Op::Reduce(kind, axis), &[]))
    }

    pub fn sum(self, axes: &[usize]) -> Result<Self> {
        self.reduce(Reduction::Sum, axes)
    }

    pub fn mean(self, axes: &[usize]) -> Result<Self> {
        let sum = self.sum(axes)?;
        sum.over((self.size() / sum.size().max(1)) as f64)
    }

    /// The logarithm of the sum of the exponentials.
    pub fn log_sum_exp(self, axes: &[usize]) -> Result<Self> {
        let top = self.reduce(Reduction::Max, axes)?;
        self.minus(top)?.apply(Function::Exp)?.sum(axes)?.apply(Function::Log)?.plus(top)
    }

    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        if self.shape() == shape { Ok(self) } else { self.then(Op::View(View::Reshape(shape.to_vec())), &[]) }
    }

    pub fn flat(self) -> Result<Self> {
        self.reshape(&[self.size()])
    }

    /// With axes of length one in front, up to `rank`.
    pub fn with_rank(self, rank: usize) -> Result<Self> {
        self.reshape(&[vec![1; rank.saturating_sub(self.rank())], self.shape()].concat())
    }

    pub fn transpose(self, order: &[usize]) -> Result<Self> {
        let idle = order.iter().copied().eq(0..self.rank());
        if idle { Ok(self) } else { self.then(Op::View(View::Transpose(order.to_vec())), &[]) }
    }

    /// With the axis `from` moved to the position `to`.
    pub fn move_axis(self, from: usize, to: usize) -> Result<Self> {
        let mut order = (0..self.rank()).filter(|&axis| axis != from).collect_vec();
        order.insert(to.min(order.len()), from);
        self.transpose(&order)
    }

    /// With its last two axes swapped, if it has two.
    pub fn transposed(self) -> Result<Self> {
        if let rank @ 2.. = self.rank() { self.move_axis(rank - 1, rank - 2) } else { Ok(self) }
    }

    /// These positions of one axis.
    pub fn slice(self, axis: usize, indices: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        self.builder.budget.spend(&[indices.len()])?;
        let indices = indices.collect_vec();
        let idle = self.shape().get(axis).is_some_and(|&length| indices.iter().copied().eq(0..length));
        if idle { Ok(self) } else { self.then(Op::View(View::Slice { axis, indices }), &[]) }
    }

    /// `length` positions of one axis, each of which is that of this term which `source` names, or else `fill`.
    pub fn spread(
        self,
        axis: usize,
        length: usize,
        source: impl Fn(usize) -> Option<usize>,
        fill: f64,
    ) -> Result<Self> {
        self.builder.budget.spend(&[length])?;
        let mut shape = self.shape();
        let (spare, mut padded) = (std::mem::replace(&mut shape[axis], 1), self);
        if (0..length).any(|position| source(position).is_none()) {
            padded = Self::concatenate(&[self, self.builder.tabulate(&shape, |_| fill)?], axis)?;
        }
        padded.slice(axis, (0..length).map(|position| source(position).unwrap_or(spare)))
    }

    pub fn concatenate(parts: &[Self], axis: usize) -> Result<Self> {
        let filled = parts.iter().copied().filter(|part| part.size() > 0).collect_vec();
        match if filled.is_empty() { parts } else { &filled } {
            [] => fail!("it has no input; export the model again"),
            [only] => Ok(*only),
            [first, rest @ ..] => first.then(Op::View(View::Concatenate(axis)), rest),
        }
    }

    /// Broadcast against `shape`.
    pub fn expand(self, shape: &[usize]) -> Result<Self> {
        let shape = broadcast(&[&self.shape(), shape])?;
        let stretch = |term: Self, (axis, &length): (usize, &usize)| match term.shape()[axis] == length {
            true => Ok(term),
            false => term.slice(axis, std::iter::repeat_n(0, length)),
        };
        shape.iter().enumerate().try_fold(self.with_rank(shape.len())?, stretch)
    }

    /// NumPy's matrix product.
    pub fn matmul(self, other: Self) -> Result<Self> {
        let (left, right) = (self.shape(), other.shape());
        let is_weights =
            |term: Self| term.known().is_some() && term.shape().iter().rev().skip(2).all(|&length| length == 1);
        match (&left[..], &right[..]) {
            ([], _) | (_, []) => fail!("tensors of shapes {left:?} and {right:?} cannot be multiplied"),
            (_, &[inner]) => {
                let product = self.matmul(other.reshape(&[inner, 1])?)?;
                product.reshape(&product.shape()[..product.rank() - 1])
            }
            (_, &[.., inner, outputs]) if is_weights(other) => {
                let parameters = [other.reshape(&[inner, outputs])?, self.builder.tabulate(&[outputs], |_| 0.0)?];
                self.then(Op::Linear, &parameters)?.with_rank(right.len() - usize::from(left.len() == 1))
            }
            (&[_], _) => other.transposed()?.matmul(self),
            _ if is_weights(self) => other.transposed()?.matmul(self.transposed()?)?.transposed(),
            ([a @ .., rows, inner], [b @ .., also, columns]) => {
                let outer = broadcast(&[a, b])?;
                let other = other.expand(&[&outer[..], &[*also, *columns]].concat())?;
                self.expand(&[&outer[..], &[*rows, *inner]].concat())?.then(Op::MatMul, &[other])
            }
        }
    }

    /// With the axes from `axis` on joined into one.
    pub fn joined_from(self, axis: usize) -> Result<Self> {
        let shape = self.shape();
        self.reshape(&[&shape[..axis], &[size(&shape[axis..])]].concat())
    }
}
