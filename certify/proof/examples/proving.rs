//! Measures the CPU time of each step of a certificate, on random weights and events.
//!
//! `cargo run -p phaze-proof --example proving -- BITS EVENTS WIDTH WIDTH...`

use std::{error::Error, time::Instant};

use cpu_time::ProcessTime;
use phaze_map::{Layout, Rule};
use phaze_net::{Chain, EarlyExit, Events, Feature, Format, Layer, Model, Neuron, Range, Rounding, random};
use phaze_proof::{Job, Prover, Shard, verify};
use rand::Rng;

/// A ReLU network as a float model imports: each layer's shift makes its largest output on `events` fit.
fn network(rng: &mut impl Rng, inputs: &[Range], widths: &[usize], bits: u32, events: &Events) -> Chain {
    let (limit, mut layers) = (Range::of_bits(bits, true), Vec::new());
    let build = |layers: &[Layer]| Chain::new(inputs.to_vec(), layers.to_vec()).expect("16-bit sums cannot overflow");
    for pair in widths.windows(2) {
        if !layers.is_empty() {
            let largest = build(&layers).graph().evaluator().evaluate(events.values()).into_iter().max().unwrap_or(1);
            let shift = (largest.max(1).ilog2() + 1).saturating_sub(bits);
            let last: &mut Layer = layers.last_mut().expect("it is not empty");
            last.neurons.fill(Neuron { shift, clamp: Range::of_bits(bits, false), ..Neuron::IDENTITY });
        }
        // Trained weights are mostly far below the largest.
        let weight = |_| (rng.random_range(limit.lo..=limit.hi) >> rng.random_range(1..6)) as i16;
        let weights = (0..pair[0] * pair[1]).map(weight).collect();
        layers.push(Layer { weights, neurons: vec![Neuron::IDENTITY; pair[1]], rounding: Rounding::Floor });
    }
    build(&layers)
}

fn timed<T>(step: &str, events: usize, run: impl FnOnce() -> T) -> T {
    let (cpu, wall) = (ProcessTime::now(), Instant::now());
    let result = run();
    let (cpu, wall) = (cpu.elapsed().as_secs_f64(), wall.elapsed().as_secs_f64());
    println!("{step:<12} {cpu:8.3} CPU-s {wall:8.3} s {:10.4} CPU-ms an event", 1e3 * cpu / events as f64);
    result
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<Vec<usize>, _>>()?;
    let &[bits @ 2..=16, count, ref widths @ ..] = &numbers[..] else {
        return Err("expected BITS (2 to 16), EVENTS and the widths".into());
    };
    let &[inputs, .., logits] = widths else { return Err("expected at least two widths".into()) };
    let rng = &mut random::seeded(1);
    let format = Format::fixed(bits as u32, 0, true)?;
    let (features, ranges) = (vec![Feature { name: None, format }; inputs], vec![format.range; inputs]);
    let (events, sample) = (random::events(rng, &ranges, count), random::events(rng, &ranges, 64));
    let early_exit = EarlyExit::exact(random::chain(rng, &features, &[16, 8], 6, false), 0);
    let model = Model::of_logits(features.clone(), network(rng, &ranges, widths, bits as u32, &sample), 1.0);
    let (layout, rule) = (Layout::new(logits as u32, 2 * count, 2)?, Rule::highest_logit(logits));

    let scratch = tempfile::tempdir()?;
    let (work, folder, one) = (scratch.path().join("work"), scratch.path().join("certificate"), events.select([0]));
    let prover = timed("commit", count, || Prover::public(&model, &early_exit))?;
    // Of two shards of one event, the first is the registration and the second the batch.
    let (first, second) = (Shard::new(1, 2)?, Shard::new(2, 2)?);
    timed("register", count, || prover.prove(&Job::new(&one, &work), first, |_| ()))?;
    timed("one event", 1, || prover.prove(&Job::new(&one, &work), second, |_| ()))?;
    let job = Job::new(&events, &work);
    timed("prove", count, || prover.prove(&job, Shard::ALL, |_| ()))?;
    timed("finish", count, || prover.finish(&job, layout, &rule, &folder))?;
    let verified = timed("verify", count, || verify(&folder))?;
    let bytes = std::fs::read_dir(&folder)?.map(|entry| Ok(entry?.metadata()?.len())).sum::<std::io::Result<u64>>()?;
    let (batch_size, cells) = (prover.default_batch_size(), verified.trace_cells / count as u64);
    println!("batches of {batch_size}, {cells} cells an event, {bytes} bytes, {:?}", verified.security);
    Ok(())
}
