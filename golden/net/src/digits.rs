//! What a weight costs in hardware.

/// The fewest signed powers of two that add up to `value`, lowest first: each one's exponent, and
/// whether it is negative. A product by `value` takes one adder input for each.
pub fn signed_digits(mut value: i128) -> impl Iterator<Item = (usize, bool)> {
    std::iter::from_fn(move || {
        let shift = (value != 0).then(|| value.trailing_zeros() as usize)?;
        let negative = (value >> shift) & 2 != 0;
        value += if negative { 1 << shift } else { -1 << shift };
        Some((shift, negative))
    })
}
