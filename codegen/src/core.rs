//! A compiled core, and what is known about it without running a tool.

use phaze_map::Layout;
use phaze_net::{Chain, Digest, EarlyExit, Feature, Format, Layer, packing};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Options, lower,
    netlist::{Netlist, Op, StageId},
    passes::{self, Schedule},
    verilog,
};

/// A pipelined netlist with its timing by the delay model.
#[derive(Clone, Debug)]
pub struct Pipeline {
    /// The netlist, registers included.
    pub netlist: Netlist,
    /// The cycles from the inputs to the results.
    pub latency: usize,
    /// The longest path of each cycle that has logic, in nanoseconds.
    pub paths: Vec<f64>,
    /// The stages that an event passes, in order.
    pub stages: Vec<StageEstimate>,
}

/// One stage, by the delay model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageEstimate {
    /// Its name.
    pub name: String,
    /// When it finishes, in nanoseconds after the inputs.
    pub end_ns: f64,
    /// Its adders.
    pub adders: usize,
    /// The total width of its adders, each bit of which takes one look-up table.
    pub adder_bits: usize,
}

impl Pipeline {
    /// Runs every pass on `netlist`.
    fn new(netlist: &Netlist, options: &Options) -> Result<Self, Error> {
        options.check()?;
        let (delays, shared) = (crate::Delays::of(options.family), passes::share_adders(&passes::prune(netlist)));
        let flat = passes::prune(&passes::split_adders(&shared, delays.widest_adder(options.period())));
        let schedule = Schedule::new(&flat, &delays, options.period(), options.max_latency)?;
        // The first stage only carries flags beside the event.
        let stages = (1..flat.stages.len()).map(StageId).filter_map(|stage| {
            let (cycle, time) = schedule.end_of(&flat, stage)?;
            let adders = || flat.nodes.iter().filter(|node| node.stage == stage && matches!(node.op, Op::Add { .. }));
            let (name, end_ns) = (flat.stages[stage.0].clone(), cycle as f64 * options.period() + time);
            Some(StageEstimate {
                name,
                end_ns,
                adders: adders().count(),
                adder_bits: adders().map(|node| node.width).sum(),
            })
        });
        let netlist = passes::pipeline(&flat, &schedule);
        netlist.validate().map_err(Error::Internal)?;
        Ok(Self { netlist, latency: schedule.latency, paths: schedule.paths.clone(), stages: stages.collect() })
    }

    /// One network alone, with the ports `in_valid`, `in_event`, `out_valid` and `out_code`. This is
    /// the part of a trigger that other compilers also make.
    pub fn of_network(network: &Chain, options: &Options) -> Result<Self, Error> {
        check_size(network.layers())?;
        Self::new(&lower::bare_network(network), options)
    }

    /// Each Verilog file's name and text. The top module is `{name}_core`.
    pub fn verilog(&self, name: &str, header: &[String]) -> Vec<(String, String)> {
        verilog::print(&self.netlist, name, header)
    }
}

/// A trigger core: early exit, fingerprint and map.
#[derive(Clone, Debug)]
pub struct Core {
    /// Starts the name of every module.
    pub name: String,
    /// The width of `in_event`.
    pub event_bits: usize,
    /// The width of `in_tag` and `out_tag`.
    pub tag_bits: u32,
    /// The width of `code`.
    pub code_bits: usize,
    /// The map's shape.
    pub layout: Layout,
    /// The cycles from the inputs to the results.
    pub latency: usize,
    /// The netlist and its estimates.
    pub pipeline: Pipeline,
    sources: Vec<(String, String)>,
}

impl Core {
    /// The name of the top module.
    pub fn top(&self) -> String {
        format!("{}_core", self.name)
    }

    /// Each Verilog file's name and text.
    pub fn sources(&self) -> Vec<(String, String)> {
        self.sources.clone()
    }

    /// Identifies the hardware. The map's content plays no part.
    pub fn identity(&self) -> Digest {
        Digest::of("phaze core 1", &self.sources)
    }
}

/// Generates the core for an early exit that takes `features`, and a map shaped as `layout`.
pub fn compile(features: &[Feature], early_exit: &EarlyExit, layout: Layout, options: &Options) -> Result<Core, Error> {
    options.check()?;
    check_size(Chain::of(&early_exit.graph)?.layers())?;
    let pipeline = Pipeline::new(&lower::core(early_exit, layout, options), options)?;
    Ok(Core {
        name: options.name.clone(),
        event_bits: packing::width(early_exit.graph.inputs()),
        tag_bits: options.tag_bits,
        code_bits: packing::width(early_exit.graph.outputs()),
        layout,
        latency: pipeline.latency,
        sources: pipeline.verilog(&options.name, &header(features, early_exit, layout, options, pipeline.latency)),
        pipeline,
    })
}

/// Refuses layers that no FPGA could hold.
pub fn check_size(layers: &[Layer]) -> Result<(), Error> {
    let weights = layers.iter().flat_map(|layer| &layer.weights).filter(|&&weight| weight != 0).count();
    if weights > crate::MAX_WEIGHTS { Err(Error::TooLarge { weights }) } else { Ok(()) }
}

fn header(
    features: &[Feature],
    early_exit: &EarlyExit,
    layout: Layout,
    options: &Options,
    latency: usize,
) -> Vec<String> {
    let text = format!(
        "\
Trigger core, generated by phaze; do not edit.

One event per clock. Results leave registers {latency} cycles after the inputs: {:.1} ns at {} MHz.
Drive every input from a register. rst is synchronous, and clears only the valid bits.
Early exit {}
Fingerprint engine: {}. Map: {} slots. Copies of it: {}.

in_valid, in_event, in_tag     an event, and a tag that comes back as out_tag
map_enable, map_select         whether the map answers, and from which copy; sampled with each event
default_decision               the decision of a miss; sampled with each event
out_valid, out_hit, out_miss   out_decision is the map's on a hit, and zero without an event
out_saturated                  a feature sat at a limit of its format
out_corrected                  a word that was read had one flipped bit
out_uncorrectable              a word that was read had two; the event is a miss
map_write ... map_read_word    writes a word, or reads it {} cycles later
code, fingerprint              unregistered taps for simulation, each with a valid bit; leave them open

in_event holds these integers; each stands for offset + step * integer:",
        latency as f64 * options.period(),
        options.clock_mhz,
        early_exit.digest(),
        options.engine,
        layout.slots(),
        layout.copies(),
        lower::READ_BACK_CYCLES,
    );
    let fields =
        features.iter().zip(packing::offsets(early_exit.graph.inputs())).enumerate().map(|(index, (feature, low))| {
            let Format { range, step, offset, .. } = feature.format;
            let bits = format!("[{}:{low}]", low + range.bits() as usize - 1);
            let name =
                feature.name.as_ref().map_or(String::new(), |name| format!(", \"{}\"", crate::comment_text(name)));
            format!("  {bits:<12} feature {index}: {} to {}, step {step}, offset {offset}{name}", range.lo, range.hi)
        });
    text.lines().map(String::from).chain(fields).collect()
}
