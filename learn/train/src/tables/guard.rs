//! The guard of table neurons. Its sums are *residuals*: near zero for events like the build's, and the guard is raised
//! when any of them leaves a window around zero.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};
use phaze_net::{
    Error, Range,
    graph::{Builder, Value},
    random::seeded,
};
use rand_chacha::ChaCha8Rng;

use super::{
    bank::{Addresses, Bank},
    fields::{self, Field},
    student::Student,
};
use crate::{
    Job, guard,
    inputs::{Front, Gauge},
    meter::Meter,
    network::{
        Activation, Curves, Network, Task,
        maths::{exp, flat_mut},
    },
    part::{Part, numbered},
    recipe::TableRecipe,
};

/// The share of the miss budget that false alarms may take.
const BUDGET_SHARE: f64 = 0.3;
/// In training, the log-odds of an alarm rise by `GAIN` with a residual's size, and are zero at `EDGE`.
const GAIN: f32 = 12.0;
const EDGE: f32 = 0.8;
/// More residuals, or longer ridges, notice no more than further tables of the same size would.
const RESIDUALS: usize = 3;
const TERMS: usize = 4;
const FIELD_BITS: u32 = 7;
/// The widest step between two addresses that a table may have in order to hold every event.
const COARSEST: f64 = 0.4;
/// The most events whose residuals show how their tail falls off.
const TAIL_EVENTS: usize = 30;
/// The most times that the window is widened by a fiftieth.
const WIDENINGS: usize = 100;

/// The guard's task, for a score that is a soft maximum of the residuals' sizes.
struct Residuals<'a>(guard::Guard<'a>);

impl Task for Residuals<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        self.0.draw(rng, count)
    }

    fn gradient(&mut self, rng: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        let mut totals = vec![0.0; outputs.ncols()];
        for row in flat_mut(outputs).chunks_exact_mut(totals.len()) {
            for (residual, total) in row.iter_mut().zip(&mut totals) {
                let above = exp(GAIN * *residual);
                (*residual, *total) = (above - above.recip(), *total + above + above.recip());
            }
        }
        let mut scores = Array2::from_shape_fn((1, totals.len()), |(_, event)| totals[event].ln() - GAIN * EDGE);
        self.0.gradient(rng, &mut scores);
        for row in flat_mut(outputs).chunks_exact_mut(totals.len()) {
            let slopes = flat_mut(&mut scores).iter().zip(&totals);
            row.iter_mut().zip(slopes).for_each(|(share, (slope, total))| *share *= GAIN * slope / total);
        }
    }
}

pub(crate) struct Guard {
    bank: Bank,
    fields: Vec<Field>,
    /// How far the window reaches from zero.
    reach: i64,
}

