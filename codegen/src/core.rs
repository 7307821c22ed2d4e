//! A compiled core, and what is known about it without running a tool.

use phaze_map::{Fingerprinter, Layout, Scheme};
use phaze_net::{Digest, EarlyExit, Feature, Graph, packing};
use serde::{Deserialize, Serialize};

use crate::{
    Delays, Error, Options, Placement,
    header::header,
    lower,
    netlist::{Netlist, Op, Part, StageId},
    passes::{self, Schedule},
    program::Program,
    verilog,
};

/// A pipelined netlist with its timing by the delay model.
#[derive(Clone, Debug)]
pub struct Pipeline {
    /// The netlist, registers included.
    pub netlist: Netlist,
    /// How the delay model expects it to be placed.
    pub placement: Placement,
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
    fn new(netlist: &Netlist, placement: Placement, options: &Options) -> Result<Self, Error> {
        let (delays, period) = (Delays::of(options.family, placement), options.period());
        let added = passes::share_adders(&passes::plant_trees(&passes::prune(netlist)));
        let flat = passes::prune(&passes::split_adders(&added, delays.widest_adder(period)));
        let schedule = Schedule::new(&flat, &delays, period, options.max_latency)?;
        let on_the_way = flat.stages.iter().zip((0..).map(StageId)).filter(|(stage, _)| stage.part != Part::Beside);
        let stages = on_the_way.filter_map(|(stage, id)| {
            let (cycle, time) = schedule.end_of(&flat, id)?;
            let adders = || flat.nodes.iter().filter(|node| node.stage == id && matches!(node.op, Op::Add { .. }));
            Some(StageEstimate {
                name: stage.name.clone(),
                end_ns: cycle as f64 * period + time,
                adders: adders().count(),
                adder_bits: adders().map(|node| node.width).sum(),
            })
        });
        let (stages, netlist) = (stages.collect(), passes::pipeline(&flat, &schedule));
        netlist.validate()?;
        Ok(Self { netlist, placement, latency: schedule.latency, paths: schedule.paths().into(), stages })
    }

    /// One graph alone, with the ports `in_valid`, `in_event`, `out_valid` and `out_code`. This is
    /// the part of a trigger that other compilers also make.
    pub fn of_graph(graph: &Graph, options: &Options) -> Result<Self, Error> {
        options.check()?;
        Self::new(&lower::bare(graph, &Program::new(graph, &[])?), Placement::Free, options)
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
    let (graph, code_bits) = (&early_exit.graph, packing::width(early_exit.graph.outputs()));
    options.check()?;
    layout.check(code_bits)?;
    let (program, keys) = (Program::new(graph, features)?, Fingerprinter::new(early_exit, layout.scheme()));
    let netlist = lower::core(graph, &program, &keys, layout, options);
    let has_tables = netlist.nodes.iter().any(|node| netlist.reads_table(node));
    let placement = if has_tables && layout.scheme() == Scheme::Direct { Placement::Pinned } else { Placement::Free };
    let pipeline = Pipeline::new(&netlist, placement, options)?;
    Ok(Core {
        name: options.name.clone(),
        event_bits: packing::width(graph.inputs()),
        tag_bits: options.tag_bits,
        code_bits,
        layout,
        latency: pipeline.latency,
        sources: pipeline.verilog(&options.name, &header(features, early_exit, layout, options, pipeline.latency)),
        pipeline,
    })
}
