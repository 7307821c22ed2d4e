//! The audit of transformers.

use anyhow::{Result, bail};
use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};
use phaze_net::random::seeded;
use phaze_transformer::Transformer;
use rand::{Rng, seq::SliceRandom};

use super::agreement::{Search, shake};
use super::blocks::{Observed, layers};
use super::{Audit, Finding, Settings, sparsity};

/// The longest probe sequence.
const LENGTH: usize = 128;
/// Each half of the probes has this many tokens, or more for a very wide stream.
const TOKENS: usize = 1024;
/// The bits of a float32 that the few roundings of making a weight and using it leave alone.
const FIRM_BITS: u32 = f32::MANTISSA_DIGITS - 2;

/// Audits `model` on `sequences` of tokens, a row each. Random ones make up for any that it lacks.
///
/// Returns the smallest model found, if that is not `model` itself.
pub fn transformer(
    model: &Transformer,
    sequences: Option<ArrayView2<u32>>,
    settings: &Settings,
) -> Result<(Audit, Option<Transformer>)> {
    settings.check()?;
    let ([fit, fresh], generated) = probes(model, sequences, settings.seed)?;
    let whole = layers(model.shape()).into_iter().map(|(name, units)| Finding::new(name, units, &[])).collect();
    let mut search = Search::new(model.logits(fresh.view()), model.macs(), whole, settings)?;
    search.audit.generated_probes = generated;
    search.audit.sparsity =
        sparsity(model.blocks.iter().flat_map(|block| block.linears()).flat_map(|map| &map.weights));
    let (mut observed, rng) = (None, &mut seeded(settings.seed));
    for rigour in search.ladder().into_iter().dedup_by(|a, b| a.error == b.error) {
        observed.take_if(|observed: &mut Observed| !observed.serves(rigour.error));
        let observed = observed.get_or_insert_with(|| Observed::new(model, fit.view(), rigour.error));
        let reduced = observed.reduce(rigour);
        let (macs, findings) = (reduced.shape.macs(model.family), reduced.findings.clone());
        if search.wants(macs) {
            let smaller = observed.assemble(reduced);
            let shaken = || model.decode(&model.watch(fresh.view(), |_, values| shake(values, FIRM_BITS, rng)));
            search.offer(&smaller.logits(fresh.view()), smaller, macs, findings, shaken);
        }
    }
    Ok((search.audit, search.smallest))
}

/// The sequences to find a smaller model on and to confirm it on, and whether any are random.
pub(super) fn probes(
    model: &Transformer,
    given: Option<ArrayView2<u32>>,
    seed: u64,
) -> Result<([Array2<u32>; 2], bool)> {
    let (rng, vocabulary) = (&mut seeded(seed), model.vocabulary() as u32);
    let given = given.filter(|given| !given.is_empty());
    if let Some(token) = given.iter().flatten().find(|&&token| token >= vocabulary) {
        bail!("the events hold the token {token}; the model's tokens are 0 to {}", vocabulary - 1);
    }
    let length = given.map_or(LENGTH, |given| given.ncols()).min(LENGTH).min(model.context());
    if length < 2 {
        bail!("a sequence has one token, which leaves attention idle; expected a row of tokens for each sequence");
    }
    let count = 2 * TOKENS.max(model.shape().width * 2 / 3).div_ceil(length);
    let rows = given.iter().flat_map(|given| given.outer_iter()).map(|row| row.to_vec());
    let mut rows = rows.flat_map(|row| row.chunks_exact(length).map(Vec::from).collect_vec()).unique().collect_vec();
    rows.shuffle(rng);
    let token =
        |(row, place): (usize, usize)| rows.get(row).map_or_else(|| rng.random_range(0..vocabulary), |row| row[place]);
    let all = Array2::from_shape_fn((count, length), token);
    Ok(([0, 1].map(|first| all.select(Axis(0), &(first..count).step_by(2).collect_vec())), rows.len() < count))
}
