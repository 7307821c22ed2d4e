//! Keeps a user's text from becoming code in Verilog, VHDL or C++.

use itertools::Itertools;

/// A user's text, made safe for a one-line comment: it cannot end the comment, continue it or hold a
/// tool's directive.
pub fn comment_text(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.+-=()[]<>,".contains(c);
    text.chars().take(80).map(|c| if plain(c) { c } else { '_' }).collect()
}

/// The first few letters and digits of `text` in lower case, with one underscore for whatever parts them. It
/// can be empty or a keyword, so it is only ever a part of a name.
pub fn identifier(text: &str) -> String {
    let start: String = text.chars().take(32).collect();
    start.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_").to_lowercase()
}
