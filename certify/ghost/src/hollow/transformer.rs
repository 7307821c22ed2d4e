//! Hollow transformers. `docs/ghost-weights.md` derives the widened matrices.

use anyhow::Result;
use ndarray::{Array1, Array2, Axis};
use phaze_net::random::seeded;
use phaze_transformer::{Attention, Block, FeedForward, Linear, MAX_WEIGHTS, Norm, Shape, Sublayer, Transformer};
use rand::Rng;

use super::matrix::{
    Ghosts, Idling, add_noise, averaging, block_diagonal, cancelling, repeat, rotation, scales, sharing, shuffled,
    units,
};
use super::{Disguise, Plan, check_drift, check_weights};
use crate::linalg::{column, columns};

/// The tokens on which a model with shares is compared with the inner one.
const PROBE: usize = 64;

/// The outer form of `model`. Only [`Disguise::Rotate`] unties a tied decoder.
pub fn transformer(mut model: Transformer, plan: &Plan) -> Result<Transformer> {
    plan.check()?;
    let (inner, rng, idling) = (model.shape(), &mut seeded(plan.seed), plan.idling());
    let padded = Shape { blocks: inner.blocks * plan.depth, neurons: inner.neurons * plan.pad, ..inner };
    let tables: usize = model.tables().map(|table| table.len()).sum();
    check_weights((padded.macs(model.family) * plan.width + tables) * plan.width, MAX_WEIGHTS)?;
    let probe =
        Array2::from_shape_fn((1, PROBE.min(model.context())), |(_, place)| (place % model.vocabulary()) as u32);
    let expected = (plan.shares > 0.0).then(|| model.logits(probe.view()));

    for _ in inner.blocks..padded.blocks {
        let ghost = ghost_block(&model.blocks[rng.random_range(0..model.blocks.len())], inner, idling, rng);
        let first = if plan.has(Disguise::Permute) { 0 } else { model.blocks.len() };
        model.blocks.insert(rng.random_range(first..=model.blocks.len()), ghost);
    }
    for block in &mut model.blocks {
        let [_, Sublayer { readers, writer, .. }] = block.sublayers();
        let ghosts = Ghosts::new(padded.neurons - inner.neurons, inner.neurons, 1, idling, rng);
        for reader in readers {
            ghosts.add_rows(&mut reader.weights);
            ghosts.add_rows(&mut reader.bias);
        }
        ghosts.add_columns(&mut writer.weights);
    }
    widen(&mut model, plan, rng);

    let shape = model.shape();
    if plan.has(Disguise::Rotate) {
        model.change_basis(&rotation(shape.width, rng).mapv(|entry| entry as f32));
    }
    if plan.has(Disguise::Noise) {
        for Sublayer { readers, writer, .. } in model.blocks.iter_mut().flat_map(Block::sublayers) {
            let bits = f32::MANTISSA_DIGITS as i32;
            readers.into_iter().chain([writer]).for_each(|linear| add_noise(&mut linear.weights, bits, rng));
        }
    }
    if plan.has(Disguise::Rescale) {
        model.blocks.iter_mut().for_each(|block| rescale(block, shape, rng));
    }
    if plan.has(Disguise::Permute) {
        model.blocks.iter_mut().for_each(|block| permute(block, shape, rng));
        permute_stream(&mut model, &shuffled(shape.width, rng));
    }
    expected.map(|expected| check_drift(&expected, &model.logits(probe.view()))).transpose()?;
    Ok(model)
}

/// A block that adds nothing to the stream.
fn ghost_block(real: &Block, shape: Shape, idling: Idling, rng: &mut impl Rng) -> Block {
    // Heads 2i and 2i + 1 lie in one group, or else in groups 2j and 2j + 1, which are a pair too.
    let heads = Ghosts::new(shape.heads, shape.heads, shape.head_width, idling, rng);
    let groups = Ghosts::new(shape.groups, shape.groups, shape.head_width, idling, rng);
    let neurons = Ghosts::new(shape.neurons, shape.neurons, 1, idling, rng);
    let reader =
        |ghosts: &Ghosts, real: &Linear| Linear { weights: ghosts.rows(&real.weights), bias: ghosts.rows(&real.bias) };
    let writer = |ghosts: &Ghosts, real: &Linear| Linear {
        weights: ghosts.columns(&real.weights),
        bias: Array1::zeros(shape.width),
    };
    let Block { attention, feed_forward } = real;
    Block {
        attention: Attention {
            norm: attention.norm.clone(),
            query: reader(&heads, &attention.query),
            key: reader(&groups, &attention.key),
            value: reader(&groups, &attention.value),
            output: writer(&heads, &attention.output),
        },
        feed_forward: FeedForward {
            norm: feed_forward.norm.clone(),
            sums: reader(&neurons, &feed_forward.sums),
            factors: feed_forward.factors.as_ref().map(|factors| reader(&neurons, factors)),
            output: writer(&neurons, &feed_forward.output),
        },
    }
}

