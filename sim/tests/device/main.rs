//! The shells, the boards and the driver together, under Verilator.

mod card;
mod faults;
mod ipbus;
mod lint;
mod memory;
mod serial;
mod shards;
mod stream;
mod trigger;
mod vivado;
