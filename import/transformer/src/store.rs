//! Hugging Face folders: the name of each tensor in the two layouts.

use std::path::Path;

use ndarray::{Array1, ArrayViewD};

use crate::config::Config;
use crate::tensors::{self, Joined, Tensors};
use crate::{Attention, Block, Family, FeedForward, Linear, Norm, Positions, Result, Transformer, at, fail};

const CONFIG: &str = "config.json";
const DECODER: &str = "lm_head.weight";
/// The files that [`Transformer::save`] writes.
pub const MODEL_FILES: [&str; 2] = [CONFIG, tensors::SINGLE];
/// The files that may hold a tokenizer and generation settings, which do not depend on the weights.
pub const TOKENIZER_FILES: [&str; 9] = [
    "added_tokens.json",
    "chat_template.jinja",
    "generation_config.json",
    "merges.txt",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "vocab.json",
];

struct Names {
    base: &'static str,
    embedding: &'static str,
    blocks: &'static str,
    /// Of attention, of the feed-forward layer, and the last.
    norms: [&'static str; 3],
    /// In the order of [`Block::linears`]. Maps of the same name are stored as one tensor.
    linears: &'static [&'static str],
}

fn names(family: Family) -> Names {
    match family {
        Family::Gpt2 => Names {
            base: "transformer",
            embedding: "wte",
            blocks: "h",
            norms: ["ln_1", "ln_2", "ln_f"],
            linears: &["attn.c_attn", "attn.c_attn", "attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj"],
        },
        Family::Llama => Names {
            base: "model",
            embedding: "embed_tokens",
            blocks: "layers",
            norms: ["input_layernorm", "post_attention_layernorm", "norm"],
            linears: &[
                "self_attn.q_proj",
                "self_attn.k_proj",
                "self_attn.v_proj",
                "self_attn.o_proj",
                "mlp.gate_proj",
                "mlp.down_proj",
                "mlp.up_proj",
            ],
        },
    }
}

/// The sublayer of the map at `index` in [`Block::linears`].
fn sublayer(index: usize) -> usize {
    usize::from(index >= 4)
}

struct Reader<'a> {
    tensors: Tensors,
    config: &'a Config,
    names: Names,
}

impl Reader<'_> {
    fn bias(&self, name: &str, length: usize, stored: bool) -> Result<Array1<f32>> {
        if stored { self.tensors.read(&format!("{name}.bias"), length) } else { Ok(Array1::zeros(length)) }
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let (width, biased) = (self.config.shape.width, self.config.family == Family::Gpt2);
        Ok(Norm { gain: self.tensors.read(&format!("{name}.weight"), width)?, bias: self.bias(name, width, biased)? })
    }

    fn block(&self, index: usize) -> Result<Block> {
        let (shape, gpt2) = (self.config.shape, self.config.family == Family::Gpt2);
        let path = |name: &str| format!("{}.{index}.{name}", self.names.blocks);
        let linear = |index: usize, outputs: usize, inputs: usize| -> Result<Linear> {
            let name = path(self.names.linears[index]);
            let read = |shape| self.tensors.read(&format!("{name}.weight"), shape);
            // GPT-2 stores a column per output.
            let weights = if gpt2 {
                read((inputs, outputs))?.t().as_standard_layout().into_owned()
            } else {
                read((outputs, inputs))?
            };
            Ok(Linear { weights, bias: self.bias(&name, outputs, self.config.biased[sublayer(index)])? })
        };
        let (width, heads, groups) = (shape.width, shape.heads * shape.head_width, shape.groups * shape.head_width);
        let [query, key, value] = if gpt2 {
            let joined = linear(0, 3 * width, width)?;
            [0, 1, 2].map(|part| joined.select(&Vec::from_iter(part * width..(part + 1) * width)))
        } else {
            [linear(0, heads, width)?, linear(1, groups, width)?, linear(2, groups, width)?]
        };
        let norm = |index: usize| self.norm(&path(self.names.norms[index]));
        Ok(Block {
            attention: Attention { norm: norm(0)?, query, key, value, output: linear(3, width, heads)? },
            feed_forward: FeedForward {
                norm: norm(1)?,
                sums: linear(4, shape.neurons, width)?,
                output: linear(5, width, shape.neurons)?,
                factors: (!gpt2).then(|| linear(6, shape.neurons, width)).transpose()?,
            },
        })
    }
}

