//! Tensors as expressions in committed and public ones. An expression takes no cells.

use std::{iter::zip, rc::Rc, sync::Arc};

use phaze_net::{
    Range,
    graph::{View, wiring, wiring::Axis},
};

use crate::algebra::F;

/// A tensor's values in row-major order.
pub type Values = Arc<Vec<i64>>;

/// A commitment of one proof.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Store {
    /// The statement's own tensors.
    Trace,
    /// The fold of each sealed commitment.
    Folds,
    /// The queried columns of the sealed commitments, and the steps of their hashes.
    Seals,
    /// A sealed commitment, by number.
    Sealed(usize),
}

/// How a tensor follows from others. A list of gains or offsets has one for each column, or one for all.
pub enum Expr {
    Public(Values),
    /// 0, 1, 2 and so on.
    Indices,
    /// A commitment's tensor, by number.
    Stored(Store, usize),
    /// Tensors of its own shape, each times its gains, plus offsets.
    Sum(Vec<(Vec<i64>, Rc<Expr>)>, Vec<i64>),
    /// A linear map along one axis, which has `inner` values to each position.
    Routed {
        source: Rc<Expr>,
        route: Rc<Route>,
        inner: usize,
    },
    /// Axis `i` of its `shape` is axis `order[i]` of the source.
    Transposed {
        source: Rc<Expr>,
        shape: Vec<usize>,
        order: Vec<usize>,
    },
    /// The product of two tensors that are broadcast to one shape, summed over the last axis of that.
    Product([Operand; 2]),
}

/// A sparse matrix.
pub struct Route {
    pub inputs: usize,
    pub outputs: usize,
    /// Each adds a position of the input to one of the output: (output, input).
    pub pairs: Vec<(u32, u32)>,
    /// A factor for each pair, or none.
    pub gains: Vec<F>,
}

/// One side of a product.
pub struct Operand {
    pub shape: Vec<usize>,
    pub expr: Rc<Expr>,
    pub values: Option<Values>,
}

#[derive(Clone)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub expr: Rc<Expr>,
    /// What the verifier knows of its values, as integers, if all relations hold.
    pub range: Range,
    /// Only the prover has them, and only where something reads them.
    pub values: Option<Values>,
    /// The expressions that a claim on it visits.
    pub visits: usize,
    /// Whether one of those is a product. Each claim on it then takes a sumcheck, and needs a factor for each axis.
    pub has_product: bool,
}

impl Tensor {
    /// One that is made of `sources`.
    pub fn new(shape: Vec<usize>, expr: Expr, sources: &[&Self]) -> Self {
        let has_product = matches!(expr, Expr::Product(_)) || sources.iter().any(|source| source.has_product);
        let visits = 1 + sources.iter().map(|source| source.visits).sum::<usize>();
        Self { shape, expr: Rc::new(expr), range: Range::ALL, values: None, visits, has_product }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn within(self, range: Range) -> Self {
        Self { range, ..self }
    }

    pub fn holding(self, values: Option<impl Into<Values>>) -> Self {
        Self { values: values.map(Into::into), ..self }
    }

    /// It without values, so that nothing which is made of it computes any.
    pub fn bare(&self) -> Self {
        Self { values: None, ..self.clone() }
    }

    pub fn known(&self) -> Option<&[i64]> {
        self.values.as_ref().map(|values| &values[..])
    }

    /// Its values, if everyone has them.
    pub fn public(&self) -> Option<&Values> {
        if let Expr::Public(values) = &*self.expr { Some(values) } else { None }
    }

    /// A `function` of each value and of its column's entry in `columns`, which may have one for all.
    #[inline(always)]
    pub fn map<T>(&self, columns: &[T], function: impl Fn(i64, &T) -> i64) -> Option<Vec<i64>> {
        let mut results = self.known()?.to_vec();
        update(&mut results, self.known()?, columns, |result, value, column| *result = function(value, column));
        Some(results)
    }

    /// The same values in another `shape`. If it has a product, only axes of length one may come or go.
    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        Self { shape, ..self.clone() }
    }

    /// The sum of `terms` of one shape, each times its gains, plus `offsets`.
    pub fn sum(terms: &[(&[i64], &Self)], offsets: &[i64]) -> Self {
        let (gains, sources): (Vec<&[i64]>, Vec<&Self>) = terms.iter().copied().unzip();
        let known: Option<Vec<&[i64]>> = sources.iter().map(|source| source.known()).collect();
        let values = known.map(|known| {
            let offsets = shortened(offsets);
            let mut sums = offsets.repeat(sources[0].size() / offsets.len());
            for (gains, values) in zip(&gains, known) {
                update(&mut sums, values, shortened(gains), |sum, value, gain| *sum += value * gain);
            }
            sums
        });
        let terms = terms.iter().filter(|(gains, _)| shortened(gains) != [0]);
        let terms = terms.map(|(gains, source)| (shortened(gains).to_vec(), source.expr.clone())).collect();
        Self::new(sources[0].shape.clone(), Expr::Sum(terms, shortened(offsets).to_vec()), &sources).holding(values)
    }

