//! Upsampling, as the decoder of a convolutional autoencoder has it.

use itertools::{Itertools, izip};

use super::call::{Call, Family, Value};
use crate::{Result, fail};

pub const FAMILY: Family = Family {
    operators: &[
        "Resize antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value \
         keep_aspect_ratio_policy mode nearest_mode",
        "Upsample mode scales",
    ],
    read,
};

fn read<'a>(call: &Call<'a>) -> Result<Vec<Value<'a>>> {
    if call.flag("antialias") {
        return call.refuse("antialias");
    }
    if call.text("keep_aspect_ratio_policy", "stretch") != "stretch" {
        return call.refuse("keep_aspect_ratio_policy");
    }
    let (mut x, old) = (call.input(0)?, call.operator() == "Upsample" || call.context.opset < 11);
    let list = |index: usize| {
        call.optional(index).map_or(Ok(Vec::new()), |_| Ok(call.known(index)?.into_iter().collect_vec()))
    };
    let scales: Result<Vec<f64>> =
        if call.inputs.len() == 1 { call.numbers("scales") } else { list(if old { 1 } else { 2 }) };
    let (scales, sizes) = (scales?, list(3)?);
    let axes = call.axes(usize::MAX, x.rank())?.unwrap_or_else(|| (0..x.rank()).collect());
    if scales.len() + sizes.len() != axes.len() || x.size() == 0 {
        fail!("it needs a scale or a size for each of {} axes", axes.len());
    }
    let transformation = call.text("coordinate_transformation_mode", if old { "asymmetric" } else { "half_pixel" });
    // Where an output lies among the inputs, given the scale and both lengths.
    let source: fn(f64, f64, [f64; 2]) -> f64 = match transformation.as_str() {
        "asymmetric" => |at, scale, _| at / scale,
        "half_pixel" => |at, scale, _| (at + 0.5) / scale - 0.5,
        "pytorch_half_pixel" => |at, scale, [_, to]| if to > 1.0 { (at + 0.5) / scale - 0.5 } else { 0.0 },
        "tf_half_pixel_for_nn" => |at, scale, _| (at + 0.5) / scale,
        "align_corners" => |at, _, [from, to]| at * (from - 1.0) / (to - 1.0).max(1.0),
        _ => return call.refuse("coordinate_transformation_mode"),
    };
    let nearest = call.text("nearest_mode", if old { "floor" } else { "round_prefer_floor" });
    let rounding: Option<fn(f64) -> f64> = match (call.text("mode", "nearest").as_str(), nearest.as_str()) {
        ("linear" | "bilinear", _) => None,
        ("nearest", "floor") => Some(f64::floor),
        ("nearest", "ceil") => Some(f64::ceil),
        ("nearest", "round_prefer_floor") => Some(|at| (at - 0.5).ceil()),
        ("nearest", "round_prefer_ceil") => Some(|at| (at + 0.5).floor()),
        ("nearest", _) => return call.refuse("nearest_mode"),
        _ => return call.refuse("mode"),
    };
    for (&axis, &given) in izip!(&axes, scales.iter().chain(&sizes)) {
        let from = x.shape()[axis] as f64;
        let (scale, to) =
            if sizes.is_empty() { (given, f64::from((from * given) as f32).floor()) } else { (given / from, given) };
        let place = |at: usize| source(at as f64, scale, [from, to]).max(0.0).min(from - 1.0);
        let picked = |rounding: fn(f64) -> f64| x.slice(axis, (0..to as usize).map(|at| rounding(place(at)) as usize));
        x = match rounding {
            _ if scale == 1.0 => x,
            Some(rounding) => picked(rounding)?,
            None => {
                let shape = [vec![to as usize], vec![1; x.rank() - 1 - axis]].concat();
                let share = x.builder.tabulate(&shape, |at| place(at[0]).fract())?;
                picked(f64::floor)?.times(share.complement()?)?.plus(picked(f64::ceil)?.times(share)?)?
            }
        };
    }
    call.gives(x)
}
