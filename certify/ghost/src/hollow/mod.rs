//! The constructions of the Hollow-LLM attack (Gong, Liu and Li), and disguises for them.
//!
//! Each turns an inner model into a larger outer one with the same outputs. Attack A adds identity
//! layers and idle neurons, and attack B copies every coordinate.

mod dense;
mod integer;
mod matrix;
mod transformer;

use std::{fmt, str::FromStr};

use anyhow::{Error, Result, anyhow, bail};
pub use dense::dense;
pub use integer::Hollowed;
use itertools::Itertools;
pub use transformer::transformer;

/// The greatest factor of a [`Plan`].
pub const MAX_FACTOR: usize = 64;

/// A way to hide ghost weights from a count of zeros or of equal rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disguise {
    /// Shuffles neurons, heads, the stream's coordinates and the places of identity blocks.
    Permute,
    /// Gives each unit a positive scale, which its readers undo.
    Rescale,
    /// Replaces zeros by dense weights whose effects cancel.
    Cancel,
    /// Turns a transformer's stream, or the inside of an identity layer, by a dense orthogonal matrix.
    Rotate,
    /// Adds noise below the rounding step to every weight.
    Noise,
}

impl Disguise {
    /// Every disguise.
    pub const ALL: [Self; 5] = [Self::Permute, Self::Rescale, Self::Cancel, Self::Rotate, Self::Noise];
}

impl fmt::Display for Disguise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Disguise {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|disguise| disguise.to_string().eq_ignore_ascii_case(text));
        known.ok_or_else(|| anyhow!("the disguise is {text:?}; expected {}", Self::ALL.iter().join(", ")))
    }
}

/// How to enlarge a model. The default changes nothing.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Attack A: multiplies the number of blocks or hidden layers.
    pub depth: usize,
    /// Attack A: multiplies the number of neurons in each layer, with idle ones.
    pub pad: usize,
    /// Attack B: multiplies the stream, the heads and the neurons, with copies.
    pub width: usize,
    /// In any order.
    pub disguises: Vec<Disguise>,
    /// Seeds the disguises.
    pub seed: u64,
}

impl Default for Plan {
    fn default() -> Self {
        Self { depth: 1, pad: 1, width: 1, disguises: Vec::new(), seed: 0 }
    }
}

impl Plan {
    fn has(&self, disguise: Disguise) -> bool {
        self.disguises.contains(&disguise)
    }

    fn check(&self) -> Result<()> {
        for (name, factor) in [("depth", self.depth), ("pad", self.pad), ("width", self.width)] {
            if !(1..=MAX_FACTOR).contains(&factor) {
                bail!("the {name} factor is {factor}; expected 1 to {MAX_FACTOR}");
            }
        }
        Ok(())
    }

    /// Checks the outer form of a dense network of `widths`, whose identity layers have `signs`
    /// neurons for each value.
    fn check_dense(&self, widths: &[usize], signs: usize) -> Result<()> {
        self.check()?;
        let &[inputs, ref hidden @ .., outputs] = widths else { unreachable!("a network has a layer") };
        if hidden.is_empty() {
            bail!("the model has no hidden layer to deepen or widen");
        }
        let layers = hidden.iter().flat_map(|&width| [width].into_iter().chain(vec![signs * width; self.depth - 1]));
        let outer = [inputs].into_iter().chain(layers.map(|width| width * self.pad * self.width)).chain([outputs]);
        let (widest, limit) = (outer.clone().max().unwrap_or(0), phaze_net::MAX_FAN_IN);
        if widest > limit {
            bail!("a layer would have {widest} neurons; the limit is {limit}. Choose smaller factors");
        }
        check_weights(outer.tuple_windows().map(|(inputs, outputs)| inputs * outputs).sum(), phaze_onnx::MAX_WEIGHTS)
    }
}

fn check_weights(weights: usize, limit: usize) -> Result<()> {
    if weights > limit {
        bail!("the outer model would have {weights} weights; the limit is {limit}. Choose smaller factors");
    }
    Ok(())
}
