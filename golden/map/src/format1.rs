//! A layout and a rule as format 1 stored them. Its digests and its certificates depend on these very bytes.

use serde::{Deserialize, Serialize};

use crate::{Error, Grading, Layout, Pooling, Rule, Scheme, TriggerBit};

/// A Goldilocks layout, and a rule that pools classes by a softmax and votes in floating point.
#[derive(Serialize, Deserialize)]
pub struct Format1 {
    layout: (u32, usize, usize),
    rule: StoredRule,
}

#[derive(Serialize, Deserialize)]
enum StoredRule {
    Plurality(usize),
    /// Each bit's name, signal, other classes, threshold and share.
    Bits(Vec<StoredBit>),
}

type StoredBit = (String, Vec<usize>, Vec<usize>, f64, f64);

impl Format1 {
    /// `layout` and `rule`, if format 1 can hold them.
    pub fn of(layout: Layout, rule: &Rule) -> Option<Self> {
        let stored = |bit: &TriggerBit| {
            let TriggerBit { name, signal, against, threshold, share, pooling, grading } = bit.clone();
            (pooling == Pooling::default() && grading == Grading::Float)
                .then_some((name, signal, against, threshold, share))
        };
        let rule = match rule {
            Rule::Plurality { classes } => StoredRule::Plurality(*classes),
            Rule::Bits(bits) => StoredRule::Bits(bits.iter().map(stored).collect::<Option<_>>()?),
        };
        let shape = (layout.decision_bits(), layout.slots(), layout.copies());
        (layout.scheme() == Scheme::Goldilocks).then_some(Self { layout: shape, rule })
    }

    /// The layout and the rule.
    pub fn migrate(self) -> Result<(Layout, Rule), Error> {
        let bit = |(name, signal, against, threshold, share): StoredBit| TriggerBit {
            name,
            signal,
            against,
            threshold,
            share,
            pooling: Pooling::default(),
            grading: Grading::Float,
        };
        let rule = match self.rule {
            StoredRule::Plurality(classes) => Rule::Plurality { classes },
            StoredRule::Bits(bits) => Rule::Bits(bits.into_iter().map(bit).collect()),
        };
        Ok((Layout::new(self.layout.0, self.layout.1, self.layout.2)?, rule))
    }
}
