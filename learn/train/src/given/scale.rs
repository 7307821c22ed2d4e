//! The levels of a reading. Their edges are evenly spaced in its rank among the events, so its units and its tails play
//! no part, each level has events to vote in it, and every decade of rate gets as many.

use itertools::{Itertools, izip};
use phaze_map::TriggerBit;
use phaze_net::{
    Error, Range,
    graph::{Binary, Op, Reduction, Value},
};

use crate::{part::Part, teacher::LEAST_RANK};

/// The events beyond the outermost edge of a tail.
const OUTERMOST: f64 = 4.0;
/// One edge in so many lies near a trigger bit's cut: within this distance in rank.
const NEAR_CUTS: (usize, f64) = (3, 0.5);

/// Where a reading needs its levels.
pub(super) struct Shape {
    /// Whether its lowest values must be told apart as well as its highest.
    pub has_low_tail: bool,
    pub cuts: Vec<Cut>,
}

/// The events that a trigger bit passes.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    /// So many with the highest readings.
    Highest(usize),
    Lowest(usize),
    /// Of those that this class wins, so many with the highest readings.
    Winning(usize, usize),
}

impl Cut {
    /// That of a `bit` on an output of its own. One without a signal selects the output's low end.
    pub fn of(bit: &TriggerBit, passing: usize) -> Self {
        if bit.signal.is_empty() { Self::Lowest(passing) } else { Self::Highest(passing) }
    }

    /// How many `values` lie below it.
    fn below(self, values: &[i64], winners: &[i64]) -> usize {
        match self {
            Self::Highest(passing) => values.len() - passing,
            Self::Lowest(passing) => passing,
            Self::Winning(class, passing) => {
                let own = izip!(values, winners).filter(|own| *own.1 == class as i64).map(|own| own.0);
                let last = own.k_largest(passing).last();
                values.iter().filter(|&value| last.is_none_or(|last| value < last)).count()
            }
        }
    }
}

/// The least value of each level but the first, in rising order.
pub(super) struct Scale(Vec<i64>);

impl Scale {
    /// At most `bits` of levels for these `values` of the events, which have these `winners`. None if that leaves one.
    pub fn new(values: &[i64], shape: &Shape, winners: &[i64], bits: u32) -> Option<Self> {
        let (sorted, count) = (values.iter().copied().sorted_unstable().collect_vec(), (1usize << bits) - 1);
        let mut edges = sorted.iter().copied().dedup().skip(1).take(count + 1).collect_vec();
        if edges.len() > count {
            let (events, seen) = (sorted.len() as f64, Range::new(sorted[0] + 1, sorted[sorted.len() - 1]));
            let at = |rank: f64| sorted[((events / (1.0 + (-rank).exp())) as usize).min(sorted.len() - 1)];
            // So many edges between two ranks. Each may move a little, to a number that is cheap to compare with.
            let spread = |count: usize, low: f64, high: f64| {
                let step = (high - low) / count as f64;
                let middles = (0..count).map(move |index| low + step * (index as f64 + 0.5));
                middles.map(move |rank| seen.clamp_value(roundest(at(rank - step / 4.0), at(rank + step / 4.0))))
            };
            // A logit changes its mind at zero.
            edges = [0].into_iter().filter(|&zero| seen.contains(zero)).take(count).collect();
            for cut in &shape.cuts {
                let below = cut.below(values, winners) as f64;
                let rank = ((below + 0.5) / (events - below + 0.5)).ln();
                let own = count.div_ceil(NEAR_CUTS.0 * shape.cuts.len()).min(count - edges.len());
                edges.extend(spread(own, rank - NEAR_CUTS.1, rank + NEAR_CUTS.1));
            }
            let top = (events / OUTERMOST).ln();
            edges.extend(spread(count - edges.len(), if shape.has_low_tail { -top } else { LEAST_RANK.into() }, top));
        }
        (!edges.is_empty()).then(|| Self(edges.into_iter().sorted_unstable().dedup().collect()))
    }

    pub fn level(&self, value: i64) -> i64 {
        self.0.partition_point(|&edge| edge <= value) as i64
    }

    pub fn range(&self) -> Range {
        Range::of_bits(Range::new(0, self.0.len() as i64).bits(), false)
    }

    /// Adds the nodes that give the level of `value`. All edges are compared at once, and the highest that is reached
    /// gives its number.
    pub fn push_to(&self, part: &mut Part, value: Value, name: &str) -> Result<Value, Error> {
        let (edges, zero) = (part.constant(self.0.clone())?, part.constant(vec![0])?);
        let reached = part.push(Op::Binary(Binary::AtLeast, value, edges), &[])?;
        let padded = part.join(vec![reached, zero], &[])?;
        let passed = part.slice(padded, (1..=self.0.len()).collect())?;
        let numbers = part.constant((1..=self.0.len() as i64).collect())?;
        let numbers = part.push(Op::Select(reached, numbers, zero), &[])?;
        let highest = part.push(Op::Select(passed, zero, numbers), &[])?;
        part.push(Op::Reduce(Reduction::Or, highest, 0), &[name.into()])
    }
}

/// The number from `low` to `high` that ends in the most zero bits.
fn roundest(low: i64, high: i64) -> i64 {
    (0..63).rev().map(|bits| high >> bits << bits).find(|&round| round >= low).expect("`high` itself is one")
}

#[cfg(test)]
mod tests {
    use phaze_net::graph::Builder;

    use super::*;

    #[test]
    fn the_nodes_give_the_levels_and_every_decade_of_a_heavy_tail_has_several() {
        let values = (1..=50_000).map(|rank| (1 << 26) / rank - 2000).collect_vec();
        let shape = Shape { has_low_tail: false, cuts: vec![Cut::Highest(500)] };
        let scale = Scale::new(&values, &shape, &[], 6).unwrap();
        let mut builder = Builder::new(vec![Range::of_bits(32, true)]).unwrap();
        scale.push_to(&mut Part::new(&mut builder, "code"), Value::INPUT, "level").unwrap();
        let graph = builder.finish().unwrap();
        assert_eq!(graph.outputs(), [scale.range()]);
        for value in scale.0.iter().flat_map(|edge| [edge - 1, *edge]).chain([i32::MIN, i32::MAX].map(i64::from)) {
            assert_eq!(graph.evaluate(&[value as i32]), [scale.level(value)]);
        }
        let passing = scale.0.iter().map(|edge| values.iter().filter(|&value| value >= edge).count()).collect_vec();
        let within = |low: usize, high: usize| passing.iter().filter(|count| (low..high).contains(count)).count();
        assert!(within(10, 100) >= 4 && within(2000, 20_000) >= 4 && within(400, 625) >= 8, "{passing:?}");
        assert!(scale.0.contains(&0));
    }
}
