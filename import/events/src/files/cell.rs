//! What one cell of a text file holds.

/// The value of a cell; NaN if it is marked as missing.
#[inline]
pub fn number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let pointed = |cell: &str| cell.parse().ok().or_else(|| spelled(cell));
    match decimal_comma {
        false => pointed(cell),
        true if cell.contains('.') => None,
        true => pointed(&cell.replace(',', ".")),
    }
}

/// The value of a cell that is no plain number.
#[cold]
fn spelled(cell: &str) -> Option<f64> {
    match cell.trim().trim_matches('"').to_lowercase().replace('\u{2212}', "-").as_str() {
        "" | "na" | "n/a" | "#n/a" | "null" | "none" | "?" | "-" => Some(f64::NAN),
        "true" => Some(1.0),
        "false" => Some(0.0),
        plain => plain.parse().ok(),
    }
}

/// [`number`], with either decimal sign.
pub fn any_number(cell: &str) -> Option<f64> {
    number(cell, false).or_else(|| number(cell, true))
}

pub fn is_number(cell: &str) -> bool {
    any_number(cell).is_some_and(|value| !value.is_nan())
}

/// Whether `cell` is meant as a number, even one that cannot be read. A date or a time is not.
pub fn looks_numeric(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['-', '+', '.']);
    any_number(cell).is_some()
        || unsigned.starts_with(char::is_numeric) && unsigned.matches(['-', '/', ':']).count() < 2
}

/// Whether a comma in `cell` can only be a decimal one: `0,25` and `1,5`, but not `1,250`.
pub fn shows_decimal_comma(cell: &str) -> bool {
    let Some((whole, fraction)) = cell.trim_start_matches(['-', '+']).split_once(',') else { return false };
    is_number(cell) && (fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0'))
}

/// Whether `cell` opens a comment, and is not a spreadsheet's `#N/A`, `#DIV/0!` or `####`.
pub fn opens_comment(cell: &str, cells: usize) -> bool {
    let Some(rest) = cell.strip_prefix('#') else { return false };
    let shouts = rest.starts_with(char::is_uppercase) && !rest.contains(|c: char| c.is_lowercase() || c == ' ');
    let fault = shouts && (rest.ends_with(['!', '?']) || rest == "N/A");
    !(fault || cells > 1 && rest.len() > 2 && rest.bytes().all(|byte| byte == b'#'))
}