    /// It times `gains`, plus `offsets`.
    pub fn affine(&self, gains: &[i64], offsets: &[i64]) -> Self {
        Self::sum(&[(gains, self)], offsets)
    }

    pub fn plus(&self, gain: i64, other: &Self) -> Self {
        Self::sum(&[(&[1], self), (&[gain], other)], &[0])
    }

    /// A linear map along `axis`. It has no values if the route has gains.
    pub fn routed(&self, axis: usize, route: Rc<Route>) -> Self {
        let Axis { outer, inner, .. } = Axis::of(&self.shape, axis);
        let values = self.known().filter(|_| route.gains.is_empty()).map(|values| {
            let mut sums = vec![0; outer * route.outputs * inner];
            for (sums, values) in zip(sums.chunks_mut(route.outputs * inner), values.chunks(route.inputs * inner)) {
                let pairs = route.pairs.iter().map(|&(to, from)| (to as usize * inner, from as usize * inner));
                if inner == 1 {
                    pairs.for_each(|(to, from)| sums[to] += values[from]);
                } else {
                    pairs.for_each(|(to, from)| {
                        zip(&mut sums[to..][..inner], &values[from..]).for_each(|(sum, value)| *sum += value);
                    });
                }
            }
            sums
        });
        let mut shape = self.shape.clone();
        shape[axis] = route.outputs;
        Self::new(shape, Expr::Routed { source: self.expr.clone(), route, inner }, &[self]).holding(values)
    }

    /// Adds positions of `axis` into so many `outputs`. Each of the `pairs` is (output, input).
    pub fn route(&self, axis: usize, outputs: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let pairs = pairs.into_iter().map(|(to, from)| (to as u32, from as u32)).collect();
        self.routed(axis, Rc::new(Route { inputs: self.shape[axis], outputs, pairs, gains: Vec::new() }))
    }

    /// These positions of `axis`.
    pub fn slice(&self, axis: usize, indices: impl ExactSizeIterator<Item = usize>) -> Self {
        self.route(axis, indices.len(), indices.enumerate()).within(self.range)
    }

    /// The sum along `axis`, which keeps a length of one.
    pub fn total(&self, axis: usize) -> Self {
        self.route(axis, 1, (0..self.shape[axis]).map(|position| (0, position)))
    }

    /// It with each axis of length one stretched to that of `shape`, which has as many axes.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let stretched = (0..shape.len()).rev().filter(|&axis| self.shape[axis] != shape[axis]);
        stretched.fold(self.clone(), |tensor, axis| tensor.slice(axis, std::iter::repeat_n(0, shape[axis])))
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        let shape: Vec<usize> = order.iter().map(|&axis| self.shape[axis]).collect();
        let values = self.known().map(|values| {
            let sources = wiring::view(&View::Transpose(order.to_vec()), &[&self.shape]);
            sources.into_iter().map(|(_, index)| values[index as usize]).collect::<Vec<_>>()
        });
        let expr = Expr::Transposed { source: self.expr.clone(), shape: shape.clone(), order: order.to_vec() };
        Self::new(shape, expr, &[self]).holding(values).within(self.range)
    }

    /// The `parts`, one after another along `axis`.
    pub fn concatenate(parts: &[Self], axis: usize) -> Self {
        let (length, mut end) = (parts.iter().map(|part| part.shape[axis]).sum(), 0);
        let place = |part: &Self| {
            end += part.shape[axis];
            part.bare().route(axis, length, (end - part.shape[axis]..end).zip(0..))
        };
        let placed: Vec<Self> = parts.iter().map(place).collect();
        let known: Option<Vec<&[i64]>> = parts.iter().map(Self::known).collect();
        let values = known.map(|known| {
            let (outer, mut values) = (Axis::of(&parts[0].shape, axis).outer, Vec::new());
            for (at, part) in itertools::iproduct!(0..outer, known) {
                values.extend_from_slice(&part[at * (part.len() / outer)..][..part.len() / outer]);
            }
            values
        });
        let range = parts.iter().fold(parts[0].range, |range, part| range.hull(part.range));
        Self::sum(&placed.iter().map(|part| (&[1][..], part)).collect::<Vec<_>>(), &[0]).holding(values).within(range)
    }
}

/// One of `columns`, if they are all equal.
pub fn shortened<T: PartialEq>(columns: &[T]) -> &[T] {
    if columns.iter().all(|column| *column == columns[0]) { &columns[..1] } else { columns }
}

/// Lets `change` alter each of `results`, by the value in its place and its column's entry in `columns`.
#[inline(always)]
pub fn update<T>(results: &mut [i64], values: &[i64], columns: &[T], change: impl Fn(&mut i64, i64, &T)) {
    if let [column] = columns {
        return zip(results, values).for_each(|(result, &value)| change(result, value, column));
    }
    for (results, values) in zip(results.chunks_mut(columns.len()), values.chunks(columns.len())) {
        zip(results, values).zip(columns).for_each(|((result, &value), column)| change(result, value, column));
    }
}
