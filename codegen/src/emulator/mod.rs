//! The C++ emulator: a header, an example program, the CMSSW adapter, and the map as a file.

mod exit;
mod fingerprint;

use itertools::Itertools;
use phaze_map::{Fingerprinter, Layout, Scheme, Table};
use phaze_net::{Digest, EarlyExit, Feature, Format, Rounding};

use crate::{Error, comment_text, program::Program};

/// Mixes the check sum of a map file. It is odd, so no change to one number goes unseen.
const CHECK_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// Each file's name and text. `name` is an identifier, and `map` the digest of `table`.
pub fn emulator(
    name: &str,
    features: &[Feature],
    early_exit: &EarlyExit,
    table: &Table,
    map: Digest,
) -> Result<Vec<(String, String)>, Error> {
    let (layout, program) = (table.layout(), Program::new(&early_exit.graph, features)?);
    let code = program.outputs.iter().map(|&id| exit::value(&program, id)).collect_vec();
    let fit = match (early_exit.as_chain(), layout.scheme()) {
        // An emulator that was compiled from a trigger of format 1 must still load the maps of its updates.
        (Some(chain), Scheme::Goldilocks) => {
            let shape = (layout.decision_bits(), layout.slots(), layout.copies());
            Digest::of("phaze emulator 1", &(features, chain, early_exit.trunk, shape))
        }
        _ => Digest::of("phaze emulator 2", &(features, early_exit.digest(), layout)),
    };
    let header = format!("phaze emulator map 1 for {fit}");
    let used: Vec<(u64, u64)> = (0..).zip(table.slots()).filter(|&(_, slot)| slot != 0).collect();
    let check = used
        .iter()
        .fold(0u64, |check, &(index, slot)| check.wrapping_add(index).wrapping_mul(CHECK_FACTOR).wrapping_add(slot));
    let listed = used.iter().format_with("", |(index, slot), put| put(&format_args!("{index:x} {slot:x}\n")));
    let map_file = format!("{header}\n{map}\n{:x}\n{listed}{check:x}\n", used.len());
    // An array cannot be empty, so the first element stores nothing.
    let built_in = [(0, 0)].iter().chain(&used).map(|(index, slot)| format!("{{{index}, {slot:#x}}}"));

    let values = [
        ("NAME", name.into()),
        ("ID", format!("{:.16}", Digest::of("phaze emulator 1", &(name, fit, map, table.words())))),
        ("FEATURES", features.len().to_string()),
        ("DECISION_BITS", layout.decision_bits().to_string()),
        ("STEPS", program.steps.len().to_string()),
        ("ADDRESS_BITS", layout.address_bits().to_string()),
        ("TAG_BITS", layout.tag_bits().to_string()),
        ("SLOTS_PER_WORD", layout.slots_per_word().to_string()),
        ("ROTATIONS", (0..layout.banks()).map(Layout::rotation).join(", ")),
        ("SLOTS", layout.slots().to_string()),
        ("MAP_DIGEST", map.to_string()),
        ("MAP_HEADER", header),
        ("CHECK_FACTOR", format!("{CHECK_FACTOR:#x}")),
        ("FIXED_TYPES", features.iter().filter_map(|feature| fixed_type(feature.format)).unique().join("")),
        ("FORMATS", features.iter().map(format).join("\n")),
        ("FINGERPRINT", fingerprint::body(&Fingerprinter::new(early_exit, layout.scheme()), &code)),
        ("EARLY_EXIT", exit::functions(&program)),
        ("MAP", rows(built_in, 5)),
    ];
    let fill =
        |text: &str| values.iter().fold(text.to_owned(), |text, (key, value)| text.replace(&format!("@{key}@"), value));
    Ok(vec![
        (format!("{name}.hpp"), fill(include_str!("trigger.hpp"))),
        ("example.cpp".into(), fill(include_str!("example.cpp"))),
        ("cmssw.cpp".into(), fill(include_str!("cmssw.cpp"))),
        ("map.txt".into(), map_file),
    ])
}

fn format(feature: &Feature) -> String {
    let Format { range, step, offset, rounding } = feature.format;
    let name = feature.name.as_ref().map_or(String::new(), |name| format!("  // \"{}\"", comment_text(name)));
    format!("    {{{}, {}, {step:?}, {offset:?}, {}}},{name}", range.lo, range.hi, rounding == Rounding::HalfEven)
}

/// A comma and the `ap_fixed` type whose values are those of `format`, if there is one.
fn fixed_type(format: Format) -> Option<String> {
    let (bits, signed) = (format.range.bits(), format.range.signed());
    let whole = bits as i32 + libm::ilogb(format.step);
    let same = Format { rounding: format.rounding, ..Format::fixed(bits, whole, signed).ok()? } == format;
    same.then(|| format!(", ap_{}fixed<{bits}, {whole}>", if signed { "" } else { "u" }))
}

/// The elements of an array, a few to a line.
fn rows(elements: impl Iterator<Item = String>, each: usize) -> String {
    elements.chunks(each).into_iter().map(|mut line| format!("    {},", line.join(", "))).join("\n")
}
