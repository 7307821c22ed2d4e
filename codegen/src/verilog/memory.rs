//! The Verilog for a block RAM.

use itertools::Itertools;

use super::expression::dimension;
use crate::netlist::Memory;

/// A memory that is at least this deep and this wide is too large for the ECP5, and belongs in UltraRAM.
const ULTRA_RAM: (usize, usize) = (14, 48);
/// The words of a table that share a line, and those that share a constant: tools limit the length of one.
const LINE_WORDS: usize = 8;
const CONSTANT_WORDS: usize = 512;

/// The lines that declare `memory` as `words`, and say what it holds at first.
pub fn declaration(memory: &Memory) -> Vec<String> {
    let (depth, width) = (1usize << memory.address_bits, memory.width);
    let array = format!("reg {}words [0:{}];", dimension(width), depth - 1);
    let for_rows = |count: usize| format!("for (row = 0; row < {count}; row = row + 1)");
    let Some(contents) = &memory.contents else {
        let style = if memory.address_bits >= ULTRA_RAM.0 && width >= ULTRA_RAM.1 { "ultra" } else { "block" };
        return vec![
            format!("(* ram_style = \"{style}\", no_rw_check *) {array}"),
            "// An FPGA clears its memory when it is configured.".into(),
            "`ifndef SYNTHESIS".into(),
            "integer row;".into(),
            format!("initial {} words[row] = {width}'b0;", for_rows(depth)),
            "`endif".into(),
        ];
    };
    let (mut lines, mut loops) = (vec![format!("(* rom_style = \"block\" *) {array}")], Vec::new());
    for (words, first) in contents.chunks(CONSTANT_WORDS).zip((0..).step_by(CONSTANT_WORDS)) {
        let (count, digits) = (words.len(), width.div_ceil(4));
        let line = |words: &[u128]| words.iter().map(|word| format!("{width}'h{word:0digits$x}")).join(", ");
        let listed = words.chunks(LINE_WORDS).map(line).join(",\n    ");
        lines.push(format!("localparam {}FROM_{first} = {{\n    {listed}}};", dimension(count * width)));
        let word = format!("FROM_{first}[({} - row) * {width} +: {width}]", count - 1);
        loops.push(format!("  {} words[{first} + row] = {word};", for_rows(count)));
    }
    lines
        .into_iter()
        .chain(["integer row;".into(), "initial begin".into()])
        .chain(loops)
        .chain(["end".into()])
        .collect()
}
