//! The integer graph that is being made, and the nodes that turn [`Real`]s into more of its integers.

use itertools::{Itertools, izip};
use phaze_net::graph::{Binary, Builder, Op, Reduction, Scale, Value, View};
use phaze_net::{Feature, Graph, Range, Rounding};

use super::real::{Integer, Real, snapped_sum, unit};
use super::stairs::{Arithmetic, REACH, Stairs};
use crate::float::{Budget, round};
use crate::{Error, Result, fail};

/// A weight that is wider than a `linear` node's takes a second word, which counts in this unit.
const WORD: i64 = 1 << 15;
/// The outputs get at most so many more bits to hold their biases; or, if that is not enough, to keep them in order.
const BIAS_BITS: [i32; 2] = [12, 24];
/// Outputs whose scales have nothing in common keep this many bits of each, about as float32 does.
const SCALE_BITS: i32 = 22;

/// `unit * sum(weight * integer) + bias`.
struct Sum {
    weights: Vec<(Integer, i64)>,
    /// That of the integer sum.
    range: Range,
    unit: f64,
    bias: f64,
}

pub struct Integers {
    builder: Builder,
    /// Each integer's tensor, its position there, and its range.
    places: Vec<(Value, usize, Range)>,
    /// The stages so far, which name the nodes.
    stages: usize,
    pub budget: Budget,
}

fn not_on_a_grid(what: &str) -> Error {
    Error(format!("{what} share no step, so integers cannot follow them exactly; quantise every weight and activation"))
}

impl Integers {
    /// The graph that is only its input, and the values that this stands for.
    pub fn new(features: &[Feature], budget: Budget) -> Result<(Self, Vec<Real>)> {
        let builder = Builder::new(features.iter().map(|feature| feature.format.range).collect())?;
        let mut integers = Self { builder, places: Vec::new(), stages: 0, budget };
        let raw = integers.add(Value::INPUT);
        Ok((integers, izip!(raw, features).map(|(raw, own)| raw.affine(own.format.step, own.format.offset)).collect()))
    }

    /// A symbol for each value of a tensor with one axis.
    fn add(&mut self, value: Value) -> Vec<Real> {
        let (ranges, first) = (&self.builder.tensor(value).ranges, self.places.len());
        self.places.extend(ranges.iter().enumerate().map(|(index, &range)| (value, index, range)));
        let real = |(range, integer): (&Range, _)| match range.span() {
            0 => Real::constant(range.lo as f64),
            _ => Real::of(integer),
        };
        ranges.iter().zip(first..).map(real).collect()
    }

    fn push(&mut self, op: Op) -> Result<Value> {
        Ok(self.builder.push(format!("student{}", self.stages), op)?)
    }

    fn sum(&self, real: &Real) -> Result<Sum> {
        if !real.weights().chain([real.constant]).all(f64::is_finite) {
            fail!("a weight or a bias before it is not finite");
        }
        let unit = unit(real.weights()).ok_or_else(|| not_on_a_grid("the weights of one of its sums"))?;
        let weights =
            real.terms.iter().map(|&(integer, weight)| (integer, (weight / unit).round() as i64)).collect_vec();
        let mut ends = [0; 2];
        for &(integer, weight) in &weights {
            let Range { lo, hi } = self.places[integer].2;
            let [a, b] = [lo, hi].map(|end| i128::from(end) * i128::from(weight));
            ends = [ends[0] + a.min(b), ends[1] + a.max(b)];
        }
        if ends.iter().any(|end| end.abs() >= REACH) {
            fail!("one of its sums needs more than 52 bits; quantise the values before it");
        }
        Ok(Sum { weights, range: Range::of(ends.map(|end| end as i64)), unit, bias: real.constant })
    }

    /// A tensor of these `sums`, without their units and biases.
    fn linear(&mut self, sums: &[Sum]) -> Result<Value> {
        let terms = || sums.iter().flat_map(|sum| &sum.weights);
        let read = terms().map(|term| self.places[term.0].0).sorted_by_key(|value| value.0).dedup();
        let sources = read.pad_using(1, |_| Value::INPUT).collect_vec();
        let sizes = sources.iter().map(|&source| self.builder.tensor(source).size()).collect_vec();
        let (width, words) = (sizes.iter().sum::<usize>(), 1 + usize::from(terms().any(|term| term.1.abs() >= WORD)));
        self.budget.spend(&[sums.len(), words, width])?;
        let mut weights = vec![0; sums.len() * words * width];
        for (row, sum) in weights.chunks_mut(words * width).zip(sums) {
            for &(integer, weight) in &sum.weights {
                let (value, index, _) = self.places[integer];
                let start: usize = izip!(&sources, &sizes).take_while(|own| *own.0 != value).map(|own| own.1).sum();
                let places = row[start + index..].iter_mut().step_by(width);
                places.zip([weight % WORD, weight / WORD]).for_each(|(place, word)| *place = word as i16);
            }
        }
        let mut input = self.push(Op::View(View::Concatenate(0), sources))?;
        if words == 2 {
            let scales = vec![Scale { multiplier: WORD, ..Scale::IDENTITY }];
            let high = self.push(Op::Requantise { input, scales, rounding: Rounding::Floor })?;
            input = self.push(Op::View(View::Concatenate(0), vec![input, high]))?;
        }
        self.push(Op::Linear { input, weights, biases: vec![0; sums.len()] })
    }

