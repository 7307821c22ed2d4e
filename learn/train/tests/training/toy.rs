//! The toy task, and a map to judge an early exit by.

use std::collections::BTreeMap;

use phaze_map::{Decision, Fingerprint, Fingerprinter, Rule, Scheme, TriggerBit, Votes};
use phaze_net::{EarlyExit, Events, Feature, Format, Meaning, graph::Op, random, signed_digits};
use phaze_settings::{Config, Engine, Student};
use phaze_train::{Error, Job};
use rand::Rng;

pub const STEP: f64 = 1e-6;

/// How a feature is written, given its index and its value.
pub type Units = fn(usize, f32) -> f32;
pub const PLAIN: Units = |_, value| 1000.0 * value;

/// Events of four features that follow from two free values, with a teacher's outputs.
pub struct Toy {
    pub events: Events,
    pub outputs: Vec<i64>,
    pub meaning: Meaning,
    pub bits: Vec<TriggerBit>,
}

pub fn config(early_exit: Student) -> Config {
    Config { early_exit, fingerprint: Engine::Rabin, miss_rate: 0.002, seed: 3, ..Config::default() }
}

pub fn relus() -> Config {
    let (hidden, guard, adder_depth) = (Some(vec![8]), Some(vec![6]), Some(vec![3, 4]));
    config(Student { hidden, guard, adder_depth, steps: Some(6000), ..Student::default() })
}

pub fn tables() -> Config {
    config(Student { tables: Some(6), terms: Some(4), guard: Some(vec![4]), steps: Some(3000), ..Student::default() })
}

pub fn unguarded(config: Config) -> Config {
    Config { early_exit: Student { guard: Some(vec![]), ..config.early_exit.clone() }, ..config }
}

impl Toy {
    pub fn new(seed: u64, count: usize, units: Units, teacher: impl Fn(f32, f32) -> Vec<f32>) -> Self {
        let mut rng = random::seeded(seed);
        let (mut values, mut outputs) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let [a, b, noise]: [f32; 3] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
            let features = [a, a + 0.3 * b, a - b + 0.02 * noise, 0.0];
            values.extend(features.iter().enumerate().map(|(index, &value)| units(index, value) as i32));
            outputs.extend(teacher(a, b).iter().map(|&output| (f64::from(output) / STEP) as i64));
        }
        let meaning = Meaning::of_logits(outputs.len() / count);
        Self { events: Events::new(4, values), outputs, meaning, bits: Vec::new() }
    }

    /// Three classes, which need both free values.
    pub fn classes(seed: u64, count: usize, units: Units) -> Self {
        Self::new(seed, count, units, |a, b| vec![6.0 * a.abs() - 3.0, 4.0 * b, -4.0 * b])
    }

    pub fn rows(&self) -> impl Iterator<Item = &[i64]> {
        self.outputs.chunks(self.outputs.len() / self.events.len())
    }

    pub fn with_job<T>(&self, config: &Config, work: impl FnOnce(&Job) -> T) -> T {
        let feature = |name: &str| Feature { name: Some(name.into()), format: Format::fixed(24, 24, true).unwrap() };
        work(&Job {
            features: &["pt", "mass", "width", "spare"].map(feature),
            shape: &[4],
            oracle: None,
            trunk: &[],
            events: &self.events,
            outputs: &self.outputs,
            step: STEP,
            meaning: self.meaning,
            classes: &["wide", "up", "down"].map(String::from),
            bits: &self.bits,
            voters: self.events.len(),
            config,
        })
    }

    pub fn train(&self, config: &Config) -> Result<EarlyExit, Error> {
        self.with_job(config, |job| job.train(&|_| ()))
    }

    /// The map that its events fill under `rule`.
    pub fn map<'a>(&self, early_exit: &'a EarlyExit, rule: Rule) -> Map<'a> {
        let (fingerprinter, mut votes) = (Fingerprinter::new(early_exit, Scheme::Rabin), Votes::new(&rule));
        let codes = early_exit.graph.evaluator().evaluate(self.events.values());
        for (code, outputs) in codes.chunks(early_exit.roles.len()).zip(self.rows()) {
            votes.add(fingerprinter.fingerprint(code), code, rule.decide(outputs, STEP)).unwrap();
        }
        Map { entries: votes.entries(&rule, &fingerprinter), early_exit, fingerprinter, rule }
    }
}

pub struct Map<'a> {
    early_exit: &'a EarlyExit,
    fingerprinter: Fingerprinter,
    rule: Rule,
    pub entries: BTreeMap<Fingerprint, Decision>,
}

impl Map<'_> {
    pub fn answers(&self, events: &Events) -> Vec<Option<Decision>> {
        let answer = |code: &[i64]| self.entries.get(&self.fingerprinter.fingerprint(code)).copied();
        self.early_exit.graph.evaluator().map(events.values(), answer)
    }

    pub fn misses(&self, events: &Events) -> f64 {
        share(self.answers(events).iter().map(Option::is_none))
    }

    /// Among the events whose decision by the teacher is `counted`, the share that gets it.
    pub fn agreement_where(&self, toy: &Toy, counted: fn(Decision) -> bool) -> f64 {
        let pairs = toy.rows().map(|outputs| self.rule.decide(outputs, STEP)).zip(self.answers(&toy.events));
        share(pairs.filter(|pair| counted(pair.0)).map(|(wanted, answer)| answer == Some(wanted)))
    }

    pub fn agreement(&self, toy: &Toy) -> f64 {
        self.agreement_where(toy, |_| true)
    }
}

pub fn share(outcomes: impl Iterator<Item = bool>) -> f64 {
    let outcomes: Vec<bool> = outcomes.collect();
    outcomes.iter().filter(|&&outcome| outcome).count() as f64 / outcomes.len() as f64
}

/// For each layer of weights, the most shifted inputs that one of its neurons adds.
pub fn most_terms(early_exit: &EarlyExit) -> Vec<usize> {
    let terms = |row: &[i16]| row.iter().flat_map(|&weight| signed_digits(weight.into())).count();
    let most = |op: &Op| match op {
        Op::Linear { weights, biases, .. } => weights.chunks(weights.len() / biases.len()).map(terms).max(),
        _ => None,
    };
    early_exit.graph.nodes().iter().filter_map(|node| most(&node.op)).collect()
}

pub fn has_tables(early_exit: &EarlyExit) -> bool {
    early_exit.graph.nodes().iter().any(|node| matches!(node.op, Op::Table { .. }))
}
