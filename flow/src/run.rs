//! `run`: the golden model on events.

use std::io::Write;

use anyhow::Result;
use phaze_events::Source;
use phaze_map::{Answer, Decision};
use phaze_trigger::Trigger;
use serde::Serialize;

use crate::{events::read_events, progress::Progress};

/// What `run` saw. Its JSON is the summary alone.
#[derive(Clone, Debug, Serialize)]
pub struct Ran {
    /// The number of events.
    pub events: usize,
    /// Those that missed.
    pub misses: usize,
    /// Their share.
    pub miss_rate: f64,
    /// The share of events that hit with the full model's decision, if that was asked for.
    pub agreement: Option<f64>,
    /// The values that lay outside their formats.
    pub saturations: u64,
    /// The trigger's answer for each event.
    #[serde(skip)]
    pub answers: Vec<Answer>,
    /// The full model's decision for each, if that was asked for.
    #[serde(skip)]
    pub full: Option<Vec<Decision>>,
}

impl Ran {
    /// Writes a row for each event.
    pub fn write_csv(&self, file: &mut dyn Write) -> Result<()> {
        write_answers(file, &self.answers, self.full.as_deref())
    }
}

/// Writes `run`'s columns: a row for each of `answers`, with the full model's decision if given.
pub(crate) fn write_answers(file: &mut dyn Write, answers: &[Answer], full: Option<&[Decision]>) -> Result<()> {
    let mut csv = csv::Writer::from_writer(file);
    csv.write_record(["fingerprint", "hit", "decision"].into_iter().chain(full.map(|_| "full_decision")))?;
    for (event, Answer { fingerprint, lookup }) in answers.iter().enumerate() {
        let row = (fingerprint, u8::from(lookup.decision.is_some()), lookup.decision.unwrap_or_default());
        match full {
            Some(full) => csv.serialize((row, full[event]))?,
            None => csv.serialize(row)?,
        }
    }
    Ok(csv.flush()?)
}

/// Runs the trigger's golden model on `source`, and with `full` its full model too.
pub fn run(trigger: &Trigger, source: &Source, full: bool, progress: &dyn Progress) -> Result<Ran> {
    let model = full.then(|| trigger.model()).transpose()?;
    let loaded = read_events(source, &trigger.manifest.features, progress)?;
    let (events, rule) = (loaded.events.values(), &trigger.manifest.rule);
    let answers = trigger.golden().run(events);
    let full = model.map(|model| model.graph.evaluator().map(events, |logits| rule.decide(logits, model.logit_step)));
    let share = |count: usize| count as f64 / answers.len() as f64;
    let misses = answers.iter().filter(|answer| answer.lookup.decision.is_none()).count();
    let agreeing = |full: &Vec<Decision>| {
        answers.iter().zip(full).filter(|&(answer, &full)| answer.lookup.decision == Some(full)).count()
    };
    Ok(Ran {
        events: answers.len(),
        misses,
        miss_rate: share(misses),
        agreement: full.as_ref().map(agreeing).map(share),
        saturations: loaded.saturations.iter().sum(),
        answers,
        full,
    })
}
