//! The Verilog printer: a module for each stage, one for each kind of block, and a top module that joins the stages.

mod expression;
mod memory;
mod module;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::netlist::{BlockId, Netlist, NodeId, Op, Part, Stage, StageId, Start};
use expression::{Scope, dimension};
use module::Module;

/// Each module's file name and text, the top module's last. Their names start with `prefix`, and the top one is
/// `{prefix}_core`, with `header` as its opening comment.
pub fn print(netlist: &Netlist, prefix: &str, header: &[String]) -> Vec<(String, String)> {
    let mut printer = Printer::new(netlist, prefix);
    let inner = netlist.iter().filter(|(_, node)| !matches!(node.op, Op::Input { .. }));
    let mut stages: BTreeMap<StageId, Vec<NodeId>> = BTreeMap::new();
    inner.for_each(|(id, node)| stages.entry(node.stage).or_default().push(id));

    let (scope, mut top) = (printer.scope(), Module { header: header.to_vec(), ..Module::default() });
    top.ports.extend(["input  wire clk".into(), "input  wire rst".into()]);
    top.ports.extend(netlist.inputs().map(|(id, _)| format!("input  {}", scope.wire(id))));
    let outputs = netlist.outputs.iter();
    top.ports
        .extend(outputs.clone().map(|output| format!("output wire {}{}", dimension(output.bits.len()), output.name)));
    let crossing = stages.values().flatten().copied().filter(|id| printer.leaves_stage.contains(id)).collect_vec();
    top.body.extend(crossing.iter().map(|&id| scope.wire(id) + ";").chain([String::new()]));
    let (mut files, mut passed_on) = (Vec::new(), BTreeSet::new());
    for (stage, nodes) in &stages {
        let stage = &netlist.stages[stage.0];
        // The early exit's stages have a user's names, which must not be those of other modules.
        let instance = if stage.part == Part::Exit { format!("exit_{}", stage.name) } else { stage.name.clone() };
        let (name, (module, inputs)) = (format!("{prefix}_{instance}"), printer.stage(stage, nodes));
        let wires = inputs.iter().chain(nodes.iter().filter(|id| printer.leaves_stage.contains(id)));
        let pins = printer.controls(nodes).chain(wires.map(|&id| scope.name(id).into()));
        top.instantiate(&name, &instance, pins.map(|name| (name.clone(), name)));
        files.push(module.file(&name));
        passed_on.extend(inputs);
    }
    top.body.extend(outputs.map(|output| format!("assign {} = {};", output.name, scope.operand(&output.bits))));
    let rest = netlist.inputs().map(|(id, _)| id).chain(crossing).filter(|id| !passed_on.contains(id));
    top.ignore(scope, rest, &output_drivers(netlist).collect());

    let blocks = printer.blocks.values().flatten().map(|(name, module)| module.file(name));
    blocks.chain(files).chain([top.file(&format!("{prefix}_core"))]).collect()
}

fn output_drivers(netlist: &Netlist) -> impl Iterator<Item = (NodeId, usize)> {
    netlist.outputs.iter().flat_map(|output| &output.bits).filter_map(|bit| bit.driver())
}

struct Printer<'a> {
    netlist: &'a Netlist,
    prefix: &'a str,
    /// The nodes that are read outside their stage.
    leaves_stage: BTreeSet<NodeId>,
    /// The nodes that are read outside their block.
    leaves_block: BTreeSet<NodeId>,
    /// The different modules of each kind of block so far, with their names.
    blocks: BTreeMap<&'a str, Vec<(String, Module)>>,
}

impl<'a> Printer<'a> {
    fn new(netlist: &'a Netlist, prefix: &'a str) -> Self {
        let mut leaves_stage: BTreeSet<NodeId> = output_drivers(netlist).map(|(node, _)| node).collect();
        let mut leaves_block = leaves_stage.clone();
        for node in &netlist.nodes {
            for (driver, _) in node.op.drivers() {
                leaves_stage.extend(Some(driver).filter(|_| netlist.node(driver).stage != node.stage));
                leaves_block.extend(Some(driver).filter(|_| netlist.node(driver).block != node.block));
            }
        }
        Self { netlist, prefix, leaves_stage, leaves_block, blocks: BTreeMap::new() }
    }

