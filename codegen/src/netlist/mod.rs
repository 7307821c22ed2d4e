//! The typed netlist: a feed-forward list of nodes, each after the nodes that it reads.

mod builder;
mod interpreter;
mod signal;
mod validate;

pub use builder::Builder;
pub use interpreter::Interpreter;
pub use signal::{Bit, Signal, Span};

/// A node's position in [`Netlist::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A stage's position in [`Netlist::stages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StageId(pub usize);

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
}

impl Gate {
    fn apply(self, mut operands: impl Iterator<Item = bool>) -> bool {
        match self {
            Self::And => operands.all(|bit| bit),
            Self::Or => operands.any(|bit| bit),
            Self::Xor => operands.fold(false, |parity, bit| parity ^ bit),
        }
    }
}

/// What a node computes. Lists of bits start with the lowest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Op {
    /// An input port. If it is a `valid` bit, the registers that delay it have a reset.
    Input { valid: bool },
    /// `constant + sum(weight * value)`. Adder sharing turns it into [`Op::Add`]s.
    Sum { terms: Vec<(Signal, i128)>, constant: i128 },
    /// `left + right` or `left - right`; all three are equally wide.
    Add { left: Vec<Bit>, right: Vec<Bit>, subtract: bool },
    /// `gate`, bit by bit, over `operands` as wide as the node.
    Gate { gate: Gate, operands: Vec<Vec<Bit>> },
    /// `high` if `select` is set, else `low`.
    Mux { select: Bit, high: Vec<Bit>, low: Vec<Bit> },
    /// `rows[select]`, in two's complement.
    Table { select: Vec<Bit>, rows: Vec<i128> },
    /// `input`, a cycle later; zero after `rst` if it has a `reset`.
    Register { input: Vec<Bit>, reset: bool },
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
            Self::Table { select: bits, .. } | Self::Register { input: bits, .. } => bits.iter_mut().for_each(visit),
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
    /// Its name in the Verilog, unique in the netlist.
    pub name: String,
}

/// When an output's value appears, counted from the inputs that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// From a register, together with every other result, after the design's latency.
    Result,
    /// Unregistered, in the cycle in which this stage finishes.
    Tap(StageId),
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

/// A block RAM that starts as zeros.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Its name in the Verilog.
    pub name: String,
    /// The width of an address.
    pub address_bits: usize,
    /// The width of a word.
    pub width: usize,
}

/// A design.
#[derive(Clone, Debug, Default)]
pub struct Netlist {
    /// The names of its parts. Each becomes a Verilog module.
    pub stages: Vec<String>,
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

    /// Every input port.
    pub fn inputs(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.iter().filter(|(_, node)| matches!(node.op, Op::Input { .. }))
    }
}
