//! Rounds a neuron's weights to a few signed powers of two, each of which costs an adder input.
//!
//! Inputs are correlated, so an error in one weight can be made up by the others. This is optimal
//! brain surgery (Hassibi and Stork): fix one weight, move the rest to compensate, and repeat. The
//! largest go first, while there are many left to make up for them.

use ndarray::Array2;

use crate::network::maths::nearest_power;

/// A row's finest term is at most this many bits below its largest weight.
pub(crate) const WEIGHT_BITS: i32 = 8;
/// The most terms in one weight.
const MOST_TERMS: usize = 4;

/// The free weights of one neuron, with the inverse covariance of their inputs.
#[derive(Clone)]
pub(crate) struct Surgery {
    pub weights: Vec<f64>,
    inverse: Array2<f64>,
    /// The weights that are still free.
    open: Vec<usize>,
    /// The variance of each weight's input.
    variances: Vec<f64>,
}

/// An order in which to fix every weight, and the value for each.
pub(crate) struct Plan {
    pub steps: Vec<(usize, f64)>,
    /// The variance that it adds to the neuron's output.
    pub error: f64,
    terms: usize,
}

impl Surgery {
    pub fn new(weights: Vec<f64>, variances: Vec<f64>, inverse: Array2<f64>) -> Self {
        Self { open: (0..weights.len()).collect(), weights, variances, inverse }
    }

    /// The free weight that adds the most variance to the sum.
    fn largest(&self) -> Option<usize> {
        let share = |index: usize| self.weights[index].powi(2) * self.variances[index];
        self.open.iter().copied().max_by(|&a, &b| share(a).total_cmp(&share(b)))
    }

    fn error(&self, index: usize, value: f64) -> f64 {
        (self.weights[index] - value).powi(2) / self.inverse[(index, index)]
    }

    /// Sets one weight for good, and moves the free ones to make up for it.
    pub fn fix(&mut self, index: usize, value: f64) {
        self.open.retain(|&other| other != index);
        let (row, change) = (self.inverse.row(index).to_owned(), value - self.weights[index]);
        for &other in &self.open {
            self.weights[other] += change * row[other] / row[index];
            self.inverse.row_mut(other).scaled_add(-row[other] / row[index], &row);
        }
        self.weights[index] = value;
    }

    /// Sets the least useful free weight to zero, and returns its index.
    pub fn prune(&mut self) -> Option<usize> {
        let index = self.open.iter().copied().min_by(|&a, &b| self.error(a, 0.0).total_cmp(&self.error(b, 0.0)))?;
        self.fix(index, 0.0);
        Some(index)
    }

    /// The best plan found that uses at most `budget` terms, none finer than `grid`.
    pub fn plan(&self, budget: usize, grid: f64) -> Plan {
        let mut best = self.plan_at(f64::MAX.sqrt(), budget, grid);
        let mut price = best.error;
        // Each cheaper price buys more terms, and the budget cuts the last of them off.
        for _ in 0..40 {
            price *= 0.65;
            let plan = self.plan_at(price, budget, grid);
            if plan.error < best.error {
                best = plan;
            } else if plan.terms == budget && plan.error > 8.0 * best.error {
                break;
            }
        }
        best
    }

    /// The greedy plan when a term must lower the error by `price`.
    fn plan_at(&self, price: f64, budget: usize, grid: f64) -> Plan {
        let (mut surgery, mut plan) = (self.clone(), Plan { steps: Vec::new(), error: 0.0, terms: 0 });
        while let Some(index) = surgery.largest() {
            let choices =
                approximations(surgery.weights[index], grid).take(MOST_TERMS.min(budget - plan.terms) + 1).enumerate();
            let cost = |&(terms, value): &(usize, f64)| surgery.error(index, value) + price * terms as f64;
            let (terms, value) = choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
            plan.error += surgery.error(index, value);
            plan.terms += terms;
            plan.steps.push((index, value));
            surgery.fix(index, value);
        }
        plan
    }
}

/// Ever better approximations of `weight`, with no term, one, two and so on, none finer than `grid`.
fn approximations(weight: f64, grid: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(0.0), move |&value: &f64| {
        let rest = weight - value;
        let power = nearest_power(rest.abs()).max(grid);
        (rest.abs() > grid / 2.0).then(|| value + power.copysign(rest))
    })
}
