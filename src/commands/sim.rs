//! `sim`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use phaze_flow::{
    Engine, Example, Progress, Simulated,
    certify::{self, Task},
    counted,
    report::Published,
};
use serde::Serialize;

use super::{build, certify::describe};
use crate::{
    arguments::{KeyFile, OptionalEvents},
    terminal::{Terminal, columns, facts},
};

#[derive(Args)]
pub struct Sim {
    /// The trigger [default: the built-in example]
    dir: Option<PathBuf>,
    #[command(flatten)]
    events: OptionalEvents,
    /// Write a VCD waveform of every signal; it is large, so give few events
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "phaze.vcd")]
    wave: Option<PathBuf>,
    #[command(flatten)]
    replay: super::patterns::Replay,
    #[command(flatten)]
    key: KeyFile,
}

/// The example's result: that of the default engine, with every engine beside it.
#[derive(Serialize)]
struct Toy<'a> {
    toy: bool,
    #[serde(flatten)]
    default: &'a Simulated,
    engines: &'a [Simulated],
    build: Published<'a>,
}

impl Sim {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        phaze_flow::with_wave(self.wave.as_deref(), self.dir.as_deref(), &[], |wave| self.simulate(wave, terminal))
    }

    fn simulate(&self, wave: Option<&Path>, terminal: &Terminal) -> Result<bool> {
        if let Some(passed) = self.replay.run(self.dir.as_deref(), wave, terminal)? {
            return Ok(passed);
        }
        let Some(dir) = &self.dir else { return self.example(wave, terminal) };
        let seen = phaze_flow::simulate(&self.key.open(dir)?, self.events.source().as_ref(), wave, terminal)?;
        terminal.show(&seen, || summary(std::slice::from_ref(&seen)))?;
        Ok(seen.passed())
    }

    fn example(&self, wave: Option<&Path>, terminal: &Terminal) -> Result<bool> {
        ensure!(self.events.source().is_none(), "--events needs a trigger: phaze sim DIR --events FILE");
        phaze_flow::check_simulator()?;
        terminal.step("No trigger was given, so this is the built-in example. Its jets are a toy, not physics.");
        let example = Example::in_cache(terminal)?;
        let (report, triggers) = example.build(&Engine::ALL, terminal)?;
        let mut engines = Vec::new();
        for trigger in &triggers {
            certify::prove(trigger, &example.build_events(), Task::All, terminal)?;
            let wave = wave.filter(|_| engines.is_empty());
            engines.push(phaze_flow::simulate(trigger, Some(&example.test_events()), wave, terminal)?);
        }
        let folder = triggers[0].folder()?;
        let published = Published { problems: &triggers[0].manifest.problems, report: &report };
        let toy = Toy { toy: true, default: &engines[0], engines: &engines, build: published };
        terminal.show(&toy, || {
            format!("Built-in example: toy jets\n\n{}\n{}", build::summary(published, folder), summary(&engines))
        })?;
        Ok(engines.iter().all(Simulated::passed))
    }
}

/// A column for each simulation, then what failed and the certificate.
pub fn summary(runs: &[Simulated]) -> String {
    let row = |label: &str, cell: &dyn Fn(&Simulated) -> String| {
        [label.to_owned()].into_iter().chain(runs.iter().map(cell)).collect::<Vec<_>>()
    };
    let time = |run: &Simulated, cycles: Option<u64>| match cycles {
        None => "-".into(),
        Some(0) => "within a cycle".into(),
        Some(cycles) => format!("{}, {:.1} ns", counted(cycles, "cycle"), cycles as f64 * 1000.0 / run.clock_mhz),
    };
    let stages = runs[0].stages.iter().enumerate().map(|(index, stage)| {
        row(&format!("  {}", stage.stage), &|run| time(run, run.stages.get(index).map(|s| s.cycles)))
    });
    let head = [
        row("Simulated", &|run| run.engine.to_string()),
        row("Events", &|run| run.comparison.events.to_string()),
        row("Mismatches", &|run| run.comparison.mismatches.to_string()),
        row("Clock", &|run| format!("{} MHz", run.clock_mhz)),
        row("Latency", &|run| time(run, run.comparison.latency_cycles)),
    ];
    let mut text = columns(
        head.into_iter().chain(stages).chain([row("Interval", &|run| time(run, run.comparison.interval_cycles))]),
    );
    for seen in runs.iter().map(|run| &run.comparison) {
        text.extend(seen.first_mismatch.iter().map(|first| format!("FAILED at {first}\n")));
        text.extend(
            (seen.map_word_errors > 0)
                .then(|| format!("FAILED: {} of the map read back wrong\n", counted(seen.map_word_errors, "word"))),
        );
    }
    let shown = runs.iter().find(|run| !run.passed()).unwrap_or(&runs[0]);
    let none = || vec![("Certificate", "none: this trigger is not certified".to_owned())];
    text + "\n"
        + &facts(
            shown
                .certificate
                .as_ref()
                .map_or_else(none, describe)
                .into_iter()
                .chain(super::ghost::describe(shown.audit.as_ref())),
        )
}
