//! Shares of events, with their binomial intervals.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::percent;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;
/// That of a 99.9% interval.
const SURE_Z: f64 = 3.290_527;

/// A measured share with its 95% Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proportion {
    /// The share.
    pub value: f64,
    /// The interval's ends.
    pub interval: [f64; 2],
}

/// The weights of the events that pass a test, and of those that do not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    sums: [f64; 2],
    squares: [f64; 2],
}

impl Count {
    /// Counts events given as (passes, weight).
    pub fn of(events: impl IntoIterator<Item = (bool, f64)>) -> Self {
        Self::of_groups(events.into_iter().map(|(passes, weight)| (passes, [weight, weight * weight])))
    }

    /// Counts groups of events that pass or fail together, each with the sums of its weights and of their squares.
    pub fn of_groups(groups: impl IntoIterator<Item = (bool, [f64; 2])>) -> Self {
        let mut count = Self::default();
        for (passes, [weight, square]) in groups {
            count.sums[usize::from(passes)] += weight;
            count.squares[usize::from(passes)] += square;
        }
        count
    }

    /// The share that passes, with its 95% interval.
    pub fn share(self) -> Proportion {
        self.within(Z)
    }

    /// The same with a 99.9% interval, for checks that must hardly ever fail by chance.
    pub fn surely(self) -> Proportion {
        self.within(SURE_Z)
    }

    /// With unequal weights, the interval is that of the unweighted sample that has the same variance.
    fn within(self, z: f64) -> Proportion {
        let (Self { sums, squares }, total) = (self, self.sums[0] + self.sums[1]);
        if total <= 0.0 {
            return Proportion { value: 0.0, interval: [0.0, 1.0] };
        }
        let value = (sums[1] / total).clamp(0.0, 1.0);
        let variance = (squares[1] * (1.0 - value).powi(2) + squares[0] * value.powi(2)) / total.powi(2);
        let spread = value * (1.0 - value);
        wilson(value, if spread > 0.0 { spread / variance } else { total.powi(2) / (squares[0] + squares[1]) }, z)
    }
}

fn wilson(value: f64, events: f64, z: f64) -> Proportion {
    let pull = z * z / events;
    let centre = (value + pull / 2.0) / (1.0 + pull);
    let half = z * ((value * (1.0 - value) + pull / 4.0) / events).sqrt() / (1.0 + pull);
    Proportion { value, interval: [(centre - half).clamp(0.0, value), (centre + half).clamp(value, 1.0)] }
}

impl Proportion {
    /// The share of the weight that passes, among events given as (passes, weight).
    pub fn of(events: impl IntoIterator<Item = (bool, f64)>) -> Self {
        Count::of(events).share()
    }

    /// The share `value` of `events` events.
    pub fn wilson(value: f64, events: f64) -> Self {
        wilson(value, events, Z)
    }

    /// Whether `share` lies in the interval.
    pub fn allows(&self, share: f64) -> bool {
        (self.interval[0]..=self.interval[1]).contains(&share)
    }

    /// How many events, showing this same share, would put the interval's upper end below `limit`.
    pub fn events_to_show_below(&self, limit: f64) -> Option<u64> {
        (self.value < limit).then(|| (Z * Z * limit * (1.0 - limit) / (limit - self.value).powi(2)).ceil() as u64)
    }
}

impl fmt::Display for Proportion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} to {})", percent(self.value), percent(self.interval[0]), percent(self.interval[1]))
    }
}

#[cfg(test)]
mod tests {
    use super::Proportion;

    #[test]
    fn the_interval_is_wilsons_whatever_the_common_weight() {
        for weight in [1.0, 0.003] {
            let [low, high] = Proportion::of((0..100).map(|event| (event < 10, weight))).interval;
            assert!((low - 0.05523).abs() < 1e-5 && (high - 0.17437).abs() < 1e-5, "{low} {high}");
        }
    }

    #[test]
    fn one_heavy_passing_event_widens_the_interval() {
        let heavy = Proportion::of((0..91).map(|event| (event == 0, if event == 0 { 10.0 } else { 1.0 })));
        assert!(heavy.value == 0.1 && heavy.interval[1] > 0.35, "{heavy}");
    }

    #[test]
    fn the_events_asked_for_are_just_enough() {
        let needed = Proportion::wilson(0.0002, 100.0).events_to_show_below(0.0005).unwrap() as f64;
        assert!(Proportion::wilson(0.0002, needed).interval[1] <= 0.0005);
        assert!(Proportion::wilson(0.0002, needed - 2.0).interval[1] > 0.0005);
    }
}
