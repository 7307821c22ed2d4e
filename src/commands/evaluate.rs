//! `evaluate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use phaze_flow::{
    Scorer, Trigger, counted,
    evaluate::{self, Evaluation, Quantity, Request, Signal},
    hertz,
    output::{Folder, Kind},
    percent,
    report::{BitFigures, PAGE},
};

use crate::{
    arguments::Events,
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Evaluate {
    /// The trigger
    dir: PathBuf,
    #[command(flatten)]
    events: Events,
    /// The events' scores, if the trigger was built from scores
    #[arg(long, value_name = "FILE[:NAME]")]
    scores: Option<PathBuf>,
    /// A sample of signal, for which --events is the background; repeat for more samples, or more files of one
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    signal: Vec<(String, String)>,
    /// A signal's weights [default: the column that --weights names]
    #[arg(long, value_name = "NAME=FILE|COLUMN", value_parser = named)]
    signal_weights: Vec<(String, String)>,
    /// A signal's scores, if the trigger was built from scores
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    signal_scores: Vec<(String, String)>,
    /// A column or file to plot efficiencies and rates against, with or without the edges of its bins; repeat for several
    #[arg(long, value_name = "COLUMN[=EDGE,...]")]
    versus: Vec<Quantity>,
    /// The folder for report.html and report.json
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
}

fn named(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).context("expected a name first, as in top=top.root")
}

impl Evaluate {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let (out, trigger) = (Folder::new(&self.out, Kind::Evaluation)?, Trigger::open(&self.dir)?);
        let (signals, scores) = (self.signals()?, self.scores.map(|file| Scorer::Table(file.into())));
        let request = Request { events: self.events.source(), scores, signals, versus: self.versus };
        let found = evaluate::evaluate(&trigger, &request, terminal)?;
        found.save(out)?;
        let page = self.out.join(PAGE);
        terminal.show(&found.figures, || format!("{}\nThe report is {}", summary(&found.figures), page.display()))?;
        Ok(true)
    }

    fn signals(&self) -> Result<Vec<Signal>> {
        let mut signals: Vec<Signal> = Vec::new();
        for (name, file) in &self.signal {
            match signals.iter_mut().find(|signal| signal.name == *name) {
                Some(signal) => signal.parts.push(file.into()),
                None => {
                    signals.push(Signal { name: name.clone(), parts: vec![file.into()], weights: None, scores: None })
                }
            }
        }
        let position = |signals: &[Signal], name: &str| {
            signals
                .iter()
                .position(|signal| signal.name == name)
                .with_context(|| format!("no --signal is called {name:?}"))
        };
        for (name, weights) in &self.signal_weights {
            position(&signals, name).map(|at| signals[at].weights = Some(weights.as_str().into()))?;
        }
        for (name, file) in &self.signal_scores {
            position(&signals, name).map(|at| signals[at].scores = Some(Scorer::Table(file.into())))?;
        }
        Ok(signals)
    }
}

/// An evaluation, line by line.
pub fn summary(found: &Evaluation) -> String {
    let (selection, agreement) = (&found.selection, found.agreement());
    let agreement = agreement.filter(|share| phaze_flow::agreement_tells(share.value, found.silent));
    let total = selection.shared();
    let head = [
        Some(("Measured", format!("{}, with 95% intervals", counted(found.events, "event")))),
        agreement.map(|share| ("  agreement", share.to_string())),
        Some(("  misses", found.misses().to_string())),
        total.map(|menu| ("  total rate", hertz(menu.total.rate_hz))),
    ];
    let bits = selection.bits.iter().flat_map(|bit| describe_overlap(bit).into_iter().chain(describe_bit(bit)));
    let findings = found.findings.iter().map(|finding| ("Note".into(), finding.clone()));
    facts(head.into_iter().flatten().map(|(label, value)| (label.to_owned(), value)).chain(bits).chain(findings))
}

pub fn describe_overlap(bit: &BitFigures) -> Option<(String, String)> {
    bit.overlap().map(|share| (format!("  {} overlap", bit.name), share.to_string()))
}

/// A bit's rate and its efficiencies, each beside the teacher's.
pub fn describe_bit(bit: &BitFigures) -> Vec<(String, String)> {
    let beside = |teacher: Option<String>| teacher.map_or(String::new(), |value| format!("; teacher {value}"));
    let (own, teacher) = (bit.trigger.rate, bit.full_model.map(|passing| hertz(passing.rate.rate_hz)));
    let rate = format!("{}, or {}{}", own.pass_fraction, hertz(own.rate_hz), beside(teacher));
    let signals = bit.all_signals().into_iter().map(|signal| {
        let teacher = beside(signal.full_model.map(|share| percent(share.value)));
        (format!("  {} efficiency", bit.name), format!("{} of {}{teacher}", signal.efficiency, signal.name))
    });
    [(format!("  {} passes", bit.name), rate)].into_iter().chain(signals).collect()
}
