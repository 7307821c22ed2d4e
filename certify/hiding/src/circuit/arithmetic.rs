//! Products, quotients and roots that hold over the integers, and not just in the field.

use std::{iter::zip, rc::Rc, sync::Arc};

use ndarray::{ArrayView2, ArrayViewMut2, Axis, linalg::general_mat_mul};
use phaze_net::Range;

use super::{
    ranges::{all_ones, bits_of},
    relations::Circuit,
    tensor::{Expr, Operand, Tensor},
};

/// A valid graph keeps each value that it reads, and the sum of the magnitudes in each product, below this.
pub const EXACT: i64 = 1 << 53;
/// A product whose bounds reach further is proved in parts.
const WIDEST_PRODUCT: i128 = 1 << 59;

/// The numbers whose magnitude has no more bits than `magnitude`.
fn either_side(magnitude: i64) -> Range {
    Range::new(-all_ones(magnitude) - 1, all_ones(magnitude))
}

/// The shape that two with as many axes stretch to.
fn common(a: &[usize], b: &[usize]) -> Vec<usize> {
    zip(a, b).map(|(&a, &b)| a.max(b)).collect()
}

impl Circuit {
    /// The product in the field, without values. The operands take these `shapes`, and the last axis is summed.
    fn product(&mut self, operands: [&Tensor; 2], shapes: [Vec<usize>; 2]) -> Tensor {
        let mut shape = common(&shapes[0], &shapes[1]);
        self.multiplied += zip(&shapes[0], &shapes[1]).map(|(a, b)| a.min(b).next_power_of_two()).product::<usize>();
        shape.pop();
        let sides = [0, 1].map(|side| {
            let Tensor { expr, values, .. } = operands[side].clone();
            Operand { shape: shapes[side].clone(), expr, values }
        });
        Tensor::new(shape, Expr::Product(sides), &operands)
    }

    /// `a * b` in the field, value by value and without values. Axes of length one are broadcast.
    pub fn times(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        self.product([a, b], [a, b].map(|operand| [&operand.shape[..], &[1]].concat()))
    }

    /// Asserts that in each place `a` or `b` is zero.
    pub fn assert_either_zero(&mut self, name: &str, a: &Tensor, b: &Tensor) {
        let product = self.times(a, b);
        self.assert_zero(name, &product);
    }

    /// A sum of `count` products of values of `a` and `b`, which `form` makes in the field. The magnitudes of its terms
    /// add up to less than `reach`, though the operands' ranges may not show that.
    ///
    /// If those ranges leave room for a wrap around the field, the wider operand is cut in two. Cutting toward zero
    /// makes no term larger, so the product of the high part can be checked to be small before it is shifted back.
    fn exactly(
        &mut self,
        [a, b]: [&Tensor; 2],
        (count, reach): (usize, i64),
        form: &dyn Fn(&mut Self, &Tensor, &Tensor) -> Tensor,
    ) -> Tensor {
        let ends = |x: &Tensor| [x.range.lo, x.range.hi].map(i128::from);
        let corners = ends(a).map(|a| ends(b).map(|b| (a * b).saturating_mul(count as i128)));
        if corners.as_flattened().iter().all(|corner| (-WIDEST_PRODUCT..=WIDEST_PRODUCT).contains(corner)) {
            return form(self, a, b).within(Range::of(corners.as_flattened().iter().map(|&corner| corner as i64)));
        }
        let mut operands = [a, b].map(|operand| self.settle(operand));
        let wider = usize::from(a.range.magnitude() < b.range.magnitude());
        let (whole, magnitude) = (operands[wider].clone(), operands[wider].range.magnitude() as i64);
        let unit = 1 << (bits_of(magnitude) / 2);
        let high = self.choose("high part", whole.map(&[()], |value, ()| value / unit)).map(Arc::new);
        let high = self.bounded("high part", &whole.shape, high, &[either_side(magnitude / unit)]);
        operands[wider] = self.narrow("low part", &whole.plus(-unit, &high), &[either_side(unit - 1)]);
        let low = self.exactly(operands.each_ref(), (count, reach), form);
        operands[wider] = high;
        let high = self.exactly(operands.each_ref(), (count, reach / unit + 1), form);
        let high = self.narrow("partial product", &high, &[either_side(reach / unit)]);
        let widened = |end: fn(Range) -> i64| end(low.range) + unit * end(high.range);
        let sum = low.plus(unit, &high).within(Range::new(widened(|range| range.lo), widened(|range| range.hi)));
        if i128::from(sum.range.magnitude()) > WIDEST_PRODUCT {
            return self.narrow("partial product", &sum, &[either_side(reach)]);
        }
        sum
    }

    /// `a * b`, which is below `reach`. Axes of length one are broadcast.
    pub fn multiply(&mut self, a: &Tensor, b: &Tensor, reach: i64) -> Tensor {
        self.exactly([a, b], (1, reach), &|circuit, a, b| match [a, b]
            .map(|operand| operand.public().filter(|values| values.len() == 1))
        {
            [Some(factor), _] => b.affine(factor, &[0]),
            [_, Some(factor)] => a.affine(factor, &[0]),
            _ => {
                let [left, right] = [a, b].map(|operand| operand.broadcast(&common(&a.shape, &b.shape)));
                let pairs = left.known().zip(right.known());
                circuit.times(a, b).holding(pairs.map(|(a, b)| zip(a, b).map(|(a, b)| a * b).collect::<Vec<_>>()))
            }
        })
    }

