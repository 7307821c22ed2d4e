//! Which student a job gets.
//!
//! Table neurons take half the time of ReLU neurons, but do not suit every task. Unless the settings or the slot decide,
//! both are trained, and the tables are taken if they do no worse on training events that neither has seen. A student
//! that pools over objects is slower still, so it is taken unasked only if it does better than those.

use phaze_map::{Fingerprinter, Grading, Rule, Scheme, TriggerBit, Votes};
use phaze_net::{EarlyExit, Role};
use phaze_points::default_rule;

use crate::{
    Error, Job, MIN_EVENTS,
    inputs::Front,
    meter::Meter,
    objects::Pooling,
    recipe::{Recipe, ReluRecipe, TableRecipe, may_pool},
    relu,
    tables::Tables,
};

/// The share of the miss budget that the tables' code may take, beside the guard.
const CODE_SHARE: f64 = 0.4;
/// The most training events that are set aside to compare the two students.
const JUDGES: usize = 12_000;

impl Job<'_> {
    /// Trains the early exit. `progress` is told the share of the work that is done. The result does
    /// not depend on the number of threads.
    pub fn train(&self, progress: &(dyn Fn(f64) + Sync)) -> Result<EarlyExit, Error> {
        Ok(self.train_each(&[self.config.early_exit.code_bits], progress)?.swap_remove(0))
    }

    /// Gives an early exit for each of these `limits` on the code's width. They share what does not depend on it.
    pub fn train_each(&self, limits: &[Option<u32>], progress: &(dyn Fn(f64) + Sync)) -> Result<Vec<EarlyExit>, Error> {
        if self.events.len() < MIN_EVENTS {
            return Err(Error::TooFewEvents(self.events.len()));
        }
        let (flat, front) = (Recipe::new(self, None)?, Front::new(self.features, self.trunk)?);
        let settings = &self.config.early_exit;
        let is_asked = settings.collections.is_some() || settings.object_tables.is_some();
        let Some(pooling) = Pooling::new(self)?.filter(|_| is_asked || may_pool(self)) else {
            return self.follow(&flat, &front, limits, &Meter::new(flat.steps(limits.len()), progress));
        };
        let recipe = Recipe::new(self, Some(&pooling))?;
        let steps = pooling.steps + recipe.steps(limits.len()) + if is_asked { 0 } else { flat.steps(limits.len()) };
        let meter = Meter::new(steps, progress);
        let pooled = |job: &Job| job.follow(&recipe, &pooling.train(job, &meter)?, limits, &meter);
        if is_asked {
            return pooled(self);
        }
        // The order of the objects may mean something, or the rows may be those of an image.
        let (pooled, flat) = self
            .with_first(self.known(), |job| rayon::join(|| pooled(job), || job.follow(&flat, &front, limits, &meter)));
        let better = |(pooled, flat): (EarlyExit, EarlyExit)| {
            Ok(if self.judge(&flat)?.matches(&self.judge(&pooled)?) { flat } else { pooled })
        };
        pooled?.into_iter().zip(flat?).map(better).collect()
    }

    /// Trains the students of a `recipe` on the outputs of `front`.
    fn follow(
        &self,
        recipe: &Recipe,
        front: &Front,
        limits: &[Option<u32>],
        meter: &Meter,
    ) -> Result<Vec<EarlyExit>, Error> {
        Ok(match recipe {
            Recipe::Relu(recipe) => relu::train(self, recipe, front, limits, meter)?,
            Recipe::Tables(recipe) => {
                let tables = Tables::new(self, recipe, front)?;
                let classifiers = || limits.iter().map(|&limit| tables.classifier(self, limit, meter)).collect();
                let (classifiers, guard): (Vec<_>, _) = rayon::join(classifiers, || tables.guard(self, meter));
                let guard = guard?;
                let join = |(classifier, &limit)| Ok(tables.early_exit(&classifier?, guard.as_ref(), limit)?);
                classifiers.into_iter().zip(limits).map(join).collect::<Result<_, Error>>()?
            }
            Recipe::Better(tables, relu) => self.contest(tables, relu, front, limits, meter)?,
        })
    }

    /// The events that two rivals train on. The rest judge them.
    fn known(&self) -> usize {
        self.events.len() - (self.events.len() / 6).min(JUDGES)
    }

    /// The PHAZE paper's early exit, with no training: the trunk's own activations, at `bits` each.
    pub fn unadapted(&self, bits: u32) -> Result<EarlyExit, Error> {
        let front = Front::new(self.features, self.trunk)?.narrowed(self.events, bits)?;
        Ok(EarlyExit {
            roles: vec![Role::Exact; front.names.len()],
            graph: front.builder.finish()?,
            trunk: self.trunk.len(),
        })
    }

    fn contest(
        &self,
        tables: &TableRecipe,
        relu: &ReluRecipe,
        front: &Front,
        limits: &[Option<u32>],
        meter: &Meter,
    ) -> Result<Vec<EarlyExit>, Error> {
        let known = self.known();
        let (tables, unguarded) = (Tables::new(self, tables, front)?, relu.as_rival());
        let (classifiers, rivals) = self.with_first(known, |job| {
            let classifiers =
                || limits.iter().map(|&limit| tables.classifier(job, limit, meter)).collect::<Result<Vec<_>, _>>();
            rayon::join(classifiers, || relu::train(job, &unguarded, front, limits, meter))
        });
        let (classifiers, mut wins) = (classifiers?, Vec::new());
        for ((classifier, rival), &limit) in classifiers.iter().zip(rivals?).zip(limits) {
            let (own, rival) = (self.judge(&tables.early_exit(classifier, None, limit)?)?, self.judge(&rival)?);
            let allowed = CODE_SHARE * self.config.miss_rate * (self.events.len() - known) as f64;
            wins.push(own.matches(&rival) && own.misses <= rival.misses.max(allowed.ceil() as usize) + 1);
        }
        let guard = if wins.contains(&true) { tables.guard(self, meter)? } else { None };
        let relus = if wins.contains(&false) { relu::train(self, relu, front, limits, meter)? } else { Vec::new() };
        let winner = |index: usize| match wins[index] {
            true => Ok(tables.early_exit(&classifiers[index], guard.as_ref(), limits[index])?),
            false => Ok(relus[index].clone()),
        };
        (0..limits.len()).map(winner).collect()
    }

    /// The rule that two early exits are compared under. A score has no cut of its own, so its top 1% stands in.
    fn rule(&self) -> Rule {
        if !self.bits.is_empty() {
            // The vote shares are not fitted yet, so a plain majority decides.
            return Rule::Bits(
                self.bits.iter().map(|bit| TriggerBit { share: 0.5, grading: Grading::Step, ..bit.clone() }).collect(),
            );
        }
        default_rule(self.meaning, self.width(), self.classes).unwrap_or_else(|| {
            let mut scores = self.outputs.to_vec();
            let cut = *scores.select_nth_unstable(self.outputs.len() * 99 / 100).1;
            Rule::Bits(vec![TriggerBit { threshold: cut as f64 * self.step, ..TriggerBit::of_output("top", 0) }])
        })
    }

    /// How the map that the known events fill answers the others.
    fn judge(&self, early_exit: &EarlyExit) -> Result<Faults, Error> {
        let (rule, fingerprinter) = (self.rule(), Fingerprinter::new(early_exit, Scheme::Rabin));
        let codes = early_exit.graph.evaluator().evaluate(self.events.values());
        let decisions = self.rows().map(|outputs| rule.decide(outputs, self.step));
        let (mut events, mut votes) = (codes.chunks(early_exit.roles.len()).zip(decisions), Votes::new(&rule));
        for (code, decision) in events.by_ref().take(self.known()) {
            votes.add(fingerprinter.fingerprint(code), code, decision)?;
        }
        let (entries, mut faults) = (votes.entries(&rule, &fingerprinter), Faults::default());
        for (code, decision) in events {
            let answer = entries.get(&fingerprinter.fingerprint(code));
            faults.misses += usize::from(answer.is_none());
            faults.wrong += usize::from(answer != Some(&decision));
        }
        Ok(faults)
    }
}

#[derive(Default)]
struct Faults {
    /// The events that do not get the full model's decision, misses included.
    wrong: usize,
    misses: usize,
}

impl Faults {
    /// Whether these are no more than those of a slower `rival`. A third of the counts' standard error is a tie.
    fn matches(&self, rival: &Self) -> bool {
        self.wrong <= rival.wrong + rival.wrong.isqrt() / 3
    }
}