    /// A tensor of the `sums`, each after its `arithmetic`.
    fn layer(&mut self, sums: &[Sum], arithmetic: &[Arithmetic]) -> Result<Value> {
        let mut value = self.linear(sums)?;
        // In one stage a multiplier would be written into every weight, which only a power of two does for nothing.
        self.stages += usize::from(arithmetic.iter().any(|own| own.multiplier.count_ones() > 1));
        let scales = arithmetic.iter().map(|own| Scale { multiplier: own.multiplier, ..Scale::IDENTITY }).collect();
        value = self.push(Op::Requantise { input: value, scales, rounding: Rounding::Floor })?;
        let values = arithmetic.iter().map(|own| own.constant).collect();
        let constants = self.push(Op::Constant { shape: vec![sums.len()], values })?;
        let input = self.push(Op::Binary(Binary::Add, value, constants))?;

        // A node has one rounding, so each value is taken from the node that has its own.
        let scales =
            arithmetic.iter().map(|own| Scale { multiplier: 1, shift: own.shift, clamp: own.clamp }).collect_vec();
        let roundings = [Rounding::Floor, Rounding::HalfEven];
        let rounded = roundings.map(|rounding| self.push(Op::Requantise { input, scales: scales.clone(), rounding }));
        let both = self.push(Op::View(View::Concatenate(0), rounded.into_iter().try_collect()?))?;
        let place = |(index, own): (usize, &Arithmetic)| index + usize::from(own.rounding == roundings[1]) * sums.len();
        let indices = arithmetic.iter().enumerate().map(place).collect();
        value = self.push(Op::View(View::Slice { axis: 0, indices }, vec![both]))?;
        self.stages += 1;
        Ok(value)
    }

    /// The sum and the arithmetic that round each of `reals`, and hold it within `clamp`.
    fn plan(&self, reals: &[Real], rounding: Rounding, clamp: Range) -> Result<(Vec<Sum>, Vec<Arithmetic>)> {
        let plan = |real: &Real| {
            let sum @ Sum { unit, bias, range: sums, .. } = self.sum(real)?;
            let clamp = Range::of(real.bounds.map(|bound| clamp.clamp_value(round(snapped_sum(bound), rounding))));
            let Some(arithmetic) = Stairs { unit, bias, sums, rounding, clamp }.arithmetic() else {
                fail!("no multiplier rounds its sums as its scale of {unit:e} does; make the scales powers of two");
            };
            Ok((sum, arithmetic))
        };
        reals.iter().map(plan).collect()
    }

    /// Each of `reals`, rounded to an integer within `clamp`.
    pub fn rounded(&mut self, reals: &[Real], rounding: Rounding, clamp: Range) -> Result<Vec<Real>> {
        let (sums, arithmetic) = self.plan(reals, rounding, clamp)?;
        // Ports in the formats of the input quantiser have done its work.
        let unchanged = |(sum, own): (&Sum, &Arithmetic)| match sum.weights[..] {
            [(integer, 1)] if own.clamp.covers(sum.range) => {
                (Arithmetic { clamp: Range::ALL, ..*own } == Arithmetic::IDENTITY).then(|| Real::of(integer))
            }
            _ => None,
        };
        match izip!(&sums, &arithmetic).map(unchanged).collect() {
            Some(reals) => Ok(reals),
            None => self.layer(&sums, &arithmetic).map(|value| self.add(value)),
        }
    }

