//! One training run, from events and logits to an integer early exit.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use phaze_net::{Chain, EarlyExit, Events, Layer, Neuron, Range, random::seeded};
use phaze_settings::USUAL_MISS_RATE;

use crate::{
    Error, Settings,
    code::{Code, Evidence, LEVEL_BITS},
    distil::{Distil, Teacher},
    guard::{self, Guard},
    integer,
    narrow::{self, Inputs},
    recipe::Recipe,
    student::Student,
};

/// The fewest events that can be trained on.
pub const MIN_EVENTS: usize = 32;
/// The value of one unit of [`head_logits`].
pub const HEAD_STEP: f64 = 1.0 / (1 << integer::LOGIT_BITS) as f64;
/// The events that the narrowing layer is fitted to.
const NARROWING_SAMPLE: usize = 8192;
/// The width of the guard's level in the code.
const GUARD_BITS: u32 = 3;
/// The shares of the miss budget that rare codes and the guard's false alarms may each take. The
/// rest is margin for the error of their estimates.
const CODE_SHARE: f64 = 0.2;
const GUARD_SHARE: f64 = 0.2;
/// Events that raise the guard vote too, and their entries let later anomalies hit. So beyond this
/// many voters, their number no longer grows.
const ALARM_SAMPLE: f64 = 120_000.0;

/// What an early exit is trained from.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The range of each feature.
    pub inputs: &'a [Range],
    /// The full model's layers that the early exit starts with; none in `distil` mode.
    pub trunk: &'a [Layer],
    /// The training events, in random order.
    pub events: &'a Events,
    /// The full model's logits for them, event after event.
    pub logits: &'a [f32],
    /// How many events will vote in the map, these included.
    pub voters: usize,
    /// The share of new events that may miss.
    pub miss_rate: f64,
    /// Seeds every random choice.
    pub seed: u64,
}

