//! The operators that have no parameters.

use std::iter::zip;

use phaze_net::{
    Range, Rounding,
    graph::{Binary, Op, Reduction, Scale, View},
};

use super::{description::Detail, lowering::Lowering};
use crate::{
    circuit::{EXACT, Tensor, WIDEST},
    error::{Error, Result, require},
};

const MAX_SHIFT: u32 = 56;

impl Lowering<'_> {
    /// An operator without parameters.
    pub fn plain(&mut self, op: &Op, xs: Vec<Tensor>, detail: Detail) -> Result<Tensor> {
        let shape = op.shape(&xs.iter().map(|x| &x.shape[1..]).collect::<Vec<_>>());
        let shape = shape.map_err(|error| Error::Unprovable(error.to_string()))?;
        Self::check_shape(&shape)?;
        let whole = [&[xs.iter().map(|x| x.shape[0]).max().unwrap_or(1)], &shape[..]].concat();
        let aligned =
            |x: &Tensor| x.reshaped([&x.shape[..1], &vec![1; whole.len() - x.shape.len()], &x.shape[1..]].concat());
        let stretched = |x: &Tensor| aligned(x).broadcast(&whole);
        let circuit = &mut self.circuit;
        Ok(match (op, &xs[..], detail) {
            (Op::View(View::Reshape(_), _), [x], Detail::None) => circuit.reshape(x, whole),
            (Op::View(view, _), _, Detail::None) => self.view(view, xs, whole)?,
            (Op::Binary(Binary::Add, ..), [a, b], Detail::None) => add(&stretched(a), 1, &stretched(b)),
            (Op::Binary(Binary::Subtract, ..), [a, b], Detail::None) => add(&stretched(a), -1, &stretched(b)),
            (Op::Binary(Binary::Multiply, ..), [a, b], Detail::None) => {
                circuit.multiply(&aligned(a), &aligned(b), EXACT)
            }
            (Op::Binary(Binary::Divide, ..), [a, b], Detail::None) => circuit.divide(&aligned(a), &aligned(b)),
            (Op::Binary(Binary::AtLeast, ..), [a, b], Detail::None) => circuit.at_least(&stretched(a), &stretched(b)),
            (Op::Select(..), [condition, a, b], Detail::None) => {
                let condition = circuit.narrow("condition", &aligned(condition), &[Range::new(0, 1)]);
                let b = stretched(&circuit.settle(b));
                let change = circuit.multiply(&condition, &add(&stretched(a), -1, &b), 2 * EXACT);
                b.plus(1, &change).within(a.range.hull(b.range))
            }
            (Op::SquareRoot(_), [x], Detail::None) => circuit.square_root(x),
            (&Op::Reduce(kind, _, axis), [x], Detail::None) => match kind {
                Reduction::Sum => circuit.add_up(x, axis + 1),
                Reduction::Max | Reduction::ArgMax => circuit.greatest(x, axis + 1, kind == Reduction::ArgMax),
                Reduction::Or => circuit.or(x, axis + 1),
            },
            (Op::MatMul(..), [a, b], Detail::None) => {
                let [a, b] = [a, b].map(|x| x.broadcast(&[&whole[..1], &x.shape[1..]].concat()));
                let mut order: Vec<usize> = (0..whole.len()).collect();
                order.swap(whole.len() - 2, whole.len() - 1);
                circuit.inner_products(&a, &b.transposed(&order), None)
            }
            (Op::Requantise { scales, rounding, .. }, [x], Detail::Saturates(saturates)) => {
                self.requantise(x, scales, *rounding, saturates)?
            }
            _ => return Err(Error::Unprovable("it has the wrong parts".into())),
        })
    }

    /// A view of public tensors is public.
    fn view(&mut self, view: &View, mut xs: Vec<Tensor>, shape: Vec<usize>) -> Result<Tensor> {
        let is_public = xs.iter().all(|x| x.public().is_some());
        if is_public {
            self.charge_public(&shape)?;
            xs.iter_mut().for_each(|x| x.values = x.public().cloned());
        }
        let result = match view {
            View::Reshape(_) => unreachable!("a reshape moves no value"),
            View::Slice { axis, indices } => xs[0].slice(axis + 1, indices.iter().copied()),
            View::Transpose(order) => {
                xs[0].transposed(&[0].into_iter().chain(order.iter().map(|axis| axis + 1)).collect::<Vec<_>>())
            }
            View::Concatenate(axis) => {
                let parts: Vec<Tensor> =
                    xs.iter().map(|x| x.broadcast(&[&shape[..1], &x.shape[1..]].concat())).collect();
                Tensor::concatenate(&parts, axis + 1)
            }
        };
        Ok(match result.values.clone().filter(|_| is_public) {
            Some(values) => self.circuit.public(shape, values).within(result.range),
            None => result,
        })
    }

    /// So is its requantisation.
    fn requantise(&mut self, x: &Tensor, scales: &[Scale], rounding: Rounding, saturates: [bool; 2]) -> Result<Tensor> {
        let is_sound = |&Scale { shift, clamp, .. }: &Scale| {
            shift <= MAX_SHIFT && clamp.lo <= clamp.hi && clamp.lo <= WIDEST && clamp.hi >= -WIDEST
        };
        require!(scales.iter().all(is_sound), Unprovable, "a shift or a clamp is out of range");
        let reach = |scale: &Scale| x.range.magnitude().saturating_mul(scale.multiplier.unsigned_abs());
        let Some(values) = x.public().filter(|_| scales.iter().all(|scale| reach(scale) <= WIDEST as u64)) else {
            return Ok(self.circuit.requantise(x, scales, rounding, saturates));
        };
        self.charge_public(&x.shape)?;
        let values = zip(values.iter(), scales.iter().cycle()).map(|(&value, scale)| scale.apply(value, rounding));
        let ends = scales.iter().flat_map(|scale| [x.range.lo, x.range.hi].map(|end| scale.apply(end, rounding)));
        Ok(self.circuit.public(x.shape.clone(), values.collect::<Vec<_>>()).within(Range::of(ends)))
    }
}

/// `a` plus `sign` times `b`.
pub fn add(a: &Tensor, sign: i64, b: &Tensor) -> Tensor {
    let signed = Range::of([b.range.lo, b.range.hi].map(|end| sign * end));
    a.plus(sign, b).within(Range::new(a.range.lo + signed.lo, a.range.hi + signed.hi))
}
