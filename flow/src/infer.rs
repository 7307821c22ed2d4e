//! `infer`: the integer full model alone on events.

use std::io::Write;

use anyhow::Result;
use phaze_events::Source;
use phaze_map::{Decision, Rule};
use phaze_net::Meaning;
use phaze_points::{Outputs, default_rule};
use phaze_report::Rounded;
use phaze_settings::Config;
use serde::Serialize;

use crate::{
    events::read_events,
    full_model::FullModel,
    progress::Progress,
    teacher::{self, Onnx},
};

/// What `infer` saw. Its JSON is the summary alone.
#[derive(Serialize)]
pub struct Inferred {
    /// The number of events.
    pub events: usize,
    /// The integer model.
    pub model: Rounded,
    /// The values that lay outside their formats.
    pub saturations: u64,
    /// What its outputs mean.
    pub meaning: Meaning,
    #[serde(skip)]
    outputs: Outputs,
    #[serde(skip)]
    rule: Option<Rule>,
}

impl Inferred {
    /// The logits of one event or, if the model gives a score, that score in the model's own units.
    pub fn scores(&self, event: usize) -> impl Iterator<Item = f64> {
        self.outputs.row(event).iter().map(|&output| output as f64 * self.outputs.step).map(|output| {
            match self.meaning {
                Meaning::Score(link) => link.apply(output),
                Meaning::Classes(_) | Meaning::Labels(_) => output,
            }
        })
    }

    /// The model's own decision for one event. A score decides nothing, and sets no bit.
    pub fn decision(&self, event: usize) -> Decision {
        self.rule.as_ref().map(|rule| self.outputs.decide(rule, event)).unwrap_or_default()
    }

    /// Writes a row for each event.
    pub fn write_csv(&self, file: &mut dyn Write) -> Result<()> {
        let mut csv = csv::Writer::from_writer(file);
        csv.write_record((0..self.outputs.width).map(|class| format!("score_{class}")).chain(["decision".into()]))?;
        (0..self.events)
            .try_for_each(|event| csv.serialize((Vec::from_iter(self.scores(event)), self.decision(event))))?;
        Ok(csv.flush()?)
    }
}

/// Runs the integer form of `model` on `source`.
pub fn infer(model: &Onnx, source: &Source, config: &Config, progress: &dyn Progress) -> Result<Inferred> {
    let FullModel { model, rounded, .. } = FullModel::import(model, source, None, config, progress)?;
    let (meaning, width) = (model.meaning, model.graph.outputs().len());
    let rule = default_rule(meaning, width, &[]);
    rule.iter().try_for_each(|rule| rule.check(width))?;
    let loaded = read_events(source, &model.features, progress)?;
    let outputs = teacher::of_model(&model, &loaded.events, progress);
    Ok(Inferred {
        events: loaded.events.len(),
        model: rounded,
        saturations: loaded.saturations.iter().sum(),
        meaning,
        outputs,
        rule,
    })
}
