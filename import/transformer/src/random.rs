//! Seeded random models, for tests and benchmarks.

use ndarray::Array2;
use rand::Rng;
use serde_json::json;

use crate::config::Config;
use crate::{Block, Family, Norm, Positions, Shape, Transformer};

const CONTEXT: usize = 128;

impl Transformer {
    /// A model with random weights of the size that training leaves, so that every part matters.
    ///
    /// # Panics
    /// If `family` cannot have `shape`.
    pub fn random(rng: &mut impl Rng, family: Family, shape: Shape, vocabulary: usize, tied: bool) -> Self {
        let config = match family {
            Family::Gpt2 => json!({ "model_type": "gpt2", "n_positions": CONTEXT }),
            Family::Llama => json!({ "model_type": "llama" }),
        };
        let mut config = config.as_object().expect("it is an object").clone();
        Config::restate(&mut config, family, shape, vocabulary, tied);
        let parsed = Config::parse(config).expect("the shape must suit the family");
        assert_eq!(parsed.shape, shape, "the shape must suit the family");
        let mut table = |rows| Array2::from_shape_simple_fn((rows, shape.width), || rng.random_range(-1.0..1.0));
        let mut model = Self {
            family,
            activation: parsed.activation,
            epsilon: parsed.epsilon,
            head_width: shape.head_width,
            embedding: table(vocabulary),
            positions: parsed.rotary.map_or_else(|| Positions::Learned(table(CONTEXT)), Positions::Rotary),
            blocks: vec![Block::identity(family, shape); shape.blocks],
            norm: Norm::plain(shape.width),
            decoder: (!tied).then(|| table(vocabulary)),
            config: parsed.json,
        };
        let bias = if family == Family::Gpt2 { 0.3 } else { 0.0 };
        let mut norms = vec![&mut model.norm];
        for sublayer in model.blocks.iter_mut().flat_map(Block::sublayers) {
            norms.push(sublayer.norm);
            for linear in sublayer.readers.into_iter().chain([sublayer.writer]) {
                let size = (3.0 / linear.weights.ncols() as f32).sqrt();
                linear.weights.mapv_inplace(|_| rng.random_range(-size..size));
                linear.bias.mapv_inplace(|_| rng.random_range(-bias..=bias));
            }
        }
        for norm in norms {
            norm.gain.mapv_inplace(|_| rng.random_range(0.5..1.5));
            norm.bias.mapv_inplace(|_| rng.random_range(-bias..=bias));
        }
        model
    }
}
