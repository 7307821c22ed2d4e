//! What a trigger selects, as `report.json` holds it for a build and for any other sample.

use serde::{Deserialize, Serialize};

use crate::{Menu, Misses, Proportion, Rate, Trend, agreement_tells};

/// The figures that are measured alike on any events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// Whether the events' classes are their labels, and not the teacher's best class.
    pub labelled: bool,
    /// Each decision bit.
    pub bits: Vec<BitFigures>,
    /// The bits together. Like all that has a default, it is not in a report of format 1.
    #[serde(default)]
    pub menu: Option<Menu>,
    /// For each class, the share of its events that sets each bit, and last the share that misses. It is empty if
    /// the events have no classes.
    pub confusion: Vec<Vec<f64>>,
    /// The misses of each class that has events, and then of each signal sample.
    #[serde(default)]
    pub misses_by_class: Vec<Misses>,
}

/// The shares of background and of signal that pass.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Passing {
    /// The background's.
    #[serde(flatten)]
    pub rate: Rate,
    /// That of the signal among the events, if they hold any.
    pub efficiency: Option<Proportion>,
}

/// Efficiency against passing fraction for the map, a dense head and the teacher, each from the tightest cut on its
/// score down. The map can cut only between entries. A curve that cannot be measured is empty.
pub type Curves = [Vec<[f64; 2]>; 3];

/// One decision bit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BitFigures {
    /// Its name.
    pub name: String,
    /// Its background, in words.
    #[serde(default)]
    pub background: Option<String>,
    /// Its signal among the events, in words.
    #[serde(default)]
    pub signal: Option<String>,
    /// The share of the background that it was asked to pass.
    pub requested_pass_fraction: Option<f64>,
    /// The share of the background that it passes.
    #[serde(default)]
    pub pass_fraction: Option<f64>,
    /// That share of the collisions, in Hz.
    #[serde(default)]
    pub rate_hz: Option<f64>,
    /// The share of the events that the teacher selects which the trigger selects too.
    #[serde(default)]
    pub overlap: Option<f64>,
    /// Its interval.
    #[serde(default)]
    pub overlap_interval: Option<[f64; 2]>,
    /// What the trigger passes.
    pub trigger: Passing,
    /// What the teacher passes, if there is one.
    pub full_model: Option<Passing>,
    /// What other cuts would keep of the signal among the events.
    pub curves: Curves,
    /// The misses in bands of the teacher's score.
    #[serde(default)]
    pub misses_by_score: Vec<Misses>,
    /// Each signal sample.
    #[serde(default)]
    pub signals: Vec<Signal>,
    /// The efficiency on each signal, against each quantity.
    #[serde(default)]
    pub turn_ons: Vec<Trend>,
    /// The background's passing share against each quantity.
    #[serde(default)]
    pub rates_versus: Vec<Trend>,
}

/// What one bit keeps of one signal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    /// The signal.
    pub name: String,
    /// The share of it that the trigger passes.
    pub efficiency: Proportion,
    /// The share that the teacher passes.
    pub full_model: Option<Proportion>,
    /// The share of those that the trigger passes too.
    pub overlap: Option<Proportion>,
    /// What other cuts would keep.
    pub curves: Curves,
    /// Its misses in bands of the teacher's score.
    pub misses_by_score: Vec<Misses>,
}

impl BitFigures {
    /// The overlap, with its interval.
    pub fn overlap(&self) -> Option<Proportion> {
        self.overlap.zip(self.overlap_interval).map(|(value, interval)| Proportion { value, interval })
    }

    /// The signal among the events, if they hold any, and then each signal sample.
    pub fn all_signals(&self) -> Vec<Signal> {
        let own = self.trigger.efficiency.map(|efficiency| Signal {
            name: self.signal.clone().unwrap_or("signal".into()),
            efficiency,
            full_model: self.full_model.and_then(|passing| passing.efficiency),
            overlap: None,
            curves: self.curves.clone(),
            misses_by_score: Vec::new(),
        });
        own.into_iter().chain(self.signals.iter().cloned()).collect()
    }
}

impl Selection {
    /// The figure to lead with, and its title: the `agreement`, unless a trigger that never fires would come near it
    /// with its `silent` share, and else the weakest bit's overlap.
    pub fn headline(&self, agreement: Option<Proportion>, silent: f64) -> Option<(&'static str, Proportion)> {
        let weakest = self.bits.iter().filter_map(BitFigures::overlap).min_by(|a, b| a.value.total_cmp(&b.value));
        let telling = agreement.filter(|agreement| agreement_tells(agreement.value, silent));
        let overlap =
            if self.bits.len() > 1 { "Overlap with the teacher, weakest bit" } else { "Overlap with the teacher" };
        telling.map(|share| ("Agreement with the teacher", share)).or(weakest.map(|share| (overlap, share)))
    }

    /// The bits together, unless there is only one, or they are classes of which nearly every event gets one.
    pub fn shared(&self) -> Option<&Menu> {
        self.menu.as_ref().filter(|menu| self.bits.len() > 1 && menu.total.pass_fraction.value < 0.99)
    }

    /// A sentence for each turn-on that falls well short of the teacher's, and each rate that far exceeds it.
    pub fn departures(&self) -> Vec<String> {
        let of_bit = |bit: &BitFigures| {
            let short = bit.turn_ons.iter().filter_map(|trend| Some((trend, trend.shortfall()?)));
            let excess = bit.rates_versus.iter().filter_map(|trend| Some((trend, trend.excess()?)));
            short.chain(excess).map(|(trend, bin)| trend.compare(&bit.name, bin)).collect::<Vec<_>>()
        };
        self.bits.iter().flat_map(of_bit).collect()
    }
}
