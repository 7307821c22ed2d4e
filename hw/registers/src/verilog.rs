//! The description as Verilog.

use crate::{ADDRESS_BITS, DECISION_COUNTS, Field, Kind, REGISTERS, Register, result};

/// The parts of the register block that each register adds to.
#[derive(Default)]
struct Block {
    parameters: Vec<String>,
    ports: Vec<String>,
    selects: Vec<String>,
    updates: Vec<String>,
    reads: Vec<String>,
}

impl Block {
    /// Decodes the smallest aligned range that holds all of `registers`, as `at_<name>`.
    fn select(&mut self, name: &str, registers: &[Register]) {
        let (first, last) = (registers[0].address, registers[registers.len() - 1]);
        let free = u32::BITS - (first ^ (last.address + last.words - 1)).leading_zeros();
        let (top, width) = (ADDRESS_BITS - 1, ADDRESS_BITS - free);
        self.selects.push(format!("reg at_{name} = 1'b0;"));
        self.updates.push(format!("at_{name} <= bus_address[{top}:{free}] == {width}'h{:x};", first >> free));
    }

    fn read(&mut self, name: &str, value: &str) {
        self.reads.push(format!("({{32{{at_{name}}}}} & {value})"));
    }

    fn read_input(&mut self, name: &str) {
        self.ports.push(format!("input wire [31:0] {name}"));
        self.read(name, name);
    }

    fn pulse(&mut self, name: &str, condition: &str) {
        self.ports.push(format!("output reg {name} = 1'b0"));
        self.updates.push(format!("{name} <= {condition};"));
    }

    fn add(&mut self, register: &Register) {
        let name = &register.name.to_lowercase();
        let field_name = |field: &Field| format!("{name}_{}", field.name.to_lowercase());
        let written = format!("writing && at_{name}");
        self.select(name, &[*register]);
        match register.kind {
            Kind::Status if register.words > 1 => {
                self.ports.push(format!("input wire [{}:0] {name}", 32 * register.words - 1));
                self.read(name, &format!("{name}[{{bus_address[{}:0], 5'd0}}+:32]", register.words.ilog2() - 1));
            }
            Kind::Status if register.fields.is_empty() => self.read_input(name),
            Kind::Status => {
                self.ports.extend(register.fields.iter().map(|field| format!("input wire {}", field_name(field))));
                self.read(name, &concatenation(register.fields, 32, field_name));
            }
            Kind::Setting { bits, initial } => {
                let width = format!("{}_BITS", register.name);
                self.parameters.push(format!("parameter {width} = {bits}"));
                self.ports.push(format!("output reg [{width}-1:0] {name} = {initial}"));
                self.updates.push(format!("if ({written}) {name} <= bus_write_data[{width}-1:0];"));
                self.read(name, &format!("{{{{(32 - {width}) {{1'b0}}}}, {name}}}"));
            }
            Kind::Command => {
                for field in register.fields {
                    self.pulse(&field_name(field), &format!("{written} && bus_write_data[{}]", field.shift));
                }
            }
            Kind::Position => self.pulse(&format!("{name}_written"), &written),
            Kind::Port { writable } => {
                self.read_input(name);
                self.pulse(&format!("{name}_taken"), &format!("finishing && !bus_write && at_{name}"));
                if writable {
                    self.pulse(&format!("{name}_written"), &written);
                }
            }
            Kind::Label { .. } | Kind::Counter => unreachable!("these lie in block RAM"),
        }
    }
}

/// The module `phaze_registers`. It decodes the register bus, keeps the settings and answers reads.
pub fn verilog() -> String {
    let of_kind = |wanted: fn(Kind) -> bool| -> Vec<Register> {
        REGISTERS.iter().copied().filter(|register| wanted(register.kind)).collect()
    };
    let mut block = Block::default();
    of_kind(|kind| !matches!(kind, Kind::Label { .. } | Kind::Counter)).iter().for_each(|register| block.add(register));

    block.select("label", &of_kind(|kind| matches!(kind, Kind::Label { .. })));
    block.read_input("label");
    block.select("standby_label", &of_kind(|kind| kind == Kind::Label { standby: true }));
    block.pulse("label_written", "writing && at_standby_label");

    let counters = of_kind(|kind| kind == Kind::Counter);
    block.select("counter", &counters);
    block.read_input("counter");
    let single = counters.iter().rev().filter(|&&register| register != DECISION_COUNTS);
    let counts: Vec<String> = single.map(|register| format!("count_{}", register.name.to_lowercase())).collect();
    block.ports.extend(counts.iter().rev().map(|count| format!("input wire {count}")));
    block.ports.push(format!("output wire [{}:0] counts", counts.len() - 1));

    include_str!("registers.v")
        .replace("@PARAMETERS@", &block.parameters.join(",\n    "))
        .replace("@PORTS@", &block.ports.join(",\n    "))
        .replace("@COUNTS@", &counts.join(",\n    "))
        .replace("@SELECTS@", &block.selects.join("\n  "))
        .replace("@UPDATES@", &block.updates.join("\n    "))
        .replace("@READS@", &block.reads.join("\n        | "))
}

/// The module `phaze_result`, which lays an answer out as a result record.
pub fn result_verilog() -> String {
    let name = |field: &Field| field.name.to_lowercase();
    let port = |field: &Field| format!("    input wire [{}:0] {},\n", field.bits - 1, name(field));
    format!(
        "// An answer as a result record.\nmodule phaze_result (\n{}    output wire [127:0] record\n);\n  \
         assign record = {};\nendmodule\n",
        result::FIELDS.iter().map(port).collect::<String>(),
        concatenation(result::FIELDS, 128, name)
    )
}

/// `fields`, which leave no gaps, with zeros above them.
fn concatenation(fields: &[Field], width: u32, name: impl Fn(&Field) -> String) -> String {
    let padding = width - fields.iter().map(|field| field.bits).sum::<u32>();
    format!("{{{padding}'d0, {}}}", fields.iter().rev().map(name).collect::<Vec<_>>().join(", "))
}
