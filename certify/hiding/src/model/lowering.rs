//! Turns a description into a circuit, for some number of events. It trusts nothing in the description, and so is also
//! its validator.
//!
//! Each tensor gets a first axis for the events. Its length is one in a tensor that is the same for all of them.

use std::iter::zip;

use phaze_net::{
    Range, Rounding,
    graph::{Binary, Op, Reduction, Scale, Size, View},
};

use super::description::{Description, Detail, Part, Secrets, Step};
use crate::{
    circuit::{Circuit, EXACT, Expr, Store, Tensor, WIDEST},
    error::{Error, Result, require},
};

/// An operand whose bounds reach further is first checked to lie where a valid graph keeps it.
const WIDEST_OPERAND: u64 = 1 << 56;
/// A tensor is copied to cells of its own if a claim on it would visit more expressions.
const MAX_VISITS: usize = 64;
const MAX_AXES: usize = 8;
/// The most values in all tensors of one event.
const MAX_VALUES: usize = 1 << 28;
/// What a step counts as, beside its values.
pub const STEP_VALUES: usize = 256;
/// What a value counts as if the verifier must hold it.
const PUBLIC_VALUE: usize = 16;
const MAX_SHIFT: u32 = 56;
const ADVICE: Range = Range::of_bits(16, true);

pub struct Lowering<'a> {
    pub circuit: Circuit,
    pub events: usize,
    /// The values of all tensors of one event, and those of the largest.
    pub values: usize,
    pub widest: usize,
    description: &'a Description,
    secrets: Option<&'a Secrets>,
    /// Each sealed tensor, which the first sealed commitment holds.
    pub sealed: Vec<Tensor>,
    public: Vec<Tensor>,
}

/// The number of values in `shape`, or `usize::MAX` if there are more.
pub fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| length.saturating_mul(size))
}

impl<'a> Lowering<'a> {
    /// The description's own tensors must have been checked.
    pub fn new(description: &'a Description, secrets: Option<&'a Secrets>, events: usize, limb_bits: u32) -> Self {
        let circuit = Circuit::new(Store::Trace, secrets.is_some(), limb_bits);
        let sealed = description.sealed.iter().enumerate().map(|(index, declared)| {
            let tensor = Tensor::new(declared.shape.clone(), Expr::Stored(Store::Sealed(0), index), &[]);
            let values = secrets.map(|secrets| secrets.sealed[index].clone());
            tensor.holding(values).within(Range::of_bits(declared.bits, true))
        });
        let public = description.public.iter().map(|it| circuit.public(it.shape.clone(), it.values.clone())).collect();
        Self { circuit, events, values: 0, widest: 0, description, secrets, sealed: sealed.collect(), public }
    }

    /// Counts a tensor with so many `values` for each event, before anything of that size is made.
    pub fn charge(&mut self, values: usize) -> Result<()> {
        (self.values, self.widest) = (self.values.saturating_add(values), self.widest.max(values));
        require!(self.values <= MAX_VALUES, Unprovable, "one event takes more than {MAX_VALUES} values");
        Ok(())
    }

    /// The same for a tensor of this whole `shape` that the verifier computes.
    fn charge_public(&mut self, shape: &[usize]) -> Result<()> {
        (0..PUBLIC_VALUE).try_for_each(|_| self.charge(size(&shape[1..])))
    }

    /// The output, for each event. The first steps' tensors are `given`. `known` may hold, by the number of its step,
    /// the values of a product with weights.
    pub fn run(&mut self, given: Vec<Tensor>, known: &[Vec<i64>]) -> Result<Tensor> {
        let steps = &self.description.steps;
        let mut readers = vec![0; steps.len()];
        for (index, step) in steps.iter().enumerate() {
            for operand in step.op.operands() {
                require!(operand.0 < index, Unprovable, "step {index} reads one that does not come before it");
                readers[operand.0] += 1;
            }
        }
        let (mut given, mut tensors) = (given.into_iter(), Vec::<Tensor>::new());
        for (index, step) in steps.iter().enumerate() {
            let operands: Vec<Tensor> = step.op.operands().iter().map(|operand| tensors[operand.0].clone()).collect();
            let tensor = given.next().map_or_else(|| self.step(index, step, operands, known.get(index)), Ok);
            let tensor = tensor.map_err(|error| Error::Unprovable(format!("step {index}: {error}")))?;
            self.charge(size(&tensor.shape[1..]))?;
            self.charge(STEP_VALUES)?;
            let is_dear = tensor.visits > MAX_VISITS || tensor.has_product && readers[index] > 1;
            tensors.push(if is_dear { self.circuit.copy(&tensor) } else { tensor });
            for operand in step.op.operands() {
                readers[operand.0] -= 1;
                tensors[operand.0].values.take_if(|_| readers[operand.0] == 0);
            }
        }
        let output = tensors.pop().filter(|output| output.shape.len() == 2);
        let output = output.ok_or_else(|| Error::Unprovable("the output does not have one axis".into()))?;
        Ok(self.for_each_event(&output))
    }

