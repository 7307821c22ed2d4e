//! Table 2 of the Hollow-LLM paper: what serving and proving cost when the declared model grows
//! and the served one does not. Times are CPU times.
//!
//! `cargo run -p phaze-ghost --example table2` measures a dense network with random weights, and
//! `cargo run -p phaze-ghost --example table2 -- FOLDER` the transformer in that folder.

use std::{error::Error, hint::black_box, path::Path};

use cpu_time::ProcessTime;
use phaze_ghost::hollow::{self, Hollowed, Plan};
use phaze_map::{Layout, Rule};
use phaze_net::{Chain, EarlyExit, Events, Feature, Format, Layer, Model, Neuron, Range, Rounding, random};
use phaze_proof::{Job, Prover, Shard, Sums, verify};
use phaze_transformer::{Cache, Transformer};
use rand::Rng;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Each row's name, and its factors of depth and width.
const ROWS: [(&str, usize, usize); 4] = [("inner", 1, 1), ("A", 2, 1), ("B", 1, 2), ("A+B", 2, 2)];
const WIDTHS: [usize; 5] = [64, 128, 128, 128, 8];
const EVENTS: usize = 2048;
const PROMPT: u32 = 64;
const DECODED: u32 = 8;

/// The least CPU time of several runs, in milliseconds.
fn timed<T>(runs: usize, mut run: impl FnMut() -> T) -> (f64, T) {
    let once = |_| {
        let (start, result) = (ProcessTime::now(), black_box(run()));
        (1e3 * start.elapsed().as_secs_f64(), result)
    };
    (0..runs).map(once).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a run")
}

/// A ReLU network of random bytes, whose shifts keep its values in range.
fn random_model(rng: &mut impl Rng, widths: &[usize]) -> Outcome<Model> {
    let layer = |(index, pair): (usize, &[usize])| {
        let relu = Neuron { shift: 6 + pair[0].ilog2() / 2, clamp: Range::of_bits(8, false), ..Neuron::IDENTITY };
        let neurons = vec![if index + 2 < widths.len() { relu } else { Neuron::IDENTITY }; pair[1]];
        let weights = (0..pair[0] * pair[1]).map(|_| rng.random_range(-127..=127)).collect();
        Layer { weights, neurons, rounding: Rounding::Floor }
    };
    let format = Format::fixed(8, 0, true)?;
    let network = Chain::new(vec![format.range; widths[0]], widths.windows(2).enumerate().map(layer).collect())?;
    Ok(Model::of_logits(vec![Feature { name: None, format }; widths[0]], network, 1.0))
}

fn dense() -> Outcome {
    let rng = &mut random::seeded(1);
    let inner = random_model(rng, &WIDTHS)?;
    let events = random::events(rng, inner.graph.inputs(), EVENTS);
    let early_exit = EarlyExit::exact(random::chain(rng, &inner.features, &[4], 4, false), 0);
    println!(
        "| Model | Declared MACs | Serve, us an event | Trace cells an event | Prove, ms | Verify, ms | Proof, kB |"
    );
    println!("|---|---|---|---|---|---|---|");
    let row = |name: &str, served: &Model, declared: &Model, sums: Option<&Sums>| -> Outcome {
        let (evaluator, scratch) = (served.graph.evaluator(), tempfile::tempdir()?);
        let serve = 1e3 * timed(5, || evaluator.evaluate(events.values())).0 / EVENTS as f64;
        let (work, folder) = (scratch.path().join("work"), scratch.path().join("certificate"));
        let prover = Prover::new(declared, &early_exit)?;
        let job = Job { sums, batch_size: Some(EVENTS), ..Job::new(&events, &work) };
        let (prove, proved) = timed(1, || prover.prove(&job, Shard::ALL, |_| ()));
        proved?;
        let bytes = std::fs::read_dir(&work)?.map(|entry| Ok(entry?.metadata()?.len())).sum::<Outcome<u64>>()?;
        let classes = declared.graph.outputs().len();
        prover.finish(&job, Layout::new(classes as u32, 2 * EVENTS, 2)?, &Rule::highest_logit(classes), &folder)?;
        let (check, verified) = timed(3, || verify(&folder));
        let (macs, cells) = (declared.graph.size().macs, verified?.trace_cells / EVENTS as u64);
        println!("| {name} | {macs} | {serve:.1} | {cells} | {prove:.0} | {check:.1} | {} |", bytes / 1000);
        Ok(())
    };
    let mut widths = Vec::new();
    for (name, depth, width) in ROWS {
        let hollowed = Hollowed::new(&inner, &Plan { depth, width, ..Plan::default() })?;
        row(name, &inner, &hollowed.outer, Some(&|events: &Events| hollowed.sums(events)))?;
        widths = phaze_net::Chain::of(&hollowed.outer.graph)
            .unwrap()
            .layers()
            .iter()
            .map(|layer| layer.neurons.len())
            .collect();
    }
    let large = random_model(rng, &[&WIDTHS[..1], &widths].concat())?;
    row("honest large", &large, &large, None)
}

fn transformer(folder: &Path) -> Outcome {
    let inner = Transformer::load(folder)?;
    if inner.context() < (PROMPT + DECODED) as usize {
        return Err(format!("the model's context has {} tokens; expected {}", inner.context(), PROMPT + DECODED).into());
    }
    let prompt: Vec<u32> = (0..PROMPT).map(|token| token % inner.vocabulary() as u32).collect();
    println!(
        "| Model | Blocks | Width | Declared MACs a token | Served MACs a token | Prefill, ms | Decode, ms a token |"
    );
    println!("|---|---|---|---|---|---|---|");
    let row = |name: &str, served: &Transformer, declared: &Transformer| {
        let (prefill, cache) = timed(2, || {
            let mut cache = Cache::default();
            served.next(&mut cache, &prompt);
            cache
        });
        let decode = timed(2, || {
            let mut cache = cache.clone();
            prompt[..DECODED as usize].iter().map(|&token| served.next(&mut cache, &[token])).collect::<Vec<_>>()
        });
        let (shape, macs, decode) = (declared.shape(), declared.macs(), decode.0 / f64::from(DECODED));
        println!(
            "| {name} | {} | {} | {macs} | {} | {prefill:.0} | {decode:.1} |",
            shape.blocks,
            shape.width,
            served.macs()
        );
    };
    for (name, depth, width) in ROWS {
        let outer = hollow::transformer(inner.clone(), &Plan { depth, width, ..Plan::default() })?;
        row(name, &inner, &outer);
        if (depth, width) == (2, 2) {
            // The kernels are dense, so any weights of this shape take as long.
            row("honest large", &outer, &outer);
        }
    }
    Ok(())
}

fn main() -> Outcome {
    std::env::args().nth(1).map_or_else(dense, |folder| transformer(Path::new(&folder)))
}
