//! Fills the files of `rtl/` and `constraints/` in for one trigger.
//!
//! In them, `phaze_` stands for the trigger's name and `@KEY@` for a value.

use phaze_map::Layout;
use phaze_registers::{self as registers, DECISION_COUNTS, Kind, REGISTERS, result, serial};

use crate::{Description, blocks};

/// The modules that every top needs.
pub(crate) const UNIT: &[&str] =
    &["ram", "registers", "result", "counters", "scrubber", "loader", "prescaler", "miss_buffer", "unit"];

const BUS: [&str; 6] = ["request", "write", "address", "write_data", "done", "read_data"];
/// Each signal of an AXI4-Lite slave, its direction and its width.
#[rustfmt::skip]
const AXI_LITE: [(&str, &str, u32); 17] = [
    ("awvalid", "input", 1), ("awready", "output", 1), ("awaddr", "input", registers::ADDRESS_BITS + 2),
    ("wvalid", "input", 1), ("wready", "output", 1), ("wdata", "input", 32), ("wstrb", "input", 4),
    ("bvalid", "output", 1), ("bready", "input", 1), ("bresp", "output", 2),
    ("arvalid", "input", 1), ("arready", "output", 1), ("araddr", "input", registers::ADDRESS_BITS + 2),
    ("rvalid", "output", 1), ("rready", "input", 1), ("rdata", "output", 32), ("rresp", "output", 2),
];

/// The values for one trigger.
pub(crate) struct Template {
    prefix: String,
    values: Vec<(&'static str, String)>,
}

impl Template {
    /// The values that follow from `description`, with its core at `clock_mhz`.
    pub fn new(description: &Description, clock_mhz: f64) -> Self {
        let layout = description.layout;
        let identity: String = description.identity.0.iter().rev().map(|byte| format!("{byte:02x}")).collect();
        let counters = REGISTERS.iter().filter(|&&r| r.kind == Kind::Counter && r != DECISION_COUNTS);
        let axi_port = |(name, direction, bits): (&str, &str, u32)| match bits {
            1 => format!("{direction} wire s_axi_{name}"),
            _ => format!("{direction} wire [{}:0] s_axi_{name}", bits - 1),
        };
        Self { prefix: format!("{}_", description.name), values: Vec::new() }
            .with("EVENT_BITS", description.event_bits)
            .with("TAG_BITS", description.tag_bits)
            .with("LATENCY", description.latency)
            .with("MISS_DEPTH", description.miss_depth)
            .with("IDENTITY", format!("256'h{identity}"))
            .with("CLOCK_KHZ", (clock_mhz * 1e3).round())
            .with("PERIOD_NS", format!("{:.3}", 1e3 / clock_mhz))
            .with("DECISION_BITS", layout.decision_bits())
            .with("SLOTS", layout.slots())
            .with("COPIES", layout.copies())
            .with("INDEX_BITS", layout.words().ilog2())
            .with("WORD_BITS", layout.word_bits())
            .with("CODEWORDS", layout.codewords())
            .with("CHECK_BITS", layout.secded().rows().len())
            .with("COLUMNS", columns(layout))
            .with("MAGIC", format!("32'h{:x}", registers::MAGIC_VALUE))
            .with("SINGLE_COUNTERS", counters.count())
            .with("HIT_BIT", result::HIT.shift)
            .with("FINGERPRINT_BIT", result::FINGERPRINT.shift)
            .with("SERIAL_EVENT", format!("9'h{:x}", serial::EVENT))
            .with("SERIAL_FIRE", format!("9'h{:x}", serial::FIRE))
            .with("SERIAL_RESULT", format!("9'h{:x}", serial::RESULT))
            .with("BUS", connections("bus", &BUS))
            .with("AXI_LITE", connections("s_axi", &AXI_LITE.map(|(name, ..)| name)))
            .with("AXI_LITE_PORTS", AXI_LITE.map(axi_port).join(",\n    "))
    }

    /// Adds the value of `@key@`.
    pub fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.values.push((key, value.to_string()));
        self
    }

    /// What this trigger calls `module`.
    pub fn name(&self, module: &str) -> String {
        format!("{}{module}", self.prefix)
    }

    /// `text` with this trigger's name and values.
    pub fn fill(&self, text: &str) -> String {
        let named = text.replace("phaze_", &self.prefix);
        self.values.iter().fold(named, |text, (key, value)| text.replace(&format!("@{key}@"), value))
    }

    /// The file of each of `modules`.
    pub fn sources(&self, modules: &[&str]) -> Vec<(String, String)> {
        modules.iter().map(|module| (self.name(module) + ".v", self.fill(&source(module)))).collect()
    }
}

fn source(module: &str) -> String {
    macro_rules! rtl {
        ($($name:literal),+) => {
            match module {
                $($name => include_str!(concat!("../rtl/", $name, ".v")).into(),)+
                "registers" => registers::verilog(),
                "result" => registers::result_verilog(),
                _ => blocks::verilog(module).expect("every module has a source"),
            }
        };
    }
    rtl! {
        "async_fifo", "counters", "dma", "ecp5", "ipbus", "loader", "merge", "miss_buffer", "ram", "scrubber", "shell",
        "unit", "vcu118"
    }
}

/// Connects each port `<prefix>_<name>` to the wire of the same name.
fn connections(prefix: &str, names: &[&str]) -> String {
    let pins: Vec<String> = names.iter().map(|name| format!(".{prefix}_{name}({prefix}_{name})")).collect();
    pins.chunks(3).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n      ")
}

/// A case for each bit of a word: the syndromes of its codewords when that bit has flipped.
fn columns(layout: Layout) -> String {
    let secded = layout.secded();
    let check_bits = secded.rows().len() as u32;
    let case = |position: u32| {
        let (codeword, bit) = (position / secded.bits(), position % secded.bits());
        let column: u128 = secded.rows().iter().enumerate().map(|(row, mask)| ((mask >> bit) & 1) << row).sum();
        format!(
            "7'd{position}: column <= {}'h{:x};",
            layout.codewords() * check_bits,
            column << (codeword * check_bits)
        )
    };
    (0..layout.word_bits()).map(case).collect::<Vec<_>>().join("\n      ")
}
