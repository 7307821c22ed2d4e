//! Table 2 of the Hollow-LLM paper: what serving and proving cost when the declared model grows and the served one
//! does not. Every proof is made and verified. Times are CPU times.
//!
//! `cargo run -p phaze-language --example table2 -- ROW BLOCKS WIDTH TOKENS` prints one row, for an inner GPT-2 of that
//! size with random weights. ROW is `inner`, `A`, `B`, `A+B`, or `honest` for a real model as large as the last.

use std::hint::black_box;

use anyhow::{Result, bail};
use cpu_time::ProcessTime;
use phaze_ghost::hollow::{HollowedTransformer, Plan};
use phaze_hiding::Key;
use phaze_language::Sealed;
use phaze_net::{Graph, random::seeded};
use phaze_transformer::{Cache, Family, Outline, Shape, Span, Transformer};

const VOCABULARY: usize = 50257;
const HEAD_WIDTH: usize = 64;
/// The tokens that are chosen; the rest are the prompt.
const CHOSEN: usize = 8;

/// The CPU time of `run` in seconds, and its result.
fn timed<T>(run: impl FnOnce() -> T) -> (f64, T) {
    let (start, result) = (ProcessTime::now(), black_box(run()));
    (start.elapsed().as_secs_f64(), result)
}

fn gpt2(blocks: usize, width: usize) -> Transformer {
    let heads = width / HEAD_WIDTH;
    let shape = Shape { blocks, width, heads, groups: heads, head_width: HEAD_WIDTH, neurons: 4 * width };
    Transformer::random(&mut seeded(1), Family::Gpt2, shape, VOCABULARY, true)
}

/// The milliseconds that the float `model` takes to read `prompt`, and for each further token.
fn serve(model: &Transformer, prompt: &[u32]) -> [f64; 2] {
    let mut cache = Cache::default();
    let prefill = timed(|| model.next(&mut cache, prompt)).0;
    let decode = timed(|| Vec::from_iter((0..CHOSEN as u32).map(|token| model.next(&mut cache, &[token])))).0;
    [1e3 * prefill, 1e3 * decode / CHOSEN as f64]
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [row, blocks, width, tokens] = &arguments[..] else { bail!("expected ROW BLOCKS WIDTH TOKENS") };
    let (scale, depth, copies) = match row.as_str() {
        "inner" => (1, 1, 1),
        "A" => (1, 2, 1),
        "B" => (1, 1, 2),
        "A+B" => (1, 2, 2),
        "honest" => (2, 1, 1),
        other => bail!("there is no row {other}"),
    };
    let served = gpt2(scale * blocks.parse::<usize>()?, scale * width.parse::<usize>()?);
    let prompt = Vec::from_iter(0..tokens.parse::<u32>()?.saturating_sub(CHOSEN as u32));
    let span = Span { prompt: prompt.len(), tokens: CHOSEN };
    let outline = Outline::of(&served, span)?;
    let ([prefill, decode], run) = (serve(&served, &prompt), outline.generate(&served, &prompt, CHOSEN)?);

    let hollowed = HollowedTransformer::new(&served, &outline, &Plan { depth, width: copies, ..Plan::default() })?;
    let lowered = hollowed.outline.lower(Some(&hollowed.outer), span)?;
    let (sums, tokens) = (hollowed.sums(&run, &lowered.products, lowered.nodes.len()), run.tokens.clone());
    let (outline, Shape { blocks, width, .. }) = (hollowed.outline.clone(), hollowed.outline.shape);
    drop((served, run, hollowed));
    let (graph, key) = (Graph::new(lowered.nodes)?, Key::generate()?);
    let (sealing, sealed) = timed(|| Sealed::new(outline, &graph, &key, &[]));
    let sealed = sealed?;
    let (proving, proved) = timed(|| sealed.prove(&prompt, &tokens, &sums));
    let (statement, proof) = proved?;
    let (verifying, verified) = timed(|| statement.verify_tokens(&proof));
    verified?;
    let (cells, megabytes) = (statement.public.architecture.cells() as f64 / 1e6, proof.len() as f64 / 1e6);
    println!(
        "{blocks} | {width} | {prefill:.0} | {decode:.1} | {cells:.1} | {sealing:.1} | {proving:.1} | {verifying:.2} | {megabytes:.2}"
    );
    Ok(())
}
