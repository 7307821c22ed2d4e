//! One stage of the PHAZE paper's Figure 1, for `bench/run.py`: the cost of proving, verifying and
//! fingerprinting the first share of a model's weights. Prints the milliseconds per event.
//!
//! Usage: `model_share TRIGGER PERCENT FOLDER cut|prove|verify|fingerprint|shamir`. `cut` comes
//! first. Each stage is a process of its own, so that its peak memory can be measured.

use std::{env, fs, hint::black_box, path::Path, time::Instant};

use anyhow::{Result, bail, ensure};
use phaze_flow::Trigger;
use phaze_map::{Field, Fingerprinter, Layout, Rule};
use phaze_net::{Chain, Digest, Layer, Model, Range, random};
use phaze_proof::{Job, Prover, Shard};
use rand::Rng;

const EVENTS: usize = 255;
/// Shamir's scheme splits each value into this many shares, of which all are needed.
const SHARES: u64 = 3;

/// Whole layers, and then as many neurons as `percent` of the weights pay for.
fn cut(model: Model, percent: usize) -> Result<Model> {
    let (mut left, mut layers) = (model.graph.size().macs * percent / 100, Vec::new());
    for layer in Chain::of(&model.graph)?.layers() {
        let kept = layer.neurons.len().min(left / layer.fan_in());
        let (weights, neurons) = (layer.weights[..kept * layer.fan_in()].to_vec(), layer.neurons[..kept].to_vec());
        left = if kept < layer.neurons.len() { 0 } else { left - weights.len() };
        layers.extend((kept > 0).then_some(Layer { weights, neurons, ..*layer }));
    }
    Ok(Model::of_logits(model.features, Chain::new(model.graph.inputs().to_vec(), layers)?, model.logit_step))
}

/// Shares `secret` at the points 1 to 3, and reconstructs it.
fn shamir(rng: &mut impl Rng, secret: Field) -> Field {
    let [slope, curve] = [(); 2].map(|()| Field::from(rng.random::<u64>()));
    let shares = (1..=SHARES).map(Field::from).map(|x| black_box(secret + x * (slope + x * curve)));
    shares.zip([3, -3, 1]).map(|(share, lagrange)| share * Field::from(lagrange)).sum()
}

fn main() -> Result<()> {
    let [_, trigger, percent, folder, stage] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("expected four arguments")
    };
    let (trigger, folder) = (Trigger::open(Path::new(trigger))?, Path::new(folder));
    let (model_file, codes_file, certificate) =
        (folder.join("model"), folder.join("codes"), folder.join("certificate"));
    let events = trigger.test_events()?.select(0..EVENTS);
    let start;
    match stage.as_str() {
        "cut" => {
            start = Instant::now();
            let model = cut(trigger.model()?, percent.parse()?)?;
            fs::write(
                codes_file,
                postcard::to_stdvec(&(model.graph.outputs(), model.graph.evaluator().evaluate(events.values())))?,
            )?;
            fs::write(model_file, postcard::to_stdvec(&model)?)?;
        }
        "prove" => {
            let model: Model = postcard::from_bytes(&fs::read(model_file)?)?;
            let (prover, work) = (Prover::public(&model, &trigger.early_exit)?, tempfile::tempdir()?);
            let job = Job::new(&events, work.path());
            // The first of two shards is the one-off registration.
            prover.prove(&job, Shard::new(1, 2)?, |_| ())?;
            start = Instant::now();
            prover.certify(&job, Layout::new(1, 4096, 1)?, &Rule::highest_logit(1), &certificate, |_| ())?;
        }
        "verify" => {
            start = Instant::now();
            phaze_proof::verify(&certificate)?;
        }
        _ => {
            let (ranges, codes): (Vec<Range>, Vec<i64>) = postcard::from_bytes(&fs::read(codes_file)?)?;
            let (fingerprinter, mut rng) = (
                Fingerprinter::from_seed(Digest([0; 32]), ranges.clone(), phaze_map::Scheme::Goldilocks),
                random::seeded(0),
            );
            start = Instant::now();
            for code in codes.chunks(ranges.len()) {
                if stage == "shamir" {
                    ensure!(code.iter().map(|&value| Field::from(value)).all(|value| shamir(&mut rng, value) == value));
                } else {
                    black_box(fingerprinter.fingerprint(code));
                }
            }
        }
    }
    println!("{}", 1000.0 * start.elapsed().as_secs_f64() / EVENTS as f64);
    Ok(())
}