    pub fn for_each_event(&self, x: &Tensor) -> Tensor {
        x.broadcast(&[&[self.events], &x.shape[1..]].concat())
    }

    /// Checks the shape of a result for one event.
    pub fn check_shape(shape: &[usize]) -> Result<()> {
        let fits = (1..=MAX_AXES).contains(&shape.len()) && (1..=Size::LIMIT.widest).contains(&size(shape));
        require!(fits, Unprovable, "no tensor can have the shape {shape:?}");
        Ok(())
    }

    fn part(&mut self, index: usize, step: &Step, part: Part) -> Result<Tensor> {
        let tensor = match (part, &step.op) {
            (Part::Sealed(number), _) => self.sealed.get(number).cloned(),
            (Part::Public(number), _) => self.public.get(number).cloned(),
            (Part::Advice, Op::Constant { shape, .. }) => {
                Self::check_shape(shape)?;
                let values = self.secrets.map(|secrets| secrets.advice[&index].clone());
                Some(self.circuit.bounded("advice", shape, values, &[ADVICE]))
            }
            (Part::Advice, _) => None,
        };
        tensor.ok_or_else(|| Error::Unprovable("it names a tensor that it cannot have".into()))
    }

    fn step(&mut self, index: usize, step: &Step, mut xs: Vec<Tensor>, known: Option<&Vec<i64>>) -> Result<Tensor> {
        require!(step.parts.len() <= 5, Unprovable, "it has too many tensors");
        let parts = step.parts.iter().map(|&part| self.part(index, step, part)).collect::<Result<Vec<_>>>()?;
        if !matches!(step.op, Op::View(..) | Op::Requantise { .. }) {
            for x in &mut xs {
                self.charge(size(&x.shape[1..]))?;
                if x.range.magnitude() > WIDEST_OPERAND {
                    *x = self.circuit.narrow("operand", x, &[Range::new(-EXACT, EXACT - 1)]);
                }
            }
        }
        match (&step.op, &parts[..], step.detail) {
            (Op::Constant { shape, .. }, [values], Detail::None) => {
                Self::check_shape(shape)?;
                require!(values.size() == size(shape), Unprovable, "its values do not have the shape {shape:?}");
                Ok(values.reshaped([&[1], &shape[..]].concat()))
            }
            (Op::Linear { .. }, [weights, biases], Detail::None) => self.linear(&xs[0], weights, biases, known),
            (Op::Convolution { windows, groups, .. }, [weights, biases], Detail::None) => {
                self.convolution(&xs[0], windows, *groups, weights, biases)
            }
            (&Op::Table { first, entries, fields, .. }, [values], Detail::None) => {
                self.table(&xs[0], (first, entries, fields), values)
            }
            (Op::Trees { outputs, trees, .. }, _, Detail::Depth(depth)) => {
                self.trees(&xs[0], *outputs, trees, parts, depth)
            }
            (Op::Input(_) | Op::Constant { .. } | Op::Linear { .. } | Op::Convolution { .. }, ..)
            | (Op::Table { .. } | Op::Trees { .. }, ..)
            | (_, [_, ..], _) => Err(Error::Unprovable("it has the wrong parts".into())),
            (op, [], detail) => {
                let shape = op.shape(&xs.iter().map(|x| &x.shape[1..]).collect::<Vec<_>>());
                let shape = shape.map_err(|error| Error::Unprovable(error.to_string()))?;
                Self::check_shape(&shape)?;
                self.plain(op, xs, &shape, detail)
            }
        }
    }

    /// An operator without parameters, whose result has this `shape` for each event.
    fn plain(&mut self, op: &Op, xs: Vec<Tensor>, shape: &[usize], detail: Detail) -> Result<Tensor> {
        let whole = [&[xs.iter().map(|x| x.shape[0]).max().unwrap_or(1)], shape].concat();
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
