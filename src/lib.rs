//! The `phaze` command: arguments, output and progress. The steps themselves are in `phaze-flow`.
//!
//! It is a library so that the Python package can bring the command, and show results in the same [`text`].

mod arguments;
mod commands;
mod terminal;

use std::{ffi::OsString, path::PathBuf};

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use phaze_flow::{output, read_config};

use commands::Command;
pub use commands::text;
use terminal::Terminal;

/// Compiles a trained model into a certified FPGA trigger.
///
/// Exit status: 0 if all is well, 1 if a check failed, 2 for bad input or usage.
#[derive(Parser)]
#[command(name = "phaze", version)]
struct Arguments {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

/// Runs the command with these `arguments`, of which the first is its own name, and gives its exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let matches = Arguments::command().get_matches_from(arguments);
    let Arguments { json, command } = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let terminal = Terminal::new(json);
    let run = || {
        output::clean_up_on_signals()?;
        check_outputs(&matches)?;
        command.run(&terminal)
    };
    match run() {
        Ok(passed) => u8::from(!passed),
        Err(error) => {
            terminal.error(&error);
            2
        }
    }
}

/// Checks each output against every other path on the command line, so that no command can forget one.
fn check_outputs(matches: &ArgMatches) -> Result<()> {
    const OUTPUTS: [&str; 3] = ["out", "wave", "extract"];
    const FILES_OR_COLUMNS: [&str; 2] = ["labels", "weights"];
    if let Some((_, matches)) = matches.subcommand() {
        return check_outputs(matches);
    }
    let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
    for name in matches.ids().map(|id| id.as_str()) {
        if FILES_OR_COLUMNS.contains(&name) || matches.try_get_many::<PathBuf>(name).is_ok() {
            let paths = matches.get_raw(name).into_iter().flatten().map(PathBuf::from);
            if OUTPUTS.contains(&name) { outputs.extend(paths) } else { inputs.extend(paths) }
        }
    }
    inputs.extend(named_in_settings(matches));
    outputs.iter().try_for_each(|out| output::check(out, &inputs))
}

/// The files that `--config` names. If it is faulty the command says so, and a pipe can be read only once.
fn named_in_settings(matches: &ArgMatches) -> Vec<PathBuf> {
    let file = matches.try_get_one::<PathBuf>("config").ok().flatten().filter(|file| file.is_file());
    let config = file.and_then(|file| read_config(file).ok()).unwrap_or_default();
    let bits =
        config.bits.into_iter().flat_map(|bit| [bit.background_events, bit.background_weights.map(PathBuf::from)]);
    bits.chain([config.early_exit.file]).flatten().collect()
}
