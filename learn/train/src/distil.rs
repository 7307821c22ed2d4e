//! The classifier's task: to rank the classes as the full model does, and to say how sure it is.

use ndarray::{Array2, Axis, Zip};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::{
    narrow::{self, Inputs},
    student::Task,
};

/// A model whose closest tenth of decisions has a wider margin than this is softened to it.
const SURE_MARGIN: f32 = 3.0;
/// The weight of a confident class's log-odds in the loss, beside the ranking of the classes.
const ODDS_WEIGHT: f32 = 0.25;

/// The full model's view of each training event.
pub(crate) struct Teacher {
    /// The classes' probabilities: a row per event.
    pub probabilities: Array2<f32>,
    /// The same, sharpened by `temperature`.
    sharpened: Array2<f32>,
    temperature: f32,
    /// Each event's class.
    pub decisions: Vec<usize>,
}

impl Teacher {
    /// From a row of logits per event. A single logit stands for two classes.
    pub fn new(logits: &Array2<f32>) -> Self {
        let mut logits = match logits.ncols() {
            1 => ndarray::concatenate![Axis(1), logits.view(), Array2::zeros(logits.dim())],
            _ => logits.clone(),
        };
        let ranked = logits.outer_iter().map(|row| {
            let mut order: Vec<usize> = (0..row.len()).collect();
            order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
            (order[0], row[order[0]] - row[order[1]])
        });
        let (decisions, mut margins): (Vec<usize>, Vec<f32>) = ranked.unzip();
        // The loss should be felt most by the closest tenth of the decisions. A model that is sure of
        // nearly everything is softened, so that its logits still teach more than its decisions.
        let tenth = margins.len() / 10;
        let close = margins.select_nth_unstable_by(tenth, f32::total_cmp).1.max(1e-3);
        logits /= (close / SURE_MARGIN).max(1.0);
        let temperature = close.clamp(0.1, 1.0);
        let probabilities = |scale: f32| {
            softmax(logits.t().mapv(|logit| logit / scale)).reversed_axes().as_standard_layout().into_owned()
        };
        Self { probabilities: probabilities(1.0), sharpened: probabilities(temperature), temperature, decisions }
    }

    pub fn classes(&self) -> usize {
        self.probabilities.ncols()
    }
}

/// Each column's softmax.
pub(crate) fn softmax(mut logits: Array2<f32>) -> Array2<f32> {
    logits -= &logits.fold_axis(Axis(0), f32::MIN, |top, &logit| top.max(logit));
    logits.mapv_inplace(|logit| logit.max(-30.0).exp());
    logits /= &logits.sum_axis(Axis(0));
    logits
}

/// Differences between the outputs learn the sharpened softmax. Their common part, which softmax
/// ignores, learns to make each positive output its class's log-odds: working points cut on those.
pub(crate) struct Distil<'a> {
    pub inputs: &'a Inputs,
    pub teacher: &'a Teacher,
    pub drawn: Vec<usize>,
}

impl Task for Distil<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        self.drawn = (0..count).map(|_| rng.random_range(0..self.inputs.len())).collect();
        narrow::batch(&self.drawn.iter().map(|&event| self.inputs.row(event)).collect::<Vec<_>>())
    }

    fn gradient(&mut self, outputs: &mut Array2<f32>) {
        let ranked = softmax(&*outputs / self.teacher.temperature);
        Zip::indexed(outputs).and(&ranked).for_each(|(class, column), output, &ranked| {
            let at = (self.drawn[column], class);
            let probability = self.teacher.probabilities[at];
            let mut slope = ranked - self.teacher.sharpened[at];
            if probability > 0.5 || *output > 0.0 {
                let odds = (probability / (1.0 - probability).max(1e-3)).ln();
                slope += ODDS_WEIGHT * (odds.max(*output) / 2.0).min(1.0) * (*output - odds).clamp(-2.0, 2.0);
            }
            *output = slope;
        });
    }
}
