//! Makes a program shorter, and changes none of its outputs.

use super::{Formula, Program, StepId};

impl Program {
    /// Writes each sum that only one other sum of its stage reads into that one, so that one tree adds both.
    pub(super) fn merge_sums(mut self) -> Self {
        let reads = self.reads();
        for index in 0..self.steps.len() {
            let (earlier, [step, ..]) = self.steps.split_at_mut(index) else { unreachable!("the index is a step's") };
            let Formula::Sum { terms, constant } = &mut step.formula else { continue };
            for (id, weight) in std::mem::take(terms) {
                let alone = reads[id.0] == 1 && earlier[id.0].stage == step.stage;
                match &mut earlier[id.0].formula {
                    Formula::Sum { terms: inner, constant: bias } if alone => {
                        terms.extend(std::mem::take(inner).into_iter().map(|(id, factor)| (id, factor * weight)));
                        *constant += *bias * i128::from(weight);
                    }
                    _ => terms.push((id, weight)),
                }
            }
        }
        self
    }

    /// Removes the steps that no output needs. The inputs stay.
    pub(super) fn prune(mut self) -> Self {
        let mut needed = vec![false; self.steps.len()];
        self.outputs.iter().for_each(|id| needed[id.0] = true);
        for (index, step) in self.steps.iter().enumerate().rev() {
            needed[index] |= matches!(step.formula, Formula::Input(_));
            if needed[index] {
                step.formula.operands().into_iter().for_each(|id| needed[id.0] = true);
            }
        }
        let mut places = Vec::new();
        for (mut step, needed) in std::mem::take(&mut self.steps).into_iter().zip(needed) {
            places.push(StepId(self.steps.len()));
            if needed {
                step.formula.operands_mut().into_iter().for_each(|id| *id = places[id.0]);
                self.steps.push(step);
            }
        }
        self.outputs.iter_mut().for_each(|id| *id = places[id.0]);
        self
    }
}
