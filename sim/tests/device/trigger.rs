//! Small random triggers, and what they should answer.

use std::{collections::BTreeMap, sync::LazyLock};

use phaze_codegen::{Engine, Options, compile};
use phaze_host::{Answer, Certified, Device, Label, Records, Transport, Xdma};
use phaze_hw::Description;
use phaze_map::{Address, Cells, Decision, Fingerprint, Fingerprinter, Layout, Scheme, Table};
use phaze_net::{Digest, EarlyExit, Events, Feature, Format, Range, random};
use phaze_sim::device::{SimulatedCard, transport};

pub type Card = Xdma<SimulatedCard>;

pub struct Trigger {
    pub description: Description,
    pub core: Vec<(String, String)>,
    pub ranges: Vec<Range>,
    early_exit: EarlyExit,
    fingerprinter: Fingerprinter,
}

impl Trigger {
    /// A trigger whose features are signed and have these `widths`.
    pub fn new(name: &str, widths: &[u32], tag_bits: u32, layout: Layout) -> Self {
        let feature = |&bits: &u32| Feature { name: None, format: Format::fixed(bits, 0, true).unwrap() };
        let features: Vec<Feature> = widths.iter().map(feature).collect();
        let (engine, values, bits) = match layout.scheme() {
            Scheme::Goldilocks => (Engine::Barycentric, 10, 5),
            Scheme::Rabin => (Engine::Rabin, 10, 5),
            Scheme::Direct => (Engine::Rabin, 3, 2),
        };
        let early_exit = EarlyExit::exact(random::chain(&mut random::seeded(3), &features, &[values], bits, false), 0);
        let options = Options { name: name.into(), tag_bits, engine, clock_mhz: 80.0, ..Options::default() };
        let core = compile(&features, &early_exit, layout, &options).unwrap();
        let description = Description::new(name, core.event_bits as u32, layout, core.latency as u32, core.identity());
        Self {
            description: Description { tag_bits, ..description },
            core: core.sources(),
            ranges: early_exit.graph.inputs().into(),
            fingerprinter: Fingerprinter::new(&early_exit, layout.scheme()),
            early_exit,
        }
    }

    /// Events of two beats, and two copies of a 16-slot map whose words hold two codewords.
    pub fn standard() -> &'static Self {
        static TRIGGER: LazyLock<Trigger> =
            LazyLock::new(|| Trigger::new("jets", &[27, 20, 31, 9, 32, 22], 12, Layout::new(5, 16, 2).unwrap()));
        &TRIGGER
    }

    /// Events of one beat, and one copy of a map whose words are one codeword.
    pub fn single_copy() -> &'static Self {
        static TRIGGER: LazyLock<Trigger> =
            LazyLock::new(|| Trigger::new("muons", &[9, 8, 10], 3, Layout::new(8, 16, 1).unwrap()));
        &TRIGGER
    }

    /// Two copies of a direct map, whose words go two to an access.
    pub fn direct() -> &'static Self {
        static TRIGGER: LazyLock<Trigger> =
            LazyLock::new(|| Trigger::new("taus", &[9, 8, 10], 4, Layout::new(5, 64, 2).unwrap().with(Scheme::Direct)));
        &TRIGGER
    }

    /// One of each kind of map.
    pub fn all() -> [&'static Self; 3] {
        [Self::standard(), Self::single_copy(), Self::direct()]
    }

    pub fn card(&self) -> Device<Card> {
        Device::open(transport(&self.description, &self.core).unwrap()).unwrap()
    }

    pub fn load(&self, device: &mut Device<impl Transport>, table: &Table, label: Label) {
        device.load(self.description.identity, table, label).unwrap();
    }

    pub fn events(&self, seed: u64, count: usize) -> Events {
        random::events(&mut random::seeded(seed), &self.ranges, count)
    }

    pub fn records(&self, events: &Events) -> Vec<Vec<u8>> {
        let layout = Records::new(&self.ranges);
        let mut bytes = vec![0; events.len() * layout.bytes()];
        layout.pack(events.values(), &mut bytes).unwrap();
        bytes.chunks(layout.bytes()).map(Vec::from).collect()
    }

    pub fn fingerprint(&self, event: &[i32]) -> Fingerprint {
        self.fingerprinter.fingerprint(&self.early_exit.graph.evaluate(event))
    }

    /// Entries for the first `count` of `events`. Every `version` gives each another decision.
    pub fn entries(&self, events: &Events, count: usize, version: u32) -> BTreeMap<Fingerprint, Decision> {
        let decisions = (0..).map(|index| Decision(1 + (3 * index + 7 * version) % 31));
        events.rows().take(count).map(|event| self.fingerprint(event)).zip(decisions).collect()
    }

    /// A map of the first eight of `events`, and a label that only this `version` has.
    pub fn map(&self, events: &Events, version: u32) -> (Table, Label) {
        let table = Table::build(self.description.layout, &self.entries(events, 8, version), None).unwrap();
        let digest = |what: &str| Digest::of(what, &version);
        let certified = Certified { commitment: digest("commitment"), certificate: digest("certificate") };
        (table, Label { map: digest("map"), certified: (version != 2).then_some(certified) })
    }

    pub fn answers(&self, table: &Table, events: &Events) -> Vec<Answer> {
        let answer = |event: &[i32]| {
            let fingerprint = self.fingerprint(event);
            let cell = Cells::new(&self.fingerprinter, table.layout().fallback_bits())
                .of(&self.early_exit.graph.evaluate(event));
            let lookup = table.read(Address { fingerprint, cell });
            Answer {
                fingerprint,
                decision: lookup.given(),
                scores: lookup.scores,
                hit: lookup.decision.is_some(),
                saturated: phaze_net::is_saturated(&self.ranges, event),
                corrected: lookup.corrected,
                uncorrectable: lookup.uncorrectable,
            }
        };
        events.rows().map(answer).collect()
    }
}
