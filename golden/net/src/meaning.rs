//! What a model's outputs mean. Every threshold, default decision and printed score follows from this.
//!
//! A graph ends before any last function that keeps the order of an output, such as a softmax or a sigmoid. The
//! meaning records that function, so that a `threshold` cuts on what the user's framework would give.

use serde::{Deserialize, Serialize};

/// The least share that a class is given, so that its logarithm is finite.
const LEAST_SHARE: f64 = 1e-12;

/// The kind of a model's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// Two or more classes, of which an event has exactly one. The highest output wins.
    Classes(Weight),
    /// Labels that are each true or false on their own. A label is true if its output is not negative, and a binary
    /// classifier has one.
    Labels(Link),
    /// One number that ranks events, such as an autoencoder's error. It has no natural cut.
    Score(Link),
}

impl Meaning {
    /// That of `outputs` plain logits.
    pub fn of_logits(outputs: usize) -> Self {
        if outputs > 1 { Self::Classes(Weight::Exponential) } else { Self::Labels(Link::Sigmoid) }
    }

    /// Whether a model with so many `outputs` can have this meaning.
    pub fn fits(self, outputs: usize) -> bool {
        match self {
            Self::Classes(_) => outputs > 1,
            Self::Labels(link) => link.is_rising(),
            Self::Score(link) => link.is_rising() && outputs == 1,
        }
    }
}

/// How an output becomes a class's weight. Its probability is that weight over the sum of all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    /// A softmax of logits.
    #[default]
    Exponential,
    /// The normalised sigmoids of a one-against-rest model.
    Sigmoid,
    /// The output itself, as in a random forest.
    Linear,
}

impl Weight {
    /// The logarithm of the weight for `output`. Every platform gives the same result.
    pub fn log(self, output: f64) -> f64 {
        match self {
            Self::Exponential => output,
            Self::Sigmoid => output.min(0.0) - libm::log1p(libm::exp(-output.abs())),
            Self::Linear => libm::log(output.max(LEAST_SHARE)),
        }
    }
}

/// The rising function that takes an output of the graph to the model's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `tanh(x)`.
    Tanh,
    /// `slope * x + intercept`, held between two bounds: a hard sigmoid, or a probability that is given as it is.
    Clipped {
        /// Positive.
        slope: f64,
        /// The value at zero.
        intercept: f64,
        /// The least value.
        lo: f64,
        /// The greatest value.
        hi: f64,
    },
    /// `x`.
    Identity,
}

impl Link {
    /// The model's own value for the graph's `output`.
    pub fn apply(self, output: f64) -> f64 {
        match self {
            Self::Sigmoid => 1.0 / (1.0 + libm::exp(-output)),
            Self::Tanh => libm::tanh(output),
            Self::Clipped { slope, intercept, lo, hi } => (slope * output + intercept).clamp(lo, hi),
            Self::Identity => output,
        }
    }

    /// The graph's output at which the model's own reaches `value`, unless it always or never does.
    pub fn invert(self, value: f64) -> Option<f64> {
        let output = match self {
            Self::Sigmoid => libm::log(value / (1.0 - value)),
            Self::Tanh => libm::atanh(value),
            Self::Clipped { slope, intercept, lo, hi } if lo < value && value <= hi => (value - intercept) / slope,
            Self::Clipped { .. } => return None,
            Self::Identity => value,
        };
        output.is_finite().then_some(output)
    }

    /// The least and the greatest of the model's own values.
    pub fn bounds(self) -> (f64, f64) {
        (self.apply(f64::NEG_INFINITY), self.apply(f64::INFINITY))
    }

    fn is_rising(self) -> bool {
        match self {
            Self::Clipped { slope, intercept, lo, hi } => {
                slope > 0.0 && lo < hi && [slope, intercept, lo, hi].iter().all(|number| number.is_finite())
            }
            _ => true,
        }
    }
}
