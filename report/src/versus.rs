//! Turn-on curves, and rates against a quantity such as pile-up.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    Answered, Answers, Bit, Proportion, percent,
    words::{number, round_step},
};

/// Automatic bins are at most about this many.
const BINS: f64 = 16.0;
/// They leave one event in this many of each sample to the outermost bin on either side.
const TAIL: usize = 200;
/// A turn-on falls short where it is surely below this share of the teacher's.
const SHORT: f64 = 0.8;
/// A rate is in excess where the teacher's is surely below this share of it.
const EXCESS: f64 = 0.6;

/// A quantity to plot against, with its bins.
#[derive(Clone, Debug)]
pub struct Binning {
    name: String,
    /// Each bin reaches from one of these up to the next, which is not in it. The last holds its upper edge too.
    edges: Vec<f64>,
}

impl Binning {
    /// Bins between rising `edges`. Events outside them are left out.
    pub fn new(name: &str, edges: Vec<f64>) -> Self {
        let is_position = name.parse::<usize>().is_ok();
        Self { name: if is_position { format!("column {name}") } else { name.into() }, edges }
    }

    /// Round bins of one width for the values of some `samples`. The outermost reach out to every event.
    pub fn automatic<'a>(name: &str, samples: impl Iterator<Item = &'a [f64]>) -> Self {
        let (mut ends, mut whole) = (Vec::new(), true);
        for values in samples.filter(|values| !values.is_empty()) {
            let (mut values, last) = (values.to_vec(), values.len() - 1);
            whole &= values.iter().all(|value| value.fract() == 0.0);
            let ranks = [0, last / TAIL, last - last / TAIL, last];
            ends.push(ranks.map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1));
        }
        let [least, low] = [0, 1].map(|end| ends.iter().map(|ends| ends[end]).fold(f64::MAX, f64::min));
        let [high, most] = [2, 3].map(|end| ends.iter().map(|ends| ends[end]).fold(f64::MIN, f64::max));
        let step = round_step((high - low) / BINS).max(f64::from(whole));
        let inner = (1..=BINS as usize + 1).map(|bin| ((low / step).floor() + bin as f64) * step);
        // Three tenths are 0.3, and not the product that is a little more.
        let inner = inner.map(|edge| format!("{edge:.14e}").parse().unwrap_or(edge));
        let inner = inner.filter(|&edge| least < edge && edge <= high).dedup();
        Self::new(name, [least].into_iter().chain(inner).chain([most]).collect())
    }

    fn bin(&self, value: f64) -> Option<usize> {
        let (last, inner) = self.edges.split_last()?;
        inner.partition_point(|&edge| edge <= value).checked_sub(1).filter(|_| value <= *last)
    }

    /// What `bit` passes in each bin, `among` the events of `sample`. Their values are its `column`.
    pub(crate) fn trend(
        &self,
        name: &str,
        bit: &Bit,
        (sample, column): (&Answers, usize),
        among: impl Fn(&Answered) -> bool,
    ) -> Trend {
        let mut bins = vec![(Vec::new(), 0.0); self.edges.len() - 1];
        for (event, &value) in sample.events.iter().zip(&sample.versus[column]).filter(|(event, _)| among(event)) {
            if let Some(bin) = self.bin(value) {
                bins[bin].0.push(*event);
                bins[bin].1 += value;
            }
        }
        let filled = bins.into_iter().zip(self.edges.iter().tuple_windows()).filter(|(bin, _)| !bin.0.is_empty());
        let bins = filled.map(|((events, sum), (&low, &high))| {
            let inside = Answers { name: String::new(), events, versus: Vec::new() };
            let ((trigger, teacher), events) = (bit.passing(&inside, |_| true), inside.events.len());
            let (trigger, full_model) = (trigger.share(), teacher.map(|count| count.share()));
            Bin { low, high, mean: sum / events as f64, events, trigger, full_model }
        });
        Trend { column: self.name.clone(), sample: name.into(), bins: bins.collect() }
    }
}

/// What one bit passes of one sample, against one quantity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trend {
    /// The quantity.
    pub column: String,
    /// The sample.
    pub sample: String,
    /// The bins that hold events.
    pub bins: Vec<Bin>,
}

/// One bin of a [`Trend`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bin {
    /// Its lower edge.
    pub low: f64,
    /// Its upper edge.
    pub high: f64,
    /// The mean value of its events.
    pub mean: f64,
    /// Their number.
    pub events: usize,
    /// The share of them that the trigger passes.
    pub trigger: Proportion,
    /// The share that the teacher passes.
    pub full_model: Option<Proportion>,
}

impl Trend {
    /// The bin with the least `ratio` of the trigger's share and the teacher's, if that is below `limit`.
    fn least(&self, limit: f64, ratio: impl Fn([f64; 2], [f64; 2]) -> f64) -> Option<&Bin> {
        let ratios =
            self.bins.iter().filter_map(|bin| Some((ratio(bin.trigger.interval, bin.full_model?.interval), bin)));
        ratios.filter(|(ratio, _)| *ratio < limit).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, bin)| bin)
    }

    /// The bin in which the trigger surely keeps the least of what the teacher does, if it falls well short there.
    pub fn shortfall(&self) -> Option<&Bin> {
        self.least(SHORT, |trigger, teacher| trigger[1] / teacher[0])
    }

    /// The bin in which the trigger surely passes the most beyond the teacher, if that is much more.
    pub fn excess(&self) -> Option<&Bin> {
        self.least(EXCESS, |trigger, teacher| teacher[1] / trigger[0])
    }

    /// Sets the bin `worst` beside the one in which the trigger follows the teacher best, in a sentence.
    pub(crate) fn compare(&self, bit: &str, worst: &Bin) -> String {
        let shares = |bin: &Bin| {
            let teacher = bin.full_model.map_or(0.0, |share| share.value);
            let (low, high) = (number(bin.low), number(bin.high));
            let place = if low == high { format!("of {low}") } else { format!("from {low} to {high}") };
            format!("{place} it passes {} and the teacher {}", percent(bin.trigger.value), percent(teacher))
        };
        let best = self.least(f64::INFINITY, |trigger, teacher| (teacher[1] / trigger[0]).max(trigger[1] / teacher[0]));
        let beside = best.filter(|best| best.low != worst.low).map(|best| format!(", whereas {}", shares(best)));
        let Self { column, sample, .. } = self;
        format!(
            "Bit {bit} departs from its teacher on {sample}: with {column} {}{}.",
            shares(worst),
            beside.unwrap_or_default()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Binning;

    #[test]
    fn automatic_bins_are_round_and_hold_every_event() {
        let edges = |values: &[f64]| {
            let binning = Binning::automatic("x", [values].into_iter());
            assert!(values.iter().all(|&value| binning.bin(value).is_some()));
            binning.edges
        };
        let spread: Vec<f64> = (0..1000).map(|step| 0.013 + f64::from(step) / 2000.0).chain([1e9]).collect();
        assert_eq!(edges(&spread), [0.013, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 1e9]);
        assert_eq!(edges(&[0.0, 1.0, 2.0, 2.0]), [0.0, 1.0, 2.0, 2.0]);
        assert_eq!(edges(&[7.5, 7.5]), [7.5, 7.5]);
        let given = Binning::new("x", vec![0.0, 1.0, 3.0]);
        assert_eq!([-0.1, 0.0, 1.0, 3.0, 3.1].map(|value| given.bin(value)), [None, Some(0), Some(1), Some(1), None]);
    }
}
