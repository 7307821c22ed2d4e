//! A statement as equations and lookups on tensors, with the prover's values beside them.
//!
//! Each relation has a name, by which a test can leave it out.

mod arithmetic;
mod ranges;
mod relations;
mod rounding;
mod selection;
mod tensor;

pub use arithmetic::EXACT;
pub use ranges::all_ones;
pub use relations::{Circuit, Fractions};
pub use rounding::WIDEST;
pub use tensor::{Expr, Operand, Route, Store, Tensor, Values};
