//! Bits, and the integers that they carry. Wiring is free: shifts, slices and inversions make no node.

use std::ops::Not;

use phaze_net::Range;

use super::NodeId;

/// One bit of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bit {
    /// A constant.
    Const(bool),
    /// A bit of a node's output.
    Wire {
        /// The node.
        node: NodeId,
        /// The bit's position in the node's output.
        index: usize,
        /// Whether it is inverted.
        inverted: bool,
    },
}

impl Bit {
    /// Constant zero.
    pub const ZERO: Self = Self::Const(false);
    /// Constant one.
    pub const ONE: Self = Self::Const(true);

    /// The node and position that drive this bit, unless it is a constant.
    pub fn driver(self) -> Option<(NodeId, usize)> {
        match self {
            Self::Const(_) => None,
            Self::Wire { node, index, .. } => Some((node, index)),
        }
    }

    /// This bit, inverted if `invert` holds.
    pub fn invert_if(self, invert: bool) -> Self {
        match self {
            Self::Const(value) => Self::Const(value ^ invert),
            Self::Wire { node, index, inverted } => Self::Wire { node, index, inverted: inverted ^ invert },
        }
    }

    /// The same bit after its driver was replaced by `find(node, index)`.
    pub fn redirect(self, find: impl FnOnce(NodeId, usize) -> Self) -> Self {
        match self {
            Self::Const(_) => self,
            Self::Wire { node, index, inverted } => find(node, index).invert_if(inverted),
        }
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.invert_if(true)
    }
}

/// The values that a signal can take: a [`Range`] wide enough for sums of field elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The least value.
    pub lo: i128,
    /// The greatest value.
    pub hi: i128,
}

impl Span {
    /// Whether the values need two's complement.
    pub fn signed(self) -> bool {
        self.lo < 0
    }

    /// The fewest bits that hold every value; none if the only value is zero.
    pub fn width(self) -> usize {
        let magnitude = |value: i128| 128 - (value ^ (value >> 127)).leading_zeros() as usize;
        magnitude(self.lo).max(magnitude(self.hi)) + usize::from(self.signed())
    }

    /// The span of `constant + sum(weight * value)` over independent values.
    pub fn of_sum(terms: impl IntoIterator<Item = (Self, i128)>, constant: i128) -> Self {
        terms.into_iter().fold(Self { lo: constant, hi: constant }, |sum, (span, weight)| {
            let (a, b) = (span.lo * weight, span.hi * weight);
            Self { lo: sum.lo + a.min(b), hi: sum.hi + a.max(b) }
        })
    }

    /// The least span that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The values that lie in both, of which there must be one.
    pub fn meet(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) }
    }

    /// The span after `offset` is added.
    pub fn plus(self, offset: i128) -> Self {
        Self { lo: self.lo + offset, hi: self.hi + offset }
    }

    /// The span after a division by `2^shift` that rounds down.
    pub fn shift_right(self, shift: usize) -> Self {
        Self { lo: self.lo >> shift, hi: self.hi >> shift }
    }
}

impl From<Range> for Span {
    fn from(range: Range) -> Self {
        Self { lo: range.lo.into(), hi: range.hi.into() }
    }
}

/// An integer: exactly as many bits as its span needs, lowest first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signal {
    pub(super) bits: Vec<Bit>,
    span: Span,
}

impl Signal {
    /// The integer in `span` whose low bits are `bits`. There must be enough of them. High bits that all its
    /// values share become constants.
    pub fn new(bits: &[Bit], span: Span) -> Self {
        let varying = 128 - (span.lo ^ span.hi).leading_zeros() as usize;
        let bit = |index: usize| if index < varying { bits[index] } else { Bit::Const((span.lo >> index) & 1 == 1) };
        Self { bits: (0..span.width()).map(bit).collect(), span }
    }

    /// Any unsigned value of `bits`.
    pub fn unsigned(bits: &[Bit]) -> Self {
        Self::new(bits, Span { lo: 0, hi: (1 << bits.len()) - 1 })
    }

    /// A constant.
    pub fn constant(value: i128) -> Self {
        Self::new(&[], Span { lo: value, hi: value })
    }

    /// The values that it can take.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Its value, if it has only one.
    pub fn known(&self) -> Option<i128> {
        (self.span.lo == self.span.hi).then_some(self.span.lo)
    }

    /// Its bits.
    pub fn bits(&self) -> &[Bit] {
        &self.bits
    }

    /// Each bit, with what it adds to the value when it is set.
    pub fn places(&self) -> impl Iterator<Item = (Bit, i128)> {
        let is_sign = |index: usize| self.span.signed() && index + 1 == self.bits.len();
        self.bits.iter().enumerate().map(move |(index, &bit)| (bit, if is_sign(index) { -1 } else { 1 } << index))
    }

    /// The bit that is set when the value is negative.
    pub fn sign(&self) -> Bit {
        if self.span.signed() { self.bits[self.bits.len() - 1] } else { Bit::ZERO }
    }

    /// Bit `index` of the value in two's complement, however high.
    pub fn bit(&self, index: usize) -> Bit {
        self.bits.get(index).copied().unwrap_or_else(|| self.sign())
    }

    /// The low `width` bits of the value in two's complement.
    pub fn low_bits(&self, width: usize) -> Vec<Bit> {
        (0..width).map(|index| self.bit(index)).collect()
    }

    /// The same value, which the caller knows to lie in `span` too.
    pub fn narrowed(&self, span: Span) -> Self {
        let span = self.span.meet(span);
        Self::new(&self.low_bits(span.width()), span)
    }

    /// The value times `2^shift`.
    pub fn shift_left(&self, shift: usize) -> Self {
        let span = Span { lo: self.span.lo << shift, hi: self.span.hi << shift };
        Self::new(&[&vec![Bit::ZERO; shift][..], &self.bits].concat(), span)
    }

    /// The value divided by `2^shift`, rounded down.
    pub fn shift_right(&self, shift: usize) -> Self {
        let span = self.span.shift_right(shift);
        Self::new(&self.low_bits(shift + span.width())[shift..], span)
    }
}
