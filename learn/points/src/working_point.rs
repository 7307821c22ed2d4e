//! Trigger bits at a threshold or a rate, in every bin or in each.
//!
//! A rate sets two things. The full model's threshold passes that share of the background, and each event's vote is
//! graded by how far its score lies above or below. The vote share then passes that share of the background through
//! the map, whose entries are coarser than the threshold.

use itertools::Itertools;
use phaze_map::{Grading, TriggerBit};
use phaze_net::{Bins, Feature};
use phaze_settings::{BitConfig, Config, Wanted};

use crate::{Error, Sample, bins, bit, cut::Spectrum, require, scale};

/// The fewest passing background events that may set a rate.
pub(crate) const LEAST_PASSING: usize = 10;
/// A vote's ramp starts at the score that passes this many times the rate.
const RAMP_RATES: f64 = 10.0;

/// A bit, with the events that its rate is measured on.
pub struct WorkingPoint {
    /// The bit, with its threshold on the teacher's score. If that differs from bin to bin, it is the middle one.
    pub bit: TriggerBit,
    /// The share of the whole background that it should pass.
    pub requested: Option<f64>,
    /// The bins of its cuts, if it has any.
    pub bins: Option<Bins>,
    /// What it should do in each bin or, without bins, in the one that holds every event.
    pub parts: Vec<Part>,
    /// Whether the map gives a score for it.
    pub(crate) scored: bool,
    /// The labels of the background; any if `None`.
    labels: Option<Vec<usize>>,
    /// The background, if it is not among the build events.
    pub own: Option<Sample>,
}

/// A working point within one bin.
pub struct Part {
    /// The bin in words, such as `pt from 20 to 50`; empty if there are no others.
    pub name: String,
    /// The teacher's threshold there.
    pub threshold: f64,
    /// The share of the bin's background that should pass.
    pub requested: Option<f64>,
}

impl WorkingPoint {
    /// Resolves the bit's `classes` and bins, and sets its thresholds. It needs no early exit, so a mistake is found
    /// before training.
    pub fn new(
        wanted: &BitConfig,
        config: &Config,
        (features, classes): (&[Feature], &[String]),
        sample: &Sample,
        own: Option<Sample>,
    ) -> Result<Self, Error> {
        let fitted = || {
            let (bit, units) = bit::resolve(wanted, sample.outputs.meaning, sample.outputs.width, classes)?;
            let labels =
                wanted.background.as_ref().map(|background| bit::positions(background, classes)).transpose()?;
            require!(
                labels.is_none() || sample.labels.is_some(),
                "`background` selects events by their labels; give --labels"
            );
            let (bins, names) = wanted.bins.as_ref().map(|bins| bins::resolve(bins, features)).transpose()?.unzip();
            let mut point = Self { bit, requested: None, bins, parts: Vec::new(), scored: wanted.score, labels, own };
            let spectra = point.spectra(point.own.as_ref().unwrap_or(sample));
            let total: f64 = spectra.iter().map(Spectrum::total).sum();
            for (bin, name) in names.unwrap_or(vec![String::new()]).into_iter().enumerate() {
                let scores = &spectra[bin];
                let part = match wanted.wanted(bin, config.collision_rate_hz()) {
                    Wanted::Threshold(threshold) => units.cut(threshold).map(|threshold| (threshold, None)),
                    Wanted::OfBin(share) => at_rate(scores, share),
                    Wanted::OfAll(share) => {
                        at_rate(scores, if share > 0.0 { share * total / scores.total() } else { 0.0 })
                    }
                };
                let (threshold, requested) = part.map_err(|error| error.within(&name))?;
                point.parts.push(Part { name, threshold, requested });
            }
            point.settle(spectra, total);
            Ok(point)
        };
        fitted().map_err(|error: Error| Error::Bit { name: wanted.name.clone(), problem: error.to_string() })
    }

