//! The early exit of table neurons.
//!
//! A *ridge* adds a few shifted inputs, and nine bits of that sum address the ridge's own table in block RAM. The fields
//! of all tables are added, and a few bits of each sum are an axis of the code. The map is the last layer.

mod bank;
mod classifier;
mod fields;
mod grade;
mod guard;
mod ridge;
mod student;
pub(crate) mod terms;

use itertools::Itertools;
use phaze_net::{
    EarlyExit, Error, Role,
    graph::{Binary, Op, Reduction, Value},
};

use crate::{Job, inputs::Front, meter::Meter, part::Part, recipe::TableRecipe};
use classifier::Classifier;
pub(crate) use classifier::SUMS;
use guard::Guard;

/// The parts of such an early exit, which are trained one by one.
pub(crate) struct Tables<'a> {
    recipe: &'a TableRecipe,
    front: Front,
    trunk: usize,
}

impl<'a> Tables<'a> {
    pub fn new(job: &Job, recipe: &'a TableRecipe, front: &Front) -> Result<Self, Error> {
        let front = match recipe.input_bits {
            Some(bits) => front.clone().narrowed(job.events, bits)?,
            None => front.clone(),
        };
        Ok(Self { recipe, front, trunk: job.trunk.len() })
    }

    /// Trains a classifier for a code of at most so many bits.
    pub fn classifier(&self, job: &Job, limit: Option<u32>, meter: &Meter) -> Result<Classifier, crate::Error> {
        Classifier::train(job, self.recipe, &self.front, self.recipe.axis_bits(limit), meter)
    }

    /// Trains the guard, unless it is switched off.
    pub fn guard(&self, job: &Job, meter: &Meter) -> Result<Option<Guard>, Error> {
        (self.recipe.guard > 0).then(|| Guard::train(job, self.recipe, &self.front, meter)).transpose()
    }

    /// Puts the parts side by side. If the code has a bit to spare, the guard gets a second level.
    pub fn early_exit(
        &self,
        classifier: &Classifier,
        guard: Option<&Guard>,
        limit: Option<u32>,
    ) -> Result<EarlyExit, Error> {
        let mut builder = self.front.builder.clone();
        let (axes, mut names, addresses) = classifier.push_to(&mut builder, &self.front)?;
        let (mut values, mut roles) = (vec![axes], vec![Role::Axis; names.len()]);
        let windows = if classifier.bits() + 2 <= self.recipe.code_bits(limit) { 2 } else { 1 };
        let (own, alarms) = guard.map(|guard| guard.push_to(&mut builder, &self.front, windows)).transpose()?.unzip();
        let mut part = Part::new(&mut builder, "guard");
        // An address that has wrapped is never trusted: it raises the guard to its top level.
        let wrapped: Vec<Vec<Value>> =
            [addresses].iter().chain(&own).map(|bank| bank.push_wrapped(&mut part)).try_collect()?;
        let (wrapped, mut level) = (wrapped.concat(), None);
        for causes in alarms.map_or(vec![Vec::new()], |alarms| alarms.iter().map(|alarm| alarm.to_vec()).collect()) {
            if !(causes.is_empty() && wrapped.is_empty()) {
                let causes = part.join([&wrapped[..], &causes].concat(), &[])?;
                let alarm = part.push(Op::Reduce(Reduction::Or, causes, 0), &["alarm".into()])?;
                level = Some(level.map_or(Ok(alarm), |level| part.push(Op::Binary(Binary::Add, level, alarm), &[]))?);
            }
        }
        if let Some(level) = level {
            values.push(level);
            names.push("guard".into());
            roles.push(Role::Guard);
        }
        Part::new(&mut builder, "code").join(values, &names)?;
        Ok(EarlyExit { graph: builder.finish()?, trunk: self.trunk, roles })
    }
}
