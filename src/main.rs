//! The `phaze` command.

fn main() {}
