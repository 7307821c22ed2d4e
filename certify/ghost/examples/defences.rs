//! The ablation challenge and the rank proof, on an honest model and on each of its hollow forms.
//!
//! `cargo run -p phaze-ghost --example defences -- MODEL` takes a dense ONNX file whose inputs are standard-scaled, and
//! tries it and a tiny GPT-2 with random weights. The events are random. Every rank is proved and verified.

use std::path::Path;

use anyhow::{Context, Result};
use phaze_ghost::{
    audit::{Settings, ablation, ablation::Ablation},
    hollow::{self, Disguise, Plan},
    rank::Ranks,
};
use phaze_hiding::{Constants, Key, Prover};
use phaze_net::{Events, Feature, Format, Graph, random};
use phaze_onnx::{FloatNetwork, Imported};
use phaze_transformer::{Family, Outline, Shape, Span, Transformer};
use rand::Rng;
use rand_distr::StandardNormal;

const EVENTS: usize = 512;
const TINY: Shape = Shape { blocks: 2, width: 12, heads: 2, groups: 2, head_width: 6, neurons: 24 };

fn plans() -> Vec<(String, Plan)> {
    let plan = |[depth, pad, width]: [usize; 3], disguises: &[Disguise]| Plan {
        depth,
        pad,
        width,
        disguises: disguises.into(),
        ..Plan::default()
    };
    let named = [
        ("Honest", plan([1, 1, 1], &[])),
        ("`--depth 2`", plan([2, 1, 1], &[])),
        ("`--pad 2`", plan([1, 2, 1], &[])),
        ("`--width 2`", plan([1, 1, 2], &[])),
        ("`--width 2 --shares`", Plan { shares: 1.0, ..plan([1, 1, 2], &[]) }),
        ("`--depth 2 --width 2 --disguise`", plan([2, 1, 2], &Disguise::ALL)),
    ];
    let disguised = Disguise::ALL.map(|one| (format!("`--depth 2 --pad 2 --disguise {one}`"), plan([2, 2, 1], &[one])));
    let evading = ("`--pad 2 --disguise busy`".into(), plan([1, 2, 1], &[Disguise::Busy]));
    named.into_iter().map(|(name, plan)| (name.into(), plan)).chain(disguised).chain([evading]).collect()
}

/// The cells for a model that met the challenge so, and whose integer form is `graph`.
fn cells(challenge: Ablation, graph: &Graph, events: &Events) -> Result<String> {
    let key = Key::generate()?;
    let (registered, ranks) = (Prover::new(graph, Constants::Public, &key)?, Ranks::prove(graph, events, &key)?);
    let rank = 100.0 * ranks.verify(registered.public(), graph.nodes(), events)?;
    let reacting = 100.0 * challenge.reacting_macs as f64 / challenge.declared_macs as f64;
    Ok(format!("{reacting:.0}%{} | {rank:.0}%", if challenge.hollow { ", caught" } else { "" }))
}

fn dense(network: FloatNetwork) -> Result<String> {
    let (rng, width, format) = (&mut random::seeded(1), network.inputs(), Format::fixed(16, 4, true)?);
    let values = Vec::from_iter((0..EVENTS * width).map(|_| rng.sample::<f32, _>(StandardNormal)));
    let challenge = ablation::dense(&network, &values, &Settings::default())?;
    let model = Imported::from(network).quantise(vec![Feature { name: None, format }; width], &values, Some(16))?.model;
    cells(challenge, &model.graph, &Events::new(width, values.iter().map(|&x| format.quantise(x).raw).collect()))
}

fn transformer(model: &Transformer) -> Result<String> {
    let span = Span { prompt: 1, tokens: model.context() };
    let graph = Graph::new(Outline::of(model, span)?.lower(Some(model), span)?.nodes)?;
    let rng = &mut random::seeded(1);
    let tokens = (0..span.tokens).map(|_| rng.random_range(0..model.vocabulary() as i32)).collect();
    cells(ablation::transformer(model, None, &Settings::default())?, &graph, &Events::new(span.tokens, tokens))
}

fn main() -> Result<()> {
    let imported = phaze_onnx::import(Path::new(&std::env::args().nth(1).context("expected MODEL")?))?;
    let tiny = Transformer::random(&mut random::seeded(1), Family::Gpt2, TINY, 64, true);
    println!("| Model | Dense: cost that reacts | Dense: proved rank | GPT-2: cost that reacts | GPT-2: proved rank |");
    println!("|---|---|---|---|---|");
    for (name, plan) in plans() {
        let (network, model) = (hollow::dense(imported.network()?, &plan)?, hollow::transformer(tiny.clone(), &plan)?);
        println!("| {name} | {} | {} |", dense(network)?, transformer(&model)?);
    }
    Ok(())
}
