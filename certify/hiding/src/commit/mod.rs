//! Commitments to tensors. Their cells fill the rows of a matrix, each row is encoded, and each column of the result is
//! a leaf of a Merkle tree.

mod code;
mod layout;
mod masked;
mod merkle;
mod sealed;
pub mod sponge;

pub use code::{Grid, QUERIES, power_sums};
pub use layout::{Layout, Piece};
pub use masked::{Masked, Opening, open};
pub use sealed::{Seal, Sealed, Shown};
