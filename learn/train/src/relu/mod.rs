//! The early exit of ReLU neurons: narrowed inputs, a classifier and a guard side by side, and a compact code.

mod code;
mod layers;
mod search;
mod student;
mod terms;

use phaze_net::{EarlyExit, Error, Graph, Role, random::seeded};
use phaze_settings::USUAL_MISS_RATE;

use crate::{
    Job,
    distil::Distil,
    guard::{self, Guard},
    inputs::{Front, Inputs},
    meter::Meter,
    part::Part,
    recipe::{ReluRecipe, WIDE_INPUTS},
    teacher::Teacher,
};
use code::Level;
use layers::Layers;
use search::{Evidence, LEVEL_BITS};
use student::Student;

/// The name of the classifier's last layer.
pub(crate) const LOGITS: &str = "logits";
/// The width of the guard's level in the code.
const GUARD_BITS: u32 = 3;
/// The shares of the miss budget that rare codes and the guard's false alarms may each take. The
/// rest is margin for the error of their estimates.
const CODE_SHARE: f64 = 0.2;
const GUARD_SHARE: f64 = 0.2;

/// Trains once, and gives an early exit for each limit on the code's width.
pub(crate) fn train(
    job: &Job,
    recipe: &ReluRecipe,
    front: &Front,
    limits: &[Option<u32>],
    meter: &Meter,
) -> Result<Vec<EarlyExit>, Error> {
    let front = front.clone().narrowed(job.events, recipe.input_bits)?;
    let (teacher, real) = (Teacher::new(job), narrow(&front, job.events.values())?);
    let names = teacher.names(job);
    let classifier = || {
        let (mut task, widths) = (Distil::new(&real, &teacher), [&recipe.hidden[..], &[teacher.width()]].concat());
        let mut student = Student::new(seeded(job.config.seed), &mut task, &widths, recipe.activation_bits);
        student.train(&mut task, &recipe.adder_depth, recipe.steps, meter);
        Layers::new(&student, recipe.activation_bits, "hidden", (LOGITS, names.clone()))
    };
    let guard = || (!recipe.guard.is_empty()).then(|| train_guard(job, recipe, &front, meter)).transpose();
    let (classifier, guard) = rayon::join(classifier, guard);
    let (logits, guard) = (outputs(job, &front, &classifier)?, guard?);
    let (guard_bits, share) = if guard.is_some() { (GUARD_BITS, CODE_SHARE) } else { (0, CODE_SHARE + GUARD_SHARE) };
    // Each bin has its own rare codes.
    let share = share / f64::from(1 << job.config.bin_bits());
    // A longer code takes longer to fingerprint, so only a looser budget lengthens it unasked.
    let by_budget = LEVEL_BITS + (2.0 * (job.config.miss_rate / USUAL_MISS_RATE).log2()) as u32;
    let early_exit = |limit: &Option<u32>| {
        let spare_bits = limit.map_or(by_budget, |bits| {
            bits.saturating_sub(search::deciding_bits(&teacher) + guard_bits + job.config.bin_bits())
        });
        let code =
            Evidence { logits: &logits, teacher: &teacher, miss_budget: share * job.config.miss_rate, spare_bits }
                .choose();
        let mut builder = front.builder.clone();
        let logits = classifier.push_to(&mut builder, front.output(), code.offset())?;
        let score = guard.as_ref().map(|(layers, level)| layers.push_to(&mut builder, front.output(), level.offset));
        let mut part = Part::new(&mut builder, "code");
        let (mut values, mut columns) = code.push_to(&mut part, logits, &names)?;
        if let Some((score, (_, level))) = score.zip(guard.as_ref()) {
            values.push(part.scale(score?, vec![level.scale()], &["guard".into()])?);
            columns.push("guard".into());
        }
        part.join(values, &columns)?;
        let mut roles = vec![Role::Exact; columns.len() - usize::from(guard.is_some())];
        roles.extend(guard.as_ref().map(|_| Role::Guard));
        Ok(EarlyExit { graph: builder.finish()?, trunk: job.trunk.len(), roles })
    };
    limits.iter().map(early_exit).collect()
}

/// A guard on its own, whose one output is whether it is raised.
pub(crate) fn alarm(job: &Job, recipe: &ReluRecipe, front: Front, meter: &Meter) -> Result<Graph, Error> {
    let front = front.narrowed(job.events, recipe.input_bits)?;
    let ((layers, level), mut builder) = (train_guard(job, recipe, &front, meter)?, front.builder.clone());
    let score = layers.push_to(&mut builder, front.output(), level.offset)?;
    Part::new(&mut builder, "guard").scale(score, vec![Level { top: 1, ..level }.scale()], &["alarm".into()])?;
    builder.finish()
}

fn narrow(front: &Front, events: &[i32]) -> Result<Inputs, Error> {
    front.inputs(events, |_, value| value as i16)
}

/// What `layers` give for the job's events.
fn outputs(job: &Job, front: &Front, layers: &Layers) -> Result<Vec<i64>, Error> {
    let mut builder = front.builder.clone();
    layers.push_to(&mut builder, front.output(), 0)?;
    Ok(builder.finish()?.evaluator().evaluate(job.events.values()))
}

/// The guard, with a level that is zero for all but the allowed false alarms, and at its top for hardly any.
fn train_guard(job: &Job, recipe: &ReluRecipe, front: &Front, meter: &Meter) -> Result<(Layers, Level), Error> {
    let mut rng = seeded(!job.config.seed);
    let noise = narrow(front, &guard::noise(&mut rng, job.events, job.features))?;
    // A guard with many inputs learns its events by heart, so others must show how often it is raised.
    let unseen = if front.names.len() > WIDE_INPUTS { job.events.len() / 3 } else { 0 };
    let known = job.events.len() - unseen;
    let real = narrow(front, &job.events.values()[..known * job.events.width()])?;
    let mut task = Guard::new(&real, &noise);
    let mut student = Student::new(rng, &mut task, &[&recipe.guard[..], &[1]].concat(), recipe.activation_bits);
    student.train(&mut task, &recipe.guard_depth(), recipe.steps, meter);
    let layers = Layers::new(&student, recipe.activation_bits, "guard_hidden", ("guard", vec!["guard_score".into()]));
    let mut scores = outputs(job, front, &layers)?.split_off(if unseen > 0 { known } else { 0 });
    scores.sort_unstable_by_key(|&score| std::cmp::Reverse(score));
    let rate = guard::alarm_rate(GUARD_SHARE * job.config.miss_rate, job.voters);
    let alarms = ((rate * scores.len() as f64) as usize).min(scores.len() / 4);
    let (threshold, high) = (scores[alarms] + 1, scores[alarms / 16]);
    let shift = ((high - threshold) >> (GUARD_BITS - 1)).max(1).ilog2();
    Ok((layers, Level { top: (1 << GUARD_BITS) - 1, shift, offset: (1 << shift) - threshold }))
}
