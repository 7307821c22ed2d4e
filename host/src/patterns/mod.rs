//! EMP pattern files, which test a trigger in a board's framework.
//!
//! A [`Pattern`] is one file. A [`Wiring`] says where a user's links carry each field, and [`Packets`] applies it to
//! one trigger, to turn events into patterns and back. [`compare`] judges a capture.

mod compare;
mod emp;
mod error;
mod packet;
mod packets;
mod wiring;

pub use compare::{Compared, Difference, compare};
pub use emp::Pattern;
pub use error::Error;
pub use packets::{Arrivals, Outputs, Packets, Ports, outputs, with_scores};
pub use wiring::{Spacing, Wiring};
