//! Formats as HLS spells them.

use itertools::Itertools;
use phaze_net::{Format, Range, Rounding};

use crate::{Error, Result};

/// Reads `ap_fixed<W,I>`, `ap_ufixed<W,I>`, `ap_int<W>` or `ap_uint<W>`. A fixed type may go on
/// with `AP_TRN` (the default) or `AP_RND_CONV`, and then `AP_SAT`: inputs always saturate.
pub fn parse_format(text: &str) -> Result<Format> {
    let invalid = |cause: &str| Error(format!("the format {text:?} is not valid: {cause}"));
    let malformed = || invalid("expected ap_fixed<W,I> or ap_ufixed<W,I>, such as ap_fixed<16,6>");
    let plain = text.split_whitespace().collect::<String>().to_lowercase();
    let (kind, arguments) = plain.strip_suffix('>').and_then(|text| text.split_once('<')).ok_or_else(malformed)?;
    let kind = kind.strip_prefix("ap_").unwrap_or(kind);
    let arguments = arguments.split(',').collect_vec();
    let (width, integer_bits, modes) = match (kind, &arguments[..]) {
        ("fixed" | "ufixed", [width, integer_bits, modes @ ..]) => (width, integer_bits, modes),
        ("int" | "uint", [width]) => (width, width, &[][..]),
        _ => return Err(malformed()),
    };
    let rounding = match modes {
        [] | ["ap_trn"] | ["ap_trn", "ap_sat"] => Rounding::Floor,
        ["ap_rnd_conv"] | ["ap_rnd_conv", "ap_sat"] => Rounding::HalfEven,
        _ => return Err(invalid("the modes can be AP_TRN or AP_RND_CONV, then AP_SAT; for others, give raw integers")),
    };
    let (width, integer_bits) = width.parse().ok().zip(integer_bits.parse().ok()).ok_or_else(malformed)?;
    let format = Format::fixed(width, integer_bits, !kind.starts_with('u'));
    Ok(Format { rounding, ..format.map_err(|error| invalid(&error.to_string()))? })
}

/// The inverse of [`parse_format`]. An offset follows the type, and a format that is no
/// fixed-point type is spelled by its integers and its step.
pub fn spell_format(format: &Format) -> String {
    let (range, exponent) = (format.range, format.step.log2().round() as i32);
    let kind = if range == Range::of_bits(range.bits(), range.signed()) && 2f64.powi(exponent) == format.step {
        let sign = if range.signed() { "" } else { "u" };
        let modes = if format.rounding == Rounding::HalfEven { ",AP_RND_CONV,AP_SAT" } else { "" };
        format!("ap_{sign}fixed<{},{}{modes}>", range.bits(), range.bits() as i32 + exponent)
    } else {
        format!("({} to {}) x {}", range.lo, range.hi, format.step as f32)
    };
    match format.offset {
        0.0 => kind,
        offset => format!("{kind} {} {}", if offset < 0.0 { '-' } else { '+' }, offset.abs()),
    }
}
