//! The core of the first generator: its identity, and its simulation.
//!
//! Verilator compiles Verilog into this process, and Verilog can run commands. So only text of the
//! kind that the generator wrote is compiled: wires, registers and memories, which can do nothing else.

use anyhow::Result;
use itertools::Itertools;
use phaze_net::{Digest, Events};
use phaze_sim::VerilatedCore;
use phaze_trigger::Trigger;

use super::parts::{Files, Part};
use crate::progress::Progress;

/// These call foreign code, or may never end.
const FORBIDDEN: [&str; 9] = ["import", "export", "function", "task", "initial", "for", "while", "repeat", "forever"];
/// A comment that starts so is an order to some tools, and not to others.
const ORDERS: [&str; 8] = ["verilator", "synopsys", "synthesis", "pragma", "cadence", "ambit", "xilinx", "altera"];
const STRINGS: [&str; 3] = ["\"logic\"", "\"block\"", "\"ultra\""];
const DIRECTIVES: [&str; 2] = ["`default_nettype none", "`default_nettype wire"];
/// Clears a bank in simulation. `#` stands for a number.
const CLEARING: [&str; 6] = [
    "`ifndef SYNTHESIS",
    "initial begin : clear_bank#",
    "integer word;",
    "for (word = #; word < #; word = word + #) bank#[word] = #'b#;",
    "end",
    "`endif",
];
const LONGEST_NUMBER: usize = 8;

/// The core's files in the order in which the generator wrote them, and what is wrong with them.
pub(super) fn sources(name: &str, found: &Files) -> (Vec<(String, String)>, Vec<String>) {
    let rank = |file: &str| match file.strip_prefix(name)?.strip_prefix('_')?.strip_suffix(".v")? {
        "sideband" => Some((0, 0)),
        "fingerprint" => Some((2, 0)),
        "map" => Some((3, 0)),
        "core" => Some((4, 0)),
        layer => Some((1, layer.strip_prefix("layer")?.parse::<u32>().ok()?)),
    };
    let (own, added): (Vec<_>, Vec<_>) = found.clone().into_iter().partition(|(file, _)| rank(file).is_some());
    let top = Some(format!("{name}_core.v")).filter(|top| !found.contains_key(top));
    let foreign = own.iter().filter_map(|(file, text)| {
        Some(format!("rtl/{file}, line {}, has Verilog of a kind that phaze never wrote", foreign_line(text)?))
    });
    let problems = top.map(|top| Part::Rtl.missing(&top)).into_iter().chain(foreign);
    let problems = problems.chain(added.iter().map(|(file, _)| Part::Rtl.added(file))).collect();
    (own.into_iter().sorted_by_key(|(file, _)| rank(file)).collect(), problems)
}

/// What a device with the core in `sources` reports.
pub(super) fn identity(sources: &[(String, String)]) -> Digest {
    Digest::of("phaze core 1", sources)
}

/// How the core in `sources` fails to give the golden model's answers.
pub(super) fn simulate(
    trigger: &Trigger,
    sources: Vec<(String, String)>,
    events: &Events,
    progress: &dyn Progress,
) -> Result<Option<String>> {
    progress.step("Simulating the core, which an earlier generator wrote");
    let mut core = match VerilatedCore::new(&trigger.top(), sources, trigger.manifest.layout, None) {
        Err(error @ phaze_sim::Error::Verilator { .. }) => {
            return Ok(Some(format!("rtl/ is not a core with this trigger's ports: {error}")));
        }
        core => core?,
    };
    let (golden, tag_bits) = (trigger.golden(), trigger.manifest.config.tag_bits);
    let seen = phaze_sim::compare(&mut core, &golden, tag_bits, events, &|share| progress.done(share))?;
    Ok(match &seen.first_mismatch {
        Some(first) => {
            Some(format!("rtl/ differs from the golden model on {} events, first at {first}", seen.mismatches))
        }
        None if !seen.passed() => Some("rtl/ does not keep the map that is written to it".into()),
        None => seen.latency_cycles.and_then(|cycles| other_latency(trigger, cycles)),
    })
}

/// The shells are built around the stated latency, so it must be the real one.
pub(super) fn other_latency(trigger: &Trigger, cycles: u64) -> Option<String> {
    let stated = trigger.manifest.hardware.latency_cycles as u64;
    (cycles != stated).then(|| format!("the core takes {cycles} cycles, but trigger.json states {stated}"))
}

/// The number of the first line that is more than plain logic.
fn foreign_line(text: &str) -> Option<usize> {
    let lines: Vec<&str> = text.split('\n').map(|line| line.trim_matches(' ')).collect();
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        if lines[next..].iter().take(CLEARING.len()).map(|line| without_numbers(line)).eq(CLEARING) {
            next += CLEARING.len();
        } else if DIRECTIVES.contains(line) || is_plain(line) {
            next += 1;
        } else {
            return Some(next + 1);
        }
    }
    None
}

fn without_numbers(line: &str) -> String {
    let runs = line.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| match run[0].is_ascii_digit() && run.len() <= LONGEST_NUMBER {
        true => "#".into(),
        false => String::from_utf8_lossy(run).replace('#', "?"),
    })
    .collect()
}

fn is_plain(line: &str) -> bool {
    let (code, comment) = line.split_once("//").unwrap_or((line, ""));
    let (code, comment) =
        (STRINGS.iter().fold(code.to_owned(), |code, string| code.replace(string, " ")), comment.trim().to_lowercase());
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    line.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\\')
        && !ORDERS.iter().any(|order| comment.starts_with(order) && !comment[order.len()..].starts_with('_'))
        && !code.contains(['$', '`', '"', '#'])
        && !code.contains("/*")
        && !code
            .split(|letter| !is_word(letter))
            .any(|word| FORBIDDEN.contains(&word.trim_start_matches(|c: char| c.is_ascii_digit())))
}

#[cfg(test)]
mod tests {
    use super::foreign_line;

    #[test]
    fn only_plain_logic_reaches_verilator() {
        let clearing = "`ifndef SYNTHESIS\n initial begin : clear_bank0\n integer word;\n \
            for (word = 0; word < 16; word = word + 1) bank0[word] = 72'b0;\n end\n`endif\n";
        let plain = format!("// \"$for\"\n`default_nettype none\n(* ram_style = \"block\" *) reg for_a;\n{clearing}");
        assert_eq!(foreign_line(&plain), None);
        for line in [
            "always @* $finish;",
            "`include <x>",
            "`ifdef VERILATOR",
            "import \"DPI-C\" function void f();",
            "// synthesis translate_off",
            "/* verilator public */",
            "// a\rassign x = y;",
            "// a \\",
            "always @* while (1) x = y;",
        ] {
            assert_eq!(foreign_line(&format!("{plain}{line}")), Some(10), "{line}");
        }
        assert_eq!(foreign_line(&clearing.replace("bank0[word]", "other[word]")), Some(1));
    }
}
