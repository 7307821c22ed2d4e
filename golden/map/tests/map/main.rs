//! The fingerprint against plain interpolation, the rules, and the table against its entries.

mod borrowing;
mod fallback;
mod voting;

use std::collections::BTreeMap;

use ark_ff::{AdditiveGroup, Field as _};
use phaze_map::*;
use phaze_net::{Digest, Range, Weight, random};
use proptest::{prelude::*, test_runner::RngSeed};

/// Lagrange's formula as it is written, on any nodes.
fn interpolate(nodes: &[Field], values: &[Field], at: Field) -> Field {
    let basis = |i: usize| {
        (0..nodes.len()).filter(|&j| j != i).map(|j| (at - nodes[j]) / (nodes[i] - nodes[j])).product::<Field>()
    };
    values.iter().enumerate().map(|(i, &value)| value * basis(i)).sum()
}

fn random_entries(seed: u64, count: usize) -> BTreeMap<Fingerprint, Decision> {
    let mut rng = random::seeded(seed);
    let mut next = || rand::Rng::random_range(&mut rng, 0..MODULUS);
    (0..count).map(|_| (Fingerprint(next()), Decision(next() as u32 & 0xff))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn the_fingerprint_is_the_interpolating_polynomial_at_r(seed: u8, code in prop::collection::vec(-99i64..99, 1..12)) {
        let f = Fingerprinter::from_seed(Digest([seed; 32]), vec![Range::new(-99, 99); code.len()], Scheme::Goldilocks);
        let Hash::Goldilocks(p) = f.hash() else { panic!("another scheme") };
        let nodes = p.nodes();
        prop_assert!(nodes.len() == code.len().next_power_of_two() && nodes.iter().all(|w| w.pow([nodes.len() as u64]) == Field::ONE));
        let mut values: Vec<Field> = code.iter().map(|&value| p.scale() * Field::from(value) + p.offset()).collect();
        values.resize(nodes.len(), Field::ZERO);
        prop_assert_eq!(f.fingerprint(&code).0, canonical(interpolate(&nodes, &values, p.point())));
    }

    #[test]
    fn rabins_fingerprint_is_the_remainder_of_a_long_division(seed: u8, code: [i8; 7]) {
        let f = Fingerprinter::from_seed(Digest([seed; 32]), vec![Range::of_bits(8, true); 7], Scheme::Rabin);
        let Hash::Rabin(rabin) = f.hash() else { panic!("another scheme") };
        let mut rest = code.iter().rev().fold(0, |packed, &value| packed << 8 | u128::from(value as u8)) << 64;
        while rest >> 64 != 0 {
            rest ^= rabin.polynomial() << (rest.ilog2() - 64);
        }
        prop_assert_eq!(u128::from(f.fingerprint(&code.map(i64::from)).0), rest);
    }

    #[test]
    fn every_entry_reads_back_at_any_load(seed: u64, count in 0usize..=990) {
        let entries = random_entries(seed, count);
        let table = Table::build(Layout::new(8, 1024, 1).unwrap(), &entries, None).unwrap();
        prop_assert!(entries.iter().all(|(&key, &decision)| table.lookup(key).decision == Some(decision)));
        prop_assert!(random_entries(!seed, 50).keys().all(|&key| table.lookup(key).decision.is_none()));
    }

    #[test]
    fn one_flip_is_corrected_and_two_are_detected(bits in 1u32..=112, data: u128) {
        let (code, data) = (Secded::new(bits), data & ((1 << bits) - 1));
        let word = code.encode(data);
        prop_assert_eq!(code.decode(word), Decoded::Clean(data));
        for first in 0..code.bits() {
            prop_assert_eq!(code.decode(word ^ 1 << first), Decoded::Corrected(data));
            prop_assert!((0..first).all(|second| code.decode(word ^ 1 << first ^ 1 << second) == Decoded::Uncorrectable));
        }
    }
}

#[test]
fn keys_that_share_an_address_and_a_tag_do_not_shadow_each_other() {
    // Bank 0 sees only their low 32 bits, which are equal.
    let entries =
        [(Fingerprint(0x1234_5678_9abc_def0), Decision(1)), (Fingerprint(0x8765_4321_9abc_def0), Decision(2))].into();
    let table = Table::build(Layout::new(2, 4096, 1).unwrap(), &entries, None).unwrap();
    assert!(entries.iter().all(|(&key, &decision)| table.lookup(key).decision == Some(decision)));
}

#[test]
fn no_absent_code_hits_when_all_codes_are_checked() {
    let f = Fingerprinter::from_seed(Digest([3; 32]), vec![Range::new(0, 255); 2], Scheme::Goldilocks);
    let absent = f.fingerprint(&[17, 200]);
    let entries = [(Fingerprint(absent.0 ^ 1 << 40), Decision(1))].into();
    let hit = |checked| {
        Table::build(Layout::new(1, 4096, 1).unwrap(), &entries, checked).unwrap().lookup(absent).decision.is_some()
    };
    assert_eq!((hit(None), hit(Some(&f))), (true, false));
}

#[test]
fn a_short_code_is_the_address_of_a_word_that_corrects_a_flip() {
    let f = Fingerprinter::from_seed(Digest([0; 32]), vec![Range::new(-4, 3), Range::new(0, 7)], Scheme::Direct);
    let (key, layout) = (f.fingerprint(&[-1, 2]), |slots| Layout::new(5, slots, 2).unwrap().with(Scheme::Direct));
    let entries = [(key, Decision(0))].into();
    let table = Table::build(layout(64), &entries, Some(&f)).unwrap();
    assert_eq!((key.0, table.layout().word_bits(), table.words().len()), (0b010_111, 11, 64));
    assert!((0..64).all(|code| table.lookup(Fingerprint(code)).decision.is_some() == (code == key.0)));
    let mut words = table.words().to_vec();
    words[key.0 as usize] ^= 1;
    let read = Table::from_words(layout(64), words).unwrap().lookup(key);
    assert_eq!(read, Lookup { corrected: true, ..Lookup::of(true, Decision(0).into()) });
    assert!(Table::build(layout(32), &entries, Some(&f)).is_err());
}

#[test]
fn a_cuckoo_map_takes_the_dense_codes_that_rabins_fingerprint_gets() {
    for seed in 0..8 {
        let f = Fingerprinter::from_seed(Digest([seed; 32]), vec![Range::new(0, 255); 2], Scheme::Rabin);
        let entries = (0..3000).map(|index| (f.fingerprint(&[index % 55, index / 55]), Decision(1))).collect();
        let table = Table::build(Layout::new(1, 4096, 1).unwrap().with(Scheme::Rabin), &entries, Some(&f)).unwrap();
        assert_eq!(
            [[3, 3], [99, 3]].map(|code| table.lookup(f.fingerprint(&code)).decision),
            [Some(Decision(1)), None]
        );
    }
}

#[test]
fn a_full_map_is_refused_and_empty_slots_never_match() {
    let layout = Layout::new(8, 64, 1).unwrap();
    assert!(matches!(Table::build(layout, &random_entries(1, 65), None), Err(Error::Full { entries: 65, slots: 64 })));
    assert_eq!(Table::build(layout, &BTreeMap::new(), None).unwrap().lookup(Fingerprint(0)).decision, None);
}

#[test]
fn eight_decision_bits_take_a_72_bit_word() {
    assert_eq!(
        [5, 8].map(|bits| Layout::new(bits, 16, 1).map(|l| (l.word_bits(), l.codewords())).unwrap()),
        [(72, 2), (72, 1)]
    );
}

#[test]
fn ties_go_to_the_lowest_class_and_zero_sets_a_single_logits_bit() {
    let rule = Rule::highest_logit(3);
    assert_eq!(rule.decide(&[4, 9, 9], 1.0), Decision(0b010));
    assert_eq!(rule.settle(&Pool { code: vec![], events: 5, votes: vec![1, 2, 2], unit: 1 }), Decision(0b010));
    assert_eq!([-1, 0, 1].map(|logit| Rule::highest_logit(1).decide(&[logit], 1e-9).0), [0, 1, 1]);
}

#[test]
fn a_bits_score_is_the_log_odds_of_the_models_own_probabilities() {
    let bit = TriggerBit { signal: vec![0, 1], against: vec![2], ..TriggerBit::of_output("x", 0) };
    assert!((bit.score(&[2, 4, 3], 0.5) - ((1f64.exp() + 2f64.exp()) / 1.5f64.exp()).ln()).abs() < 1e-12);
    let odds = |pooling| TriggerBit { pooling, ..bit.clone() }.score(&[2, 4, 3], 0.5).exp();
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    assert!((odds(Pooling::Sum(Weight::Sigmoid)) - (sigmoid(1.0) + sigmoid(2.0)) / sigmoid(1.5)).abs() < 1e-12);
    assert!((odds(Pooling::Sum(Weight::Linear)) - 2.0).abs() < 1e-12);
    assert_eq!(odds(Pooling::Highest), 0.5f64.exp());
}

#[test]
fn two_codes_cannot_vote_under_one_fingerprint() {
    let mut votes = Votes::new(&Rule::highest_logit(2));
    votes.add(Fingerprint(1), &[1], Decision(1)).unwrap();
    assert!(matches!(votes.add(Fingerprint(1), &[2], Decision(1)), Err(Error::Collision(..))));
}
