//! The tops that use no vendor's cells, for a user's own design.

use phaze_registers::{c_header, result, shard, uhal_table};

use crate::{
    Description, Error, Project,
    template::{Template, unit},
};

/// The cycles that [`merge`] adds.
pub const MERGE_LATENCY: u32 = 2;

/// How events and register accesses reach the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// `<name>_shell`: AXI4-Stream events and results, and AXI4-Lite on its own clock.
    Axi,
    /// `<name>_dma`: that shell behind a DMA engine's 128-bit streams.
    Dma,
    /// `<name>_ipbus`: plain ports with a fixed latency, and an IPbus slave on its own clock.
    Ipbus,
}

impl Shell {
    /// Its Verilog, with the C header or the uHAL address table of its registers.
    pub fn project(self, description: &Description) -> Result<Project, Error> {
        description.check()?;
        let (template, modules) = (Template::new(description, description.clock_mhz), self.modules(description));
        let table = match self {
            Self::Axi | Self::Dma => ("phaze_registers.h".into(), c_header()),
            Self::Ipbus => (template.name("ipbus.xml"), uhal_table()),
        };
        Ok(Project {
            top: template.name(modules[modules.len() - 1]),
            sources: template.sources(&modules),
            support: vec![table],
            clock_mhz: description.clock_mhz,
        })
    }

    /// Its modules, with the top last.
    pub(crate) fn modules(self, description: &Description) -> Vec<&'static str> {
        match self {
            Self::Axi => [&unit(description)[..], &["crossing", "axi_lite", "shell"]].concat(),
            Self::Dma => [&Self::Axi.modules(description)[..], &["async_fifo", "dma"]].concat(),
            Self::Ipbus => [&unit(description)[..], &["crossing", "ipbus_slave", "ipbus"]].concat(),
        }
    }
}

/// The latency of `<name>_ipbus` and the lowest bit of each field of its result, each after its name.
pub fn ipbus_constants(description: &Description) -> Vec<(String, usize)> {
    let fields = result::FIELDS.iter().map(|field| (format!("RESULT_{}_LOW", field.name), field.shift as usize));
    [("IPBUS_LATENCY".into(), description.latency as usize + 1)].into_iter().chain(fields).collect()
}

/// `<name>_merge`, which merges the result records of `shards` devices that each hold part of a map.
pub fn merge(description: &Description, shards: shard::Shards) -> Result<Project, Error> {
    description.check()?;
    let template = Template::new(description, description.clock_mhz).with("SHARDS", shards.count());
    let sources = template.sources(&["owner", "merge"]);
    Ok(Project { top: template.name("merge"), sources, support: Vec::new(), clock_mhz: description.clock_mhz })
}
