//! The samples and the quantities that an evaluation is asked for.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use phaze_events::{Beside, Data, Source};
use phaze_report::{Input, Provenance};
use phaze_trigger::{Manifest, Trigger};

use crate::{report, teacher::Scorer};

/// What a trigger is measured on.
#[derive(Clone)]
pub struct Request {
    /// The background. With labels, it may hold signal too.
    pub events: Source,
    /// Its scores, if the trigger was built from scores. A function also scores each signal that has none.
    pub scores: Option<Scorer>,
    /// Samples that are all signal.
    pub signals: Vec<Signal>,
    /// The quantities to plot against.
    pub versus: Vec<Quantity>,
}

/// A sample of signal, which is read as the background is.
#[derive(Clone)]
pub struct Signal {
    /// Its name in the report.
    pub name: String,
    /// Its events.
    pub parts: Vec<Data>,
    /// Its weights. Without any, it has those of the background's column, if that has one.
    pub weights: Option<Beside>,
    /// Its scores.
    pub scores: Option<Scorer>,
}

/// A quantity to plot against.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// Where its values are.
    pub values: Beside,
    /// The edges of its bins, unless they are automatic.
    pub edges: Option<Vec<f64>>,
}

/// `COLUMN`, or `COLUMN=EDGE,EDGE,...`.
impl FromStr for Quantity {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, edges)) = text.rsplit_once('=').filter(|_| !phaze_events::names_a_file(text)) else {
            return Ok(Self { values: text.into(), edges: None });
        };
        let edges = edges.split(',').map(|edge| edge.trim().parse()).collect::<Result<_, _>>();
        Ok(Self { values: name.into(), edges: Some(edges.context("expected edges as in mass=0,50,100,200")?) })
    }
}

impl Request {
    pub(super) fn check(&self, trigger: &Trigger) -> Result<()> {
        let scored = self.scores.is_some() || self.signals.iter().any(|signal| signal.scores.is_some());
        let name = trigger.name();
        ensure!(
            !scored || trigger.manifest.model.is_none(),
            "{name} has a full model, which judges the events; leave out --scores"
        );
        for Quantity { values, edges } in &self.versus {
            let rising = |edges: &Vec<f64>| edges.len() > 1 && edges.is_sorted_by(|a, b| a < b && (b - a).is_finite());
            ensure!(edges.as_ref().is_none_or(rising), "the bins of {values} need at least two finite edges that rise");
            ensure!(
                values.column().is_some() || self.signals.is_empty(),
                "{values} goes with the background alone; with signals, --versus needs a column that every sample has"
            );
        }
        Ok(())
    }

    pub(super) fn source_of(&self, signal: &Signal) -> Source {
        let shared = self.events.weights.clone().filter(|weights| weights.column().is_some());
        Source {
            parts: signal.parts.clone(),
            labels: None,
            weights: signal.weights.clone().or(shared),
            ..self.events.clone()
        }
    }

    pub(super) fn provenance(&self, manifest: &Manifest) -> Provenance {
        let map = Input { role: "Map digest".into(), name: manifest.map.to_string() };
        let of = |title: &str, source: &Source, scores: &Option<Scorer>| {
            report::inputs(title, source, scores.as_ref().map(|scorer| ("Scores", scorer.short_name())))
        };
        let signals = self
            .signals
            .iter()
            .flat_map(|signal| of(&format!("Signal {}", signal.name), &self.source_of(signal), &signal.scores));
        Provenance::new([map].into_iter().chain(of("", &self.events, &self.scores)).chain(signals).collect())
    }
}
