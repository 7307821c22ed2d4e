//! The C++ emulator: a header, an example program, the CMSSW adapter, and the map as a file.

mod exit;
mod fingerprint;

use itertools::Itertools;
use phaze_map::{Cells, Fingerprinter, Layout, Scheme, Table};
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
    let fit = match early_exit.as_chain() {
        // An emulator that was compiled from a trigger of format 1 must still load the maps of its updates.
        Some(chain) if layout.is_of_format_1() => {
            let shape = (layout.decision_bits(), layout.slots(), layout.copies());
            Digest::of("phaze emulator 1", &(features, chain, early_exit.trunk, shape))
        }
        _ => Digest::of("phaze emulator 2", &(features, early_exit.digest(), layout)),
    };
    let header = format!("phaze emulator map 1 for {fit}");
    // A slot with its scores can be wider than 64 bits, so those follow all the slots.
    let below_scores = layout.tag_bits() + 1 + layout.decision_bits();
    let slots = table.slots().map(|slot| (slot % (1 << below_scores)) as u64);
    let numbers = slots.chain(table.slots().map(|slot| layout.entry(slot).scores.0));
    let used: Vec<(u64, u64)> = (0..).zip(numbers).filter(|&(_, number)| number != 0).collect();
    let keys = Fingerprinter::new(early_exit, layout.scheme());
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
        ("SLOTS", table.slots().count().to_string()),
        ("SCORES", layout.scores().to_string()),
        ("SCORE_BITS", layout.score_bits().to_string()),
        ("HAS_FALLBACK", layout.has_fallback().to_string()),
        ("FALLBACK_SLOT", fallback_slot(layout, &keys, &code)),
        ("MAP_DIGEST", map.to_string()),
        ("MAP_HEADER", header),
        ("CHECK_FACTOR", format!("{CHECK_FACTOR:#x}")),
        ("FIXED_TYPES", features.iter().filter_map(|feature| fixed_type(feature.format)).unique().join("")),
        ("FORMATS", features.iter().map(format).join("\n")),
        ("FINGERPRINT", fingerprint::body(&keys, &code)),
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

/// An expression for the slot that holds the fallback. `code` has one for each value of the code.
fn fallback_slot(layout: Layout, keys: &Fingerprinter, code: &[String]) -> String {
    if layout.scheme() == Scheme::Direct || !layout.has_fallback() {
        return "key".into();
    }
    let (cells, first, words) =
        (Cells::new(keys, layout.fallback_bits()), layout.bank_words(), layout.fallback_words());
    let bits = cells
        .sources()
        .zip(0..)
        .map(|((value, bit), place): (_, u32)| format!("\n      + ((Sum({}) >> {bit} & 1) << {place})", code[value]));
    format!("slots_per_word * ({first} + (Sum(-{first}){}) % {words})", bits.format(""))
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
