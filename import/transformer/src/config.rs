//! `config.json`. A key that is absent has the default of the `transformers` package.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{Activation, Error, Family, MAX_WEIGHTS, Result, Shape, fail};

type Json = Map<String, Value>;

/// No size is greater, so products of three cannot overflow.
pub const MAX_SIZE: usize = 1 << 20;
/// Each family's keys for the number of blocks, the width, the heads and the neurons.
const GPT2_SIZES: [&str; 4] = ["n_layer", "n_embd", "n_head", "n_inner"];
const LLAMA_SIZES: [&str; 4] = ["num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size"];

pub struct Config {
    pub json: Json,
    pub family: Family,
    pub shape: Shape,
    pub vocabulary: usize,
    /// The rows of the table of learned positions.
    pub context: usize,
    pub rotary: Option<Vec<f32>>,
    pub activation: Activation,
    pub epsilon: f32,
    pub tied: bool,
    /// Whether attention, and whether the feed-forward layers, have biases.
    pub biased: [bool; 2],
}

fn get<T: DeserializeOwned>(json: &Json, key: &str) -> Result<Option<T>> {
    Option::deserialize(json.get(key).unwrap_or(&Value::Null)).map_err(|error| Error(format!("{key}: {error}")))
}

fn size(json: &Json, key: &str, default: usize) -> Result<usize> {
    match get(json, key)?.unwrap_or(default) {
        size @ 1..=MAX_SIZE => Ok(size),
        size => fail!("{key} is {size}; expected 1 to {MAX_SIZE}"),
    }
}

impl Config {
    pub fn parse(json: Json) -> Result<Self> {
        let Some(family) = get(&json, "model_type")? else { fail!("it has no model_type; expected gpt2 or llama") };
        let config = if family == Family::Gpt2 { Self::gpt2(json) } else { Self::llama(json) }?;
        let Shape { blocks, width, heads, groups, .. } = config.shape;
        if !heads.is_multiple_of(groups) {
            fail!("{heads} heads cannot share {groups} key and value heads evenly");
        }
        let block = Shape { blocks: 1, ..config.shape }.macs(family);
        let weights = block.saturating_mul(blocks).saturating_add((config.vocabulary + config.context) * width);
        if weights > MAX_WEIGHTS {
            fail!("the model has {weights} weights; the limit is {MAX_WEIGHTS}");
        }
        Ok(config)
    }

    fn gpt2(json: Json) -> Result<Self> {
        let [blocks, width, heads, neurons] = GPT2_SIZES;
        let (blocks, width, heads) = (size(&json, blocks, 12)?, size(&json, width, 768)?, size(&json, heads, 12)?);
        if !width.is_multiple_of(heads) {
            fail!("n_embd is {width}; expected a multiple of n_head, which is {heads}");
        }
        for (key, usual) in [("scale_attn_weights", true), ("scale_attn_by_inverse_layer_idx", false)] {
            if get(&json, key)? == Some(!usual) {
                fail!("{key} is {}; only {usual} is supported", !usual);
            }
        }
        let neurons = size(&json, neurons, 4 * width)?;
        Ok(Self {
            family: Family::Gpt2,
            shape: Shape { blocks, width, heads, groups: heads, head_width: width / heads, neurons },
            vocabulary: size(&json, "vocab_size", 50257)?,
            context: size(&json, "n_positions", 1024)?,
            rotary: None,
            activation: get(&json, "activation_function")?.unwrap_or(Activation::GeluNew),
            epsilon: get(&json, "layer_norm_epsilon")?.unwrap_or(1e-5),
            tied: get(&json, "tie_word_embeddings")?.unwrap_or(true),
            biased: [true; 2],
            json,
        })
    }

    fn llama(json: Json) -> Result<Self> {
        let [blocks, width, heads, neurons] = LLAMA_SIZES;
        let (blocks, width, heads) = (size(&json, blocks, 32)?, size(&json, width, 4096)?, size(&json, heads, 32)?);
        let (groups, head_width) =
            (size(&json, "num_key_value_heads", heads)?, size(&json, "head_dim", width / heads)?);
        Ok(Self {
            family: Family::Llama,
            shape: Shape { blocks, width, heads, groups, head_width, neurons: size(&json, neurons, 11008)? },
            vocabulary: size(&json, "vocab_size", 32000)?,
            context: 0,
            rotary: Some(frequencies(&json, head_width)?),
            activation: get(&json, "hidden_act")?.unwrap_or(Activation::Silu),
            epsilon: get(&json, "rms_norm_eps")?.unwrap_or(1e-6),
            tied: get(&json, "tie_word_embeddings")?.unwrap_or(false),
            biased: [get(&json, "attention_bias")?.unwrap_or(false), get(&json, "mlp_bias")?.unwrap_or(false)],
            json,
        })
    }

    /// Writes into `json` what rearranging a model can change.
    pub fn restate(json: &mut Json, family: Family, shape: Shape, vocabulary: usize, tied: bool) {
        let mut set = |key: &str, value: Value| json.insert(key.into(), value);
        let (keys, class) = match family {
            Family::Gpt2 => (GPT2_SIZES, "GPT2LMHeadModel"),
            Family::Llama => {
                set("num_key_value_heads", shape.groups.into());
                set("head_dim", shape.head_width.into());
                (LLAMA_SIZES, "LlamaForCausalLM")
            }
        };
        for (key, size) in keys.into_iter().zip([shape.blocks, shape.width, shape.heads, shape.neurons]) {
            set(key, size.into());
        }
        set("architectures", json!([class]));
        set("vocab_size", vocabulary.into());
        set("tie_word_embeddings", tied.into());
        set("dtype", "float32".into());
        set("torch_dtype", "float32".into());
    }
}

/// The rotary frequencies. Version 5 of `transformers` moved their settings to `rope_parameters`.
fn frequencies(json: &Json, head_width: usize) -> Result<Vec<f32>> {
    if !head_width.is_multiple_of(2) {
        fail!("a head has {head_width} coordinates; rotary positions need an even number");
    }
    let rope: Json = get(json, "rope_scaling")?.or(get(json, "rope_parameters")?).unwrap_or_default();
    let theta: f32 = get(&rope, "rope_theta")?.or(get(json, "rope_theta")?).unwrap_or(1e4);
    let plain = (0..head_width / 2).map(|pair| theta.powf(2.0 * pair as f32 / head_width as f32).recip());
    let need = |key: &str| get::<f32>(&rope, key)?.ok_or_else(|| Error(format!("the rotary settings have no {key}")));
    match get::<String>(&rope, "rope_type")?.or(get(&rope, "type")?).as_deref() {
        None | Some("default") => Ok(plain.collect()),
        Some("llama3") => {
            let (factor, context) = (need("factor")?, need("original_max_position_embeddings")?);
            let (low, high) = (need("low_freq_factor")?, need("high_freq_factor")?);
            let stretch = |frequency: f32| {
                let kept = ((context * frequency / std::f32::consts::TAU - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / factor)
            };
            Ok(plain.map(stretch).collect())
        }
        Some(other) => fail!("rope_type is {other:?}; expected default or llama3"),
    }
}
