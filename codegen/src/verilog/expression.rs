//! The Verilog for one node.

use itertools::Itertools;

use crate::netlist::{Bit, Gate, Memory, Netlist, Node, Op};

/// Memories with this many address bits are too large for the ECP5, and belong in UltraRAM.
const ULTRA_RAM_ADDRESS_BITS: usize = 14;

/// `[width-1:0] ` for a vector, and nothing for one bit.
pub fn dimension(width: usize) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// `bits`, lowest first, as a concatenation of constants, slices and repeats.
pub fn operand(netlist: &Netlist, bits: &[Bit]) -> String {
    let mut parts = Vec::new();
    let mut rest = bits;
    while let Some(&first) = rest.first() {
        let (length, text) = match first {
            Bit::Const(_) => {
                let run: Vec<&Bit> = rest.iter().take_while(|bit| bit.driver().is_none()).collect();
                let digits: String = run.iter().rev().map(|&&bit| if bit == Bit::ONE { '1' } else { '0' }).collect();
                let digits = digits.trim_start_matches('0');
                (run.len(), format!("{}'b{digits:0>1}", run.len()))
            }
            Bit::Wire { node, index, inverted } => {
                let run = rest
                    .iter()
                    .zip(index..)
                    .take_while(|&(&bit, index)| bit == Bit::Wire { node, index, inverted })
                    .count();
                let repeats = rest.iter().take_while(|&&bit| bit == first).count();
                let (Node { name, width, .. }, not) = (netlist.node(node), if inverted { "~" } else { "" });
                let slice = match run {
                    _ if run == *width => format!("{not}{name}"),
                    1 => format!("{not}{name}[{index}]"),
                    _ => format!("{not}{name}[{}:{index}]", index + run - 1),
                };
                if repeats > 1 { (repeats, format!("{{{repeats}{{{slice}}}}}")) } else { (run, slice) }
            }
        };
        parts.push(text);
        rest = &rest[length..];
    }
    if parts.len() == 1 { parts.swap_remove(0) } else { format!("{{{}}}", parts.iter().rev().join(", ")) }
}

/// Whether the node is assigned in an `always` block, and so is declared as `reg`.
pub fn procedural(node: &Node) -> bool {
    node.op.clocked() || matches!(node.op, Op::Table { .. })
}

/// The lines that drive `node`, which is declared already.
pub fn statement(netlist: &Netlist, node: &Node) -> Vec<String> {
    let (name, width) = (&node.name, node.width);
    let word = |bits: &[Bit]| operand(netlist, bits);
    let range = node.span.map_or(String::new(), |span| format!("  // {} to {}", span.lo, span.hi));
    let assign = |value: String| vec![format!("assign {name} = {value};{range}")];
    match &node.op {
        Op::Add { left, right, subtract } => {
            assign(format!("{} {} {}", word(left), if *subtract { '-' } else { '+' }, word(right)))
        }
        Op::Gate { gate, operands } => assign(operands.iter().map(|bits| word(bits)).join(match gate {
            Gate::And => " & ",
            Gate::Or => " | ",
            Gate::Xor => " ^ ",
        })),
        Op::Mux { select, high, low } => assign(format!("{} ? {} : {}", word(&[*select]), word(high), word(low))),
        Op::Table { select, rows } => {
            let head = format!("always @* (* rom_style = \"logic\" *) case ({})", word(select));
            let row = |(index, &row): (usize, &i128)| {
                format!("  {}'d{index}: {name} = {width}'h{:x};", select.len(), row as u128 & ((1 << width) - 1))
            };
            [head].into_iter().chain(rows.iter().enumerate().map(row)).chain(["endcase".into()]).collect()
        }
        Op::Register { input, reset: false } => vec![format!("always @(posedge clk) {name} <= {};", word(input))],
        Op::Register { input, reset: true } => {
            vec![format!("always @(posedge clk) {name} <= rst ? {width}'b0 : {};", word(input))]
        }
        Op::Memory { memory, address, write } => {
            let cell = format!("{}[{}]", netlist.memories[memory.0].name, word(address));
            match write {
                None => vec![format!("always @(posedge clk) {name} <= {cell};")],
                Some((enable, data)) => vec![
                    "always @(posedge clk)".into(),
                    format!("  if ({}) {cell} <= {};", word(&[*enable]), word(data)),
                    format!("  else {name} <= {cell};"),
                ],
            }
        }
        Op::Input { .. } | Op::Sum { .. } => unreachable!("ports have no statement, and sums became adders"),
    }
}

/// The declaration of a memory. An FPGA clears it when configured, so only simulators run the loop.
pub fn memory(memory: &Memory) -> Vec<String> {
    let (name, depth) = (&memory.name, 1usize << memory.address_bits);
    let style = if memory.address_bits >= ULTRA_RAM_ADDRESS_BITS { "ultra" } else { "block" };
    vec![
        format!("(* ram_style = \"{style}\", no_rw_check *) reg {}{name} [0:{}];", dimension(memory.width), depth - 1),
        "`ifndef SYNTHESIS".into(),
        format!("initial begin : clear_{name}"),
        "  integer word;".into(),
        format!("  for (word = 0; word < {depth}; word = word + 1) {name}[word] = {}'b0;", memory.width),
        "end".into(),
        "`endif".into(),
    ]
}
