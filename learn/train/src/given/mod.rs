//! The early exit around a student that the user has trained.
//!
//! Its outputs are mostly far too wide to be a code: hardly two events would share one. So the code says which class
//! wins, and where a few [readings](readings) of the outputs lie on a [scale](scale) of ranks. The guard runs beside it.

mod readings;
mod scale;

use itertools::{Itertools, izip};
use phaze_net::{
    EarlyExit, Graph, MAX_AXES, MAX_BORROWING_CODES, Range, Role,
    graph::{Builder, Value},
};
use rustc_hash::FxHashMap;

use crate::{Error, Job, MIN_EVENTS, inputs::Front, meter::Meter, part::Part, recipe::ReluRecipe, relu};
use readings::{Kind, Reading};
use scale::Scale;

/// The widest level.
const LEVEL_BITS: u32 = 6;
/// The widest code, unless a setting gives another limit; and that for more than two trigger bits, which may each need
/// a level of their own.
const CODE_BITS: [u32; 2] = [14, 18];
/// The share of the miss budget that the code may take, beside the guard.
const CODE_SHARE: f64 = 0.4;

/// A network that is trained already.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    /// Maps an event to its outputs, which all have one step.
    pub graph: &'a Graph,
    /// Whether these are known to be exclusive classes.
    pub classifies: bool,
}

/// One value of a code.
struct Digit<'a> {
    reading: &'a Reading,
    /// The reading of each event.
    values: &'a [i64],
    /// Its levels, unless it names a class.
    scale: Option<Scale>,
}

impl Job<'_> {
    /// The early exit that runs `given` as it is. Only the guard is trained.
    pub fn adopt(&self, given: Given, progress: &(dyn Fn(f64) + Sync)) -> Result<EarlyExit, Error> {
        if self.events.len() < MIN_EVENTS {
            return Err(Error::TooFewEvents(self.events.len()));
        }
        let (front, recipe) = (Front::new(self.features, &[])?, ReluRecipe::of_guard(self)?);
        let mut builder = front.builder.clone();
        let outputs = append(&mut builder, given.graph)?;
        let readings = readings::push(self, &mut builder, outputs, given.classifies)?;
        let columns = self.columns(builder.clone(), &readings)?;
        if columns.iter().all(|values| values.iter().all_equal()) {
            return Err(Error::Setting("the student gives every event the same answer; check its inputs".into()));
        }
        let other_bits = u32::from(!recipe.guard.is_empty()) + self.config.bin_bits();
        let digits = self.choose(&readings, &columns, other_bits);

        let guard =
            (!recipe.guard.is_empty()).then(|| relu::alarm(self, &recipe, front, &Meter::new(recipe.steps, progress)));
        let alarm = guard.transpose()?.map(|guard| append(&mut builder, &guard)).transpose()?;
        let mut part = Part::new(&mut builder, "code");
        let mut values: Vec<Value> = digits.iter().map(|digit| digit.push_to(&mut part)).try_collect()?;
        let (mut names, mut roles) =
            (digits.iter().map(|digit| digit.reading.name.clone()).collect_vec(), roles(&digits, other_bits));
        if let Some(alarm) = alarm {
            values.push(alarm);
            names.push("guard".into());
            roles.push(Role::Guard);
        }
        let code = part.join(values, &names)?;
        Ok(EarlyExit { graph: builder.finish_with(code)?, trunk: 0, roles })
    }

    /// Each of the `readings`, for every event.
    fn columns(&self, mut builder: Builder, readings: &[Reading]) -> Result<Vec<Vec<i64>>, Error> {
        Part::new(&mut builder, "readings").join(readings.iter().map(|reading| reading.value).collect(), &[])?;
        let values = builder.finish()?.evaluator().evaluate(self.events.values());
        Ok((0..readings.len()).map(|first| values[first..].iter().copied().step_by(readings.len()).collect()).collect())
    }

    /// The finest code that leaves room for so many `other_bits` and keeps the miss budget, or else the coarsest.
    fn choose<'a>(&self, readings: &'a [Reading], columns: &'a [Vec<i64>], other_bits: u32) -> Vec<Digit<'a>> {
        let limit = self.config.early_exit.code_bits.unwrap_or(CODE_BITS[usize::from(self.bits.len() > 2)]);
        let code = |(bits, with_runner_up): (u32, bool)| {
            let digit = |(reading, values): (&'a Reading, &'a Vec<i64>)| {
                let scale = match &reading.kind {
                    Kind::Winner => None,
                    Kind::RunnerUp => with_runner_up.then_some(None)?,
                    Kind::Level(shape) => Some(Scale::new(values, shape, &columns[0], bits)?),
                };
                Some(Digit { reading, values, scale })
            };
            izip!(readings, columns).filter_map(digit).collect_vec()
        };
        let sizes = [(LEVEL_BITS, true)].into_iter().chain((0..=LEVEL_BITS).rev().map(|bits| (bits, false)));
        // Each bin has its own rare codes.
        let allowed = CODE_SHARE * self.config.miss_rate * (self.events.len() >> self.config.bin_bits()) as f64;
        let suits = |digits: &Vec<Digit>| {
            digits.iter().map(|digit| digit.range().bits()).sum::<u32>() + other_bits <= limit
                && lonely(digits, &roles(digits, other_bits)) as f64 <= allowed
        };
        sizes.map(code).filter(|digits| !digits.is_empty()).find_or_last(suits).expect("some reading varies")
    }
}

