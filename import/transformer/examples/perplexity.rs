//! Compares a model's integer form with its float form, on sequences of tokens.
//!
//! `cargo run -p phaze-transformer --example perplexity -- FOLDER < TOKENS`, where TOKENS is a JSON list of sequences
//! of one length. It prints both perplexities, and the share of places where both choose the same token.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ndarray::{Array1, Axis, aview1};
use phaze_net::Graph;
use phaze_transformer::{Outline, Span, Transformer};

/// The nats that `logits` spend on `token`, and their own choice.
fn judge(logits: Array1<f64>, token: u32) -> (f64, usize) {
    let (choice, &best) = logits.iter().enumerate().min_by(|a, b| b.1.total_cmp(a.1)).expect("a model has a token");
    (logits.mapv(|logit| (logit - best).exp()).sum().ln() + best - logits[token as usize], choice)
}

fn main() -> Result<()> {
    let model = Transformer::load(Path::new(&std::env::args().nth(1).context("expected FOLDER")?))?;
    let sequences: Vec<Vec<u32>> = serde_json::from_reader(std::io::stdin().lock())?;
    let span = Span { prompt: 1, tokens: sequences.first().map_or(0, |first| first.len().saturating_sub(1)) };
    let outline = Outline::of(&model, span)?;
    let lowered = outline.lower(Some(&model), span)?;
    let (graph, (_, logits)) = (Graph::new(lowered.nodes)?, *lowered.products.last().expect("there is a decoder"));
    let (mut nats, mut same) = ([0.0; 2], 0);
    for sequence in &sequences {
        ensure!(sequence.len() == span.tokens + 1, "expected sequences of one length");
        let integers = graph.trace_one(&outline.event(&sequence[..1], &sequence[1..])?).swap_remove(logits.0);
        let floats = model.logits(aview1(&sequence[..span.tokens]).insert_axis(Axis(0)));
        for ((floats, integers), &token) in floats.outer_iter().zip(integers.chunks(floats.ncols())).zip(&sequence[1..])
        {
            let float = judge(floats.mapv(f64::from), token);
            let integer = judge(aview1(integers).mapv(|logit| logit as f64 * lowered.logit_step), token);
            (nats, same) = ([nats[0] + float.0, nats[1] + integer.0], same + usize::from(float.1 == integer.1));
        }
    }
    let tokens = (sequences.len() * span.tokens) as f64;
    let [float, integer] = nats.map(|nats| (nats / tokens).exp());
    let agreement = same as f64 / tokens;
    println!("{}", serde_json::json!({ "tokens": tokens, "float": float, "integer": integer, "agreement": agreement }));
    Ok(())
}
