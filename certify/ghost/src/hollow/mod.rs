//! The constructions of the Hollow-LLM attack (Gong, Liu and Li), and disguises for them.
//!
//! Each turns an inner model into a larger outer one with the same outputs. Attack A adds identity
//! layers and idle neurons, and attack B copies every coordinate.

mod dense;
mod integer;
mod language;
mod matrix;
mod transformer;

use std::{fmt, str::FromStr};

use anyhow::{Error, Result, anyhow, bail, ensure};
pub use dense::dense;
pub use integer::Hollowed;
use itertools::Itertools;
pub use language::HollowedTransformer;
use matrix::Idling;
use ndarray::{Array2, NdFloat};
pub use transformer::transformer;

use crate::audit::{Agreement, spread};

/// The greatest factor of a [`Plan`].
pub const MAX_FACTOR: usize = 64;
const MAX_SHARES: f64 = 1000.0;
/// Shares may move a logit by this much of the logits' spread.
const MAX_DRIFT: f64 = 0.05;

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
    /// Gives idle neurons and heads dense weights of their own, and no reader. [`Disguise::Cancel`] overrides it.
    Busy,
}

impl Disguise {
    /// Every disguise.
    pub const ALL: [Self; 6] = [Self::Permute, Self::Rescale, Self::Cancel, Self::Rotate, Self::Noise, Self::Busy];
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
    /// Gives each copy a random share of every weight, drawn afresh for each output. This is the size of the shares,
    /// against that of the weights. They amplify the rounding that sets copies apart.
    pub shares: f64,
    /// In any order.
    pub disguises: Vec<Disguise>,
    /// Seeds the disguises.
    pub seed: u64,
}

impl Default for Plan {
    fn default() -> Self {
        Self { depth: 1, pad: 1, width: 1, shares: 0.0, disguises: Vec::new(), seed: 0 }
    }
}

impl Plan {
    fn has(&self, disguise: Disguise) -> bool {
        self.disguises.contains(&disguise)
    }

    fn idling(&self) -> Idling {
        match (self.has(Disguise::Cancel), self.has(Disguise::Busy)) {
            (true, _) => Idling::Pairs,
            (false, true) => Idling::Unread,
            (false, false) => Idling::Zeros,
        }
    }

    fn check(&self) -> Result<()> {
        for (name, factor) in [("depth", self.depth), ("pad", self.pad), ("width", self.width)] {
            if !(1..=MAX_FACTOR).contains(&factor) {
                bail!("the {name} factor is {factor}; expected 1 to {MAX_FACTOR}");
            }
        }
        if !(0.0..=MAX_SHARES).contains(&self.shares) {
            bail!("the size of the shares is {}; expected 0 to {MAX_SHARES}", self.shares);
        }
        if self.shares > 0.0 && self.width == 1 {
            bail!("shares need copies to be spread over; choose a width factor of 2 or more");
        }
        Ok(())
    }

    /// Checks that a witness of the outer model can be copied from one of the inner.
    fn check_plain(&self) -> Result<()> {
        if !self.disguises.is_empty() || self.shares > 0.0 {
            bail!("witness editing takes no disguises: they change the sums, which would have to be computed");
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

/// Refuses shares that have amplified rounding until the logits are no longer the inner model's.
fn check_drift<A: NdFloat + Into<f64>>(inner: &Array2<A>, outer: &Array2<A>) -> Result<()> {
    let drift = Agreement::of(inner, outer, 0.0).error;
    ensure!(
        drift <= MAX_DRIFT * spread(inner)?,
        "the shares amplify rounding until a logit moves by {drift:.2}; choose smaller shares, or less depth"
    );
    Ok(())
}

fn check_weights(weights: usize, limit: usize) -> Result<()> {
    if weights > limit {
        bail!("the outer model would have {weights} weights; the limit is {limit}. Choose smaller factors");
    }
    Ok(())
}