impl Digit<'_> {
    fn range(&self) -> Range {
        self.scale.as_ref().map_or(self.reading.range, Scale::range)
    }

    fn of(&self, event: usize) -> i8 {
        self.scale.as_ref().map_or(self.values[event], |scale| scale.level(self.values[event])) as i8
    }

    fn push_to(&self, part: &mut Part) -> Result<Value, phaze_net::Error> {
        let Reading { value, name, .. } = self.reading;
        self.scale.as_ref().map_or(Ok(*value), |scale| scale.push_to(part, *value, name))
    }
}

/// Levels are axes, if the code is small enough, with its `other_bits`, for entries to borrow votes.
fn roles(digits: &[Digit], other_bits: u32) -> Vec<Role> {
    let (levels, ranges) =
        (digits.iter().flat_map(|digit| &digit.scale), digits.iter().map(Digit::range).collect_vec());
    let borrows = levels.count() <= MAX_AXES
        && Range::combinations(&ranges).is_some_and(|codes| codes <= MAX_BORROWING_CODES >> other_bits);
    digits.iter().map(|digit| if borrows && digit.scale.is_some() { Role::Axis } else { Role::Exact }).collect()
}

/// The events that would miss if they had not voted, since no other has their code or one beside it.
fn lonely(digits: &[Digit], roles: &[Role]) -> usize {
    let mut counts = FxHashMap::<Vec<i8>, usize>::default();
    for event in 0..digits[0].values.len() {
        *counts.entry(digits.iter().map(|digit| digit.of(event)).collect()).or_default() += 1;
    }
    let has_neighbour = |code: &Vec<i8>| {
        let near =
            |(&own, &role): (&i8, &Role)| own - i8::from(role == Role::Axis)..=own + i8::from(role == Role::Axis);
        izip!(code, roles)
            .map(near)
            .multi_cartesian_product()
            .any(|other| other != *code && counts.contains_key(&other))
    };
    counts.iter().filter(|&(code, &count)| count == 1 && !has_neighbour(code)).count()
}

/// Adds the nodes of `graph`, which reads the event too. Returns its output.
fn append(builder: &mut Builder, graph: &Graph) -> Result<Value, phaze_net::Error> {
    let mut places = vec![Value::INPUT];
    for node in &graph.nodes()[1..] {
        let mut node = node.clone();
        node.op.operands_mut().into_iter().for_each(|operand| *operand = places[operand.0]);
        places.push(builder.push_node(node)?);
    }
    Ok(places[graph.output().0])
}
