//! The task of a student whose outputs are logits: to decide as the full model does, and to say how sure it is.

use ndarray::{Array2, Zip};
use rand_chacha::ChaCha8Rng;

use crate::{
    inputs::Inputs,
    network::{
        Task,
        maths::{flat, gather, sigmoid, softmax},
    },
    teacher::{Kind, Pool, Teacher},
};

/// The weight of a confident class's log-odds in the loss, beside the ranking of the classes.
const ODDS_WEIGHT: f32 = 0.25;
/// Higher log-odds are not told apart.
const MOST_ODDS: f32 = 6.9;

/// For classes, differences between the outputs learn the sharpened softmax. Their common part, which softmax ignores,
/// learns to make each positive output its class's log-odds: working points cut on those.
pub(crate) struct Distil<'a> {
    inputs: &'a Inputs,
    teacher: &'a Teacher,
    odds: Array2<f32>,
    odds_weight: f32,
    pool: Pool,
    drawn: Vec<usize>,
}

impl<'a> Distil<'a> {
    pub fn new(inputs: &'a Inputs, teacher: &'a Teacher) -> Self {
        Self {
            inputs,
            teacher,
            odds: teacher.odds(),
            odds_weight: ODDS_WEIGHT,
            pool: teacher.pool(|_| 1.0),
            drawn: Vec::new(),
        }
    }

    /// The task of making the same decisions, however sure they are.
    pub fn deciding(inputs: &'a Inputs, teacher: &'a Teacher) -> Self {
        Self { odds_weight: 0.0, ..Self::new(inputs, teacher) }
    }
}

/// The gradient of the cross-entropy between the decisions that two batches of logits give at this `temperature`.
pub(crate) fn disagreement(kind: Kind, student: &Array2<f32>, teacher: &Array2<f32>, temperature: f32) -> Array2<f32> {
    let chances = |logits: &Array2<f32>| match kind {
        Kind::Classes => softmax(logits * temperature.recip()),
        Kind::Labels => logits.mapv(|logit| sigmoid(logit / temperature)),
        Kind::Rank => Array2::zeros(logits.dim()),
    };
    chances(student) - chances(teacher)
}

impl Task for Distil<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        self.drawn = self.pool.draw(rng, count);
        self.inputs.batch(&self.drawn)
    }

    fn gradient(&mut self, _: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        let Teacher { kind, logits, temperature, .. } = self.teacher;
        let [logits, odds] = [logits, &self.odds].map(|rows| gather(flat(rows), rows.ncols(), &self.drawn));
        let slopes = disagreement(*kind, outputs, &logits, *temperature);
        let weight = self.odds_weight;
        let all = Zip::from(outputs).and(&slopes).and(&odds);
        match kind {
            Kind::Classes => all.for_each(|output, slope, odds| {
                let odds = odds.min(MOST_ODDS);
                *output =
                    slope + weight * (odds.max(*output) / 2.0).clamp(0.0, 1.0) * (*output - odds).clamp(-2.0, 2.0);
            }),
            Kind::Labels => all.for_each(|output, slope, odds| {
                let error = output.clamp(-MOST_ODDS, MOST_ODDS) - odds.clamp(-MOST_ODDS, MOST_ODDS);
                *output = slope + weight / 8.0 * error.clamp(-2.0, 2.0);
            }),
            Kind::Rank => all.for_each(|output, _, rank| *output = (*output - rank).clamp(-0.5, 0.5)),
        }
    }
}
