//! Convolutions and pools. ONNX has the channels on axis 1, and the float graph has them last.

use itertools::Itertools;
use phaze_net::graph::Window;

use super::call::{Call, Family, Value};
use crate::float::{Op, Reduction, Term};
use crate::{Result, fail};

/// No kernel, stride, dilation or padding is longer, so that none of their products overflows.
const LONGEST: i64 = 1 << 24;
/// The window along an axis that is left as it is, but for its length.
const IDLE: Window = Window { taps: 1, stride: 1, dilation: 1, padding: 0, outputs: 0 };

pub const CONVOLUTIONS: Family = Family {
    operators: &[
        "Conv auto_pad dilations group kernel_shape pads strides",
        "ConvTranspose auto_pad dilations group kernel_shape output_padding pads strides",
    ],
    read: |call| call.gives(convolution(call, call.input(0)?, call.constant(1)?, call.input_or(2, 0.0))?),
};

pub const POOLS: Family = Family {
    operators: &[
        "AveragePool auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
        "MaxPool auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
    ],
    read: pool,
};

/// The attributes of one spatial axis.
struct Axis {
    length: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
    /// The outputs that a transposed convolution adds at the end.
    extra: usize,
    /// With `auto_pad`, whether the greater half of the padding comes last.
    same: Option<bool>,
}

impl Axis {
    fn all(call: &Call, shape: &[usize], kernel: &[usize]) -> Result<Vec<Self>> {
        let count = kernel.len();
        if count == 0 || shape.len() != count + 2 || shape.contains(&0) {
            fail!("a kernel of {kernel:?} does not fit the shape {shape:?}");
        }
        let list = |name: &str, count: usize, least: i64| {
            let values = call.attribute(name).map_or(vec![least; count], |attribute| attribute.ints.clone());
            if values.len() != count || !values.iter().all(|value| (least..=LONGEST).contains(value)) {
                fail!("its `{name}` is {values:?}; expected {count} numbers from {least} to the limit of {LONGEST}");
            }
            Ok(values.into_iter().map(|value| value as usize).collect_vec())
        };
        let (strides, dilations) = (list("strides", count, 1)?, list("dilations", count, 1)?);
        let (pads, extras) = (list("pads", 2 * count, 0)?, list("output_padding", count, 0)?);
        let same = match call.text("auto_pad", "NOTSET").as_str() {
            "" | "NOTSET" | "VALID" => None,
            "SAME_UPPER" => Some(true),
            "SAME_LOWER" => Some(false),
            _ => return call.refuse("auto_pad"),
        };
        if !kernel.iter().all(|&taps| (1..=LONGEST as usize).contains(&taps)) {
            fail!("its kernel is {kernel:?}; expected lengths from 1 to the limit of {LONGEST}");
        }
        let axis = |at: usize| Self {
            length: shape[at + 2],
            taps: kernel[at],
            stride: strides[at],
            dilation: dilations[at],
            before: pads[at],
            after: pads[count + at],
            extra: extras[at],
            same,
        };
        Ok((0..count).map(axis).collect())
    }

    /// The distance from a window's first tap to its last, both included.
    fn span(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }

    /// The padding at both ends, which `auto_pad` makes add up to `total`.
    fn padding(&self, total: usize) -> (usize, usize) {
        match self.same {
            None => (self.before, self.after),
            Some(true) => (total / 2, total.div_ceil(2)),
            Some(false) => (total.div_ceil(2), total / 2),
        }
    }

    /// The window, and the padding after the last position.
    fn window(&self, ceil: bool) -> Result<(Window, usize)> {
        let Self { length, taps, stride, dilation, .. } = *self;
        let (padding, after) =
            self.padding(((length.div_ceil(stride) - 1) * stride + self.span()).saturating_sub(length));
        let room = (padding + length + after + if ceil { stride - 1 } else { 0 }).checked_sub(self.span());
        let Some(room) = room else { fail!("a window of {} is longer than its axis of {length}", self.span()) };
        // A partial window must not start in the padding.
        let outputs = room / stride + usize::from(!ceil || room / stride * stride < padding + length);
        Ok((Window { taps, stride, dilation, padding, outputs }, after))
    }
}

