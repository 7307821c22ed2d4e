//! The typed netlist: a feed-forward list of nodes, each after the nodes that it reads.

mod builder;
mod interpreter;
mod logic;
mod signal;
mod validate;

pub use builder::Builder;
pub use interpreter::Interpreter;
pub use signal::{Bit, Signal, Span};
pub use validate::{Rule, Violation};

/// A node's position in [`Netlist::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A stage's position in [`Netlist::stages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StageId(pub usize);

/// A block's position in [`Netlist::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

/// A memory's position in [`Netlist::memories`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(pub usize);

/// A bitwise operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// All operands are set.
    And,
    /// Some operand is set.
    Or,
    /// An odd number of operands is set.
    Xor,
    /// At least two of three operands are set.
    Majority,
}

impl Gate {
    fn apply(self, mut operands: impl Iterator<Item = bool>) -> bool {
        match self {
            Self::And => operands.all(|bit| bit),
            Self::Or => operands.any(|bit| bit),
            Self::Xor => operands.fold(false, |parity, bit| parity ^ bit),
            Self::Majority => operands.filter(|&bit| bit).count() >= 2,
        }
    }
}

/// What a register holds before its first clock edge, and while `rst` is high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// Anything: it carries data that count only beside a valid bit.
    Unknown,
    /// Zero at first: it carries something that is computed from a valid bit.
    Zero,
    /// Zero at first and after `rst`: it carries a valid bit.
    Reset,
}

/// What a node computes. Lists of bits start with the lowest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Op {
    /// An input port. If it is a `valid` bit, the registers that delay it have a reset.
    Input { valid: bool },
    /// `input` under a name of its own, with no delay. It is how a block reads what lies outside it.
    Alias { input: Vec<Bit> },
    /// `constant + sum(weight * value)`. The passes turn it into [`Op::Add`]s.
    Sum { terms: Vec<(Signal, i128)>, constant: i128 },
    /// `left + right` or `left - right`; all three are equally wide.
    Add { left: Vec<Bit>, right: Vec<Bit>, subtract: bool },
    /// `gate`, bit by bit, over `operands` as wide as the node.
    Gate { gate: Gate, operands: Vec<Vec<Bit>> },
    /// `high` if `select` is set, else `low`.
    Mux { select: Bit, high: Vec<Bit>, low: Vec<Bit> },
    /// `rows[select]`, in two's complement.
    Table { select: Vec<Bit>, rows: Vec<i128> },
    /// `input`, a cycle later. `start` says what it holds before that.
    Register { input: Vec<Bit>, start: Start },
    /// The word of `memory` at `address`, a cycle later. While `write`'s bit is set, the port stores
    /// its word there instead.
    Memory { memory: MemoryId, address: Vec<Bit>, write: Option<(Bit, Vec<Bit>)> },
}

impl Op {
    /// Calls `visit` on every bit that the node reads.
    pub fn visit_bits(&mut self, visit: impl FnMut(&mut Bit)) {
        match self {
            Self::Input { .. } => (),
            Self::Sum { terms, .. } => terms.iter_mut().flat_map(|(signal, _)| &mut signal.bits).for_each(visit),
            Self::Add { left, right, .. } => left.iter_mut().chain(right).for_each(visit),
            Self::Gate { operands, .. } => operands.iter_mut().flatten().for_each(visit),
            Self::Mux { select, high, low } => high.iter_mut().chain(low).chain([select]).for_each(visit),
            Self::Alias { input: bits } | Self::Table { select: bits, .. } | Self::Register { input: bits, .. } => {
                bits.iter_mut().for_each(visit);
            }
            Self::Memory { address, write, .. } => {
                let written = write.iter_mut().flat_map(|(enable, word)| word.iter_mut().chain([enable]));
                address.iter_mut().chain(written).for_each(visit);
            }
        }
    }

    /// The driver of every bit that the node reads.
    pub fn drivers(&self) -> Vec<(NodeId, usize)> {
        let mut drivers = Vec::new();
        self.clone().visit_bits(|bit| drivers.extend(bit.driver()));
        drivers
    }

    /// Whether the output changes only at a clock edge.
    pub fn clocked(&self) -> bool {
        matches!(self, Self::Register { .. } | Self::Memory { .. })
    }
}

/// One operation and its output.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// The width of its output.
    pub width: usize,
    /// The values of its output, if that is a number. It then has exactly their width.
    pub span: Option<Span>,
    /// The part of the trigger that it belongs to.
    pub stage: StageId,
    /// The block within that stage that it belongs to, if any.
    pub block: Option<BlockId>,
    /// Its name in the Verilog, unique in the netlist. In a block, it starts with the block's name.
    pub name: String,
}

/// When an output's value appears, counted from the inputs that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// From a register, together with every other result, after the design's latency.
    Result,
    /// Unregistered, in the first cycle in which every tap of this name is there.
    Tap(&'static str),
    /// From a register, after this many cycles.
    After(usize),
}

/// An output port.
#[derive(Clone, Debug)]
pub struct Output {
    /// The port's name.
    pub name: String,
    /// What drives it.
    pub bits: Vec<Bit>,
    /// When the pipeline must deliver it.
    pub timing: Timing,
}

/// A block RAM. It is the only one of its block, and is called `words` there.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The width of an address.
    pub address_bits: usize,
    /// The width of a word.
    pub width: usize,
    /// The word at each address, if it is a table. Any other memory starts as zeros.
    pub contents: Option<Vec<u128>>,
}

/// Where a stage lies in a trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// In the early exit.
    Exit,
    /// Between the code and the decision.
    Lookup,
    /// Beside the event's way to the decision.
    Beside,
}

/// A part of a design, which becomes a Verilog module.
#[derive(Clone, Debug)]
pub struct Stage {
    /// Starts the names of its nodes.
    pub name: String,
    /// Where it lies.
    pub part: Part,
    /// What it computes, in paragraphs for the module's opening comment.
    pub notes: Vec<String>,
}

/// Neighbouring nodes of one stage that become an instance of a module. They read other nodes only through
/// their own [`Op::Alias`]es, which are the module's inputs. Equal blocks share one module.
#[derive(Clone, Debug)]
pub struct Block {
    /// The instance's name, unique in the netlist.
    pub name: String,
    /// The module's name.
    pub kind: String,
    /// What it computes, for the module's opening comment.
    pub note: String,
}

/// A design.
#[derive(Clone, Debug, Default)]
pub struct Netlist {
    /// Its parts.
    pub stages: Vec<Stage>,
    /// Its blocks.
    pub blocks: Vec<Block>,
    /// Its memories.
    pub memories: Vec<Memory>,
    /// Its nodes.
    pub nodes: Vec<Node>,
    /// Its output ports.
    pub outputs: Vec<Output>,
}

impl Netlist {
    /// The node at `id`.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    /// Every node, with its position.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index), node))
    }

    /// Whether `node` is a word of a table in block RAM.
    pub fn reads_table(&self, node: &Node) -> bool {
        matches!(node.op, Op::Memory { memory, .. } if self.memories[memory.0].contents.is_some())
    }

    /// Every input port.
    pub fn inputs(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.iter().filter(|(_, node)| matches!(node.op, Op::Input { .. }))
    }
}
