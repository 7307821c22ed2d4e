//! Efficiency against rate, as a cut on a score is lowered.

use itertools::Itertools;

/// The points that a curve has in each power of ten.
const POINTS_PER_DECADE: f64 = 32.0;

/// Cuts on a score from the tightest down, each with the share of the background that reaches it.
pub(crate) struct Cuts(Vec<(f64, f64)>);

impl Cuts {
    /// From each background event's score and weight. No cut parts equal scores.
    pub fn new(background: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut events = background.collect_vec();
        events.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let total: f64 = events.iter().map(|event| event.1).sum();
        let cuts = events.chunk_by(|a, b| a.0 == b.0).scan(0.0, |passed, equal| {
            *passed += equal.iter().map(|event| event.1).sum::<f64>();
            Some((equal[0].0, *passed / total))
        });
        let place = |cut: &(f64, f64)| (cut.1.log10() * POINTS_PER_DECADE).ceil();
        let visible = cuts.filter(|cut| cut.1 > 0.0 && cut.1.is_finite());
        Self(visible.coalesce(|a, b| if place(&a) == place(&b) { Ok(b) } else { Err((a, b)) }).collect())
    }

    /// The shares of the background and of `signal`, given as scores and weights, that reach each cut.
    pub fn curve(&self, signal: impl Iterator<Item = (f64, f64)>) -> Vec<[f64; 2]> {
        let mut between = vec![0.0; self.0.len() + 1];
        signal.for_each(|(score, weight)| between[self.0.partition_point(|cut| cut.0 > score)] += weight);
        let total: f64 = between.iter().sum();
        let points = self.0.iter().zip(between).scan(0.0, |passed, (cut, weight)| {
            *passed += weight;
            Some([cut.1, *passed / total])
        });
        points.filter(|point| point[1].is_finite()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Cuts;

    #[test]
    fn a_curve_weighs_its_events_and_never_parts_equal_scores() {
        let cuts = Cuts::new([(1.0, 6.0), (3.0, 1.0), (2.0, 1.0), (2.0, 2.0)].into_iter());
        let signal = [(4.0, 1.0), (2.0, 2.0), (0.0, 1.0)];
        assert_eq!(cuts.curve(signal.into_iter()), [[0.1, 0.25], [0.4, 0.75], [1.0, 0.75]]);
        assert!(cuts.curve([].into_iter()).is_empty());
    }
}
