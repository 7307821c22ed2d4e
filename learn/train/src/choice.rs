//! Which student a job gets.
//!
//! Table neurons take half the time of ReLU neurons, but do not suit every task. Unless the settings or the slot decide,
//! both are trained, and the tables are taken if they do no worse on training events that neither has seen. A student
//! that pools over objects is slower still, so it is taken unasked only if it does better than those.

use phaze_map::{Fingerprinter, Grading, MAX_DECISION_BITS, MAX_DIRECT_BITS, Rule, Scheme, TriggerBit, Votes};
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
/// Tables that get more than this share of those wrong are tried at twice their size, which is taken if it leaves less
/// than this share of their faults.
const HARD: f64 = 0.05;
const WORTHWHILE: f64 = 0.96;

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
        let (settings, front) = (&self.config.early_exit, Front::new(self.features, self.trunk)?);
        let is_asked = settings.collections.is_some() || settings.object_tables.is_some();
        let pooling = Pooling::new(self)?.filter(|pooling| is_asked || may_pool(self, pooling));
        let pooled = pooling.as_ref().map(|pooling| Recipe::new(self, Some(pooling)).map(|recipe| (pooling, recipe)));
        let flat = (pooled.is_none() || !is_asked).then(|| Recipe::new(self, None));
        // The two kinds have different numbers of layers, so a setting such as `guard` may suit only one.
        let (pooled, flat) = match (pooled, flat) {
            (Some(Ok(pooled)), Some(Err(_))) => (Some(pooled), None),
            (Some(Err(_)), Some(Ok(flat))) => (None, Some(flat)),
            (pooled, flat) => (pooled.transpose()?, flat.transpose()?),
        };
        let steps = pooled.iter().map(|(pooling, recipe)| pooling.steps + recipe.steps(limits.len()));
        let meter = Meter::new(steps.chain(flat.iter().map(|flat| flat.steps(limits.len()))).sum(), progress);
        let with_pooling = |job: &Job, (pooling, recipe): &(&Pooling, Recipe)| {
            job.follow(recipe, &pooling.train(job, &meter)?, limits, &meter)
        };
        let without = |job: &Job, recipe: &Recipe| job.follow(recipe, &front, limits, &meter);
        let (pooled, flat) = match (&pooled, &flat) {
            (Some(pooled), Some(flat)) => (pooled, flat),
            (Some(pooled), None) => return with_pooling(self, pooled),
            (None, flat) => return without(self, flat.as_ref().expect("there is one recipe or the other")),
        };
        // The order of the objects may mean something, or the rows may be those of an image.
        let (own, rivals) =
            self.with_first(self.known(), |job| rayon::join(|| with_pooling(job, pooled), || without(job, flat)));
        let (own, mut wins) = (own?, Vec::new());
        for (own, rival) in own.iter().zip(rivals?) {
            wins.push(!self.judge(&rival)?.matches(&self.judge(own)?));
        }
        let others = if wins.contains(&false) { without(self, flat)? } else { Vec::new() };
        Ok((0..limits.len()).map(|index| if wins[index] { &own } else { &others }[index].clone()).collect())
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
        recipe: &TableRecipe,
        relu: &ReluRecipe,
        front: &Front,
        limits: &[Option<u32>],
        meter: &Meter,
    ) -> Result<Vec<EarlyExit>, Error> {
        let known = self.known();
        let (tables, unguarded) = (Tables::new(self, recipe, front)?, relu.as_rival());
        let (classifiers, rivals) = self.with_first(known, |job| {
            let classifiers =
                || limits.iter().map(|&limit| tables.classifier(job, limit, meter)).collect::<Result<Vec<_>, _>>();
            rayon::join(classifiers, || relu::train(job, &unguarded, front, limits, meter))
        });
        let (classifiers, mut wins, mut wrong) = (classifiers?, Vec::new(), 0);
        for ((classifier, rival), &limit) in classifiers.iter().zip(rivals?).zip(limits) {
            let (own, rival) = (self.judge(&tables.early_exit(classifier, None, limit)?)?, self.judge(&rival)?);
            let allowed = CODE_SHARE * self.config.miss_rate * (self.events.len() - known) as f64;
            wins.push(own.matches(&rival) && own.misses <= rival.misses.max(allowed.ceil() as usize) + 1);
            wrong = own.wrong;
        }
        let guard = if wins.contains(&true) { tables.guard(self, meter)? } else { None };
        let is_hard = wins == [true] && limits == [None] && wrong as f64 > HARD * (self.events.len() - known) as f64;
        if let Some(larger) = recipe.larger(self).filter(|_| is_hard) {
            let (tables, limit) = (Tables::new(self, &larger, front)?, Some(MAX_DIRECT_BITS as u32));
            let classifier = self.with_first(known, |job| tables.classifier(job, limit, meter))?;
            if (self.judge(&tables.early_exit(&classifier, None, limit)?)?.wrong as f64) < WORTHWHILE * wrong as f64 {
                return Ok(vec![tables.early_exit(&classifier, guard.as_ref(), limit)?]);
            }
        }
        let relus = if wins.contains(&false) { relu::train(self, relu, front, limits, meter)? } else { Vec::new() };
        let winner = |index: usize| match wins[index] {
            true => Ok(tables.early_exit(&classifiers[index], guard.as_ref(), limits[index])?),
            false => Ok(relus[index].clone()),
        };
        (0..limits.len()).map(winner).collect()
    }

    /// The rule that two early exits are compared under. The judges are too few for a tighter cut than the top 1%, so
    /// that stands in for one, and for the cut that a score lacks.
    fn rule(&self) -> Rule {
        let loosened = |bit: &TriggerBit| {
            let mut scores: Vec<f64> = self.rows().map(|outputs| bit.score(outputs, self.step)).collect();
            let top = *scores.select_nth_unstable_by(self.events.len() * 99 / 100, f64::total_cmp).1;
            // The vote shares are not fitted yet, so a plain majority decides.
            TriggerBit { threshold: bit.threshold.min(top), share: 0.5, grading: Grading::Step, ..bit.clone() }
        };
        if !self.bits.is_empty() {
            return Rule::Bits(self.bits.iter().take(MAX_DECISION_BITS).map(loosened).collect());
        }
        let top = || Rule::Bits(vec![loosened(&TriggerBit { threshold: f64::MAX, ..TriggerBit::of_output("top", 0) })]);
        default_rule(self.meaning, self.width(), self.classes).unwrap_or_else(top)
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
            faults.wrong += usize::from(answer.copied().unwrap_or_default() != decision);
        }
        Ok(faults)
    }
}

#[derive(Default)]
struct Faults {
    /// The events that do not get the full model's decision, if a miss sets no bit.
    wrong: usize,
    misses: usize,
}

impl Faults {
    /// Whether these are no more than those of a slower `rival`. A third of the counts' standard error is a tie.
    fn matches(&self, rival: &Self) -> bool {
        self.wrong <= rival.wrong + rival.wrong.isqrt() / 3
    }
}