pub fn convolution<'a>(call: &Call, x: Term<'a>, weights: Term<'a>, bias: Term<'a>) -> Result<Term<'a>> {
    let (shape, kernel, groups) = (x.shape(), weights.shape(), call.int("group", 1).max(1) as usize);
    let (axes, last) = (Axis::all(call, &shape, kernel.get(2..).unwrap_or_default())?, shape.len() - 1);
    let (mut x, mut weights, mut windows) =
        (x.move_axis(1, last)?, weights, vec![Window { outputs: shape[0], ..IDLE }]);
    if call.operator() == "ConvTranspose" {
        // This is a plain convolution, with the kernel reversed, of the input spread out among zeros.
        let split = weights.reshape(&[&[groups, kernel[0] / groups], &kernel[1..]].concat())?.move_axis(2, 1)?;
        weights = split.reshape(&[&[groups * kernel[1], kernel[0] / groups], &kernel[2..]].concat())?;
        for (index, axis) in axes.iter().enumerate() {
            let Axis { length, taps, stride, dilation, .. } = *axis;
            let full = stride * (length - 1) + axis.extra + axis.span();
            let (before, after) = axis.padding(full.saturating_sub(length * stride));
            let outputs = full.saturating_sub(before + after);
            let source = |at: usize| {
                let at = (at + before).checked_sub(axis.span() - 1)?;
                (at.is_multiple_of(stride) && at / stride < length).then_some(at / stride)
            };
            x = x.spread(index + 1, outputs + axis.span() - 1, source, 0.0)?;
            weights = weights.slice(index + 2, (0..taps).rev())?;
            windows.push(Window { taps, dilation, outputs, ..IDLE });
        }
    } else {
        windows.extend(axes.iter().map(|axis| Ok(axis.window(false)?.0)).collect::<Result<Vec<_>>>()?);
    }
    if bias.known().is_none() {
        fail!("its bias depends on the event; expected a constant");
    }
    let parameters = [weights.move_axis(1, last)?, bias.expand(&weights.shape()[..1])?];
    x.then(Op::Convolution { windows, groups }, &parameters)?.move_axis(last, 1)
}

/// A pool is a reduction over the taps, along one axis after another.
fn pool<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    let axes = Axis::all(call, &call.input(0)?.shape(), &call.lengths("kernel_shape", 1)?)?;
    let (last, is_max) = (axes.len() + 1, call.operator() == "MaxPool");
    let (mut x, mut counts) = (call.input(0)?.move_axis(1, last)?, call.term(1.0));
    for (place, axis) in (1..).zip(&axes) {
        let (Window { taps, stride, dilation, padding, outputs }, after) = axis.window(call.flag("ceil_mode"))?;
        x.builder.budget.spend(&[outputs, taps])?;
        let padded = |output: usize, tap: usize| output * stride + tap * dilation;
        let inside = |output, tap| padded(output, tap).checked_sub(padding).filter(|&at| at < axis.length);
        let firsts = (0..outputs).map(|output| (0..taps).find_map(|tap| inside(output, tap))).collect_vec();
        // A maximum ignores the padding if it reads another of its taps there.
        let source = |at: usize| inside(at / taps, at % taps).or(firsts[at / taps].filter(|_| is_max));
        let shape = x.shape();
        let with = |lengths: &[usize]| [&shape[..place], lengths, &shape[place + 1..]].concat();
        let gathered = x.spread(place, outputs * taps, source, 0.0)?.reshape(&with(&[outputs, taps]))?;
        x = gathered
            .reduce(if is_max { Reduction::Max } else { Reduction::Sum }, &[place + 1])?
            .reshape(&with(&[outputs]))?;

        let counted = |output, tap| match call.flag("count_include_pad") {
            true => padded(output, tap) < padding + axis.length + after,
            false => inside(output, tap).is_some(),
        };
        let count = |at: &ndarray::IxDyn| (0..taps).filter(|&tap| counted(at[0], tap)).count().max(1) as f64;
        counts = counts.times(x.builder.tabulate(&[vec![outputs], vec![1; last - place]].concat(), count)?)?;
    }
    call.gives((if is_max { x } else { x.over(counts)? }).move_axis(last, 1)?)
}
