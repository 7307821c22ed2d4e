//! The fields, and vectors over them.

mod field;
mod vector;
mod weight;

pub use field::{
    E, Es, F, Fs, LANES, Stream, X, bits_for, centre, dot, eq, eq_run, inverse, kronecker, lift, parts, to_bytes, total,
};
pub use vector::{Vector, packed};
pub use weight::{Fate, Weight, contract};
