//! The Verilog for a block RAM.

use itertools::Itertools;

use super::expression::dimension;
use crate::netlist::Memory;

/// A memory that is at least this deep and this wide is too large for the ECP5, and belongs in UltraRAM.
const ULTRA_RAM: (usize, usize) = (14, 48);
/// The words of a table that share a line.
const WORDS_IN_A_LINE: usize = 4;

/// The lines that declare `memory` as `words`, and say what it holds at first.
pub fn declaration(memory: &Memory) -> Vec<String> {
    let (depth, width) = (1usize << memory.address_bits, memory.width);
    let array = format!("reg {}words [0:{}];", dimension(width), depth - 1);
    let fill = |value: &str| format!("initial for (row = 0; row < {depth}; row = row + 1) words[row] = {value};");
    let Some(contents) = &memory.contents else {
        let style = if memory.address_bits >= ULTRA_RAM.0 && width >= ULTRA_RAM.1 { "ultra" } else { "block" };
        return vec![
            format!("(* ram_style = \"{style}\", no_rw_check *) {array}"),
            "// An FPGA clears its memory when it is configured.".into(),
            "`ifndef SYNTHESIS".into(),
            "integer row;".into(),
            fill(&format!("{width}'b0")),
            "`endif".into(),
        ];
    };
    // Tools limit the length of a constant, and the rounds of a loop that fills a memory, so each line stands alone.
    let line = |(index, words): (usize, &[u128])| {
        let word = |(offset, word): (usize, &u128)| {
            format!(
                "words[{}] = {width}'h{word:0digits$x};",
                index * WORDS_IN_A_LINE + offset,
                digits = width.div_ceil(4)
            )
        };
        format!("initial begin {} end", words.iter().enumerate().map(word).join(" "))
    };
    let lines = contents.chunks(WORDS_IN_A_LINE).enumerate().map(line);
    [format!("(* rom_style = \"block\" *) {array}")].into_iter().chain(lines).collect()
}
