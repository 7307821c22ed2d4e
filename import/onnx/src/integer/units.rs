//! Units in which weights are whole numbers.

/// How far, relatively, float32 may have moved a weight off its multiple.
const TOLERANCE: f64 = 2e-7;

pub fn peak<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |peak, value| value.abs().max(peak))
}

/// The greatest unit of which all `weights` are multiples, up to `greatest` times.
pub fn common_unit<'a>(weights: impl IntoIterator<Item = &'a f64> + Copy, greatest: f64) -> Option<f64> {
    let peak = Some(peak(weights)).filter(|&peak| peak > 0.0)?;
    let fits = |unit: f64, tolerance: f64| {
        weights
            .into_iter()
            .map(|weight| weight / unit)
            .all(|units| (units - units.round()).abs() <= tolerance * units.abs())
    };
    // Scales that are powers of two give an exact unit, which a near one must not displace.
    let units = || (1..=greatest as u32).map(|count| peak / f64::from(count));
    let is_short = |unit: &f64| unit.to_bits().trailing_zeros() >= 36;
    units().filter(is_short).find(|&unit| fits(unit, 0.0)).or_else(|| units().find(|&unit| fits(unit, TOLERANCE)))
}
