//! Turns a description into a circuit, for some number of events. It trusts nothing in the description, and so is also
//! its validator.
//!
//! Each tensor gets a first axis for the events. Its length is one in a tensor that is the same for all of them.

use phaze_net::{
    Range,
    graph::{Op, Size},
};

use super::description::{Description, Detail, Part, Secrets, Step};
use crate::{
    circuit::{Circuit, EXACT, Expr, Store, Tensor},
    error::{Error, Result, require},
};

/// An operand whose bounds reach further is first checked to lie where a valid graph keeps it.
const WIDEST_OPERAND: u64 = 1 << 56;
/// A tensor is copied to cells of its own if a claim on it would visit more expressions.
const MAX_VISITS: usize = 64;
const MAX_AXES: usize = 8;
/// The most values in all tensors of one event.
const MAX_VALUES: usize = 1 << 28;
/// The most positions that the routes along the tensors' axes may list, and the most stored tensors, equations and
/// lookups. They bound the memory of a circuit, which a description of a few bytes can ask for.
const MAX_POSITIONS: usize = 1 << 25;
const MAX_RELATIONS: usize = 1 << 20;
/// What each operand of a step counts as, beside its values.
pub const STEP_VALUES: usize = 256;
/// What a value counts as if the verifier must hold it.
const PUBLIC_VALUE: usize = 16;
const ADVICE: Range = Range::of_bits(16, true);

pub struct Lowering<'a> {
    pub circuit: Circuit,
    pub events: usize,
    /// The values of all tensors of one event, and those of the largest.
    pub values: usize,
    pub widest: usize,
    positions: usize,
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
        let sealed = sealed.collect();
        Self { circuit, events, values: 0, widest: 0, positions: 0, description, secrets, sealed, public }
    }

    /// Counts a tensor with so many `values` for each event, before anything of that size is made.
    pub fn charge(&mut self, values: usize) -> Result<()> {
        (self.values, self.widest) = (self.values.saturating_add(values), self.widest.max(values));
        require!(self.values <= MAX_VALUES, Unprovable, "one event takes more than {MAX_VALUES} values");
        Ok(())
    }

    /// The same for a tensor of this whole `shape` that the verifier computes.
    pub fn charge_public(&mut self, shape: &[usize]) -> Result<()> {
        (0..PUBLIC_VALUE).try_for_each(|_| self.charge(size(&shape[1..])))
    }

    /// Counts routes along the longest of these `axes`. All events share them.
    pub fn charge_routes(&mut self, axes: &[usize]) -> Result<()> {
        self.positions = self.positions.saturating_add(axes.iter().copied().max().unwrap_or(0));
        require!(self.positions <= MAX_POSITIONS, Unprovable, "the graph's axes have over {MAX_POSITIONS} positions");
        Ok(())
    }

    /// The output, for each event. The first steps' tensors are `given`. `known` may hold, by the number of its step,
    /// the values of a product with weights.
    pub fn run(&mut self, given: Vec<Tensor>, known: &[Vec<i64>]) -> Result<Tensor> {
        let steps = &self.description.steps;
        let mut readers = vec![0; steps.len()];
        for (index, step) in steps.iter().enumerate() {
            self.charge(STEP_VALUES * step.op.operands().len().max(1))?;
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
            self.charge_routes(&tensor.shape[1..])?;
            let relations = self.circuit.stored.len() + self.circuit.zeros.len() + self.circuit.fractions.len();
            require!(relations <= MAX_RELATIONS, Unprovable, "the graph has over {MAX_RELATIONS} relations");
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
        if !matches!(step.op, Op::View(..) | Op::Requantise { .. }) || !parts.is_empty() {
            for x in &mut xs {
                self.charge(size(&x.shape[1..]))?;
                self.charge_routes(&x.shape[1..])?;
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
            (Op::Requantise { scales, .. }, [multipliers], detail) => {
                let product = self.multiplied(&xs[0], multipliers, scales.len())?;
                self.plain(&step.op, vec![product], detail)
            }
            (Op::Input(_) | Op::Constant { .. } | Op::Linear { .. } | Op::Convolution { .. }, ..)
            | (Op::Table { .. } | Op::Trees { .. }, ..)
            | (_, [_, ..], _) => Err(Error::Unprovable("it has the wrong parts".into())),
            (op, [], detail) => self.plain(op, xs, detail),
        }
    }
}
