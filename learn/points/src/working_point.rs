//! Trigger bits at a threshold or a rate.
//!
//! A rate sets two things. The full model's threshold passes that share of the background, and
//! events above it vote for the bit. The vote share then passes that share of the background through
//! the map, whose entries are coarser than the threshold.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use phaze_map::{Fingerprint, Pool, TriggerBit};
use phaze_settings::{BitConfig, Config};

use crate::{Codes, Error, Sample, bit, require};

/// A bit, with the events that its rate is measured on.
pub struct WorkingPoint {
    /// The bit, with its threshold on the teacher's score.
    pub bit: TriggerBit,
    /// The share of the background that it should pass.
    pub requested: Option<f64>,
    /// The labels of the background; any if `None`.
    labels: Option<Vec<usize>>,
    /// The background, if it is not among the build events.
    pub own: Option<Sample>,
}

impl WorkingPoint {
    /// Resolves the bit's `classes` and sets its threshold. It needs no early exit, so a mistake is found before training.
    pub fn new(
        wanted: &BitConfig,
        config: &Config,
        classes: &[String],
        sample: &Sample,
        own: Option<Sample>,
    ) -> Result<Self, Error> {
        let fitted = || {
            let bit = bit::resolve(wanted, sample.outputs.meaning, sample.outputs.width, classes)?;
            let labels =
                wanted.background.as_ref().map(|background| bit::positions(background, classes)).transpose()?;
            require!(
                labels.is_none() || sample.labels.is_some(),
                "`background` selects events by their labels; give --labels"
            );
            let mut point = Self { bit, requested: config.pass_fraction(wanted), labels, own };
            if let Some(requested) = point.requested {
                point.bit.threshold = point.threshold_for(requested, point.own.as_ref().unwrap_or(sample))?;
            }
            Ok(point)
        };
        fitted().map_err(|error: Error| Error::Bit { name: wanted.name.clone(), problem: error.to_string() })
    }

    /// Whether an event of the sample that holds the background is background.
    pub fn is_background(&self, sample: &Sample, event: usize) -> bool {
        self.labels
            .as_ref()
            .zip(sample.labels.as_ref())
            .is_none_or(|(wanted, labels)| wanted.contains(&(labels[event] as usize)))
    }

    /// The full model's threshold that passes this share of the background that is not held out.
    fn threshold_for(&self, requested: f64, sample: &Sample) -> Result<f64, Error> {
        let background = sample.fit().filter(|&event| self.is_background(sample, event));
        let scored =
            background.map(|event| (sample.outputs.score(&self.bit, event), sample.weight(event))).collect_vec();
        let (events, needed) = (scored.len(), (1.0 / requested).ceil());
        cut(scored, requested, 0.0).filter(|_| events as f64 >= needed).ok_or_else(|| {
            let precise = 100.0 * needed;
            Error::Unfit(format!(
                "{events} background events cannot set this rate: that takes {needed}, and {precise} to know it to 10%"
            ))
        })
    }

    /// The vote share at which bit `index` of a map with these `pools` passes the requested share of the background
    /// among `events`.
    pub(crate) fn share(
        &self,
        index: usize,
        pools: &BTreeMap<Fingerprint, Pool>,
        (sample, codes): (&Sample, &Codes),
        events: impl Iterator<Item = usize>,
    ) -> Result<f64, Error> {
        let Some(requested) = self.requested else { return Ok(self.bit.share) };
        let mut weights = HashMap::new();
        for event in events.filter(|&event| self.is_background(sample, event)) {
            *weights.entry(codes.fingerprint(event)).or_insert(0.0) += sample.weight(event);
        }
        let entries = pools.iter().filter(|(_, pool)| pool.votes[index] > 0);
        let shares = entries.map(|(key, pool)| (pool.share(index), weights.remove(key).unwrap_or(0.0))).collect_vec();
        let rest = weights.into_iter().sorted_by_key(|&(key, _)| key).map(|(_, weight)| weight).sum();
        cut(shares, requested, rest).ok_or_else(|| Error::Bit {
            name: self.bit.name.clone(),
            problem: "no build event scores as high as this rate asks; give more signal".into(),
        })
    }
}

/// The cut on (value, weight) pairs that passes nearest to `fraction` of all weight, of which `rest`
/// never passes. A value passes if it is at least the cut; of equally good cuts, the lowest wins.
fn cut(mut values: Vec<(f64, f64)>, fraction: f64, rest: f64) -> Option<f64> {
    values.sort_by(|a, b| b.0.total_cmp(&a.0));
    let wanted = fraction * (rest + values.iter().map(|value| value.1).sum::<f64>());
    let cuts = values.chunk_by(|a, b| a.0 == b.0).scan(0.0, |passed, equal| {
        *passed += equal.iter().map(|value| value.1).sum::<f64>();
        Some((equal[0].0, (*passed - wanted).abs()))
    });
    cuts.reduce(|best, next| if next.1 <= best.1 { next } else { best }).map(|(cut, _)| cut)
}

#[cfg(test)]
mod tests {
    use super::cut;

    #[test]
    fn a_cut_passes_the_nearest_share_and_never_splits_equal_values() {
        let values = vec![(0.1, 4.0), (0.9, 1.0), (0.5, 1.0), (0.5, 2.0), (0.7, 0.0)];
        assert_eq!(cut(values.clone(), 0.1, 2.0), Some(0.7));
        assert_eq!(cut(values.clone(), 0.2, 2.0), Some(0.7));
        assert_eq!(cut(values, 0.3, 2.0), Some(0.5));
    }
}
