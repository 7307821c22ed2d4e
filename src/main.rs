//! The `phaze` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    phaze::main(std::env::args_os().collect()).into()
}
