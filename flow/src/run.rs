//! `run`: the golden model on events.

use std::io::Write;

use anyhow::Result;
use phaze_events::Source;
use phaze_map::{Answer, Decision, Layout};
use phaze_report::{Answered, Answers};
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
    /// The agreement that a trigger which never fires would have.
    pub silent: Option<f64>,
    /// For each bit, the share of the events that the full model selects which the trigger selects too.
    pub overlap: Option<Vec<Option<f64>>>,
    /// The values that lay outside their formats.
    pub saturations: u64,
    /// The shape of the map, which says how wide the scores are.
    #[serde(skip)]
    pub layout: Layout,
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
        write_answers(file, self.layout, &self.answers, self.full.as_deref())
    }
}

/// Writes `run`'s columns: a row for each of the `answers` of a map with this `layout`, with the full model's decision
/// if given.
pub(crate) fn write_answers(
    file: &mut dyn Write,
    layout: Layout,
    answers: &[Answer],
    full: Option<&[Decision]>,
) -> Result<()> {
    let mut csv = csv::Writer::from_writer(file);
    let columns = ["fingerprint", "hit", "decision"].into_iter().chain(full.map(|_| "full_decision"));
    csv.write_record(columns.map(String::from).chain(layout.score_names()))?;
    for (event, Answer { fingerprint, lookup }) in answers.iter().enumerate() {
        let (row, full) =
            ((fingerprint, u8::from(lookup.decision.is_some()), lookup.given()), full.map(|full| full[event]));
        csv.serialize((row, full.as_slice(), layout.split(lookup.scores).collect::<Vec<_>>()))?;
    }
    Ok(csv.flush()?)
}

/// Runs the trigger's golden model on `source`, and with `full` its full model too.
pub fn run(trigger: &Trigger, source: &Source, full: bool, progress: &dyn Progress) -> Result<Ran> {
    let model = full.then(|| trigger.model()).transpose()?;
    let loaded = read_events(source, &trigger.manifest.features, progress)?;
    let (events, rule) = (loaded.events.values(), &trigger.manifest.rule);
    let answers = trigger.golden().run(events);
    let full = model.map(|model| trigger.golden().teacher(rule, &model, events));
    let share = |count: usize| count as f64 / answers.len() as f64;
    let misses = answers.iter().filter(|answer| answer.lookup.decision.is_none()).count();
    let judged = full.as_ref().map(|full| {
        let answered = answers.iter().zip(full).map(|(Answer { lookup, .. }, &teacher)| Answered {
            hit: lookup.decision.is_some(),
            decision: lookup.given(),
            teacher: Some(teacher),
            class: None,
            weight: 1.0,
        });
        Answers { name: String::new(), events: answered.collect(), versus: Vec::new() }
    });
    let overlaps = |judged: &Answers| (0..rule.bits()).map(|bit| Some(judged.overlap(bit)?.value)).collect();
    Ok(Ran {
        events: answers.len(),
        misses,
        miss_rate: share(misses),
        agreement: judged.as_ref().map(|judged| judged.share(Answered::agrees).value),
        silent: judged.as_ref().map(Answers::silent),
        overlap: judged.as_ref().map(overlaps),
        saturations: loaded.saturations.iter().sum(),
        layout: trigger.manifest.layout,
        answers,
        full,
    })
}
