//! Why a design was not placed and routed.

/// Why a design was not placed and routed. nextpnr's own placer and router may still do it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The design has a multiplier, distributed RAM or the like.
    #[error("it has a cell of the type {0}")]
    Cell(String),
    /// The design needs over two fifths of the chip's logic, or more block RAM than it has.
    #[error("it is too large")]
    TooLarge,
    /// The file that should describe the chip's wires does not.
    #[error("the chip database is not nextpnr 0.11's for the LFE5UM5G-85F")]
    Database,
    /// The nets did not settle on wires of their own.
    #[error("its wires are too crowded")]
    Crowded,
}
