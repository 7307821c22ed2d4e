//! The parts of a transformer.

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The family of a model, which fixes its tensors' names and its kind of normalisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// LayerNorm, learned positions and plain feed-forward layers. The heads fill the width.
    Gpt2,
    /// RMSNorm, rotary positions, grouped queries and gated feed-forward layers.
    Llama,
}

/// The function of a feed-forward neuron.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// GELU, from the error function.
    Gelu,
    /// GELU, approximated with tanh.
    #[serde(alias = "gelu_pytorch_tanh", alias = "gelu_fast")]
    GeluNew,
    /// `max(x, 0)`.
    Relu,
    /// `x * sigmoid(x)`.
    #[serde(alias = "swish")]
    Silu,
}

impl Activation {
    /// The output for the sum `x`. It is the same on every machine, as the tables of an integer model must be.
    pub fn apply(self, x: f32) -> f32 {
        match self {
            Self::Gelu => 0.5 * x * libm::erfcf(-x * std::f32::consts::FRAC_1_SQRT_2),
            // (1 + tanh u) / 2 = sigmoid(2u)
            Self::GeluNew => x / (1.0 + libm::expf(-1.595_769_2 * (x + 0.044_715 * x * x * x))),
            Self::Relu => x.max(0.0),
            Self::Silu => x / (1.0 + libm::expf(-x)),
        }
    }
}

/// `weights . x + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// A row per output, a column per input.
    pub weights: Array2<f32>,
    /// One per output; zero where the model has none.
    pub bias: Array1<f32>,
}

impl Linear {
    /// The map to zero.
    pub fn zeros(outputs: usize, inputs: usize) -> Self {
        Self { weights: Array2::zeros((outputs, inputs)), bias: Array1::zeros(outputs) }
    }

    /// The map to the outputs at `indices`.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self { weights: self.weights.select(Axis(0), indices), bias: self.bias.select(Axis(0), indices) }
    }
}

/// What follows a normalisation: `gain * x + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Norm {
    /// One per coordinate of the stream.
    pub gain: Array1<f32>,
    /// Zero in the Llama family.
    pub bias: Array1<f32>,
}

impl Norm {
    /// Changes nothing.
    pub fn plain(width: usize) -> Self {
        Self { gain: Array1::ones(width), bias: Array1::zeros(width) }
    }
}

/// Causal attention. Consecutive heads form a group, which shares its keys and values.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    /// Of the stream.
    pub norm: Norm,
    /// Head after head.
    pub query: Linear,
    /// Group after group.
    pub key: Linear,
    /// Group after group.
    pub value: Linear,
    /// From the heads to the stream.
    pub output: Linear,
}

/// `output(activation(sums(x)) * factors(x))`.
#[derive(Clone, Debug, PartialEq)]
pub struct FeedForward {
    /// Of the stream.
    pub norm: Norm,
    /// GPT-2's `c_fc`, or Llama's `gate_proj`.
    pub sums: Linear,
    /// Llama's `up_proj`.
    pub factors: Option<Linear>,
    /// From the neurons to the stream.
    pub output: Linear,
}

/// Two sublayers, each of which adds to the stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The first.
    pub attention: Attention,
    /// The second.
    pub feed_forward: FeedForward,
}

impl Block {
    /// A block of zeros, which leaves the stream as it is.
    pub fn identity(family: Family, shape: Shape) -> Self {
        let (width, heads, groups) = (shape.width, shape.heads * shape.head_width, shape.groups * shape.head_width);
        let reader = |outputs| Linear::zeros(outputs, width);
        Self {
            attention: Attention {
                norm: Norm::plain(width),
                query: reader(heads),
                key: reader(groups),
                value: reader(groups),
                output: Linear::zeros(width, heads),
            },
            feed_forward: FeedForward {
                norm: Norm::plain(width),
                sums: reader(shape.neurons),
                factors: (family == Family::Llama).then(|| reader(shape.neurons)),
                output: Linear::zeros(width, shape.neurons),
            },
        }
    }

    /// Its matrices: the four of attention, then those of the feed-forward layer.
    pub fn linears(&self) -> impl Iterator<Item = &Linear> {
        let (Attention { query, key, value, output, .. }, neurons) = (&self.attention, &self.feed_forward);
        [query, key, value, output, &neurons.sums, &neurons.output].into_iter().chain(&neurons.factors)
    }
}

/// How a token's position enters.
#[derive(Clone, Debug, PartialEq)]
pub enum Positions {
    /// A row per position, added to the embedding.
    Learned(Array2<f32>),
    /// The angle per position by which each pair of a head's query and key turns.
    Rotary(Vec<f32>),
}

impl Positions {
    /// The rotary angles per position. Learned positions have none.
    pub fn frequencies(&self) -> &[f32] {
        if let Self::Rotary(frequencies) = self { frequencies } else { &[] }
    }
}

/// The sizes that all blocks share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of blocks.
    pub blocks: usize,
    /// The coordinates of the stream.
    pub width: usize,
    /// The query heads.
    pub heads: usize,
    /// The key and value heads.
    pub groups: usize,
    /// The coordinates of a head.
    pub head_width: usize,
    /// The feed-forward neurons.
    pub neurons: usize,
}

impl Shape {
    /// The blocks' multiply-accumulates per token, without those that grow with the context.
    pub fn macs(&self, family: Family) -> usize {
        let attention = 2 * (self.heads + self.groups) * self.head_width;
        let feed_forward = self.neurons * if family == Family::Llama { 3 } else { 2 };
        self.blocks * self.width * (attention + feed_forward)
    }
}

/// A pre-norm, decoder-only language model with at least one block.
#[derive(Clone, Debug, PartialEq)]
pub struct Transformer {
    /// The family.
    pub family: Family,
    /// Of every feed-forward neuron.
    pub activation: Activation,
    /// Added to the variance in every normalisation.
    pub epsilon: f32,
    /// The coordinates of a head.
    pub head_width: usize,
    /// A row per token.
    pub embedding: Array2<f32>,
    /// Learned for GPT-2, rotary for Llama.
    pub positions: Positions,
    /// First to last.
    pub blocks: Vec<Block>,
    /// Before the decoder.
    pub norm: Norm,
    /// A row per token; `None` if it is tied to the embedding.
    pub decoder: Option<Array2<f32>>,
    /// `config.json` as it was read. Saving restates the sizes in it, and keeps the rest.
    pub config: Map<String, Value>,
}

impl Transformer {
    /// The sizes of its blocks.
    pub fn shape(&self) -> Shape {
        let Block { attention, feed_forward } = &self.blocks[0];
        Shape {
            blocks: self.blocks.len(),
            width: self.embedding.ncols(),
            heads: attention.query.bias.len() / self.head_width,
            groups: attention.key.bias.len() / self.head_width,
            head_width: self.head_width,
            neurons: feed_forward.sums.bias.len(),
        }
    }

    /// See [`Shape::macs`].
    pub fn macs(&self) -> usize {
        self.shape().macs(self.family)
    }

    /// The number of different tokens.
    pub fn vocabulary(&self) -> usize {
        self.embedding.nrows()
    }

    /// The longest sequence that it can run.
    pub fn context(&self) -> usize {
        if let Positions::Learned(table) = &self.positions { table.nrows() } else { usize::MAX }
    }

    /// The decoder, tied or not.
    pub fn decoder(&self) -> &Array2<f32> {
        self.decoder.as_ref().unwrap_or(&self.embedding)
    }
}
