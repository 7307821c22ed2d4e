//! Trigger bits at a threshold or a rate.
//!
//! A rate sets two things. The full model's threshold passes that share of the background, and each event's vote is
//! graded by how far its score lies above or below. The vote share then passes that share of the background through
//! the map, whose entries are coarser than the threshold.

use std::collections::BTreeMap;

use itertools::Itertools;
use phaze_map::{Fingerprint, Grading, Pool, Rule, TriggerBit, Vote};
use phaze_settings::{BitConfig, Config};

use crate::{Codes, Error, Sample, bit, cut::Spectrum, require};

/// The fewest passing background events that may set a rate.
const LEAST_PASSING: f64 = 10.0;
/// A vote's ramp starts at the score that passes this many times the rate.
const RAMP_RATES: f64 = 10.0;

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
                (point.bit.threshold, point.bit.grading) =
                    point.threshold_for(requested, point.own.as_ref().unwrap_or(sample))?;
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

    /// The full model's threshold that passes this share of the background that is not held out, and its ramp.
    fn threshold_for(&self, requested: f64, sample: &Sample) -> Result<(f64, Grading), Error> {
        let background = sample.fit().filter(|&event| self.is_background(sample, event));
        let scores =
            Spectrum::new(background.map(|event| (sample.outputs.score(&self.bit, event), sample.weight(event))));
        let threshold = scores.cut(requested, scores.values()).unwrap_or(f64::INFINITY);
        let passing = scores.events_from(threshold);
        require!(
            passing as f64 >= LEAST_PASSING,
            "{passing} of the {} different background events that are not held out pass at this rate, and it takes {LEAST_PASSING} \
             to set one; give {:.0} or more, or ask for a higher rate",
            scores.len(),
            (LEAST_PASSING / requested).max(scores.len() as f64 * LEAST_PASSING / passing.max(1) as f64)
        );
        let loose = scores.cut((RAMP_RATES * requested).min(0.5 + requested / 2.0), scores.values());
        let ramp = loose.filter(|&loose| loose < threshold).map(|loose| vec![loose, 2.0 * threshold - loose]);
        Ok((threshold, ramp.map_or(Grading::Step, Grading::Ramp)))
    }

    /// The vote share at which bit `index` of a map with these `pools` passes the requested share of the background
    /// that is not held out. It lies between two entries' shares, so that the next vote is unlikely to flip either.
    pub(crate) fn share(
        &self,
        index: usize,
        pools: &BTreeMap<Fingerprint, Pool>,
        (sample, codes): (&Sample, &Codes),
    ) -> Result<f64, Error> {
        let Some(requested) = self.requested else { return Ok(self.bit.share) };
        let whole = self.bit.whole();
        // A new event has not voted in its entry, so each of these is judged without its own vote and its copies'.
        let met = |event: usize, vote: Vote| {
            let pool = pools.get(&codes.fingerprint(event))?;
            match self.own {
                Some(_) => Some(pool.share(index, whole)),
                None => pool.share_without(index, whole, vote.0[0], sample.copies(event)),
            }
        };
        let background = sample.fit().filter(|&event| self.is_background(sample, event));
        let alone = Rule::Bits(vec![self.bit.clone()]);
        let votes = sample.outputs.votes(&alone, background)?;
        let shares = Spectrum::new(votes.map(|(event, vote)| (met(event, vote).unwrap_or(0.0), sample.weight(event))));
        let levels = pools.values().map(|pool| pool.share(index, whole)).chain([0.0]);
        let between =
            levels.sorted_by(|a, b| b.total_cmp(a)).dedup().tuple_windows().map(|(high, low)| high.midpoint(low));
        shares.cut(requested, between).ok_or_else(|| Error::Bit {
            name: self.bit.name.clone(),
            problem: "no build event scores as high as this rate asks; give more signal".into(),
        })
    }
}
