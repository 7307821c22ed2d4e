//! Comparisons, and the reductions that rest on them.

use std::cmp::Reverse;

use phaze_net::{
    Range, Rounding,
    graph::{Scale, wiring::Axis},
};

use super::{ranges::bits_of, relations::Circuit, tensor::Tensor};

impl Circuit {
    /// One where `x` is positive, and else zero.
    fn is_positive(&mut self, x: &Tensor) -> Tensor {
        self.requantise(x, &[Scale { clamp: Range::new(0, 1), ..Scale::IDENTITY }], Rounding::Floor, [true; 2])
    }

    /// One where `a >= b`, and else zero. They have one shape.
    pub fn at_least(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let range = Range::new(a.range.lo - b.range.hi + 1, a.range.hi - b.range.lo + 1);
        self.is_positive(&Tensor::sum(&[(&[1], a), (&[-1], b)], &[1]).within(range))
    }

    /// The greatest value along `axis` or, if `positions` are wanted, the lowest position that has it.
    ///
    /// No value lies above the greatest. Marks that add up to one show a value that does not lie below it either. For a
    /// position, the marks are the steps of a tensor that is one before it and zero from it on. That is taken off the
    /// gaps, so an earlier value cannot tie.
    pub fn greatest(&mut self, x: &Tensor, axis: usize, positions: bool) -> Tensor {
        let (along, length, mut shape) = (Axis::of(&x.shape, axis), x.shape[axis], x.shape.clone());
        shape[axis] = 1;
        let winners = x.known().map(|values| {
            let winners =
                along.runs().filter_map(|run| (0..).zip(run).min_by_key(|&(_, index)| Reverse(values[index])));
            winners.map(|(position, _)| position).collect()
        });
        let winners = self.choose("winner", winners);
        let by_run = |value: fn(i64, i64) -> bool| {
            let mut values = vec![0; winners.as_ref()?.len() * length];
            for (run, &winner) in along.runs().zip(winners.as_ref()?) {
                run.zip(0..).for_each(|(index, position)| values[index] = value(position, winner).into());
            }
            Some(values)
        };
        let tops = x.known().zip(winners.as_ref()).map(|(values, winners)| {
            let won = along.runs().zip(winners).filter_map(|(mut run, &winner)| run.nth(winner as usize));
            won.map(|index| values[index]).collect()
        });
        let top = self.store(&shape, self.choose("greatest", tops)).within(x.range);
        let mut gaps = top.broadcast(&x.shape).plus(-1, x);
        let (marks, result) = if positions {
            let before = self.store(&x.shape, self.choose("before", by_run(|position, winner| position < winner)));
            let first = self.public(vec![1; x.shape.len()], vec![1]).route(axis, length, [(0, 0)]).broadcast(&x.shape);
            let earlier = before.route(axis, length, (1..length).zip(0..));
            let marks = Tensor::sum(&[(&[1], &first), (&[1], &earlier), (&[-1], &before)], &[0]);
            self.assert_bits("mark is a bit", &marks, 0, 1);
            gaps = gaps.plus(-1, &before);
            (marks, before.total(axis).within(Range::new(0, length as i64 - 1)))
        } else {
            (self.store(&x.shape, self.choose("marks", by_run(|position, winner| position == winner))), top)
        };
        self.assert_zero("marks add up", &marks.bare().total(axis).affine(&[1], &[-1]));
        let gaps = self.not_negative("gap", &gaps, x.range.span() as i64);
        self.assert_either_zero("marked gap", &marks, &gaps);
        result
    }

    /// The bitwise OR along `axis`. That of a negative value cannot be proved.
    pub fn or(&mut self, x: &Tensor, axis: usize) -> Tensor {
        let (count, last) = (bits_of(x.range.hi).max(1) as usize, x.shape.len());
        let gains: Vec<i64> = (0..count).map(|bit| 1 << bit).collect();
        let number = |bits: &Tensor| bits.affine(&gains, &[0]).total(last).reshaped(bits.shape[..last].to_vec());
        let values =
            x.known().map(|values| itertools::iproduct!(values, 0..count).map(|(value, bit)| value >> bit & 1));
        let values = self.choose("bits", values.map(Iterator::collect));
        let bits = self.ranged("bit", &[&x.shape[..], &[count]].concat(), values, &[1], None);
        self.assert_equal("bits add up", x, &number(&bits.bare()));
        let any = self.is_positive(&bits.total(axis).within(Range::new(0, x.shape[axis] as i64)));
        number(&any).within(Range::new(0, (1 << count) - 1))
    }
}
