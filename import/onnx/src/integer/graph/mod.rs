//! From any float graph to the integer graph.
//!
//! Each float tensor becomes integers with a gain and an offset for every value, so that arithmetic with constants
//! costs nothing. Sums stay as wide as they come. Only a product or a table narrows its operands, to a range that
//! follows from the calibration events. The result is judged on those events, and widened until it is faithful.

mod arithmetic;
mod calibration;
mod compare;
mod convert;
mod fixed;
mod functions;
mod grid;
mod lower;
mod lowering;
mod products;

pub use calibration::{quantise, quantise_widening};
