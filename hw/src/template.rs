//! Fills the files of `rtl/` and `constraints/` in for one trigger.
//!
//! In them, `phaze_` stands for the trigger's name and `@KEY@` for a value: a number, or one of the
//! lists of ports in `rtl/*.vh`.

use phaze_map::{Layout, Scheme};
use phaze_registers::{self as registers, Field, Kind, REGISTERS, result, serial};

use crate::{Description, blocks};

/// The modules that every top needs.
pub(crate) fn unit(description: &Description) -> Vec<&'static str> {
    let shard: &[&str] = if description.is_shard { &["owner", "shard"] } else { &[] };
    let parts = ["ram", "select", "tally", "registers", "result", "counters", "scrubber", "loader"];
    [&parts, shard, &["prescaler", "miss_buffer", "unit"]].concat()
}

/// The values for one trigger.
pub(crate) struct Template {
    prefix: String,
    values: Vec<(String, String)>,
}

impl Template {
    /// The values that follow from `description`, with its core at `clock_mhz`.
    pub fn new(description: &Description, clock_mhz: f64) -> Self {
        let identity: String = description.identity.0.iter().rev().map(|byte| format!("{byte:02x}")).collect();
        Self { prefix: format!("{}_", description.name), values: Vec::new() }
            .with("EVENT_BITS", description.event_bits)
            .with("TAG_BITS", description.tag_bits)
            .with("LATENCY", description.latency)
            .with("MISS_DEPTH", description.miss_depth)
            .with("IS_SHARD", u8::from(description.is_shard))
            .with("IDENTITY", format!("256'h{identity}"))
            .with("CLOCK_KHZ", (clock_mhz * 1e3).round())
            .with("PERIOD_NS", format!("{:.3}", (1e6 / clock_mhz).floor() / 1e3))
            .with("SERIAL_EVENT", format!("9'h{:x}", serial::EVENT))
            .with("SERIAL_FIRE", format!("9'h{:x}", serial::FIRE))
            .with("SERIAL_RESULT", format!("9'h{:x}", serial::RESULT))
            .with("BUS", include_str!("../rtl/bus_pins.vh").trim_end())
            .with("AXI_LITE", include_str!("../rtl/axi_lite_pins.vh").trim_end())
            .with("AXI_LITE_PORTS", include_str!("../rtl/axi_lite_ports.vh").trim_end())
            .with_map(description.layout)
            .with_registers()
    }

    /// Adds the value of `@key@`.
    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.values.push((format!("@{key}@"), value.to_string()));
        self
    }

    fn with_map(self, layout: Layout) -> Self {
        let pin =
            (layout.scores() * layout.score_bits()).checked_sub(1).map(|top| format!(" .out_score(scores[{top}:0]),"));
        self.with("DECISION_BITS", layout.decision_bits())
            .with("SCORE_COUNT", layout.scores())
            .with("SCORE_BITS", layout.score_bits())
            .with("SCORE_PIN", pin.unwrap_or_default())
            .with("FALLBACK_BITS", layout.fallback_bits())
            .with("LAST_INDEX", layout.words() - 1)
            .with("SLOTS", layout.slots())
            .with("SCHEME", registers::SCHEMES.iter().take_while(|&&scheme| scheme != layout.scheme()).count())
            .with("FINGERPRINT_BITS", if layout.scheme() == Scheme::Direct { layout.address_bits() } else { 64 })
            .with("COPIES", layout.copies())
            .with("INDEX_BITS", layout.index_bits())
            .with("WORD_BITS", layout.word_bits())
            .with("WORDS_PER_ACCESS", registers::words_per_access(layout.word_bits()))
            .with("CODEWORDS", layout.codewords())
            .with("CHECK_BITS", layout.secded().rows().len())
            .with("COLUMNS", columns(layout))
    }

    /// Adds `AT_<register>`, `INITIAL_<setting>`, and `<register>_<field>` for each field's lowest bit.
    fn with_registers(mut self) -> Self {
        for register in REGISTERS {
            self = self.with(&format!("AT_{}", register.name), format!("8'h{:02x}", register.address));
            if let Kind::Setting { initial, .. } = register.kind {
                self = self.with(&format!("INITIAL_{}", register.name), initial);
            }
            self = self.with_fields(register.name, register.fields);
        }
        self.with_fields("RESULT", result::FIELDS)
            .with("MAGIC", format!("32'h{:x}", registers::MAGIC_VALUE))
            .with("REVISION", registers::REVISION_VALUE)
    }

    fn with_fields(self, owner: &str, fields: &[Field]) -> Self {
        fields.iter().fold(self, |template, field| template.with(&format!("{owner}_{}", field.name), field.shift))
    }

    /// What this trigger calls `module`.
    pub fn name(&self, module: &str) -> String {
        format!("{}{module}", self.prefix)
    }

    /// `text` with this trigger's name and values.
    pub fn fill(&self, text: &str) -> String {
        let named = text.replace("phaze_", &self.prefix);
        self.values.iter().fold(named, |text, (key, value)| text.replace(key, value))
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
                _ => blocks::verilog(module).expect("every module has a source"),
            }
        };
    }
    rtl! {
        "async_fifo", "counters", "dma", "ecp5", "ipbus", "loader", "merge", "miss_buffer", "owner", "ram", "registers",
        "result", "scrubber", "select", "shard", "shell", "tally", "unit", "vcu118"
    }
}

/// The syndrome that a flip of each bit of a codeword gives, as one binary number.
fn columns(layout: Layout) -> String {
    let secded = layout.secded();
    let column = |bit: u32| secded.rows().iter().rev().map(|row| ((row >> bit) & 1).to_string()).collect::<String>();
    let columns: Vec<String> = (0..secded.bits()).rev().map(column).collect();
    format!("{}'b{}", columns.len() * secded.rows().len(), columns.join("_"))
}
