//! Which values of its operands each value of a tensor reads. Every back end takes this from here.
//!
//! The shapes must be those of a checked graph. A value is named by its row-major index.

use super::{View, Window};

/// For each value of a `view` of tensors with these `shapes`: the operand that it comes from, and its index there.
pub fn view(view: &View, shapes: &[&[usize]]) -> Vec<(u32, u32)> {
    let shape = shapes[0];
    let first = |indices: Vec<u32>| indices.into_iter().map(|index| (0, index)).collect();
    match view {
        View::Reshape(_) => first((0..shape.iter().product::<usize>() as u32).collect()),
        View::Slice { axis, indices } => {
            let mut offsets = offsets(shape);
            offsets[*axis] = indices.iter().map(|&index| offsets[*axis][index]).collect();
            first(sums(&offsets))
        }
        View::Transpose(order) => {
            let offsets = offsets(shape);
            first(sums(&order.iter().map(|&axis| offsets[axis].clone()).collect::<Vec<_>>()))
        }
        View::Concatenate(axis) => {
            let runs: Vec<u32> = shapes.iter().map(|shape| shape[*axis..].iter().product::<usize>() as u32).collect();
            let mut sources = Vec::new();
            for outer in 0..Axis::of(shape, *axis).outer as u32 {
                for (operand, &run) in (0..).zip(&runs) {
                    sources.extend((outer * run..(outer + 1) * run).map(|index| (operand, index)));
                }
            }
            sources
        }
    }
}

/// For each value of a tensor of the shape `to`, its index in one of the shape `from` that is broadcast to it.
pub fn broadcast(from: &[usize], to: &[usize]) -> Vec<u32> {
    let from = [&vec![1; to.len() - from.len()], from].concat();
    let stretch = |(offsets, &length): (Vec<u32>, &usize)| if offsets.len() == 1 { vec![0; length] } else { offsets };
    sums(&offsets(&from).into_iter().zip(to).map(stretch).collect::<Vec<_>>())
}

/// For each position of a convolution's output and each of its taps, the position of the input that it reads, or
/// `None` in the padding. Positions count over all of `shape` but the channels.
pub fn taps(windows: &[Window], shape: &[usize]) -> Vec<Option<u32>> {
    let (mut taps, mut count) = (vec![Some(0)], 1);
    for (window, &length) in windows.iter().zip(shape) {
        let mut next = Vec::with_capacity(taps.len() * window.outputs * window.taps);
        for earlier in taps.chunks(count) {
            for output in 0..window.outputs {
                for &base in earlier {
                    next.extend((0..window.taps).map(|tap| {
                        let position = (output * window.stride + tap * window.dilation).checked_sub(window.padding);
                        Some(base? * length as u32 + position.filter(|&position| position < length)? as u32)
                    }));
                }
            }
        }
        (taps, count) = (next, count * window.taps);
    }
    taps
}

/// A shape as one axis with all that lies before it and after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The product of the axes before it.
    pub outer: usize,
    /// Its length.
    pub length: usize,
    /// The product of the axes after it.
    pub inner: usize,
}

impl Axis {
    /// The `axis` of `shape`.
    pub fn of(shape: &[usize], axis: usize) -> Self {
        Self { outer: shape[..axis].iter().product(), length: shape[axis], inner: shape[axis + 1..].iter().product() }
    }

    /// For each value of a reduction along the axis, the indices that it reads.
    pub fn runs(self) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
        let Self { outer, length, inner } = self;
        let starts = (0..outer).flat_map(move |block| block * length * inner..block * length * inner + inner);
        starts.map(move |start| (0..length).map(move |step| start + step * inner))
    }
}

/// What each position of each axis adds to an index.
fn offsets(shape: &[usize]) -> Vec<Vec<u32>> {
    let along = |axis: usize| (0..shape[axis]).map(move |position| (position * Axis::of(shape, axis).inner) as u32);
    (0..shape.len()).map(|axis| along(axis).collect()).collect()
}

/// Every sum of one offset from each axis, with the last axis changing fastest.
fn sums(offsets: &[Vec<u32>]) -> Vec<u32> {
    let extend = |bases: Vec<u32>, axis: &Vec<u32>| {
        bases.iter().flat_map(|base| axis.iter().map(move |offset| base + offset)).collect()
    };
    offsets.iter().fold(vec![0], extend)
}
