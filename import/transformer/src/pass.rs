//! The forward pass, written once for any arithmetic.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Family, Linear, Norm, Shape, Transformer};

/// A tensor inside a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    /// Before any rotation.
    Queries,
    /// Before any rotation.
    Keys,
    /// What the heads average.
    Values,
    /// The heads' outputs.
    Heads,
    /// The stream after attention.
    Middle,
    /// The neurons' sums.
    Sums,
    /// The gated neurons' factors.
    Factors,
    /// The neurons' outputs.
    Neurons,
    /// The stream after the block.
    After,
}

/// A tensor of the forward pass. It also names the weights that give that tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Site {
    /// The tokens' rows of the embedding.
    Tokens,
    /// The rows of the learned positions.
    Positions,
    /// The stream before the first block.
    Embedded,
    /// In the block of this index.
    Block(usize, Part),
    /// The stream after the last normalisation.
    Last,
    /// What the decoder makes of that.
    Logits,
}

impl Site {
    /// Whether it is the stream, between two sublayers or at either end of them.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::Embedded | Self::Block(_, Part::Middle | Part::After))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Block(index, part) => format!("block {index} {part:?}"),
            other => format!("{other:?}"),
        };
        f.write_str(&name.to_lowercase())
    }
}

impl Transformer {
    /// The map that gives `site`, if there is one, and the gain and bias that its inputs get first.
    pub(crate) fn map_at(&self, site: Site) -> (Option<&Norm>, Option<&Linear>) {
        let Site::Block(index, part) = site else { return ((site == Site::Last).then_some(&self.norm), None) };
        let (first, second) = (&self.blocks[index].attention, &self.blocks[index].feed_forward);
        match part {
            Part::Queries => (Some(&first.norm), Some(&first.query)),
            Part::Keys => (Some(&first.norm), Some(&first.key)),
            Part::Values => (Some(&first.norm), Some(&first.value)),
            Part::Middle => (None, Some(&first.output)),
            Part::Sums => (Some(&second.norm), Some(&second.sums)),
            Part::Factors => (Some(&second.norm), second.factors.as_ref()),
            Part::After => (None, Some(&second.output)),
            Part::Heads | Part::Neurons => (None, None),
        }
    }
}

/// The steps that a transformer is made of.
pub(crate) trait Arithmetic {
    /// Some values for each token.
    type Tensor;
    type Error;

    /// The tokens' embeddings, with any learned positions.
    fn embed(&mut self) -> Outcome<Self>;
    /// Each token's values over their root mean square. With `centre`, their mean is taken out first.
    fn normalise(&mut self, stream: &Self::Tensor, centre: bool) -> Outcome<Self>;
    /// Applies [`Transformer::map_at`].
    fn map(&mut self, site: Site, inputs: &Self::Tensor) -> Outcome<Self>;
    /// Turns each of so many `heads` by the rotary angles of its token's position.
    fn turn(&mut self, values: Self::Tensor, heads: usize) -> Outcome<Self>;
    /// The causal attention of a `block`, from its queries, keys and values.
    fn attend(&mut self, block: usize, parts: [Self::Tensor; 3]) -> Outcome<Self>;
    fn activate(&mut self, sums: Self::Tensor) -> Outcome<Self>;
    fn multiply(&mut self, left: Self::Tensor, right: Self::Tensor) -> Outcome<Self>;
    fn add(&mut self, left: Self::Tensor, right: Self::Tensor) -> Outcome<Self>;
    /// Takes `values` as those of `site`: floats are shown to a watcher, and integers are rounded.
    fn settle(&mut self, site: Site, values: Self::Tensor) -> Outcome<Self>;

    fn settled_map(&mut self, site: Site, inputs: &Self::Tensor) -> Outcome<Self> {
        let outputs = self.map(site, inputs)?;
        self.settle(site, outputs)
    }

    /// Adds a sublayer's `units` to the `stream`, which gives the stream at `site`.
    fn write(&mut self, site: Site, units: &Self::Tensor, stream: Self::Tensor) -> Outcome<Self> {
        let written = self.map(site, units)?;
        let sum = self.add(written, stream)?;
        self.settle(site, sum)
    }
}

type Outcome<A> = Result<<A as Arithmetic>::Tensor, <A as Arithmetic>::Error>;

/// The pass, up to [`Site::Last`].
pub(crate) fn forward<A: Arithmetic>(steps: &mut A, family: Family, shape: Shape) -> Outcome<A> {
    let (embedded, centre) = (steps.embed()?, family == Family::Gpt2);
    let mut stream = steps.settle(Site::Embedded, embedded)?;
    for block in 0..shape.blocks {
        let at = |part| Site::Block(block, part);
        let inputs = steps.normalise(&stream, centre)?;
        let mut queries = steps.settled_map(at(Part::Queries), &inputs)?;
        let mut keys = steps.settled_map(at(Part::Keys), &inputs)?;
        let values = steps.settled_map(at(Part::Values), &inputs)?;
        if family == Family::Llama {
            (queries, keys) = (steps.turn(queries, shape.heads)?, steps.turn(keys, shape.groups)?);
        }
        let heads = steps.attend(block, [queries, keys, values])?;
        let heads = steps.settle(at(Part::Heads), heads)?;
        stream = steps.write(at(Part::Middle), &heads, stream)?;

        let inputs = steps.normalise(&stream, centre)?;
        let sums = steps.settled_map(at(Part::Sums), &inputs)?;
        let mut neurons = steps.activate(sums)?;
        if family == Family::Llama {
            let factors = steps.settled_map(at(Part::Factors), &inputs)?;
            neurons = steps.multiply(neurons, factors)?;
        }
        let neurons = steps.settle(at(Part::Neurons), neurons)?;
        stream = steps.write(at(Part::After), &neurons, stream)?;
    }
    let inputs = steps.normalise(&stream, centre)?;
    steps.settled_map(Site::Last, &inputs)
}
