//! The start of an early exit for lists of objects, such as particles: one small function is applied to each object,
//! and its results are added up. The usual students then read those sums, beside the inputs that are in no list.

mod collection;
mod function;
mod integer;
mod ruler;

use itertools::Itertools;
use ndarray::{Array2, s};
use phaze_net::{graph::Value, random::seeded};
use phaze_settings::Family;
use rand_chacha::ChaCha8Rng;

use crate::{
    Error, Job,
    distil::Distil,
    inputs::{Front, Gauge},
    meter::Meter,
    network::{Network, SAMPLE, Task},
    part::{Part, numbered},
    teacher::Teacher,
};
pub(crate) use collection::Collection;
use function::{CURVES, Function, stacked};
use ruler::Ruler;

/// The tables that all objects may read together. A block RAM serves two, so these take half of the largest ECP5's.
const LOOK_UPS: usize = 224;
/// The hidden neurons of the head that stands in for the students.
const HEAD: usize = 48;
/// The most steps. Each runs the function on every object of 256 events.
const MOST_STEPS: usize = 60_000;
/// The stretches of training, and the shares of them by which the first and the last ridge are fixed.
const STRETCHES: usize = 40;
const FIXING: [f32; 2] = [0.35, 0.7];
/// The learning rate of the head, as a share of the full one, and that of the functions over the head's.
const RATE: f32 = 2.0;
const PACE: f32 = 0.5;

/// What is pooled, and how.
pub(crate) struct Pooling {
    collections: Vec<Collection>,
    /// The inputs that describe the whole event.
    others: Vec<usize>,
    /// The ridges of an object.
    ridges: usize,
    /// The tables that all objects read.
    look_ups: usize,
    pub steps: usize,
}

/// The task of a head that reads the sums, which trains the functions before it too.
struct Pooled<'a> {
    task: Distil<'a>,
    functions: Vec<Function>,
}

impl Task for Pooled<'_> {
    const LEARNS: bool = true;

    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        let (inputs, mut read, mut parts) = (self.task.draw(rng, count), 0, Vec::new());
        for function in &mut self.functions {
            let own = inputs.slice(s![read..read + function.inputs(), ..]);
            read += function.inputs();
            parts.push(function.forward(rng, own));
        }
        // The gauge has spread the other inputs over 14 bits.
        parts.push(&inputs.slice(s![read.., ..]) / 4096.0);
        stacked(&parts)
    }

    fn gradient(&mut self, rng: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        self.task.gradient(rng, outputs);
    }

    fn learn(&mut self, gradient: &Array2<f32>, rate: f32) {
        let mut read = 0;
        for function in &mut self.functions {
            function.backward(gradient.slice(s![read..read + function.outputs(), ..]), PACE * rate);
            read += function.outputs();
        }
    }
}

impl Pooling {
    /// That of the job's collections, if it has any.
    pub fn new(job: &Job) -> Result<Option<Self>, Error> {
        let (collections, settings) = (Collection::all(job)?, &job.config.early_exit);
        let objects: usize = collections.iter().map(Collection::objects).sum();
        if objects == 0 {
            let idle = Error::Setting("`object_tables` has no effect without a collection; leave it out".into());
            return if settings.object_tables.is_some() { Err(idle) } else { Ok(None) };
        }
        let is_pooled = |input: &usize| collections.iter().any(|collection| collection.inputs.contains(input));
        let others = (0..job.features.len()).filter(|input| !is_pooled(input)).collect_vec();
        let spare = LOOK_UPS.saturating_sub(job.features.len() - others.len());
        let ridges = settings.object_tables.unwrap_or((spare / objects).clamp(2, 4));
        let look_ups = job.features.len() - others.len() + objects * ridges;
        let steps = job.events.len().max(4000).min(MOST_STEPS * LOOK_UPS / look_ups.max(LOOK_UPS));
        Ok(Some(Self { collections, others, ridges, look_ups, steps: settings.steps.unwrap_or(steps) }))
    }

    /// Whether a device of this `family` has the block RAM for it.
    pub fn fits(&self, family: Family) -> bool {
        self.look_ups <= LOOK_UPS * if family == Family::Ecp5 { 1 } else { 8 }
    }

    /// The number of values that the students read.
    pub fn outputs(&self) -> usize {
        self.collections.len() * self.ridges * CURVES + self.others.len()
    }

    /// Trains the functions, under a head that is then thrown away.
    pub fn train(&self, job: &Job, meter: &Meter) -> Result<Front, Error> {
        let Front { mut builder, names } = Front::new(job.features, &[])?;
        let (mut rulers, mut addresses) = (Vec::new(), Vec::new());
        for collection in &self.collections {
            let own =
                (0..collection.features).map(|feature| Ruler::new(job, collection.inputs_of(feature))).collect_vec();
            addresses.push(integer::push_addresses(&mut builder, job.features, collection, &own)?);
            rulers.push(own);
        }
        let others = (!self.others.is_empty())
            .then(|| Part::new(&mut builder, "pooled").slice(Value::INPUT, self.others.clone()))
            .transpose()?;

        let mut read = builder.clone();
        Part::new(&mut read, "read").join(addresses.iter().copied().chain(others).collect(), &[])?;
        let (read, pooled) = (Front::of(read.finish()?), job.features.len() - self.others.len());
        let mut gauge = Gauge::new(&read, job.events)?;
        gauge.centres[..pooled].fill(0);
        gauge.shifts[..pooled].fill(0);
        let (teacher, inputs) = (Teacher::new(job), gauge.read(&read, job.events.values())?);
        let (mut rng, mut task) = (seeded(job.config.seed), Distil::new(&inputs, &teacher));
        let (sample, mut first, mut functions) = (task.draw(&mut rng, SAMPLE), 0, Vec::new());
        for (collection, rulers) in self.collections.iter().zip(rulers) {
            let own = sample.slice(s![first..first + collection.inputs.len(), ..]);
            functions.push(Function::new(&mut rng, rulers, self.ridges, own, inputs.len()));
            first += collection.inputs.len();
        }
        let mut task = Pooled { task, functions };
        let mut network = Network::of_relus(rng, &mut task, &[HEAD, teacher.width()]);
        for stretch in 0..STRETCHES {
            let shares = [stretch, stretch + 1].map(|stretch| stretch as f32 / STRETCHES as f32);
            let fixed = (shares[0] - FIXING[0]) / (FIXING[1] - FIXING[0]);
            task.functions.iter_mut().for_each(|function| function.fix(&mut network.rng, fixed));
            network.descend(
                &mut task,
                self.steps / STRETCHES,
                shares.map(|share| RATE * (1.5 * (1.0 - share)).min(1.0)),
            );
            meter.advance(self.steps / STRETCHES);
        }

        let sums = task.functions.iter().zip(addresses).map(|(function, own)| function.push_to(&mut builder, own));
        let sums: Vec<Value> = sums.try_collect()?;
        let mut columns = numbered("pooled", self.outputs() - self.others.len());
        columns.extend(self.others.iter().map(|&input| names[input].clone()));
        Part::new(&mut builder, "pooled").join(sums.into_iter().chain(others).collect(), &columns)?;
        Ok(Front { builder, names: columns })
    }
}
