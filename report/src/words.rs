//! Numbers as users read them.

/// A share as a percentage with about three significant digits.
pub fn percent(share: f64) -> String {
    let decimals = if share > 0.0 && share < 0.01 { (-share.log10()).ceil().min(8.0) as usize } else { 2 };
    format!("{:.decimals$}%", 100.0 * share)
}

/// `count` with a regular `noun`, in the singular or the plural.
///
/// ```
/// use phaze_report::counted;
///
/// assert_eq!([counted(1, "cycle"), counted(2, "entry"), counted(0, "miss")], ["1 cycle", "2 entries", "0 misses"]);
/// ```
pub fn counted(count: impl ToString, noun: &str) -> String {
    match (count.to_string(), noun.strip_suffix('y')) {
        (count, _) if count == "1" => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ies"),
        (count, None) => format!("{count} {noun}{}", if noun.ends_with('s') { "es" } else { "s" }),
    }
}

/// `value` rounded to three significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// A rate with three significant digits.
///
/// ```
/// use phaze_report::hertz;
///
/// assert_eq!([0.0, 12.34, 259_400.0, 999_700.0].map(hertz), ["0 Hz", "12.3 Hz", "259 kHz", "1 MHz"]);
/// ```
pub fn hertz(rate: f64) -> String {
    let units = [(1e6, "MHz"), (1e3, "kHz")];
    let (size, unit) = units.into_iter().find(|&(size, _)| rounded(rate) >= size).unwrap_or((1.0, "Hz"));
    format!("{} {unit}", rounded(rate / size))
}

/// A number with at most five significant digits.
pub(crate) fn number(value: f64) -> String {
    let short: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) { (short + 0.0).to_string() } else { format!("{short:e}") }
}

/// A count with commas between its thousands.
pub(crate) fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// The least of 1, 2, 5, 10, 20 and so on, times a power of ten, that is at least `rough`; one for none.
pub(crate) fn round_step(rough: f64) -> f64 {
    let steps = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(rough.log10().floor()));
    steps.into_iter().find(|&step| step >= rough && step > 0.0).unwrap_or(1.0)
}
