//! What a miss carries, the scores, and cuts in bins.

use phaze_map::{
    Address, BinCuts, Cells, Cut, Decision, Fingerprinter, Grading, LEVELS, Layout, Lookup, Rule, Scheme, Table,
    TriggerBit, Vote, Votes,
};
use phaze_net::{EarlyExit, Range, Role, graph::Builder};

/// Codes of two axes, a guard level and a bin.
type Code = [i64; 4];

/// A map in which one event has cast each of these grades for every bit.
struct Map {
    fingerprinter: Fingerprinter,
    table: Table,
}

impl Map {
    fn new(rule: &Rule, layout: Layout, cast: &[(Code, u8)]) -> Self {
        let graph =
            Builder::new(vec![Range::new(-16, 15), Range::new(0, 7), Range::new(0, 1), Range::new(0, 1)]).unwrap();
        let roles = vec![Role::Axis, Role::Axis, Role::Guard, Role::Bin];
        let early_exit = EarlyExit { graph: graph.finish().unwrap(), trunk: 0, roles };
        let (fingerprinter, mut votes) = (Fingerprinter::new(&early_exit, layout.scheme()), Votes::new(rule));
        for (code, grade) in cast {
            votes.add(fingerprinter.fingerprint(code), code, Vote([*grade; 32])).unwrap();
        }
        Self { table: votes.table(rule, layout, &fingerprinter).unwrap(), fingerprinter }
    }

    fn read(&self, code: Code) -> Lookup {
        let cell = Cells::new(&self.fingerprinter, self.table.layout().fallback_bits()).of(&code);
        self.table.read(Address { fingerprint: self.fingerprinter.fingerprint(&code), cell })
    }
}

/// A direct map, and cuckoo maps whose fallback has fewer and more words than their banks.
fn layouts(fallback_bits: u32) -> [Layout; 3] {
    [(Scheme::Direct, 1024), (Scheme::Rabin, 4096), (Scheme::Goldilocks, 128)]
        .map(|(scheme, slots)| Layout::new(5, slots, 2).unwrap().with(scheme).with_fallback(fallback_bits).unwrap())
}

fn one_bit() -> Rule {
    Rule::highest_logit(1)
}

#[test]
fn a_miss_takes_the_nearest_voted_entry_of_its_bin_whatever_the_guard_says() {
    let cast = [([-3, 4, 0, 0], 0), ([-2, 4, 0, 0], 0), ([3, 4, 0, 0], 1), ([-15, 0, 1, 0], 1)];
    for map in layouts(9).map(|layout| Map::new(&one_bit(), layout, &cast)) {
        let missed = |code: Code| Some(map.read(code)).filter(|lookup| lookup.decision.is_none()).unwrap().given().0;
        // Far out, on each side of the middle, at the entries themselves with the guard raised, and across zero.
        let codes = [[15, 0, 0, 0], [1, 7, 0, 0], [0, 7, 0, 0], [3, 4, 1, 0], [-2, 4, 1, 0], [-16, 2, 0, 0]];
        assert_eq!(codes.map(missed), [1, 1, 0, 1, 0, 1]);
        assert_eq!(missed([3, 4, 0, 1]), 0, "no event has voted in the other bin");
        assert_eq!(map.read([3, 4, 0, 0]), Lookup::of(true, Decision(1).into()));
        assert_eq!([0, 4].map(|default| map.read(codes[0]).output(Decision(default)).decision.0), [1, 4]);
    }
}

#[test]
fn a_short_address_drops_the_lowest_bits_of_the_widest_axis() {
    let cast = [([0, 0, 0, 0], 0), ([1, 0, 0, 0], 0), ([3, 0, 0, 0], 1), ([9, 0, 0, 0], 1)];
    for map in layouts(7).map(|layout| Map::new(&one_bit(), layout, &cast)) {
        let sources: Vec<_> = Cells::new(&map.fingerprinter, 7).sources().collect();
        assert_eq!(sources, [(3, 0), (0, 2), (0, 3), (0, 4), (1, 0), (1, 1), (1, 2)]);
        assert_eq!([3, 8].map(|step| map.read([step, 0, 1, 0]).given().0), [0, 1]);
    }
}

#[test]
fn the_digest_covers_the_fallback_and_a_map_or_a_bit_can_do_without_it() {
    let (cast, far) = ([([0, 0, 0, 0], 1)], [9, 7, 1, 0]);
    let silent = Rule::Bits(vec![TriggerBit { hits_only: true, ..TriggerBit::of_output("x", 0) }]);
    for layout in layouts(9) {
        let [with, muted, without] = [(&one_bit(), 9), (&silent, 9), (&one_bit(), 0)]
            .map(|(rule, bits)| Map::new(rule, layout.with_fallback(bits).unwrap(), &cast));
        assert_eq!(
            [&with, &muted, &without].map(|map| [cast[0].0, far].map(|code| map.read(code).given().0)),
            [[1, 1], [1, 0], [1, 0]]
        );
        assert_ne!(with.table.digest(&one_bit()), muted.table.digest(&one_bit()));
    }
}

#[test]
fn each_bin_has_its_own_cut_and_a_score_does_not_depend_on_it() {
    let cuts = [(1.0, 0.3), (2.0, 0.6)].map(|(threshold, share)| Cut { threshold, share }).into();
    let binned = TriggerBit {
        grading: Grading::Ramp(vec![0.0, 4.0]),
        bins: Some(BinCuts { position: 3, cuts }),
        levels: Some((0..LEVELS).map(|level| (level as f64 / 256.0).powi(2)).collect()),
        ..TriggerBit::of_output("x", 0)
    };
    let rule = Rule::Bits(vec![binned.clone(); 5]);
    assert_eq!([0, 1].map(|bin| rule.decide_at(&[3], 0.5, &[0, 0, 0, bin]).0), [31, 0]);
    for (layout, bits) in layouts(9).into_iter().zip([10, 8, 8]) {
        let layout = layout.with_scores(5, bits).unwrap();
        let map = Map::new(&rule, layout, &[([0, 0, 0, 0], 102), ([0, 0, 0, 1], 102)]);
        for (code, decision) in [([0, 0, 0, 0], 31), ([0, 0, 0, 1], 0), ([9, 0, 1, 0], 31), ([9, 0, 1, 1], 0)] {
            // The share is 0.4, and its root 161.9 parts in 256.
            let (lookup, score) = (map.read(code), if bits == 8 { 161 } else { 647 });
            assert_eq!((lookup.given().0, layout.split(lookup.scores).collect()), (decision, vec![score; 5]));
        }
        let refusal =
            |rule: &Rule, layout| Votes::new(rule).table(rule, layout, &map.fingerprinter).unwrap_err().to_string();
        assert!(refusal(&rule, layout.with_scores(4, 8).unwrap()).contains("5 scores"));
        let bins = binned.bins.clone().map(|bins| BinCuts { position: 2, ..bins });
        assert!(refusal(&Rule::Bits(vec![TriggerBit { bins, ..binned.clone() }]), layout).contains("other bins"));
    }
}
