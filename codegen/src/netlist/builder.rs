//! Adds nodes to a netlist, and gives each its place and its name.

use std::{collections::HashMap, fmt::Display};

use super::{
    Bit, Block, BlockId, Memory, MemoryId, Netlist, Node, NodeId, Op, Output, Part, Signal, Span, Stage, StageId,
    Timing,
};

/// A netlist under construction.
pub struct Builder {
    netlist: Netlist,
    stage: StageId,
    block: Option<BlockId>,
    label: String,
    /// How many nodes have each label.
    labels: HashMap<String, usize>,
    /// The output of each gate so far.
    pub(super) gates: HashMap<Op, Vec<Bit>>,
    /// The output of each multiplexer so far, bit by bit, for its select, high and low input.
    pub(super) choices: HashMap<[Bit; 3], Bit>,
    /// Roughly the levels of logic before the output of each node, as far as they were needed.
    pub(super) depths: Vec<u32>,
}

impl Builder {
    /// An empty netlist.
    pub fn new() -> Self {
        Self::like(&Netlist::default())
    }

    /// A netlist with the stages, blocks and memories of `original`, and no nodes yet.
    pub fn like(original: &Netlist) -> Self {
        let Netlist { stages, blocks, memories, .. } = original;
        let (stages, blocks, memories) = (stages.clone(), blocks.clone(), memories.clone());
        let (label, labels, gates, choices, depths) = Default::default();
        let netlist = Netlist { stages, blocks, memories, ..Netlist::default() };
        Self { netlist, stage: StageId(0), block: None, label, labels, gates, choices, depths }
    }

    /// The finished netlist.
    pub fn finish(self) -> Netlist {
        self.netlist
    }

    /// The nodes so far.
    pub fn netlist(&self) -> &Netlist {
        &self.netlist
    }

    /// Starts a stage, which takes the nodes that follow. `note` says what it does.
    pub fn stage(&mut self, name: &str, part: Part, note: &str) -> StageId {
        self.netlist.stages.push(Stage { name: name.into(), part, notes: vec![note.into()] });
        self.resume(StageId(self.netlist.stages.len() - 1));
        self.stage
    }

    /// Puts the nodes that follow in `stage`.
    pub fn resume(&mut self, stage: StageId) {
        (self.stage, self.block, self.label) = (stage, None, self.netlist.stages[stage.0].name.clone());
    }

    /// Adds a paragraph to the stage's opening comment.
    pub fn note(&mut self, text: String) {
        self.netlist.stages[self.stage.0].notes.push(text);
    }

    /// Puts the nodes that follow where `node` of another netlist lies, and names them `name`.
    pub fn place(&mut self, node: &Node, name: impl Display) {
        (self.stage, self.block, self.label) = (node.stage, node.block, name.to_string());
    }

    /// Names the nodes that follow after their block, or else their stage, and `part`.
    pub fn label(&mut self, part: impl Display) {
        let stage = &self.netlist.stages[self.stage.0].name;
        self.label = format!("{}_{part}", self.block.map_or(stage, |block| &self.netlist.blocks[block.0].name));
    }

    /// Puts the nodes that `build` adds in `block`.
    pub fn block<T>(&mut self, block: Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let label = std::mem::replace(&mut self.label, block.name.clone());
        self.block = Some(BlockId(self.netlist.blocks.len()));
        self.netlist.blocks.push(block);
        let built = build(self);
        (self.block, self.label) = (None, label);
        built
    }

    /// Adds an input of the block.
    pub fn port(&mut self, name: &str, bits: &[Bit]) -> Vec<Bit> {
        self.label(name);
        self.push(Op::Alias { input: bits.to_vec() }, bits.len(), None)
    }

    /// Names the nodes that `build` adds `{name}_part`. The last is called `name` if it is the whole value, and
    /// `{name}_from{n}` if it is the bits from n up.
    pub fn define(&mut self, name: &str, build: impl FnOnce(&mut Self) -> Signal) -> Signal {
        let first = self.netlist.nodes.len();
        self.label = format!("{name}_part");
        let value = build(self);
        if let Some(last) = self.netlist.nodes.len().checked_sub(1).filter(|&last| last >= first) {
            let bits = self.netlist.nodes[last].width;
            if value.bits().ends_with(&wires(NodeId(last), bits)) {
                self.netlist.nodes[last].name = match value.bits().len() - bits {
                    0 => self.unique(name.into()),
                    low => self.unique(format!("{name}_from{low}")),
                };
            }
        }
        value
    }

    fn unique(&mut self, mut name: String) -> String {
        while let Some(count) = self.labels.get_mut(&name) {
            *count += 1;
            name = format!("{name}_{count}");
        }
        self.labels.insert(name.clone(), 0);
        name
    }

    /// Adds a node as it is, and returns its bits.
    pub fn push(&mut self, op: Op, width: usize, span: Option<Span>) -> Vec<Bit> {
        let name = self.unique(self.label.clone());
        self.netlist.nodes.push(Node { op, width, span, stage: self.stage, block: self.block, name });
        wires(NodeId(self.netlist.nodes.len() - 1), width)
    }

    /// Adds an input port.
    pub fn input(&mut self, name: &str, width: usize) -> Vec<Bit> {
        self.label = name.into();
        self.push(Op::Input { valid: false }, width, None)
    }

    /// Adds an input port that says whether the others hold an event.
    pub fn valid_input(&mut self, name: &str) -> Bit {
        self.label = name.into();
        self.push(Op::Input { valid: true }, 1, None)[0]
    }

    /// Adds an output port.
    pub fn output(&mut self, name: &str, bits: &[Bit], timing: Timing) {
        self.netlist.outputs.push(Output { name: name.into(), bits: bits.to_vec(), timing });
    }

    /// Adds a block RAM.
    pub fn memory(&mut self, memory: Memory) -> MemoryId {
        self.netlist.memories.push(memory);
        MemoryId(self.netlist.memories.len() - 1)
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

fn wires(node: NodeId, width: usize) -> Vec<Bit> {
    (0..width).map(|index| Bit::Wire { node, index, inverted: false }).collect()
}
