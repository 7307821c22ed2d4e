//! `update`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    Progress, Trigger, counted,
    output::{Folder, Kind},
    update::{self, Judge},
};

use super::certify::describe;
use crate::{
    arguments::OptionalEvents,
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Update {
    /// The trigger
    dir: PathBuf,
    #[command(flatten)]
    events: OptionalEvents,
    /// A retrained classifier, which judges every stored event again
    #[arg(long, value_name = "FILE", conflicts_with = "scores")]
    model: Option<PathBuf>,
    /// The events' scores, if the trigger was built from scores
    #[arg(long, value_name = "FILE[:NAME]")]
    scores: Option<PathBuf>,
    /// The trigger folder to write
    #[arg(long, value_name = "DIR2")]
    out: PathBuf,
}

impl Update {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let judge = self.model.map(Judge::Retrained).or(self.scores.map(Judge::Scores)).unwrap_or_default();
        let (out, trigger) = (Folder::new(&self.out, Kind::Trigger)?, Trigger::open(&self.dir)?);
        let done = update::update(&trigger, self.events.source().as_ref(), &judge, terminal)?.save(out, terminal)?;
        if done.certificate.is_none() && trigger.manifest.model.is_some() {
            terminal.note("the new trigger is uncertified, as the old one was; keep these events to prove it later");
        }
        terminal.show(&done, || {
            let change = &done.change;
            let missed = change.missed_before.map_or(String::new(), |share| format!("; {share} missed the old map"));
            let entries = format!(
                "{} in {} slots; {} added, {} changed",
                change.entries, done.slots, change.added, change.changed
            );
            let rows = [
                ("Trigger", format!("{}, on the same Verilog", self.out.display())),
                ("New events", format!("{}{missed}", change.events)),
                ("Entries", entries),
                ("Proved", counted(done.proved_events, "event")),
            ];
            facts(rows.into_iter().chain(done.certificate.iter().flat_map(describe)))
        })?;
        Ok(true)
    }
}
