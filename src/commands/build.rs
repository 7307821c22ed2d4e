//! `build` and `retune`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    Built, Scorer, counted,
    output::{Folder, Kind},
    percent,
    report::{PAGE, Published},
};

use super::evaluate::{describe_bit, describe_overlap};
use crate::{
    arguments::{Classifier, Events, KeyFile, OptionalEvents, Settings},
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    classifier: Classifier,
    #[command(flatten)]
    events: Events,
    /// The trigger folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Your own quantised network, as QONNX or QDQ, to run bit for bit in place of a trained one
    #[arg(long, value_name = "FILE")]
    early_exit: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    key: KeyFile,
}

impl Build {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let (mut config, out) = (self.settings.config()?, Folder::new(&self.out, Kind::Trigger)?);
        config.early_exit.file = self.early_exit.or(config.early_exit.file);
        let mut built = phaze_flow::build(&self.classifier.teacher()?, &self.events.source(), &config, terminal)?;
        built.trigger.key_file = self.key.key;
        finish(&built, out, &self.out, terminal)
    }
}

#[derive(Args)]
pub struct Retune {
    /// The trigger
    dir: PathBuf,
    /// The new working points, as [[bit]] tables; or a new clock_mhz, max_latency or family, which needs no events
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    #[command(flatten)]
    events: OptionalEvents,
    /// The events' scores, if the trigger was built from scores
    #[arg(long, value_name = "FILE[:NAME]")]
    scores: Option<PathBuf>,
    /// The trigger folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    key: KeyFile,
}

impl Retune {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let (out, trigger) = (Folder::new(&self.out, Kind::Trigger)?, self.key.open(&self.dir)?);
        let wanted =
            phaze_flow::Settings::new(Some(&self.config), Default::default())?.retuning(&trigger.manifest.config)?;
        let scores = self.scores.map(|file| Scorer::Table(file.into()));
        let built = phaze_flow::retune(&trigger, self.events.source().as_ref(), scores.as_ref(), &wanted, terminal)?;
        finish(&built, out, &self.out, terminal)
    }
}

fn finish(built: &Built, folder: Folder, path: &Path, terminal: &Terminal) -> Result<bool> {
    built.save(folder, terminal)?;
    terminal.show(&built.published(), || summary(built.published(), path))?;
    Ok(built.published().problems.is_empty())
}

/// The report in a few lines.
pub fn summary(Published { report, problems }: Published, folder: &Path) -> String {
    let figures = &report.figures;
    let [misses, agreement, mixed] = figures.heldout.proportions();
    let model = report.model.as_ref().map(|model| {
        format!("{} bits; keeps {} of the float model's decisions", model.bits, percent(model.float_agreement))
    });
    let mut rows: Vec<(String, String)> = Vec::new();
    let mut add = |label: &str, value: Option<String>| rows.extend(value.map(|value| (label.into(), value)));
    add("Full model", model);
    add(
        "Map",
        Some(format!("{} in {} slots, from {} events", counted(report.entries, "entry"), report.slots, report.events)),
    );
    add("Held out", Some(format!("{} events, with 95% intervals", figures.heldout.events)));
    add("  agreement", figures.heldout.agreement_tells().then(|| agreement.to_string()));
    add("  misses", Some(misses.to_string()));
    add("  miss budget", Some(figures.budget.describe(figures.heldout.events)));
    add(
        "  on borrowed votes",
        figures.heldout.borrowed.filter(|share| share.value > 0.0).map(|share| share.to_string()),
    );
    add("  mixed entries", Some(mixed.to_string()));
    add(
        "  accuracy",
        figures
            .accuracy
            .as_ref()
            .map(|accuracy| format!("{}; full model {}", accuracy.trigger, percent(accuracy.full_model.value))),
    );
    for bit in &figures.selection.bits {
        let passing = figures.head_agreement.is_none().then(|| describe_bit(bit));
        describe_overlap(bit)
            .into_iter()
            .chain(passing.into_iter().flatten())
            .for_each(|(label, value)| add(&label, Some(value)));
    }
    report.bins.iter().for_each(|bin| add("  bin", Some(bin.describe())));
    add(
        "Latency",
        Some(format!(
            "{}, {:.1} ns at {} MHz (estimated)",
            counted(report.latency_cycles, "cycle"),
            report.latency_ns,
            report.clock_mhz
        )),
    );
    add("Size", report.size.as_ref().map(ToString::to_string));
    add("Certificate", report.uncertifiable.as_ref().map(|why| format!("this trigger cannot be certified: {why}")));
    add("Report", Some(folder.join(PAGE).display().to_string()));
    problems.iter().for_each(|problem| add("FAILED", Some(problem.clone())));
    facts(rows)
}
