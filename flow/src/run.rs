//! `run` and `infer`: the golden models on a file of events, as CSV.

use std::{io::Write, path::Path};

use anyhow::Result;
use phaze_events::Source;
use phaze_map::{Answer, Decision, Rule};
use serde::Serialize;

use crate::{
    Config, Progress, Rounded, Trigger,
    full_model::FullModel,
    output::{OutputFile, input_files},
    read_events,
};

/// The events that are evaluated at a time.
const CHUNK: usize = 1 << 16;

/// What `run` saw.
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
}

/// What `infer` saw.
#[derive(Clone, Debug, Serialize)]
pub struct Inferred {
    /// The number of events.
    pub events: usize,
    /// The integer model.
    pub model: Rounded,
    /// The values that lay outside their formats.
    pub saturations: u64,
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
pub fn run(trigger: &Trigger, source: &Source, full: bool, out: &Path, progress: &dyn Progress) -> Result<Ran> {
    let out = OutputFile::text(out, &input_files(source))?;
    let model = full.then(|| trigger.model()).transpose()?;
    let loaded = read_events(source, &trigger.manifest.features, progress)?;
    let answers = trigger.golden().run(loaded.events.values());
    let full = model.map(|model| {
        model
            .graph
            .evaluator()
            .map(loaded.events.values(), |logits| trigger.manifest.rule.decide(logits, model.logit_step))
    });
    out.write(|file| write_answers(file, &answers, full.as_deref()))?;
    let share = |count: usize| count as f64 / answers.len() as f64;
    let misses = answers.iter().filter(|answer| answer.lookup.decision.is_none()).count();
    let agreeing = |full: Vec<Decision>| {
        answers.iter().zip(full).filter(|(answer, full)| answer.lookup.decision == Some(*full)).count()
    };
    let saturations = loaded.saturations.iter().sum();
    Ok(Ran {
        events: answers.len(),
        misses,
        miss_rate: share(misses),
        agreement: full.map(agreeing).map(share),
        saturations,
    })
}

/// Runs the integer form of `model` on `source`, and writes its logits and decisions.
pub fn infer(model: &Path, source: &Source, config: &Config, out: &Path, progress: &dyn Progress) -> Result<Inferred> {
    let out = OutputFile::text(out, &[input_files(source), vec![model.into()]].concat())?;
    let FullModel { model, rounded, .. } = FullModel::import(model, source, None, config, progress)?;
    let loaded = read_events(source, &model.features, progress)?;
    let (events, evaluator) = (&loaded.events, model.graph.evaluator());
    let rule = Rule::highest_logit(evaluator.width());
    rule.check(evaluator.width())?;
    progress.step("Running the full model");
    out.write(|file| {
        let mut csv = csv::Writer::from_writer(file);
        csv.write_record((0..evaluator.width()).map(|class| format!("score_{class}")).chain(["decision".into()]))?;
        for (index, chunk) in events.values().chunks(CHUNK * events.width()).enumerate() {
            for logits in evaluator.evaluate(chunk).chunks(evaluator.width()) {
                let scores: Vec<f64> = logits.iter().map(|&logit| logit as f64 * model.logit_step).collect();
                csv.serialize((scores, rule.decide(logits, model.logit_step)))?;
            }
            progress.done((((index + 1) * CHUNK) as f64 / events.len() as f64).min(1.0));
        }
        Ok(csv.flush()?)
    })?;
    Ok(Inferred { events: events.len(), model: rounded, saturations: loaded.saturations.iter().sum() })
}
