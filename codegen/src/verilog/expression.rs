//! The Verilog for one node.

use itertools::Itertools;

use crate::netlist::{Bit, Gate, Netlist, Node, NodeId, Op, Start};

/// The rows of a table that share a line take about this many characters.
const ROW_CHARACTERS: usize = 100;

/// `[width-1:0] ` for a vector, and nothing for one bit.
pub fn dimension(width: usize) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// The names within one module.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub netlist: &'a Netlist,
    /// What every name starts with in the netlist, and not in the module.
    pub prefix: &'a str,
}

impl Scope<'_> {
    pub fn name(&self, id: NodeId) -> &str {
        &self.netlist.node(id).name[self.prefix.len()..]
    }

    /// The node as a net.
    pub fn wire(&self, id: NodeId) -> String {
        format!("wire {}{}", dimension(self.netlist.node(id).width), self.name(id))
    }

    /// The node as what its statement drives: a net, or a variable with its initial value.
    pub fn declaration(&self, id: NodeId) -> String {
        let Node { op, width, .. } = self.netlist.node(id);
        let variable = format!("reg  {}{}", dimension(*width), self.name(id));
        match op {
            Op::Register { start: Start::Zero | Start::Reset, .. } => format!("{variable} = {width}'b0"),
            Op::Register { .. } | Op::Memory { .. } => variable,
            Op::Table { .. } if *width > 1 => variable,
            _ => self.wire(id),
        }
    }

    /// `bits`, lowest first, as a concatenation of constants, slices and repeats.
    pub fn operand(&self, bits: &[Bit]) -> String {
        let mut parts = Vec::new();
        let mut rest = bits;
        while let Some(&first) = rest.first() {
            let (length, text) = match first {
                Bit::Const(_) => {
                    let run: Vec<&Bit> = rest.iter().take_while(|bit| bit.driver().is_none()).collect();
                    let digits: String =
                        run.iter().rev().map(|&&bit| if bit == Bit::ONE { '1' } else { '0' }).collect();
                    let digits = digits.trim_start_matches('0');
                    (run.len(), format!("{}'b{digits:0>1}", run.len()))
                }
                Bit::Wire { node, index, inverted } => {
                    let follows = |&(&bit, index): &(&Bit, usize)| bit == Bit::Wire { node, index, inverted };
                    let run = rest.iter().zip(index..).take_while(follows).count();
                    let repeats = rest.iter().take_while(|&&bit| bit == first).count();
                    let (name, not) = (self.name(node), if inverted { "~" } else { "" });
                    let slice = match run {
                        _ if run == self.netlist.node(node).width => format!("{not}{name}"),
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

    /// The lines that drive a node. They declare it too, unless it is a port.
    pub fn statement(&self, id: NodeId, is_port: bool) -> Vec<String> {
        let (node, name) = (self.netlist.node(id), self.name(id));
        let word = |bits: &[Bit]| self.operand(bits);
        let range = node.span.filter(|_| node.width > 1).map(|span| format!("  // {} to {}", span.lo, span.hi));
        let target = if is_port { format!("assign {name}") } else { self.declaration(id) };
        let assign = |value: String| format!("{target} = {value};{}", range.as_deref().unwrap_or(""));
        let always = |body: String| if is_port { format!("always {body}") } else { format!("{target}; always {body}") };
        match &node.op {
            Op::Alias { input } => vec![assign(word(input))],
            Op::Add { left, right, subtract } => {
                vec![assign(format!("{} {} {}", word(left), if *subtract { '-' } else { '+' }, word(right)))]
            }
            Op::Gate { gate, operands } => {
                let mut words = operands.iter().map(|bits| word(bits));
                vec![assign(match gate {
                    Gate::And => words.join(" & "),
                    Gate::Or => words.join(" | "),
                    Gate::Xor => words.join(" ^ "),
                    Gate::Majority => words.tuple_combinations().map(|(a, b)| format!("({a} & {b})")).join(" | "),
                })]
            }
            Op::Mux { select, high, low } => {
                vec![assign(format!("{} ? {} : {}", word(&[*select]), word(high), word(low)))]
            }
            Op::Table { select, rows } if node.width == 1 => {
                let digit = |rows: &[i128]| rows.iter().rev().fold(0, |digit, row| 2 * digit + (row & 1));
                let digits = rows.chunks(4).rev().map(|rows| format!("{:x}", digit(rows))).join("");
                let truth = format!("localparam {}ROWS_{name} = {}'h{digits};", dimension(rows.len()), rows.len());
                vec![truth, assign(format!("ROWS_{name}[{}]", word(select)))]
            }
            Op::Table { select, rows } => {
                let (width, bits) = (node.width, select.len());
                let row = |(index, &row): (usize, &i128)| {
                    format!("{bits}'d{index}: {name} = {width}'h{:x};", row as u128 & ((1 << width) - 1))
                };
                let rows = rows.iter().enumerate().map(row).collect_vec();
                let lines = rows
                    .chunks(ROW_CHARACTERS.div_ceil(rows[0].len() + 20))
                    .map(|rows| format!("  {}", rows.join(" ")));
                let head = always(format!("@* (* rom_style = \"logic\" *) case ({})", word(select)));
                [head].into_iter().chain(lines).chain(["endcase".into()]).collect()
            }
            Op::Register { input, start } => {
                let reset = if *start == Start::Reset { format!("rst ? {}'b0 : ", node.width) } else { String::new() };
                vec![always(format!("@(posedge clk) {name} <= {reset}{};", word(input)))]
            }
            Op::Memory { address, write, .. } => {
                let cell = format!("words[{}]", word(address));
                let written =
                    write.as_ref().map(|(on, data)| format!("if ({}) {cell} <= {}; else ", word(&[*on]), word(data)));
                vec![always(format!("@(posedge clk) {}{name} <= {cell};", written.unwrap_or_default()))]
            }
            Op::Input { .. } | Op::Sum { .. } => unreachable!("ports have no statement, and sums became adders"),
        }
    }
}
