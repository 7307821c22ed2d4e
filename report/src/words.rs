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
