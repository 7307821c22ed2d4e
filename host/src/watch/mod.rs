//! The miss loop's logic: which misses to learn from, when to stop, and the log of what was done.
//!
//! A [`Fleet`] gives the counts and the misses of one device, or of all the shards of a map. A [`Gate`] judges
//! each round of them. It keeps what it cannot admit in a [`Backlog`], which the caller stores between rounds.

mod alarm;
mod fleet;
mod gate;
mod log;
mod sieve;
mod surplus;

pub use alarm::Alarm;
pub use fleet::{Counts, Fleet};
pub use gate::{Backlog, Blame, Gate, Judged, Stop};
pub use log::{Action, Log};
pub use sieve::{Fault, Sieve};