    /// The bit at each different threshold that it has, in any bin.
    pub fn cuts(&self) -> impl Iterator<Item = TriggerBit> {
        let thresholds = self.parts.iter().map(|part| part.threshold).filter(|threshold| threshold.abs() < f64::MAX);
        let thresholds = thresholds.chain([self.bit.threshold]).sorted_by(f64::total_cmp).dedup();
        thresholds.map(|threshold| TriggerBit { threshold, bins: None, ..self.bit.clone() })
    }

    /// Gives the bit what follows from its parts, whose background has these `spectra` and this `total` weight.
    fn settle(&mut self, spectra: Vec<Spectrum>, total: f64) {
        let passing =
            self.parts.iter().zip(&spectra).map(|(part, scores)| Some(part.requested? * (scores.total() / total)));
        let thresholds = self.parts.iter().map(|part| part.threshold).filter(|threshold| threshold.abs() < f64::MAX);
        let thresholds = thresholds.sorted_by(f64::total_cmp).collect_vec();
        self.requested = passing.sum();
        self.bit.threshold = thresholds.get(thresholds.len() / 2).copied().unwrap_or(0.0);
        self.bit.grading = match self.requested {
            _ if self.scored || self.bins.is_some() => scale::grading(&Spectrum::joined(spectra), &thresholds),
            Some(requested) => ramp(&spectra[0], requested, self.bit.threshold),
            None => Grading::Step,
        };
    }

    /// The teacher's scores in each bin, for the background in `sample` that is not held out.
    fn spectra(&self, sample: &Sample) -> Vec<Spectrum> {
        let mut scores = vec![Vec::new(); self.bins.as_ref().map_or(1, |bins| bins.edges.len() + 1)];
        for event in sample.fit().filter(|&event| self.is_background(sample, event)) {
            scores[self.bin(sample, event)].push((sample.outputs.score(&self.bit, event), sample.weight(event)));
        }
        scores.into_iter().map(Spectrum::new).collect()
    }

    /// Whether an event of the sample that holds the background is background.
    pub fn is_background(&self, sample: &Sample, event: usize) -> bool {
        self.labels
            .as_ref()
            .zip(sample.labels.as_ref())
            .is_none_or(|(wanted, labels)| wanted.contains(&(labels[event] as usize)))
    }

    /// The one of its parts that an event of `sample` lies in.
    pub fn bin(&self, sample: &Sample, event: usize) -> usize {
        self.bins.as_ref().map_or(0, |bins| bins.of(sample.events.row(event)))
    }
}

/// The teacher's threshold that passes the `requested` share of `scores`, beside that share.
fn at_rate(scores: &Spectrum, requested: f64) -> Result<(f64, Option<f64>), Error> {
    require!(requested <= 1.0, "all of the background there is less than its rate; ask for less, or move the edges");
    if requested == 0.0 || requested == 1.0 {
        return Ok((if requested == 0.0 { f64::MAX } else { f64::MIN }, Some(requested)));
    }
    let threshold = scores.cut(requested, scores.values()).unwrap_or(f64::INFINITY);
    let passing = scores.events_from(threshold);
    let expected = (requested * scores.len().max(1) as f64).min(passing.max(1) as f64);
    require!(
        passing >= LEAST_PASSING,
        "{passing} of the {} different background events that are not held out pass at this rate, and it takes \
         {LEAST_PASSING} to set one; give {} times as many events or more, or ask for a higher rate",
        scores.len(),
        (LEAST_PASSING as f64 / expected).ceil()
    );
    Ok((threshold, Some(requested)))
}

/// Votes that are graded around the `threshold` which passes the `requested` share of `scores`.
fn ramp(scores: &Spectrum, requested: f64, threshold: f64) -> Grading {
    let loose = scores.cut((RAMP_RATES * requested).min(0.5 + requested / 2.0), scores.values());
    loose
        .filter(|&loose| loose < threshold)
        .map_or(Grading::Step, |loose| Grading::Ramp(vec![loose, 2.0 * threshold - loose]))
}
