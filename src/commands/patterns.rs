//! `patterns`, `patterns compare`, and `sim --patterns`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use phaze_flow::{Trigger, counted, patterns};

use crate::{
    arguments::OptionalEvents,
    terminal::{Terminal, facts},
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Patterns {
    #[command(subcommand)]
    compare: Option<Compare>,
    /// The trigger
    #[arg(required = true)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    events: OptionalEvents,
    /// Take only the first N events
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Each field's link, frame and bit, as TOML [default: an event in each frame, from link 0 on]
    #[arg(long, value_name = "FILE")]
    layout: Option<PathBuf>,
    /// Idle frames between two events [default: the layout's, or 0]
    #[arg(long, value_name = "FRAMES")]
    gap: Option<usize>,
    /// Idle frames before the first event [default: the layout's, or 0]
    #[arg(long, value_name = "FRAMES")]
    offset: Option<usize>,
    /// The folder to write: input.txt, expected.txt and layout.toml
    #[arg(long, required = true, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Compare {
    /// Find the latency offset of a captured pattern, and the first frame, link and field that differ
    Compare {
        /// The expected output
        expected: PathBuf,
        /// The output of a board or a simulation
        captured: PathBuf,
        /// Names the fields [default: the layout.toml beside EXPECTED]
        #[arg(long, value_name = "FILE")]
        layout: Option<PathBuf>,
    },
}

impl Patterns {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        if let Some(Compare::Compare { expected, captured, layout }) = self.compare {
            let found = patterns::compare(&expected, &captured, layout.as_deref())?;
            terminal.show(&found, || {
                let rows = [
                    ("Frames", found.frames.to_string()),
                    ("Offset", found.offset.map_or("none: nothing is valid".into(), |frames| counted(frames, "frame"))),
                    ("Mismatches", found.mismatches.to_string()),
                ];
                facts(rows.into_iter().chain(found.first_mismatch.iter().map(|first| ("FAILED", first.to_string()))))
            })?;
            return Ok(found.mismatches == 0);
        }
        let (dir, out) = self.dir.zip(self.out).expect("clap requires both");
        let (trigger, source) = (Trigger::open(&dir)?, self.events.source());
        let spacing = patterns::Spacing { gap: self.gap, offset: self.offset };
        let written =
            patterns::write(&trigger, source.as_ref(), self.count, self.layout.as_deref(), spacing, &out, terminal)?;
        terminal.show(&written, || {
            let (events, frames) = (counted(written.events, "event"), counted(written.frames, "frame"));
            let (inputs, outputs) = (written.input_links.len(), written.output_links.len());
            format!(
                "{events} in {frames}, on {} and {}",
                counted(inputs, "input link"),
                counted(outputs, "output link")
            )
        })?;
        Ok(true)
    }
}

/// The part of `sim` that replays a pattern.
#[derive(Args)]
pub struct Replay {
    /// Replay this EMP input pattern, a frame in each cycle
    #[arg(long, value_name = "FILE", conflicts_with = "events")]
    patterns: Option<PathBuf>,
    /// Its layout [default: the layout.toml beside it, or that of `phaze patterns`]
    #[arg(long, value_name = "FILE", requires = "patterns")]
    layout: Option<PathBuf>,
    /// The output pattern to write
    #[arg(long, value_name = "FILE", requires = "patterns")]
    out: Option<PathBuf>,
}

impl Replay {
    /// Whether the replay passed, if one was asked for.
    pub fn run(&self, dir: Option<&Path>, wave: Option<&Path>, terminal: &Terminal) -> Result<Option<bool>> {
        let Some(file) = &self.patterns else { return Ok(None) };
        let trigger = Trigger::open(dir.context("--patterns needs a trigger: phaze sim DIR --patterns FILE")?)?;
        let seen = patterns::replay(&trigger, file, self.layout.as_deref(), self.out.as_deref(), wave, terminal)?;
        terminal.show(&seen, || {
            let latency = seen.latency_cycles.map_or("-".into(), |cycles| counted(cycles, "cycle"));
            facts([
                ("Events", seen.events.to_string()),
                ("Mismatches", seen.mismatches.to_string()),
                ("Latency", latency),
            ])
        })?;
        Ok(Some(seen.mismatches == 0))
    }
}
