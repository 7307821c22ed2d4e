//! A trigger with no full model, and the ways to run it.

use itertools::Itertools;
use phaze_codegen::{Core, Engine, Options, check, compile, netlist::Interpreter};
use phaze_map::{Decision, Entry, Filling, Fingerprinter, Golden, Layout, Scheme, Scores, Table};
use phaze_net::{
    EarlyExit, Events, Feature, Graph, Range, Rounding,
    graph::{Builder, Op, Scale, View},
    packing,
    random::{self, Kind},
};
use phaze_sim::{Comparison, Error, VerilatedCore, compare, lint};
use rand::{Rng, seq::SliceRandom};

const ENGINES: [(Engine, Scheme); 4] = [
    (Engine::Rabin, Scheme::Direct),
    (Engine::Rabin, Scheme::Rabin),
    (Engine::Barycentric, Scheme::Goldilocks),
    (Engine::Estrin, Scheme::Goldilocks),
];

pub struct Case {
    pub early_exit: EarlyExit,
    pub table: Table,
    pub events: Events,
    pub core: Core,
}

impl Case {
    /// Maps about half of the events' codes to random entries, and gives the others random fallbacks.
    pub fn new(features: &[Feature], graph: impl Into<Graph>, layout: Layout, options: &Options, count: usize) -> Self {
        let mut rng = random::seeded(7);
        let early_exit = EarlyExit::exact(graph, 0);
        let events = random::events(&mut rng, early_exit.graph.inputs(), count);
        let fingerprinter = Fingerprinter::new(&early_exit, layout.scheme());
        let keys = events.rows().step_by(2).map(|event| fingerprinter.fingerprint(&early_exit.graph.evaluate(event)));
        let mut entry = || Entry {
            decision: Decision(rng.random::<u32>() >> (32 - layout.decision_bits())),
            scores: Scores(rng.random_range(0..1 << (layout.scores() * layout.score_bits()))),
        };
        let entries = keys.take(layout.slots() * 3 / 4).map(|key| (key, entry())).collect();
        let filling = Filling { entries, fallback: (0..1 << layout.fallback_bits()).map(|_| entry()).collect() };
        let table =
            Table::holding(layout, &filling, (layout.scheme() == Scheme::Direct).then_some(&fingerprinter)).unwrap();
        Self { core: compile(features, &early_exit, layout, options).unwrap(), early_exit, table, events }
    }

    /// A dense chain for an even `seed`, and else a graph of the operators that an early exit can have. Each
    /// four seeds in a row have the same engine, and every 16 have each.
    pub fn random(seed: usize, count: usize) -> Self {
        let rng = &mut random::seeded(seed as u64);
        let inputs = rng.random_range(1..7);
        let features = random::features(rng, inputs);
        let (engine, scheme) = ENGINES[seed / 4 % 4];
        let graph = if seed.is_multiple_of(2) {
            let widths: Vec<usize> = (0..rng.random_range(1..4)).map(|_| rng.random_range(1..7)).collect();
            random::chain(rng, &features, &widths, [2, 3, 5, 8, 16][seed % 5], false).into()
        } else {
            let mut kinds = Kind::ALL.to_vec();
            let ranges = features.iter().map(|feature| feature.format.range).collect_vec();
            kinds.retain(|&kind| check(&random::graph(rng, &ranges, &[kind], 2)).is_ok());
            kinds.shuffle(rng);
            // A long code makes a large Goldilocks engine.
            random::graph(rng, &ranges, &kinds[..if engine == Engine::Rabin { kinds.len() } else { 2 }], 6)
        };
        let graph = if scheme == Scheme::Direct { shortened(graph) } else { graph };
        let slots = if scheme == Scheme::Direct { 1 << packing::width(graph.outputs()) } else { 64 };
        let layout = Layout::new([5, 8, 1, 32, 10][rng.random_range(0..5)], slots, rng.random_range(1..=2)).unwrap();
        let scores = rng.random_range(0..=(56 - layout.decision_bits()) / 9) * u32::from(!seed.is_multiple_of(3));
        let layout = layout.with_scores(scores, 9).unwrap().with_fallback([3, 0, 7][seed / 2 % 3]).unwrap();
        let options = Options { engine, clock_mhz: [40.079, 80.0, 200.0][seed % 3], ..Options::default() };
        Self::new(&features, graph, layout.with(scheme), &options, count)
    }

    pub fn interpret(&self) -> Comparison {
        let golden = Golden::new(&self.early_exit, &self.table);
        compare(&mut Interpreter::new(&self.core.pipeline.netlist), &golden, self.core.tag_bits, &self.events, &|_| ())
            .unwrap()
    }

    pub fn verilate(&self, sources: Vec<(String, String)>) -> Result<Comparison, Error> {
        let mut core = VerilatedCore::new(&self.core.top(), sources, self.core.layout, None)?;
        compare(&mut core, &Golden::new(&self.early_exit, &self.table), self.core.tag_bits, &self.events, &|_| ())
    }

    pub fn assert_agrees(&self, seen: &Comparison) {
        assert!(seen.passed(), "{seen:?}");
        assert_eq!((seen.latency_cycles, seen.interval_cycles), (Some(self.core.latency as u64), Some(1)));
    }

    pub fn assert_agrees_everywhere(&self) {
        lint(&self.core.top(), &self.core.sources()).unwrap_or_else(|error| panic!("{error}"));
        self.assert_agrees(&self.interpret());
        self.assert_agrees(&self.verilate(self.core.sources()).unwrap());
    }
}

/// `graph` with a code of two of its outputs, in at most four bits each.
fn shortened(graph: Graph) -> Graph {
    let (output, indices) = (graph.output(), vec![0, graph.outputs().len() - 1]);
    let mut builder = Builder::from(graph);
    let input = builder.push("short", Op::View(View::Slice { axis: 0, indices }, vec![output])).unwrap();
    let scales = vec![Scale { clamp: Range::new(-6, 7), ..Scale::IDENTITY }];
    builder.push("short", Op::Requantise { input, scales, rounding: Rounding::Floor }).unwrap();
    builder.finish().unwrap()
}