impl Transformer {
    /// Whether `folder` looks like a Hugging Face folder.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(CONFIG).is_file()
    }

    /// Reads `config.json` and the safetensors files, whole or in shards, from `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        let json = serde_json::from_slice(&std::fs::read(&path).map_err(at(&path))?);
        let config = Config::parse(json.map_err(at(&path))?).map_err(at(&path))?;
        let reader = Reader { tensors: Tensors::open(folder)?, config: &config, names: names(config.family) };
        let table = |name: &str, rows| reader.tensors.read(name, (rows, config.shape.width));
        Ok(Self {
            family: config.family,
            activation: config.activation,
            epsilon: config.epsilon,
            head_width: config.shape.head_width,
            embedding: table(&format!("{}.weight", reader.names.embedding), config.vocabulary)?,
            positions: match &config.rotary {
                Some(frequencies) => Positions::Rotary(frequencies.clone()),
                None => Positions::Learned(table("wpe.weight", config.context)?),
            },
            blocks: (0..config.shape.blocks).map(|index| reader.block(index)).collect::<Result<_>>()?,
            norm: reader.norm(reader.names.norms[2])?,
            decoder: (!config.tied).then(|| table(DECODER, config.vocabulary)).transpose()?,
            config: config.json,
        })
    }

    /// Whether attention, and whether the feed-forward layers, need their biases.
    pub fn biased(&self) -> [bool; 2] {
        [0, 1].map(|part| {
            let mut linears = self.blocks.iter().flat_map(|block| block.linears().enumerate());
            self.family == Family::Gpt2
                || linears.any(|(index, linear)| sublayer(index) == part && linear.bias.iter().any(|&bias| bias != 0.0))
        })
    }

    /// Writes `config.json` and `model.safetensors`, in float32, into the existing `folder`.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let (names, gpt2, biased, mut json) =
            (names(self.family), self.family == Family::Gpt2, self.biased(), self.config.clone());
        Config::restate(&mut json, self.family, self.shape(), self.vocabulary(), self.decoder.is_none());
        if !gpt2 {
            json.extend([("attention_bias".into(), biased[0].into()), ("mlp_bias".into(), biased[1].into())]);
        }
        if Config::parse(json.clone())?.shape != self.shape() {
            fail!("the family cannot hold {:?}", self.shape());
        }

        let mut parts: Vec<(String, ArrayViewD<f32>)> = Vec::new();
        let mut add = |name: &str, kind: &str, view| parts.push((format!("{}.{name}.{kind}", names.base), view));
        add(names.embedding, "weight", self.embedding.view().into_dyn());
        if let Positions::Learned(table) = &self.positions {
            add("wpe", "weight", table.view().into_dyn());
        }
        let mut norms = vec![(names.norms[2].to_owned(), &self.norm)];
        for (index, block) in self.blocks.iter().enumerate() {
            let path = |name: &str| format!("{}.{index}.{name}", names.blocks);
            norms.extend(names.norms.map(path).into_iter().zip([&block.attention.norm, &block.feed_forward.norm]));
            for (index, (name, linear)) in names.linears.iter().zip(block.linears()).enumerate() {
                add(&path(name), "weight", if gpt2 { linear.weights.t() } else { linear.weights.view() }.into_dyn());
                if biased[sublayer(index)] {
                    add(&path(name), "bias", linear.bias.view().into_dyn());
                }
            }
        }
        for (name, norm) in norms {
            add(&name, "weight", norm.gain.view().into_dyn());
            if gpt2 {
                add(&name, "bias", norm.bias.view().into_dyn());
            }
        }
        parts.extend(self.decoder.iter().map(|decoder| (DECODER.into(), decoder.view().into_dyn())));
        parts.sort_by(|a, b| a.0.cmp(&b.0));
        let tensors = parts.chunk_by(|a, b| a.0 == b.0);
        let tensors =
            tensors.map(|same| (same[0].0.clone(), Joined::new(same.iter().map(|part| part.1.view()).collect())));
        tensors::write(folder, tensors.collect())?;
        let path = folder.join(CONFIG);
        std::fs::write(&path, format!("{:#}\n", serde_json::Value::Object(json))).map_err(at(&path))
    }
}
