//! A layout and a rule as format 1 stored them. Its digests and its certificates depend on these very bytes.

use serde::{Deserialize, Serialize};

use crate::{Error, Grading, Layout, Rule, TriggerBit};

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
            let TriggerBit { name, signal, against, threshold, share, .. } = bit.clone();
            let stored = (name, signal, against, threshold, share);
            (migrate_bit(stored.clone()) == *bit).then_some(stored)
        };
        let rule = match rule {
            Rule::Plurality { classes } => StoredRule::Plurality(*classes),
            Rule::Bits(bits) => StoredRule::Bits(bits.iter().map(stored).collect::<Option<_>>()?),
        };
        let shape = (layout.decision_bits(), layout.slots(), layout.copies());
        layout.is_of_format_1().then_some(Self { layout: shape, rule })
    }

    /// The layout and the rule.
    pub fn migrate(self) -> Result<(Layout, Rule), Error> {
        let rule = match self.rule {
            StoredRule::Plurality(classes) => Rule::Plurality { classes },
            StoredRule::Bits(bits) => Rule::Bits(bits.into_iter().map(migrate_bit).collect()),
        };
        Ok((Layout::new(self.layout.0, self.layout.1, self.layout.2)?, rule))
    }
}

fn migrate_bit((name, signal, against, threshold, share): StoredBit) -> TriggerBit {
    TriggerBit { signal, against, threshold, share, grading: Grading::Float, ..TriggerBit::of_output(&name, 0) }
}
