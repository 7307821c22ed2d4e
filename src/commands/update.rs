//! `update`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    Onnx, Scorer, Trigger, counted, hertz,
    output::{Folder, Kind},
    update::{self, Judge, Rates},
};

use super::certify::describe;
use crate::{
    arguments::{KeyFile, OptionalEvents, Publish},
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Update {
    /// The trigger
    dir: PathBuf,
    #[command(flatten)]
    events: OptionalEvents,
    /// A retrained model, which judges every stored event again
    #[arg(long, value_name = "FILE", conflicts_with = "scores")]
    model: Option<PathBuf>,
    /// The events' scores, if the trigger was built from scores
    #[arg(long, value_name = "FILE[:NAME]")]
    scores: Option<PathBuf>,
    /// Let a bit that was set by a rate move beyond its 95% interval
    #[arg(long)]
    move_rates: bool,
    /// The trigger folder to write
    #[arg(long, value_name = "DIR2")]
    out: PathBuf,
    #[command(flatten)]
    publish: Publish,
    #[command(flatten)]
    key: KeyFile,
}

impl Update {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let retrained = self.model.as_deref().map(Onnx::open).transpose()?.map(Judge::Retrained);
        let judge = retrained.or(self.scores.map(|file| Judge::Scores(Scorer::Table(file.into())))).unwrap_or_default();
        let rates = if self.move_rates { Rates::Free } else { Rates::Held };
        let (out, trigger) = (Folder::new(&self.out, Kind::Trigger)?, self.key.open(&self.dir)?);
        let mut update = update::update(&trigger, self.events.source().as_ref(), &judge, rates, terminal)?;
        update.scheme = self.publish.scheme();
        let done = update.save(out, terminal)?;
        terminal.show(&done, || summary(&done, &trigger, &self.out))?;
        Ok(true)
    }
}

/// What an update of `trigger` wrote to `out`.
pub fn summary(done: &update::Updated, trigger: &Trigger, out: &Path) -> String {
    let change = &done.change;
    let missed = change.missed_before.map_or(String::new(), |share| format!("; {share} missed the old map"));
    let entries =
        format!("{} in {} slots; {} added, {} changed", change.entries, done.slots, change.added, change.changed);
    let rows = [
        ("Trigger", format!("{}, on the same Verilog", out.display())),
        ("New events", format!("{}{missed}", change.events)),
        ("Entries", entries),
        ("Proved", counted(done.proved_events, "event")),
    ];
    let hz = |share: f64| hertz(share * trigger.manifest.config.collision_rate_hz());
    let rates = change.bits.iter().map(|bit| {
        (
            "Rate",
            format!(
                "{}: {} before, {} after",
                bit.name,
                hz(bit.part * bit.before.value),
                hz(bit.part * bit.after.value)
            ),
        )
    });
    facts(rows.into_iter().chain(rates).chain(done.certificate.iter().flat_map(describe)))
}
