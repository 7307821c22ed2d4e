//! Stands in for `svg` 0.10, which rust-hdl-core requires but never uses, and which a future Rust will reject.
