//! Finds the cut that passes a share of some weighted values.

use itertools::Itertools;

/// Values from the highest down, each with the weight of all up to it.
pub(crate) struct Spectrum(Vec<(f64, f64)>);

impl Spectrum {
    /// From (value, weight) pairs in any order.
    pub fn new(mut values: Vec<(f64, f64)>) -> Self {
        let mut passed = 0.0;
        values.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, weight) in &mut values {
            passed += *weight;
            *weight = passed;
        }
        Self(values)
    }

    /// The values of all these `parts`.
    pub fn joined(parts: Vec<Self>) -> Self {
        let weighed = |Self(values): Self| {
            values
                .into_iter()
                .scan(0.0, |before, (value, passed)| Some((value, passed - std::mem::replace(before, passed))))
        };
        Self::new(parts.into_iter().flat_map(weighed).collect())
    }

    /// The weight of all values.
    pub fn total(&self) -> f64 {
        self.weight_from(f64::NEG_INFINITY)
    }

    /// The weight of those that are at least `cut`.
    pub fn weight_from(&self, cut: f64) -> f64 {
        self.0[..self.events_from(cut)].last().map_or(0.0, |&(_, passed)| passed)
    }

    /// The highest value from which more than `fraction` of all weight passes, if at least so `few` come before it.
    pub fn crossing(&self, fraction: f64, few: usize) -> Option<f64> {
        let wanted = fraction * self.total();
        let place = self.0.partition_point(|&(_, passed)| passed <= wanted);
        self.0.get(place).filter(|_| place >= few).map(|&(value, _)| value)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Each different value, from the highest down.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|&(value, _)| value).dedup()
    }

    /// How many values are at least `cut`.
    pub fn events_from(&self, cut: f64) -> usize {
        self.0.partition_point(|&(value, _)| value >= cut)
    }

    /// Of the falling `candidates`, the cut that passes nearest to `fraction` of all weight. Of equally good ones,
    /// the middle one wins.
    pub fn cut(&self, fraction: f64, candidates: impl Iterator<Item = f64>) -> Option<f64> {
        let (wanted, mut passing) = (fraction * self.0.last()?.1, 0);
        let errors = candidates.map(|cut| {
            passing += self.0[passing..].iter().take_while(|&&(value, _)| value >= cut).count();
            (cut, (self.0[..passing].last().map_or(0.0, |&(_, passed)| passed) - wanted).abs())
        });
        let best = errors.min_set_by(|a, b| a.1.total_cmp(&b.1));
        best.get(best.len() / 2).map(|&(cut, _)| cut)
    }
}

#[cfg(test)]
mod tests {
    use super::Spectrum;

    #[test]
    fn a_cut_passes_the_nearest_share_and_never_splits_equal_values() {
        let values =
            Spectrum::joined([vec![(0.1, 6.0), (0.5, 1.0)], vec![(0.9, 1.0), (0.5, 2.0)]].map(Spectrum::new).into());
        assert_eq!([0.1, 0.2, 0.3].map(|share| values.cut(share, values.values())), [Some(0.9), Some(0.9), Some(0.5)]);
        assert_eq!(values.cut(0.1, [0.95, 0.85, 0.7, 0.55, 0.3].into_iter()), Some(0.7));
        assert_eq!(values.events_from(0.5), 3);
        assert_eq!([0.05, 0.3].map(|share| values.crossing(share, 1)), [None, Some(0.5)]);
    }
}
