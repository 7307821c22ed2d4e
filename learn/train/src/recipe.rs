//! The shape of the early exit, and how long it trains.

use phaze_settings::Student as Settings;

use crate::Error;

/// Inputs beyond this many are taken to be image-like: many, and each of little weight.
const WIDE_INPUTS: usize = 64;

/// The narrowing layer and the optimiser take memory that grows as the square of the inputs.
const MOST_INPUTS: usize = 4096;

/// [`Settings`] with nothing left out.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub input_bits: u32,
    pub activation_bits: u32,
    pub hidden: Vec<usize>,
    pub guard: Vec<usize>,
    pub adder_depth: Vec<u32>,
    pub steps: usize,
}

impl Recipe {
    /// The guard's adder depths, which sum to the classifier's. It has fewer neurons to add up and needs
    /// more exact ones, so its first layer takes a level from a much deeper last one.
    pub fn guard_depth(&self) -> Vec<u32> {
        let mut depths = self.adder_depth.clone();
        if let [first, .., last] = &mut depths[..]
            && *first + 2 <= *last
        {
            (*first, *last) = (*first + 1, *last - 1);
        }
        depths
    }
}

/// Checks each setting's limits.
pub fn check(settings: &Settings) -> Result<(), Error> {
    Recipe::new(settings, 1).map(drop)
}

impl Recipe {
    pub fn new(settings: &Settings, inputs: usize) -> Result<Self, Error> {
        let wide = inputs > WIDE_INPUTS;
        let hidden = settings.hidden.clone().unwrap_or_else(|| if wide { vec![128, 48] } else { vec![48] });
        let layers = hidden.len();
        let recipe = Recipe {
            input_bits: settings.input_bits.unwrap_or(if wide { 4 } else { 9 }),
            activation_bits: settings.activation_bits.unwrap_or(if wide { 5 } else { 8 }),
            guard: settings.guard.clone().unwrap_or_else(|| {
                (0..layers)
                    .map(|layer| {
                        if layer > 0 {
                            6
                        } else if wide {
                            16
                        } else {
                            12
                        }
                    })
                    .collect()
            }),
            adder_depth: settings
                .adder_depth
                .clone()
                .unwrap_or_else(|| (0..=layers).map(|layer| if wide || layer == layers { 6 } else { 3 }).collect()),
            steps: settings.steps.unwrap_or(if wide { 20_000 } else { 150_000 }),
            hidden,
        };
        let widths = |widths: &[usize]| widths.iter().all(|width| (1..=1024).contains(width));
        let limits = [
            ((1..=12).contains(&recipe.input_bits), "`input_bits` must be 1 to 12"),
            ((1..=12).contains(&recipe.activation_bits), "`activation_bits` must be 1 to 12"),
            (layers <= 8 && widths(&recipe.hidden), "`hidden` takes up to 8 widths from 1 to 1024"),
            (
                (recipe.guard.is_empty() || recipe.guard.len() == layers) && widths(&recipe.guard),
                "`guard` takes a width from 1 to 1024 for each hidden layer, or none",
            ),
            (
                recipe.adder_depth.len() == layers + 1
                    && recipe.adder_depth.iter().all(|depth| (1..=7).contains(depth)),
                "`adder_depth` takes a depth from 1 to 7 for each hidden layer, and one more for the logits",
            ),
            (settings.code_bits.is_none_or(|bits| (1..=64).contains(&bits)), "`code_bits` must be 1 to 64"),
            (inputs <= MOST_INPUTS, "there can be at most 4096 inputs"),
            ((100..=100_000_000).contains(&recipe.steps), "`steps` must be 100 to 100000000"),
        ];
        match limits.into_iter().find(|(holds, _)| !holds) {
            Some((_, problem)) => Err(Error::Setting(problem.into())),
            None => Ok(recipe),
        }
    }
}
