//! The shells, the boards and the driver together, under Verilator.

mod card;
mod collisions;
mod fallback;
mod faults;
mod four_state;
mod ipbus;
mod lint;
mod memory;
mod registers;
mod serial;
mod shards;
mod stream;
mod trigger;
mod vivado;