    fn scope(&self) -> Scope<'a> {
        Scope { netlist: self.netlist, prefix: "" }
    }

    /// `clk` and `rst`, as far as `nodes` need them.
    fn controls(&self, nodes: &[NodeId]) -> impl Iterator<Item = String> + use<> {
        let any = |test: fn(&Op) -> bool| nodes.iter().any(|&id| test(&self.netlist.node(id).op));
        let needed =
            [("clk", any(Op::clocked)), ("rst", any(|op| matches!(op, Op::Register { start: Start::Reset, .. })))];
        needed.into_iter().filter(|&(_, needed)| needed).map(|(name, _)| name.into())
    }

    fn is_alias(&self, id: NodeId) -> bool {
        matches!(self.netlist.node(id).op, Op::Alias { .. })
    }

    fn reads(&self, nodes: impl Iterator<Item = NodeId>) -> BTreeSet<(NodeId, usize)> {
        nodes.flat_map(|id| self.netlist.node(id).op.drivers()).collect()
    }

    /// The module of a stage's `nodes`, and the other nodes that they read.
    fn stage(&mut self, stage: &Stage, nodes: &[NodeId]) -> (Module, Vec<NodeId>) {
        let (netlist, scope, mut module) = (self.netlist, self.scope(), Module::about(&stage.notes));
        let block_of = |id: &NodeId| netlist.node(*id).block;
        let read = self.reads(nodes.iter().copied().filter(|id| block_of(id).is_none() || self.is_alias(*id)));
        let inputs = read.iter().map(|&(id, _)| id).dedup().filter(|id| nodes.binary_search(id).is_err()).collect_vec();
        module.ports.extend(self.controls(nodes).map(|name| format!("input  wire {name}")));
        module.ports.extend(inputs.iter().map(|&id| format!("input  {}", scope.wire(id))));
        let (outputs, inner): (Vec<NodeId>, Vec<NodeId>) = nodes.iter().partition(|id| self.leaves_stage.contains(id));
        let declare = |id: &NodeId| if block_of(id).is_some() { scope.wire(*id) } else { scope.declaration(*id) };
        module.ports.extend(outputs.iter().map(|id| format!("output {}", declare(id))));
        for run in nodes.chunk_by(|a, b| block_of(a) == block_of(b)) {
            match block_of(&run[0]) {
                Some(block) => self.instantiate(&mut module, block, run),
                None => {
                    module.body.extend(run.iter().flat_map(|id| scope.statement(*id, self.leaves_stage.contains(id))))
                }
            }
        }
        let declared = inner.into_iter().filter(|id| block_of(id).is_none() || self.leaves_block.contains(id));
        module.ignore(scope, inputs.iter().copied().chain(declared), &read);
        (module, inputs)
    }

    /// Adds a block's `nodes` to `parent` as an instance.
    fn instantiate(&mut self, parent: &mut Module, block: BlockId, nodes: &[NodeId]) {
        let (netlist, outside) = (self.netlist, self.scope());
        let block = &netlist.blocks[block.0];
        let scope = Scope { netlist, prefix: &format!("{}_", block.name) };
        let (inputs, own): (Vec<NodeId>, Vec<NodeId>) = nodes.iter().partition(|&&id| self.is_alias(id));
        let (outputs, inner): (Vec<NodeId>, Vec<NodeId>) = own.iter().partition(|id| self.leaves_block.contains(id));

        let mut module = Module::about(std::slice::from_ref(&block.note));
        module.ports.extend(self.controls(nodes).map(|name| format!("input  wire {name}")));
        module.ports.extend(inputs.iter().map(|&id| format!("input  {}", scope.wire(id))));
        module.ports.extend(outputs.iter().map(|&id| format!("output {}", scope.declaration(id))));
        let memory = own.iter().find_map(|&id| match netlist.node(id).op {
            Op::Memory { memory, .. } => Some(&netlist.memories[memory.0]),
            _ => None,
        });
        module.body.extend(memory.into_iter().flat_map(memory::declaration));
        module.body.extend(own.iter().flat_map(|id| scope.statement(*id, outputs.contains(id))));
        module.ignore(scope, inputs.iter().copied().chain(inner), &self.reads(own.iter().copied()));

        let variants = self.blocks.entry(&block.kind).or_default();
        let variant = variants.iter().position(|(_, known)| *known == module).unwrap_or_else(|| {
            let suffix = if variants.is_empty() { String::new() } else { format!("_{}", variants.len() + 1) };
            variants.push((format!("{}_{}{suffix}", self.prefix, block.kind), module));
            variants.len() - 1
        });
        let name = variants[variant].0.clone();
        let connection = |&id: &NodeId| match &netlist.node(id).op {
            Op::Alias { input } => (scope.name(id).into(), outside.operand(input)),
            _ => (scope.name(id).into(), outside.name(id).into()),
        };
        parent
            .body
            .extend(outputs.iter().filter(|id| !self.leaves_stage.contains(id)).map(|&id| outside.wire(id) + ";"));
        let controls = self.controls(nodes).map(|name| (name.clone(), name));
        parent.instantiate(&name, &block.name, controls.chain(inputs.iter().chain(&outputs).map(connection)));
    }
}
