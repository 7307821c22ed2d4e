//! Trigger bits at a threshold or a rate.
//!
//! A rate sets two things. The full model's threshold passes that share of the background, and
//! events above it vote for the bit. The vote share then passes that share of the background through
//! the map, whose entries are coarser than the threshold.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use phaze_events::Source;
use phaze_map::{Rule, Scheme, TriggerBit, Votes};
use phaze_net::EarlyExit;

use super::{
    sample::{Codes, Logits, Sample},
    study::Study,
};
use crate::{
    Config, Progress,
    config::{BitConfig, Class},
    read_events,
};

/// A vote share that no entry reaches.
const NEVER: f64 = 2.0;

/// A bit, with the events that its rate is measured on.
pub(crate) struct WorkingPoint {
    pub bit: TriggerBit,
    /// The share of the background that it should pass.
    pub requested: Option<f64>,
    /// The labels of the background; any if `None`.
    labels: Option<Vec<usize>>,
    /// The background, if it is not among the build events.
    own: Option<(Sample, Codes)>,
}

fn resolve(classes: &[Class], names: &[String]) -> Result<Vec<usize>> {
    let index = |class: &Class| {
        let (found, text) = match class {
            Class::Index(index) => (Some(*index).filter(|&index| index < names.len()), index.to_string()),
            Class::Name(name) => {
                let similar = || names.iter().positions(|known| known.eq_ignore_ascii_case(name)).exactly_one().ok();
                (names.iter().position(|known| known == name).or_else(similar), format!("{name:?}"))
            }
        };
        found.with_context(|| format!("there is no class {text}; the classes are {names:?}, and `classes` names them"))
    };
    Ok(classes.iter().map(index).collect::<Result<Vec<_>>>()?.into_iter().unique().collect())
}

impl WorkingPoint {
    /// Resolves the bit's classes. It needs no early exit, so a wrong name is found before training.
    pub fn new(wanted: &BitConfig, config: &Config, classes: &[String], sample: &Sample) -> Result<Self> {
        let signal = resolve(&wanted.signal, classes)?;
        let others = || Ok((0..classes.len()).filter(|class| !signal.contains(class)).collect());
        let against: Vec<usize> = wanted.against.as_ref().map_or_else(others, |against| resolve(against, classes))?;
        ensure!(
            !against.is_empty() && against.iter().all(|class| !signal.contains(class)),
            "`against` needs classes that are not signal"
        );
        let labels = wanted.background.as_ref().map(|background| resolve(background, classes)).transpose()?;
        ensure!(
            labels.is_none() || sample.labels.is_some(),
            "`background` selects events by their labels; give --labels"
        );
        // A single logit is the log-odds of the second class against the first.
        let logits = |classes: Vec<usize>| {
            if sample.logits.width == 1 { classes.iter().filter(|&&c| c == 1).map(|_| 0).collect() } else { classes }
        };
        let threshold = wanted.threshold.map_or(0.0, |probability| (probability / (1.0 - probability)).ln());
        let bit = TriggerBit {
            name: wanted.name.clone(),
            signal: logits(signal),
            against: logits(against),
            threshold,
            share: 0.5,
            pooling: Default::default(),
        };
        Ok(Self { bit, requested: config.pass_fraction(wanted), labels, own: None })
    }

    /// Reads the bit's own background events, if it has any.
    pub fn load(
        &mut self,
        wanted: &BitConfig,
        config: &Config,
        study: &Study,
        early_exit: &EarlyExit,
        scheme: Scheme,
        progress: &dyn Progress,
    ) -> Result<()> {
        let Some(file) = &wanted.background_events else { return Ok(()) };
        let model = study
            .model
            .as_ref()
            .context("`background_events` needs a model; with --scores, use `background` and --labels")?;
        let Source { raw, columns, .. } = study.source.clone();
        let source = Source { raw, columns, weights: wanted.background_weights.clone(), ..Source::new([file]) };
        let loaded = read_events(&source, &model.features, progress)?;
        let (logits, codes) =
            (Logits::of_model(model, &loaded.events, progress), Codes::new(early_exit, scheme, &loaded.events));
        self.own = Some((Sample::new(loaded, logits, None, config), codes));
        Ok(())
    }

    /// The sample that holds the background.
    pub fn background<'a>(&'a self, sample: &'a Sample, codes: &'a Codes) -> (&'a Sample, &'a Codes) {
        self.own.as_ref().map_or((sample, codes), |(sample, codes)| (sample, codes))
    }

    /// Whether an event of that sample is background.
    pub fn is_background(&self, sample: &Sample, event: usize) -> bool {
        self.labels
            .as_ref()
            .zip(sample.labels.as_ref())
            .is_none_or(|(wanted, labels)| wanted.contains(&(labels[event] as usize)))
    }

    /// Sets the full model's threshold from the background that is not held out.
    pub fn fit_threshold(&mut self, sample: &Sample, codes: &Codes) -> Result<()> {
        let Some(requested) = self.requested else { return Ok(()) };
        let (sample, _) = self.background(sample, codes);
        let background = sample.fit().filter(|&event| self.is_background(sample, event));
        let scored: Vec<(f64, f64)> = background
            .map(|event| (self.bit.score(sample.logits.row(event), sample.logits.step), sample.weight(event)))
            .collect();
        let (events, needed) = (scored.len(), (1.0 / requested).ceil());
        let cut = cut(scored, requested, 0.0).filter(|_| events as f64 >= needed);
        self.bit.threshold = cut.with_context(|| {
            format!(
                "{events} background events cannot set this rate: that takes {needed}, and {} to know it to 10%",
                100.0 * needed
            )
        })?;
        Ok(())
    }

    /// Whether any entry can set the bit.
    pub fn can_fire(&self) -> bool {
        self.bit.share < NEVER
    }

    /// Sets the vote share of bit `index`, so that the map of `votes` passes the requested share of
    /// the background. With `all`, the held-out events count too.
    pub fn fit_share(&mut self, index: usize, votes: &Votes, sample: &Sample, codes: &Codes, all: bool) {
        let Some(requested) = self.requested else { return };
        let (sample, codes) = self.background(sample, codes);
        let mut weights = HashMap::new();
        for event in
            sample.fit().chain(sample.held().filter(|_| all)).filter(|&event| self.is_background(sample, event))
        {
            *weights.entry(codes.fingerprint(event)).or_insert(0.0) += sample.weight(event);
        }
        let pools = votes.pools(&codes.fingerprinter);
        let entries = pools.iter().filter(|(_, tally)| tally.votes[index] > 0);
        let shares: Vec<(f64, f64)> =
            entries.map(|(key, tally)| (tally.share(index), weights.remove(key).unwrap_or(0.0))).collect();
        let rest = weights.into_iter().sorted_by_key(|&(key, _)| key).map(|(_, weight)| weight).sum();
        self.bit.share = cut(shares, requested, rest).unwrap_or(NEVER);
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

/// The rule of these working points or, with none, of the highest logit.
pub(crate) fn rule(points: &[WorkingPoint], logits: usize) -> Rule {
    if points.is_empty() {
        Rule::highest_logit(logits)
    } else {
        Rule::Bits(points.iter().map(|point| point.bit.clone()).collect())
    }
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