impl Job<'_> {
    /// Trains the early exit. `progress` is told the share of the work that is done. The result does
    /// not depend on the number of threads.
    pub fn train(&self, settings: &Settings, progress: &(dyn Fn(f64) + Sync)) -> Result<EarlyExit, Error> {
        Ok(self.train_each(settings, &[settings.code_bits], progress)?.swap_remove(0))
    }

    /// Trains once, and gives an early exit for each limit on the code's width.
    pub fn train_each(
        &self,
        settings: &Settings,
        code_bits: &[Option<u32>],
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<EarlyExit>, Error> {
        if self.events.len() < MIN_EVENTS {
            return Err(Error::TooFewEvents(self.events.len()));
        }
        let outputs = self.logits.len() / self.events.len();
        let teacher = Teacher::new(&Array2::from_shape_fn((self.events.len(), outputs), |(event, class)| {
            self.logits[event * outputs + class]
        }));
        let recipe = Recipe::new(settings, self.trunk.last().map_or(self.inputs.len(), |layer| layer.neurons.len()))?;
        let mut layers = self.front(recipe.input_bits);
        let students = self.students(&recipe, &layers, &teacher, progress);
        layers.extend(integer::layers(&students, recipe.activation_bits));
        let outputs =
            Chain::new(self.inputs.to_vec(), layers.clone())?.graph().evaluator().evaluate(self.events.values());
        code_bits
            .iter()
            .map(|&bits| self.early_exit(self.with_code(layers.clone(), &outputs, &teacher, bits)))
            .collect()
    }

    /// The PHAZE paper's early exit, with no training: the trunk's own activations, at `bits` each.
    pub fn unadapted(&self, bits: u32) -> Result<EarlyExit, Error> {
        self.early_exit(self.front(bits))
    }

    fn early_exit(&self, layers: Vec<Layer>) -> Result<EarlyExit, Error> {
        Ok(EarlyExit::exact(Chain::new(self.inputs.to_vec(), layers)?, self.trunk.len()))
    }

    /// The trunk, and a layer that narrows its outputs.
    fn front(&self, bits: u32) -> Vec<Layer> {
        let sample = &self.events.values()[..self.events.len().min(NARROWING_SAMPLE) * self.events.width()];
        let (values, width) = match self.trunk.last() {
            Some(last) => (evaluator(self.inputs, self.trunk).evaluate(sample), last.neurons.len()),
            None => (sample.iter().map(|&value| value.into()).collect(), self.events.width()),
        };
        [self.trunk, &[narrow::layer(&values, width, bits)]].concat()
    }

    /// The classifier and, unless it is switched off, the guard.
    fn students(
        &self,
        recipe: &Recipe,
        front: &[Layer],
        teacher: &Teacher,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Vec<Student> {
        let real = Inputs::new(self.inputs, front, self.events.values());
        let terms = |depths: &[u32]| -> Vec<usize> { depths.iter().map(|depth| (1 << depth) - 1).collect() };
        let done = AtomicUsize::new(0);
        let advance =
            |steps: usize| progress((done.fetch_add(steps, Ordering::Relaxed) + steps) as f64 / recipe.steps as f64);
        let classifier = || {
            let mut task = Distil { inputs: &real, teacher, drawn: Vec::new() };
            let widths = [&recipe.hidden[..], &[teacher.classes()]].concat();
            let mut student = Student::new(seeded(self.seed), &mut task, &widths, recipe.activation_bits);
            student.train(&mut task, &terms(&recipe.adder_depth), recipe.steps, &advance);
            student
        };
        let guard = || {
            let mut rng = seeded(!self.seed);
            let noise = Inputs::new(self.inputs, front, &guard::noise(&mut rng, self.events, self.inputs));
            let mut task = Guard::new(&real, &noise);
            let mut student = Student::new(rng, &mut task, &[&recipe.guard[..], &[1]].concat(), recipe.activation_bits);
            student.train(&mut task, &terms(&recipe.guard_depth()), recipe.steps, &|_| ());
            student
        };
        let (classifier, guard) = rayon::join(classifier, || (!recipe.guard.is_empty()).then(guard));
        [classifier].into_iter().chain(guard).collect()
    }

    /// Appends the layers that turn the students' `outputs` into the code.
    fn with_code(
        &self,
        mut layers: Vec<Layer>,
        outputs: &[i64],
        teacher: &Teacher,
        code_bits: Option<u32>,
    ) -> Vec<Layer> {
        let (classes, stride) = (teacher.classes(), outputs.len() / self.events.len());
        let guard = (stride > classes)
            .then(|| self.guard_levels(outputs.iter().skip(classes).step_by(stride).copied().collect()));
        let (guard_bits, share) =
            if guard.is_some() { (GUARD_BITS, CODE_SHARE) } else { (0, CODE_SHARE + GUARD_SHARE) };
        let needed = classes as u32 - 1 + guard_bits;
        // A longer code takes longer to fingerprint, so only a looser budget lengthens it unasked.
        let by_budget = LEVEL_BITS + (2.0 * (self.miss_rate / USUAL_MISS_RATE).log2()) as u32;
        let spare_bits = code_bits.map_or(by_budget, |bits| bits.saturating_sub(needed));
        let code =
            Code::choose(&Evidence { outputs, stride, teacher, miss_budget: share * self.miss_rate, spare_bits });
        let offsets = std::iter::repeat_n(code.offset(), classes).chain(guard.map(|(offset, _)| offset));
        let last = layers.last_mut().expect("the students have layers");
        last.neurons
            .iter_mut()
            .zip(offsets)
            .for_each(|(neuron, offset)| neuron.bias += (offset << neuron.shift) / neuron.multiplier);
        layers.extend(code.layers(guard.map(|(_, shift)| Neuron {
            shift,
            clamp: Range::of_bits(GUARD_BITS, false),
            ..Neuron::IDENTITY
        })));
        layers
    }

    /// The offset and shift that leave the guard's level at zero for all but the allowed false
    /// alarms, and its top level to hardly any.
    fn guard_levels(&self, mut scores: Vec<i64>) -> (i64, u32) {
        scores.sort_unstable_by_key(|&score| std::cmp::Reverse(score));
        let rate = GUARD_SHARE * self.miss_rate * (ALARM_SAMPLE / self.voters as f64).min(1.0);
        let alarms = ((rate * scores.len() as f64) as usize).min(scores.len() / 4);
        let (threshold, high) = (scores[alarms] + 1, scores[alarms / 16]);
        let shift = ((high - threshold) >> (GUARD_BITS - 1)).max(1).ilog2();
        ((1 << shift) - threshold, shift)
    }
}

pub(crate) fn evaluator(inputs: &[Range], layers: &[Layer]) -> phaze_net::Evaluator {
    Chain::new(inputs.to_vec(), layers.to_vec()).expect("the layers were checked").graph().evaluator()
}

/// A trained `early_exit` up to the students' outputs, without the layers that make the code.
pub fn head_layers(early_exit: &EarlyExit) -> Vec<Layer> {
    let layers = early_exit.as_chain().expect("a trained early exit is a chain").layers().to_vec();
    let code = layers.iter().rev().take_while(|layer| layer.neurons[0].clamp != integer::LOGIT_RANGE);
    layers[..layers.len() - code.count()].to_vec()
}

/// The classifier's own logits for `events`, in units of [`HEAD_STEP`]: what a plain dense head on a
/// trained `early_exit` would decide on. `width` is the full model's number of logits.
pub fn head_logits(early_exit: &EarlyExit, width: usize, events: &[i32]) -> Vec<i64> {
    let evaluator = evaluator(early_exit.graph.inputs(), &head_layers(early_exit));
    let outputs = evaluator.evaluate(events);
    let rows = outputs.chunks(evaluator.width());
    if width == 1 {
        rows.map(|row| row[0] - row[1]).collect()
    } else {
        rows.flat_map(|row| &row[..width]).copied().collect()
    }
}