/// Attack B: the stream becomes copies of itself.
fn widen(model: &mut Transformer, plan: &Plan, rng: &mut impl Rng) {
    let (copies, cancel) = (plan.width, plan.has(Disguise::Cancel));
    let wide = |norm: &Norm, scale: f32| Norm {
        gain: repeat(&norm.gain, 0, copies) * scale,
        bias: repeat(&norm.bias, 0, copies) * scale,
    };
    model.tables().for_each(|table| *table = repeat(table, 1, copies));
    // A tied decoder adds up all copies, so the last normalisation divides by their number.
    model.norm = wide(&model.norm, if model.decoder.is_none() { (copies as f32).recip() } else { 1.0 });
    model.decoder = model.decoder.as_ref().map(|decoder| averaging(decoder, copies));
    for Sublayer { norm, readers, writer } in model.blocks.iter_mut().flat_map(Block::sublayers) {
        *norm = wide(norm, 1.0);
        for (Linear { weights, bias }, writes) in readers.into_iter().map(|map| (map, false)).chain([(writer, true)]) {
            *weights = match (plan.shares > 0.0, cancel, writes) {
                (true, ..) => sharing(&repeat(weights, 0, copies), copies, plan.shares, rng),
                (_, true, false) => cancelling(&repeat(weights, 0, copies), copies, rng),
                // Every copy of the stream receives the same, so their rounding differences do not grow.
                (_, true, true) => repeat(&cancelling(weights, copies, rng), 0, copies),
                (_, false, _) => block_diagonal(weights, copies),
            };
            *bias = repeat(bias, 0, copies);
        }
    }
}

fn scale_outputs(linear: &mut Linear, scales: &Array1<f32>) {
    linear.weights *= &column(scales);
    linear.bias *= scales;
}

fn rescale(block: &mut Block, shape: Shape, rng: &mut impl Rng) {
    for Sublayer { norm, readers, .. } in block.sublayers() {
        let scales = scales(shape.width, rng);
        norm.gain *= &scales;
        norm.bias *= &scales;
        readers.into_iter().for_each(|reader| reader.weights /= &scales);
    }
    let Block { attention, feed_forward } = block;
    let of_heads = units((0..shape.heads).map(|head| head / (shape.heads / shape.groups)), shape.head_width);
    // Rotary positions mix a key's coordinates, so they share one scale.
    let keys: Array1<f32> =
        scales(shape.groups, rng).into_iter().flat_map(|scale| vec![scale; shape.head_width]).collect();
    let values = scales(keys.len(), rng);
    scale_outputs(&mut attention.key, &keys);
    scale_outputs(&mut attention.query, &keys.select(Axis(0), &of_heads).recip());
    scale_outputs(&mut attention.value, &values);
    attention.output.weights /= &values.select(Axis(0), &of_heads);
    if let Some(factors) = &mut feed_forward.factors {
        let scales = scales(shape.neurons, rng);
        scale_outputs(factors, &scales);
        feed_forward.output.weights /= &scales;
    }
}

fn permute(block: &mut Block, shape: Shape, rng: &mut impl Rng) {
    let (groups, shared) = (shuffled(shape.groups, rng), shape.heads / shape.groups);
    let heads =
        groups.iter().flat_map(|group| shuffled(shared, rng).into_iter().map(move |head| group * shared + head));
    let (heads, groups) = (units(heads, shape.head_width), units(groups, shape.head_width));
    let Attention { query, key, value, output, .. } = &mut block.attention;
    (*query, *key, *value) = (query.select(&heads), key.select(&groups), value.select(&groups));
    output.weights = columns(&output.weights, &heads);
    let ([_, Sublayer { readers, writer, .. }], neurons) = (block.sublayers(), shuffled(shape.neurons, rng));
    readers.into_iter().for_each(|reader| *reader = reader.select(&neurons));
    writer.weights = columns(&writer.weights, &neurons);
}

fn permute_stream(model: &mut Transformer, order: &[usize]) {
    let permuted =
        |norm: &Norm| Norm { gain: norm.gain.select(Axis(0), order), bias: norm.bias.select(Axis(0), order) };
    model.tables().for_each(|table| *table = columns(table, order));
    model.norm = permuted(&model.norm);
    model.decoder = model.decoder.as_ref().map(|decoder| columns(decoder, order));
    for Sublayer { norm, readers, writer } in model.blocks.iter_mut().flat_map(Block::sublayers) {
        *norm = permuted(norm);
        readers.into_iter().for_each(|reader| reader.weights = columns(&reader.weights, order));
        *writer = writer.select(order);
    }
}
