//! The float graph: a model's structure in a few operators, for a batch of one event.
//!
//! The reader spells every ONNX operator in these. Whatever does not depend on the event is computed as the graph is
//! built, so that every node but a constant is *live*.

mod budget;
mod builder;
mod evaluate;
mod forest;
mod function;
mod graph;
mod levels;
mod op;
mod tensor;
mod term;
mod tidy;

pub use budget::Budget;
pub use builder::{Builder, Operand, Term};
pub use evaluate::{Column, Evaluator};
pub use forest::{Cut, Forest};
pub use function::Function;
pub use graph::{Graph, Id, Node};
pub use levels::{Levels, Piece, round};
pub use op::{Op, Reduction};
pub use tensor::{Tensor, arrange, scalar, size, zip};
pub use tidy::tidy;
