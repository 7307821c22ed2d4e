//! The `phaze` command: arguments, output and progress. The steps themselves are in `phaze-flow`.

mod arguments;
mod commands;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use terminal::Terminal;

/// Compiles a trained classifier into a certified FPGA trigger.
///
/// Exit status: 0 if all is well, 1 if a check failed, 2 for bad input or usage.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let Arguments { json, command } = Arguments::parse();
    let terminal = Terminal::new(json);
    match command.run(&terminal) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            terminal.error(&error);
            ExitCode::from(2)
        }
    }
}
