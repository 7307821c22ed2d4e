//! The task of the tables' classifier: to give a code from which the map can tell whatever it may be asked.
//!
//! A small head stands in for the map, and is thrown away after training. From the code it must tell the decision, the
//! decision of a model whose biases have moved, how far out in each class's tail an event lies, and each trigger bit.

use ndarray::{Array2, Axis, Zip, s};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::{
    distil::disagreement,
    inputs::Inputs,
    network::{
        Noise, Task,
        maths::{flat, flat_mut, gather, sigmoid},
    },
    teacher::{self, Kind, LEAST_RANK, Pool, Teacher},
};

/// The temperature of the decisions, over the teacher's.
const SHARPENING: f32 = 0.45;
/// The weight in the loss of the moved decision, beside the decision.
const MOVED_WEIGHT: f32 = 0.25;
/// That of the tails, first and last. They need it early, while the axes find their meaning.
const TAIL_WEIGHTS: [f32; 2] = [0.25, 0.1];
/// The head's outputs are multiplied by this, so that its weights need not grow large.
const GAIN: f32 = 3.0;
/// How sharp a trigger bit's cut is, in ranks.
const CUT_WIDTH: f32 = 0.15;
/// Ranks beyond that of so many events are not told apart.
const TOP_EVENTS: f32 = 10.0;

pub(super) struct Grade<'a> {
    inputs: &'a Inputs,
    teacher: &'a Teacher,
    /// For each event its logits, the rank of each, and its distance from each cut.
    targets: Array2<f32>,
    /// The rank at which a tail starts.
    floor: f32,
    /// How far each class's bias moves.
    moves: Noise,
    pool: Pool,
    drawn: Vec<usize>,
    /// The steps that are done, and all there will be.
    steps: (usize, usize),
}

impl<'a> Grade<'a> {
    pub fn new(rng: &mut impl Rng, inputs: &'a Inputs, teacher: &'a Teacher, steps: usize) -> Self {
        let (events, width, odds) = (inputs.len(), teacher.width(), teacher.odds());
        let floor = if teacher.kind == Kind::Rank { LEAST_RANK } else { (width as f32 - 1.0).ln() };
        let top = (teacher.real as f32 / TOP_EVENTS).ln().max(floor);
        let ranks: Vec<_> = odds
            .axis_iter(Axis(1))
            .map(|odds| teacher::ranks(odds.iter().map(|&odds| odds.into()), teacher.real))
            .collect();
        let targets =
            Array2::from_shape_fn((events, 2 * width + teacher.cuts.len()), |(event, column)| match column / width {
                0 => teacher.logits[(event, column)],
                1 => ranks[column - width][event].clamp(floor, top),
                _ => teacher.cuts[column - 2 * width].distances[event],
            });
        // Events near a boundary are drawn up to nine times as often.
        let pool = teacher.pool(|margin| (-margin / 3.5).exp() + 0.12);
        let moves = Noise::new(rng, |share| 2.0 * share - 1.0);
        Self { inputs, teacher, targets, floor, moves, pool, drawn: Vec::new(), steps: (0, steps) }
    }

    /// The outputs that the head needs.
    pub fn width(&self) -> usize {
        self.targets.ncols()
    }
}

impl Task for Grade<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        self.drawn = self.pool.draw(rng, count);
        self.inputs.batch(&self.drawn)
    }

    fn gradient(&mut self, rng: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        let (Teacher { kind, temperature, cuts, .. }, width) = (self.teacher, self.teacher.width());
        let temperature = temperature * SHARPENING;
        let targets = gather(flat(&self.targets), self.width(), &self.drawn);
        // With bits of its own, the trigger needs the plain decision only if it is retuned.
        let weight = if cuts.is_empty() { 1.0 } else { 0.3 };

        // The head's logits count in temperatures, so that their scale does not depend on the model.
        let mut own = outputs.slice(s![..width, ..]).mapv(|logit| GAIN * temperature * logit);
        let mut wanted = targets.slice(s![..width, ..]).to_owned();
        let slopes = disagreement(*kind, &own, &wanted, temperature);
        let events = self.drawn.len();
        for (own, wanted) in flat_mut(&mut own).chunks_mut(events).zip(flat_mut(&mut wanted).chunks_mut(events)) {
            let moves = self.moves.row(rng, events);
            own.iter_mut()
                .zip(wanted)
                .zip(moves)
                .for_each(|((own, wanted), by)| (*own, *wanted) = (*own + by, *wanted + by));
        }
        Zip::from(outputs.slice_mut(s![..width, ..]))
            .and(&slopes)
            .and(&disagreement(*kind, &own, &wanted, temperature))
            .for_each(|output, slope, moved| *output = GAIN * weight * (slope + MOVED_WEIGHT * moved));

        let (tails, floor) = (s![width..2 * width, ..], self.floor);
        self.steps.0 += 1;
        let ([first, last], done) = (TAIL_WEIGHTS, (self.steps.0 as f32 / self.steps.1 as f32).min(1.0));
        let tail_weight = GAIN * weight * if *kind == Kind::Rank { 1.0 } else { first + (last - first) * done };
        Zip::from(outputs.slice_mut(tails)).and(targets.slice(tails)).for_each(|output, &rank| {
            let error = if rank > floor { *output + floor - rank } else { output.max(0.0) };
            *output = tail_weight * error.clamp(-0.5, 0.5);
        });

        let bits = s![2 * width.., ..];
        Zip::from(outputs.slice_mut(bits))
            .and(targets.slice(bits))
            .for_each(|output, distance| *output = GAIN * (sigmoid(GAIN * *output) - sigmoid(distance / CUT_WIDTH)));
    }
}
