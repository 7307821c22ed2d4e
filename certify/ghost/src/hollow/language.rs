//! Witness editing for a language model: the proof of a hollow transformer from a run of the inner one.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use phaze_net::graph::Value;
use phaze_transformer::{Generated, Outline, Part, Site, Transformer};

use super::Plan;

/// An outer transformer to commit to, whose integer form makes the inner one's choices.
pub struct HollowedTransformer {
    /// The float model.
    pub outer: Transformer,
    /// The steps at which its integers are copies of the inner model's.
    pub outline: Outline,
    plan: Plan,
}

impl HollowedTransformer {
    /// Enlarges `inner`, whose integer form has `outline`, by a `plan` without disguises.
    pub fn new(inner: &Transformer, outline: &Outline, plan: &Plan) -> Result<Self> {
        plan.check_plain()?;
        let outer = super::transformer(inner.clone(), plan)?;
        let (blocks, mut edited) = (outline.shape.blocks, Outline { shape: outer.shape(), ..outline.clone() });
        ensure!(
            plan.width.is_power_of_two() && edited.excess_bits() == outline.excess_bits(),
            "{} copies of this stream would be rounded differently; expected 2, 4 or 8, within a width of 1,024",
            plan.width
        );
        // A ghost block looks like the last real one, and leaves the stream at the step that that gave it.
        let stream = outline.values.get(&Site::Block(blocks - 1, Part::After));
        for (steps, stream) in [(&mut edited.weights, None), (&mut edited.values, stream)] {
            for (site, step) in steps.clone() {
                if let Site::Block(block, part) = site
                    && block + 1 == blocks
                {
                    let step = *stream.filter(|_| site.is_stream()).unwrap_or(&step);
                    steps.extend((blocks..edited.shape.blocks).map(|ghost| (Site::Block(ghost, part), step)));
                }
            }
        }
        // Whatever widening divides by the number of copies keeps its integers, at a finer step.
        let finer = |steps: &mut BTreeMap<Site, i8>, site| {
            steps.entry(site).and_modify(|step| *step -= plan.width.ilog2() as i8);
        };
        if inner.decoder.is_some() {
            finer(&mut edited.weights, Site::Logits);
        } else {
            finer(&mut edited.weights, Site::Last);
            finer(&mut edited.values, Site::Last);
        }
        Ok(Self { outer, outline: edited, plan: plan.clone() })
    }

    /// The values of the outer graph's `products` with weights, as a prover takes them: a list for each of its `nodes`,
    /// which is empty for the others. They are copied from the inner model's `run`.
    pub fn sums(&self, run: &Generated, products: &[(Site, Value)], nodes: usize) -> Vec<Vec<i64>> {
        let (inner, copies) = (BTreeMap::from_iter(run.products.iter().copied()), self.plan.width);
        let mut sums = vec![Vec::new(); nodes];
        for &(site, value) in products {
            let (units, sums) = (self.outline.units(site), &mut sums[value.0]);
            let Some(own) = inner.get(&site) else {
                sums.resize(run.event.len() * units, 0);
                continue;
            };
            if site == Site::Logits {
                sums.extend(run.trace[own.0].iter().map(|logit| logit * copies as i64));
                continue;
            }
            for row in run.trace[own.0].chunks(run.graph.tensor(*own).ranges.len()) {
                let padded = row.iter().copied().chain(std::iter::repeat(0)).take(units / copies);
                sums.extend(padded.cycle().take(units));
            }
        }
        sums
    }
}
