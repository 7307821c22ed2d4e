//! The compact code of a ReLU student.
//!
//! For classes it names the winner, since its bits then lie exactly on the decision boundaries. A confidence level and
//! comparisons among the losers give working points something to cut on. Labels and scores get a level each.

use itertools::Itertools;
use phaze_net::{
    Error, Range,
    graph::{Binary, Op, Reduction, Scale, Value},
};

use crate::part::{Part, shifted};

/// `(logit + offset) >> shift`, clamped between zero and `top`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Level {
    pub top: i64,
    pub shift: u32,
    pub offset: i64,
}

impl Level {
    fn of(self, logit: i64) -> i64 {
        ((logit + self.offset) >> self.shift).clamp(0, self.top)
    }

    pub fn scale(self) -> Scale {
        shifted(self.shift as i32, Range::new(0, self.top))
    }
}

/// The classifier's part of the code.
#[derive(Clone, Debug)]
pub(super) enum Code {
    /// The winning class, these comparisons, and the bitwise OR of all classes' levels. Mostly only the winner's is
    /// above zero, and an OR is far faster than a sum.
    Winner(Level, Vec<(usize, usize)>),
    /// The level of every logit.
    Levels(Level),
}

impl Code {
    /// What the nodes expect to have been added to every logit.
    pub fn offset(&self) -> i64 {
        let (Self::Winner(level, _) | Self::Levels(level)) = self;
        level.offset
    }

    /// Adds the nodes that read the `logits`, which have these `names`. Returns the code's tensors, and its names.
    pub fn push_to(
        &self,
        part: &mut Part,
        logits: Value,
        names: &[String],
    ) -> Result<(Vec<Value>, Vec<String>), Error> {
        let levels = names.iter().map(|name| format!("{name}_level")).collect_vec();
        let (level, pairs) = match self {
            Self::Levels(level) => return Ok((vec![part.scale(logits, vec![level.scale()], &levels)?], levels)),
            Self::Winner(level, pairs) => (level, pairs),
        };
        let mut columns = vec!["winner".to_owned()];
        let mut values = vec![part.push(Op::Reduce(Reduction::ArgMax, logits, 0), &columns)?];
        if !pairs.is_empty() {
            let (firsts, seconds) = pairs.iter().copied().unzip();
            let (firsts, seconds) = (part.slice(logits, firsts)?, part.slice(logits, seconds)?);
            columns.extend(pairs.iter().map(|&(first, second)| format!("{}_over_{}", names[first], names[second])));
            values.push(part.push(Op::Binary(Binary::AtLeast, firsts, seconds), &columns[1..])?);
        }
        if level.top > 0 {
            let levels = part.scale(logits, vec![level.scale()], &levels)?;
            columns.push("confidence".into());
            values.push(part.push(Op::Reduce(Reduction::Or, levels, 0), &columns[columns.len() - 1..])?);
        }
        Ok((values, columns))
    }

    /// A number that two events share exactly if they share the code, of which there are at most 64 bits.
    pub fn key(&self, logits: &[i64]) -> u64 {
        match self {
            Self::Levels(level) => {
                logits.iter().fold(0, |key, &logit| key * (level.top as u64 + 1) + level.of(logit) as u64)
            }
            Self::Winner(level, pairs) => {
                let confidence = logits.iter().fold(0, |confidence, &logit| confidence | level.of(logit));
                let winner = logits.iter().position_min_by_key(|&&logit| -logit).unwrap_or(0) as i64;
                let start = (winner * (level.top + 1) + confidence) as u64;
                pairs.iter().fold(start, |key, &(a, b)| (key << 1) | u64::from(logits[a] >= logits[b]))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use phaze_net::{graph::Builder, random};

    use super::*;
    use crate::part::numbered;

    #[test]
    fn the_nodes_tell_events_apart_exactly_as_the_search_does() {
        let inputs = [Range::new(-150, 80); 4];
        let level = |top| Level { top, shift: 2, offset: 0 };
        let winners = [0, 1, 15].map(|top| Code::Winner(level(top), vec![(1, 3)]));
        for code in winners.into_iter().chain([Code::Levels(level(2))]) {
            let mut builder = Builder::new(inputs.to_vec()).unwrap();
            let mut part = Part::new(&mut builder, "code");
            let (values, names) = code.push_to(&mut part, Value::INPUT, &numbered("class", 4)).unwrap();
            part.join(values, &names).unwrap();
            let (graph, events) = (builder.finish().unwrap(), random::events(&mut random::seeded(1), &inputs, 5000));
            let key = |event: &[i32]| code.key(&event.iter().map(|&logit| logit.into()).collect_vec());
            let seen = events.rows().map(|event| (key(event), graph.evaluate(event))).unique().collect_vec();
            assert!(seen.len() > 4);
            assert!(seen.iter().map(|(key, _)| key).all_unique() && seen.iter().map(|(_, code)| code).all_unique());
        }
    }
}