    /// The sum along `axis`.
    pub fn add_up(&mut self, x: &Tensor, axis: usize) -> Tensor {
        let one = self.public(vec![1], vec![1]);
        self.exactly([x, &one], (x.shape[axis], EXACT), &|_, x, _| x.total(axis))
    }

    /// The inner product of each row of `a` with each row of `b`, which is the matrix product with its transpose. The
    /// axes of `b` before its last two are the first of `a`. `known` are the values, if the prover has them already.
    pub fn inner_products(&mut self, a: &Tensor, b: &Tensor, known: Option<Vec<i64>>) -> Tensor {
        let (outer, &[columns, length]) = b.shape.split_last_chunk().expect("it is a matrix");
        let rows = &a.shape[..a.shape.len() - 1];
        let stretched = [outer, &vec![1; rows.len() - outer.len()], &[columns, length]].concat();
        let (shapes, whole) = ([[rows, &[1, length]].concat(), stretched], [a, b].map(|x| x.expr.clone()));
        self.exactly([a, b], (length, EXACT), &|circuit, a, b| {
            let is_whole = zip([a, b], &whole).all(|(part, whole)| Rc::ptr_eq(&part.expr, whole));
            let values = known.clone().filter(|_| is_whole);
            let values = values.or_else(|| Some(matrix_products(a.known()?, b.known()?, columns, length)));
            circuit.product([a, b], shapes.clone()).holding(values)
        })
    }

    /// `a / b` rounded down, for two tensors of as many axes. A divisor that is not positive cannot be proved.
    pub fn divide(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let (shape, b) = (common(&a.shape, &b.shape), self.settle(b));
        let [dividend, divisor] = [a, &b].map(|operand| operand.broadcast(&shape));
        let pairs = dividend.known().zip(divisor.known());
        let values = pairs.map(|(a, b)| zip(a, b).map(|(a, &b)| a.div_euclid(b.max(1))).collect());
        let divisors = [b.range.lo.max(1), b.range.hi.max(1)];
        let range = Range::of([a.range.lo, a.range.hi].into_iter().flat_map(|a| divisors.map(|b| a.div_euclid(b))));
        let cheap = Range::new(range.lo, range.lo + all_ones(range.hi - range.lo));
        let quotient = self.bounded("quotient", &shape, self.choose("quotient", values).map(Arc::new), &[cheap]);
        let product = self.multiply(&quotient, &b, (a.range.magnitude() as i64 + divisors[1]).min(2 * EXACT));
        let remainder = self.not_negative("remainder", &dividend.plus(-1, &product), divisors[1] - 1);
        let room = Tensor::sum(&[(&[1], &divisor), (&[-1], &remainder)], &[-1]);
        self.not_negative("remainder below divisor", &room, divisors[1] - 1);
        quotient.within(range)
    }

    /// The square root, rounded down. That of a negative value cannot be proved.
    pub fn square_root(&mut self, x: &Tensor) -> Tensor {
        let root_of = |value: i64| value.max(0).isqrt();
        let (top, values) = (root_of(x.range.hi), self.choose("root", x.map(&[()], |value, ()| root_of(value))));
        let root = self.ranged("root", &x.shape, values, &[all_ones(top)], None);
        let square = self.multiply(&root, &root, EXACT);
        let rest = self.not_negative("square not above", &x.plus(-1, &square), 2 * top);
        self.not_negative("next square above", &Tensor::sum(&[(&[2], &root), (&[-1], &rest)], &[0]), 2 * top);
        root.within(Range::new(root_of(x.range.lo), top))
    }
}

/// The products of matrices in `a` with the transposes of as many in `b`, which give so many `columns`. All rows have
/// this `length`. An `f64` is exact below [`EXACT`], and is what the vector units multiply fastest.
fn matrix_products(a: &[i64], b: &[i64], columns: usize, length: usize) -> Vec<i64> {
    /// The rows of `b` that are converted at once.
    const BLOCK: usize = 256;
    const WHOLE: &str = "the rows are whole";
    let floats = |values: &[i64]| values.iter().map(|&value| value as f64).collect::<Vec<_>>();
    let rows = a.len() / length / (b.len() / (columns * length));
    let mut products = vec![0.0; a.len() / length * columns];
    let matrices = zip(a.chunks(rows * length).map(floats), b.chunks(columns * length));
    for ((a, b), products) in matrices.zip(products.chunks_mut(rows * columns)) {
        let a = ArrayView2::from_shape((rows, length), &a).expect(WHOLE);
        let mut products = ArrayViewMut2::from_shape((rows, columns), products).expect(WHOLE);
        for (b, mut products) in b.chunks(BLOCK * length).map(floats).zip(products.axis_chunks_iter_mut(Axis(1), BLOCK))
        {
            let b = ArrayView2::from_shape((b.len() / length, length), &b).expect(WHOLE);
            general_mat_mul(1.0, &a, &b.t(), 0.0, &mut products);
        }
    }
    products.into_iter().map(|product| product as i64).collect()
}
