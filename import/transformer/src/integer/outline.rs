//! All that is public of an integer transformer.

use std::collections::BTreeMap;

use phaze_net::graph::Size;
use serde::{Deserialize, Serialize};

use crate::{Activation, Family, Part, Result, Shape, Site, config::MAX_SIZE, require};

/// The bits of most tensors, with the sign.
pub const NARROW_BITS: u32 = 16;
/// Those of the stream, the decoder's inputs and gated neurons, in which a few values dwarf the rest.
const WIDE_BITS: u32 = 21;
/// Up to this width, the squares of a wide stream add up to less than 2^52, and normalised values stay below 32.
const USUAL_WIDTH: usize = 1024;
const MAX_BLOCKS: usize = 128;

/// A transformer's sizes and steps, without its weights. A step is given as the exponent of a power of two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The family.
    pub family: Family,
    /// Of every feed-forward neuron.
    pub activation: Activation,
    /// Added to the variance in every normalisation.
    pub epsilon: f32,
    /// The sizes of its blocks.
    pub shape: Shape,
    /// The number of different tokens.
    pub vocabulary: usize,
    /// The rows of the table of learned positions; zero if they are rotary.
    pub positions: usize,
    /// The rotary angles per position; none if positions are learned.
    pub frequencies: Vec<f32>,
    /// The step of the weights that give each site.
    pub weights: BTreeMap<Site, i8>,
    /// The step that each site is rounded to. One that is absent keeps the step that it comes with.
    pub values: BTreeMap<Site, i8>,
}

/// The lengths that a graph is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The tokens that are given.
    pub prompt: usize,
    /// The tokens that the model chooses after them.
    pub tokens: usize,
}

impl Span {
    /// The tokens that the graph reads: all but the last.
    pub fn length(self) -> usize {
        self.prompt.saturating_add(self.tokens).saturating_sub(1)
    }
}

impl Outline {
    /// The bits that a wider stream than usual gives up.
    pub fn excess_bits(&self) -> u32 {
        self.shape.width.div_ceil(USUAL_WIDTH).next_power_of_two().ilog2().div_ceil(2)
    }

    /// The step of normalised values. None exceeds the square root of the width.
    pub(super) fn normal_step(&self) -> i32 {
        self.excess_bits() as i32 - 10
    }

    /// The bits that `site` is rounded to, with the sign.
    pub(super) fn bits(&self, site: Site) -> u32 {
        match site {
            Site::Block(_, Part::Neurons) | Site::Last => WIDE_BITS,
            _ if site.is_stream() => WIDE_BITS - self.excess_bits(),
            _ => NARROW_BITS,
        }
    }

    /// The number of values that `site` has for each token.
    pub fn units(&self, site: Site) -> usize {
        match site {
            Site::Block(_, Part::Queries | Part::Heads) => self.shape.heads * self.shape.head_width,
            Site::Block(_, Part::Keys | Part::Values) => self.shape.groups * self.shape.head_width,
            Site::Block(_, Part::Sums | Part::Factors | Part::Neurons) => self.shape.neurons,
            Site::Logits => self.vocabulary,
            _ => self.shape.width,
        }
    }

    /// Checks, from sizes alone, that it is a transformer whose graph for `span` can be made.
    pub fn check(&self, span: Span) -> Result<()> {
        let Shape { blocks, width, heads, groups, head_width, neurons } = self.shape;
        let sizes = [blocks, width, heads, groups, head_width, neurons, self.vocabulary];
        let positioned = match self.family {
            Family::Gpt2 => (1..=MAX_SIZE).contains(&self.positions) && self.frequencies.is_empty(),
            Family::Llama => self.positions == 0 && 2 * self.frequencies.len() == head_width,
        };
        require!(
            sizes.iter().all(|size| (1..=MAX_SIZE).contains(size)) && heads.is_multiple_of(groups) && positioned,
            "the model's sizes are not those of a transformer"
        );
        require!(width > 1, "the model's stream has one coordinate; expected at least two");
        require!(blocks <= MAX_BLOCKS, "the model has {blocks} blocks; at most {MAX_BLOCKS} can be proved");
        let weights = Shape { blocks: 1, ..self.shape }.macs(self.family).saturating_mul(blocks);
        let (weights, limit) = (weights.saturating_add((2 * self.vocabulary + self.positions) * width), Size::LIMIT);
        require!(weights <= limit.weights, "the model has {weights} weights; at most {} can be proved", limit.weights);

        require!(span.prompt > 0, "the prompt is empty; expected at least one token");
        require!(span.tokens > 0, "no token is asked for; expected at least one");
        let context = if self.positions > 0 { self.positions } else { usize::MAX };
        let most = context.min((limit.widest / heads).isqrt()).min(limit.widest / neurons.max(width));
        // A block has at least so many values for each token. This also bounds the constants of a stranger's outline.
        let values = |length: usize| 5 * heads * length + 8 * heads * head_width + 3 * neurons + 12 * width;
        let longest = (1..=most).take_while(|&length| blocks * length * values(length) <= limit.values).count() + 1;
        require!(
            span.length() < longest,
            "the prompt's {} tokens and {} more are too many; this model can have at most {longest} in all",
            span.prompt,
            span.tokens
        );
        let most = limit.widest / self.vocabulary;
        require!(span.tokens <= most, "{} tokens are too many; ask for at most {most} of this model", span.tokens);
        Ok(())
    }
}