    /// A tensor with the integer `(real - origin) / step` for each of `reals`, and each one's step. Those of each run
    /// of so many have one step.
    fn counted(&mut self, reals: &[Real], origins: &[f64], run: usize) -> Result<(Value, Vec<f64>)> {
        let moved = izip!(reals, origins).map(|(real, origin)| real.affine(1.0, -origin)).collect_vec();
        let step = |run: &[Real]| unit(run.iter().flat_map(Real::numbers));
        let steps: Option<Vec<f64>> = moved.chunks(run).map(step).collect();
        let steps = steps.ok_or_else(|| not_on_a_grid("the weights and the bias of a value that it reads"))?;
        let whole = |(index, real): (usize, &Real)| {
            let Real { terms, constant, bounds } = real.affine(steps[index / run].recip(), 0.0);
            let terms = terms.iter().map(|&(integer, weight)| (integer, weight.round())).collect();
            Real { terms, constant: constant.round(), bounds: bounds.map(f64::round) }
        };
        let (sums, arithmetic) =
            self.plan(&moved.iter().enumerate().map(whole).collect_vec(), Rounding::Floor, Range::ALL)?;
        Ok((self.layer(&sums, &arithmetic)?, steps))
    }

    /// `reals`, with the clips done that they wait for.
    pub fn settled(&mut self, reals: &[Real]) -> Result<Vec<Real>> {
        let origin = |real: &Real| real.bounds.into_iter().find(|bound| bound.is_finite());
        let waiting = reals.iter().enumerate().filter_map(|(index, real)| Some((index, real.clone(), origin(real)?)));
        let ((indices, waiting, origins), mut reals): ((Vec<_>, Vec<_>, Vec<_>), _) =
            (waiting.multiunzip(), reals.to_vec());
        if !waiting.is_empty() {
            let (value, steps) = self.counted(&waiting, &origins, 1)?;
            for (index, real, step, origin) in izip!(indices, self.add(value), steps, origins) {
                reals[index] = real.affine(step, origin);
            }
        }
        Ok(reals)
    }

    /// The product of each of `a` with that of `b`.
    pub fn products(&mut self, a: &[Real], b: &[Real]) -> Result<Vec<Real>> {
        let zeros = vec![0.0; a.len()];
        let ((a, first), (b, second)) = (self.counted(a, &zeros, 1)?, self.counted(b, &zeros, 1)?);
        let products = self.push(Op::Binary(Binary::Multiply, a, b))?;
        self.stages += 1;
        Ok(izip!(self.add(products), first, second).map(|(real, a, b)| real.affine(a * b, 0.0)).collect())
    }

    /// The greatest of each `run` of `reals`.
    pub fn greatest(&mut self, reals: &[Real], run: usize) -> Result<Vec<Real>> {
        let reals = self.settled(reals)?;
        let origins = (0..reals.len()).map(|index| reals[index / run * run].constant).collect_vec();
        let (values, steps) = self.counted(&reals, &origins, run)?;
        let mut each = Vec::new();
        for start in (0..reals.len()).step_by(run) {
            let own =
                self.push(Op::View(View::Slice { axis: 0, indices: (start..start + run).collect() }, vec![values]))?;
            each.push(self.push(Op::Reduce(Reduction::Max, own, 0))?);
        }
        let tops = self.push(Op::View(View::Concatenate(0), each))?;
        self.stages += 1;
        let tops = izip!(self.add(tops), steps, origins.into_iter().step_by(run));
        Ok(tops.map(|(real, step, origin)| real.affine(step, origin)).collect())
    }

    /// The graph whose outputs are `reals` on one step, and that step.
    pub fn finish(mut self, reals: &[Real]) -> Result<(Graph, f64)> {
        let reals = self.settled(reals)?;
        let sums: Vec<Sum> = reals.iter().map(|real| self.sum(real)).try_collect()?;
        let units = || sums.iter().filter(|sum| !sum.weights.is_empty()).map(|sum| sum.unit);
        let coarsest = unit(units()).unwrap_or_else(|| libm::ldexp(units().fold(0.0, f64::max), -SCALE_BITS));
        let fractions = sums.iter().map(|sum| snapped_sum(sum.bias / coarsest).rem_euclid(1.0)).collect_vec();
        let is_whole = |&bits: &i32| fractions.iter().all(|&own| libm::ldexp(own, bits).fract() == 0.0);
        let different = |bits: i32| fractions.iter().map(|&own| libm::ldexp(own, bits) as u64).unique().count();
        let ordered = || (0..BIAS_BITS[1]).find(|&bits| different(bits) == different(BIAS_BITS[1]));
        let bits = (0..=BIAS_BITS[0]).find(is_whole).or_else(ordered).unwrap_or(BIAS_BITS[1]);
        let arithmetic = |sum: &Sum| Arithmetic {
            multiplier: if sum.weights.is_empty() { 0 } else { ((sum.unit / coarsest).round() as i64) << bits },
            constant: libm::ldexp(snapped_sum(sum.bias / coarsest), bits).floor() as i64,
            ..Arithmetic::IDENTITY
        };
        let outputs = self.layer(&sums, &sums.iter().map(arithmetic).collect_vec())?;
        Ok((self.builder.finish_with(outputs)?, libm::ldexp(coarsest, -bits)))
    }
}
