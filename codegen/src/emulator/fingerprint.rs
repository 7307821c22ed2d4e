//! The fingerprint as C++.

use itertools::Itertools;
use phaze_map::{Fingerprinter, Hash, MODULUS, canonical};
use phaze_net::packing;

use super::rows;

/// A remainder is looked up for this many bits of a code value at a time.
const TABLE_BITS: usize = 6;

/// The body of a function that returns the fingerprint. `code` has an expression for each value of the code.
pub fn body(keys: &Fingerprinter, code: &[String]) -> String {
    let values = code.iter().zip(keys.code());
    match keys.hash() {
        Hash::Goldilocks(polynomial) => {
            // Counting each value from its least keeps every product positive, and below 2^96.
            let least = keys.code().iter().map(|range| range.lo).collect_vec();
            let products = values.zip(polynomial.weights()).map(|((value, range), &weight)| {
                format!("  sum += Wide{{{:#x}u}} * Sum({value} + {});\n", canonical(weight), -range.lo)
            });
            format!(
                "  __extension__ typedef unsigned __int128 Wide;\n  Wide sum = {:#x}u;\n{}  return Sum(sum % {MODULUS:#x}u);",
                keys.fingerprint(&least).0,
                products.format("")
            )
        }
        Hash::Rabin(rabin) => {
            let (mut remainders, mut lookups) = (Vec::new(), String::new());
            for ((value, range), offset) in values.zip(packing::offsets(keys.code())) {
                let columns = &rabin.columns()[offset..][..range.bits() as usize];
                for (columns, shift) in columns.chunks(TABLE_BITS).zip((0..).step_by(TABLE_BITS)) {
                    let (start, count) = (remainders.len(), 1 << columns.len());
                    lookups += &format!("  sum ^= remainders[{start} + (Sum({value}) >> {shift}) % {count}];\n");
                    let set = |row: usize| columns.iter().enumerate().filter(move |(bit, _)| (row >> bit) & 1 == 1);
                    remainders.extend((0..count).map(|row| set(row).fold(0, |sum, (_, column)| sum ^ column)));
                }
            }
            let remainders = rows(remainders.iter().map(|remainder| format!("{remainder:#x}u")), 5);
            format!(
                "  static constexpr Sum remainders[] = {{\n{remainders}\n  }};\n  Sum sum = 0;\n{lookups}  return sum;"
            )
        }
    }
}
