//! The scale of the background's passing share, for bits that have a score or a cut in each of several bins.

use itertools::Itertools;
use phaze_map::{Grading, LEVELS};

use crate::{cut::Spectrum, working_point::LEAST_PASSING};

/// A score of eight bits rises by this much each time that the passing share halves.
const LEVELS_PER_OCTAVE: f64 = 16.0;
/// The passing share at which votes start to grow.
const LOOSEST: f64 = 0.97;
/// The most halvings of that share which votes follow.
const OCTAVES: i32 = 18;
/// They grow on beyond the background, by these multiples of the width of an octave.
const BEYOND: [f64; 2] = [1.0, 4.0];

/// Votes that grow by an equal part each time that the passing share of the teacher's `scores` halves. They also
/// resolve both sides of each of the rising `thresholds`.
pub(crate) fn grading(scores: &Spectrum, thresholds: &[f64]) -> Grading {
    let octaves = (0..=OCTAVES).filter_map(|octave| scores.crossing(LOOSEST.min(0.5f64.powi(octave)), LEAST_PASSING));
    let knots = octaves.chain(thresholds.iter().copied());
    let mut knots = knots.sorted_by(f64::total_cmp).dedup().collect_vec();
    let (&[first, second, ..], &[.., previous, last]) = (&knots[..], &knots[..]) else { return Grading::Step };
    let octave = (last - previous).max((last - first) / knots.len() as f64 / 4.0);
    knots.extend(BEYOND.map(|octaves| last + octaves * octave));
    if thresholds.first() == Some(&first) {
        knots.insert(0, 2.0 * first - second);
    }
    Grading::Ramp(knots.into_iter().dedup().collect())
}

/// For each level of a score, the lowest of the falling `cuts` that at most `2^(-level / 16)` of the background's `shares`
/// reach. The levels that too few events would set divide the rest of the votes evenly.
pub(crate) fn levels(shares: &Spectrum, cuts: &[f64]) -> Vec<f64> {
    let level = |level: usize| {
        let fraction = (-(level as f64) / LEVELS_PER_OCTAVE).exp2();
        shares.crossing(fraction, LEAST_PASSING)?;
        let allowed = cuts.partition_point(|&cut| shares.weight_from(cut) <= fraction * shares.total());
        cuts[..allowed].last().copied()
    };
    let mut levels = [0.0].into_iter().chain((1..LEVELS).map_while(level)).collect_vec();
    // Negative weights can make a tighter cut pass more.
    levels.sort_by(f64::total_cmp);
    let (last, left) = (levels[levels.len() - 1], LEVELS - levels.len());
    levels.extend((1..=left).map(|step| last + (1.0 - last).max(0.0) * step as f64 / (left + 1) as f64));
    levels
}

#[cfg(test)]
mod tests {
    use super::{LEVELS, Spectrum, levels};

    #[test]
    fn a_level_never_falls_inside_an_entry() {
        // Three entries hold 76%, 20% and 4% of the events. Each event meets a slightly other share, without its own vote.
        let entries = [(0.2, 760), (0.5, 200), (0.8, 40)];
        let met =
            |(share, events): (f64, i32)| (0..events).map(move |at| (share + 1e-5 * f64::from(at - events / 2), 1.0));
        let levels = levels(&Spectrum::new(entries.into_iter().flat_map(met).collect()), &[0.9, 0.65, 0.35, 0.1]);
        let score = |share: f64| levels.partition_point(|&level| level <= share) - 1;
        // 16 log2(1 / 0.24) is 32.9, and 16 log2(1 / 0.04) is 74.3.
        assert_eq!([0.2, 0.5, 0.8, 1.0].map(score), [0, 32, 74, LEVELS - 1]);
    }
}