impl Guard {
    /// Trains on two thirds of the events. The rest set the window, since the guard knows the others too well.
    pub fn train(job: &Job, recipe: &TableRecipe, front: &Front, meter: &Meter) -> Result<Self, Error> {
        let (gauge, mut rng) = (Gauge::new(front, job.events)?, seeded(!job.config.seed));
        let (known, unseen) = job.events.values().split_at(job.events.len() * 2 / 3 * job.events.width());
        let noise = gauge.read(front, &guard::noise(&mut rng, job.events, job.features))?;
        let real = gauge.read(front, &guard::sound(&mut rng, known, job.features))?;
        let mut task = Residuals(guard::Guard::new(&real, &noise));
        let curves = Curves::new(&mut rng, recipe.guard, RESIDUALS, real.len(), None);
        let network = Network::new(rng, &mut task, vec![(recipe.guard, Activation::Tables(Box::new(curves)))]);
        let mut student = Student::train(network, &mut task, recipe.terms.min(TERMS), recipe.guard_steps(), meter);
        let bank = Bank::new(&mut student, front, &gauge, job.events, recipe.overflow, COARSEST)?;

        let mut builder = front.builder.clone();
        bank.push_addresses(&mut builder, front, "")?;
        let addresses = builder.finish()?.evaluator().evaluate(unseen);
        let events = || addresses.chunks(recipe.guard);
        let size = |event: &[i64], curves: ArrayView2<f32>| bank.entries(event).map(|at| curves[at]).sum::<f32>().abs();
        let largest = |event| bank.curves.axis_iter(Axis(2)).map(|curves| size(event, curves)).fold(0.0, f32::max);
        let rate = guard::alarm_rate(BUDGET_SHARE * job.config.miss_rate, job.voters);
        // Rounding adds alarms, and a tail may be longer than it looks. So the window widens until they are few enough.
        let within_budget = |(fields, reach): &(Vec<Field>, i64)| {
            let sum =
                |event: &[i64], field: &Field| bank.entries(event).map(|at| i64::from(field.values[at])).sum::<i64>();
            let alarm = |event: &&[i64]| {
                fields.iter().any(|field| !(-reach..*reach).contains(&(sum(event, field) + field.rest)))
            };
            events().filter(alarm).count() as f64 <= rate * events().len() as f64
        };
        let limits =
            std::iter::successors(Some(limit(events().map(largest).collect(), rate)), |limit| Some(1.02 * limit));
        let windows = limits.take(WIDENINGS).map(|limit| window(&bank, limit));
        let (fields, reach) = windows.find_or_last(within_budget).expect("there is a first limit");
        Ok(Self { bank, fields, reach })
    }

    /// Adds its nodes. Returns its ridges' addresses and, for each of so many `windows`, whether each residual is above
    /// and below it. Each window is twice as wide as the last.
    pub(super) fn push_to(
        &self,
        builder: &mut Builder,
        front: &Front,
        windows: u32,
    ) -> Result<(Addresses, Vec<[Value; 2]>), Error> {
        let addresses = self.bank.push_addresses(builder, front, "guard_ridges")?;
        let names = numbered("residual", self.fields.len());
        let sums = fields::push_sums(builder, &addresses, &self.fields, ["guard_tables", "guard"], &names)?;
        let outside = |window: u32| {
            let reach = self.reach << window;
            let ranges = self.fields.iter().map(|field| Range::new(-reach - field.rest, reach - 1 - field.rest));
            Part::new(builder, "guard").outside(sums, &ranges.collect_vec(), &names)
        };
        Ok((addresses, (0..windows).map(outside).try_collect()?))
    }
}

/// The fields of `bank` in integers, and how far a residual of this `limit` then reaches. The window's ends are round
/// numbers, so that only the top bits of a sum decide.
fn window(bank: &Bank, limit: f32) -> (Vec<Field>, i64) {
    let with = |(reach, unit): (i64, i64)| {
        let field = |curves| Field::new(curves, reach as f32 / limit, 0.5, unit, FIELD_BITS);
        Some((bank.curves.axis_iter(Axis(2)).map(field).collect::<Option<_>>()?, reach))
    };
    let windows = [(128, 64), (96, 32), (64, 32), (48, 16), (32, 16), (16, 8), (8, 4), (4, 1), (1, 1)];
    windows.into_iter().find_map(with).expect("no curve spans 127 limits")
}

/// The size that this `rate` of events like those with these `sizes` exceed. Too few of them do to count, so it follows
/// from an exponential tail through the largest.
fn limit(sizes: Vec<f32>, rate: f64) -> f32 {
    let sizes = sizes.into_iter().sorted_unstable_by(|a, b| b.total_cmp(a)).collect_vec();
    let wanted = rate as f32 * sizes.len() as f32;
    let tail = TAIL_EVENTS.max(wanted as usize).min(sizes.len() / 4);
    let decay = sizes[..tail].iter().map(|size| size - sizes[tail]).sum::<f32>() / tail as f32;
    (sizes[tail] + decay * (tail as f32 / wanted).ln().max(0.0)).max(0.25) * 1.01
}
