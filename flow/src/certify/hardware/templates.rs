//! Recognises the first generator's shells, VHDL and example programs, byte for byte.
//!
//! No simulation reaches every register of a shell, and nothing here reads VHDL. But each of these
//! files was a fixed text with a few of the trigger's values in it. `templates.txt` has a line for each:
//! its path, the digest of the fixed text, and then in turn the length of a stretch of it and the
//! key of the value that follows.

use std::collections::BTreeMap;

use itertools::Itertools;
use phaze_map::Layout;
use phaze_net::{Digest, Feature, packing};
use phaze_trigger::Trigger;

use super::parts::{Files, Part};

const TEMPLATES: &str = include_str!("templates.txt");
/// Wider events had no miss buffer.
const WIDEST_BUFFERED_EVENT: usize = 2048;

/// The values that the first generator filled in for one trigger.
pub(super) struct Templates(BTreeMap<&'static str, String>);

impl Templates {
    pub fn of(trigger: &Trigger, rtl: &Files) -> Self {
        let (manifest, graph) = (&trigger.manifest, &trigger.early_exit.graph);
        let (layout, hardware, event_bits) = (manifest.layout, manifest.hardware, packing::width(graph.inputs()));
        // The clock as it was asked for then. It has no part in the logic.
        let header = rtl.get(&format!("{}.v", trigger.top())).and_then(|core| core.split_once(" MHz."));
        let clock_mhz = header.and_then(|(before, _)| before.rsplit(' ').next()?.parse::<f64>().ok());
        let identity = hardware.identity.0.iter().rev().map(|byte| format!("{byte:02x}")).join("");
        let numbers = [
            ("FEATURES", manifest.features.len()),
            ("EVENT_BITS", event_bits),
            ("CODE_BITS", packing::width(graph.outputs())),
            ("TAG_BITS", manifest.config.tag_bits as usize),
            ("LATENCY", hardware.latency_cycles),
            ("IPBUS_LATENCY", hardware.latency_cycles.saturating_add(1)),
            ("MISS_DEPTH", if event_bits > WIDEST_BUFFERED_EVENT { 0 } else { 512 }),
            ("CLOCK_KHZ", (clock_mhz.unwrap_or(trigger.clock_mhz) * 1e3).round() as usize),
            ("DECISION_BITS", layout.decision_bits() as usize),
            ("SLOTS", layout.slots()),
            ("COPIES", layout.copies()),
            ("INDEX_BITS", layout.words().ilog2() as usize),
            ("WORD_BITS", layout.word_bits() as usize),
            ("CODEWORDS", layout.codewords() as usize),
            ("CHECK_BITS", layout.secded().rows().len()),
        ];
        let texts = [
            ("NAME", manifest.config.name.clone()),
            ("IDENTITY", format!("256'h{identity}")),
            ("COLUMNS", columns(layout)),
            ("FORMATS", formats(&manifest.features)),
        ];
        Self(numbers.into_iter().map(|(key, number)| (key, number.to_string())).chain(texts).collect())
    }

    /// How `found` differs from what the generator wrote in `part`. The files in `others` must be there too.
    pub fn differences(&self, part: Part, found: &Files, others: &[String]) -> Vec<String> {
        let folder = format!("{part}/");
        let lines = TEMPLATES.lines().filter_map(|line| line.strip_prefix(&folder)?.split_once(' '));
        let templates: BTreeMap<_, _> =
            lines.map(|(name, rest)| (name.replace("NAME", &self.0["NAME"]), rest)).collect();
        let changed =
            templates.iter().filter(|(name, template)| found.get(*name).is_some_and(|text| !self.fits(text, template)));
        let changed = changed.map(|(name, _)| format!("{part}/{name} is not what phaze generated for this core"));
        let missing = templates.keys().chain(others).filter(|&name| !found.contains_key(name));
        let added = found.keys().filter(|&name| !templates.contains_key(name) && !others.contains(name));
        changed.chain(missing.map(|name| part.missing(name))).chain(added.map(|name| part.added(name))).collect()
    }

    fn fits(&self, text: &str, template: &str) -> bool {
        let mut words = template.split(' ');
        let (digest, mut fixed) = (words.next(), String::new());
        let rest = words.tuples().try_fold(text, |rest, (length, key)| {
            let (stretch, rest) = rest.split_at_checked(length.parse().ok()?)?;
            fixed.push_str(stretch);
            rest.strip_prefix(&self.0[key])
        });
        rest.is_some_and(|rest| digest == Some(&Digest::of("phaze template 1", &(fixed + rest)).to_string()))
    }
}

/// The scrubber's case for each bit of a word.
fn columns(layout: Layout) -> String {
    let (secded, check_bits) = (layout.secded(), layout.secded().rows().len() as u32);
    let case = |position: u32| {
        let (codeword, bit) = (position / secded.bits(), position % secded.bits());
        let column: u128 = secded.rows().iter().enumerate().map(|(row, mask)| ((mask >> bit) & 1) << row).sum();
        format!(
            "7'd{position}: column <= {}'h{:x};",
            layout.codewords() * check_bits,
            column << (codeword * check_bits)
        )
    };
    (0..layout.word_bits()).map(case).join("\n      ")
}

/// The VHDL package's row for each feature.
fn formats(features: &[Feature]) -> String {
    let real = |value: f64| {
        let text = format!("{value:?}");
        if text.contains('.') { text } else { text.replace('e', ".0e") }
    };
    let plain =
        |letter: char| if letter.is_ascii_alphanumeric() || "_.+-=()[]<>,".contains(letter) { letter } else { '_' };
    let ranges = features.iter().map(|feature| feature.format.range).collect_vec();
    let rows =
        features.iter().zip(packing::offsets(&ranges)).enumerate().map(|(index, (Feature { name, format }, low))| {
            let (bits, signed, step, offset) =
                (format.range.bits(), format.range.signed(), real(format.step), real(format.offset));
            let title =
                name.iter().map(|name| format!(" -- \"{}\"", name.chars().take(80).map(plain).join(""))).join("");
            let comma = if index + 1 < features.len() { "," } else { "" };
            format!("    {index} => ({low}, {bits}, {signed}, {step}, {offset}){comma}{title}")
        });
    rows.collect_vec().join("\n")
}
