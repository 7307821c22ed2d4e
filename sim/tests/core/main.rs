//! The golden model, the netlist interpreter and Verilator must agree on any trigger.

mod case;
mod ridges;

use std::collections::BTreeMap;

use itertools::Itertools;
use phaze_codegen::{Options, compile, netlist::Interpreter};
use phaze_map::{Decision, Fingerprinter, Golden, Layout, Scheme, Table};
use phaze_net::{Chain, EarlyExit, Events, Feature, Format, Layer, Neuron, Range, Rounding};
use phaze_sim::{Error, Stage, compare};

use case::Case;

#[test]
fn random_triggers_agree_in_the_interpreter() {
    for seed in 100..148 {
        let case = Case::random(seed, 40);
        case.assert_agrees(&case.interpret());
    }
}

#[test]
fn random_triggers_agree_under_verilator_and_pass_its_lint() {
    [1, 5, 7, 8, 14].into_iter().for_each(|seed| Case::random(seed, 200).assert_agrees_everywhere());
}

fn unnamed(formats: &[(u32, bool)]) -> Vec<Feature> {
    formats
        .iter()
        .map(|&(width, signed)| Feature { name: None, format: Format::fixed(width, 0, signed).unwrap() })
        .collect()
}

fn one_layer(features: &[Feature], weights: Vec<i16>, neurons: Vec<Neuron>) -> Chain {
    let inputs = features.iter().map(|feature| feature.format.range).collect();
    Chain::new(inputs, vec![Layer { weights, neurons, rounding: Rounding::HalfEven }]).unwrap()
}

#[test]
fn widths_around_word_sizes_and_unused_inputs_agree() {
    let mut features = unnamed(&[(1, true), (31, false), (32, true), (9, true)]);
    features[0].name = Some("verilator lint_off\nendmodule */ \\".into());
    let wide = Neuron { clamp: Range::of_bits(32, true), ..Neuron::IDENTITY };
    let neurons =
        vec![wide, Neuron { shift: 30, multiplier: -1023, ..wide }, Neuron { clamp: Range::new(0, 1), ..wide }];
    let network = one_layer(&features, vec![1, 1, 1, 0, -5, i16::MAX, i16::MIN, 0, -1, 0, 0, 0], neurons);
    Case::new(&features, network, Layout::new(5, 64, 2).unwrap(), &Options::default(), 200).assert_agrees_everywhere();
}

#[test]
fn an_all_zero_layer_agrees() {
    let features = unnamed(&[(4, true), (4, false)]);
    let network =
        one_layer(&features, vec![0; 2], vec![Neuron { bias: 3, clamp: Range::new(0, 7), ..Neuron::IDENTITY }]);
    Case::new(&features, network, Layout::new(1, 16, 1).unwrap(), &Options::default(), 20).assert_agrees_everywhere();
}

/// Passes an 8-bit input on as the code.
fn identity_case(layout: Layout, options: &Options, count: usize) -> Case {
    let features = unnamed(&[(8, false)]);
    let network =
        one_layer(&features, vec![1], vec![Neuron { bias: 77, clamp: Range::new(0, 511), ..Neuron::IDENTITY }]);
    Case::new(&features, network, layout, options, count)
}

/// A short code's carry chains are cut where no code needs the carry, so the rarest codes matter.
#[test]
fn every_short_code_gets_its_fingerprint() {
    for widths in [&[3, 3, 3][..], &[4, 5], &[1, 1, 6, 3], &[2, 6, 2]] {
        let features = unnamed(&widths.iter().map(|&width| (width, width % 2 == 1)).collect::<Vec<_>>());
        let ranges = features.iter().map(|feature| feature.format.range);
        let weights = (0..widths.len().pow(2)).map(|index| (index % (widths.len() + 1) == 0).into()).collect();
        let network =
            one_layer(&features, weights, ranges.clone().map(|clamp| Neuron { clamp, ..Neuron::IDENTITY }).collect());
        let codes = ranges.map(|range| range.lo as i32..=range.hi as i32).multi_cartesian_product();
        let case = Case::new(&features, network, Layout::new(1, 16, 1).unwrap(), &Options::default(), 10);
        let case = Case { events: Events::new(widths.len(), codes.flatten().collect()), ..case };
        case.assert_agrees(&case.interpret());
    }
}

#[test]
fn an_or_of_bits_and_an_and_of_many_take_no_adder() {
    let features = unnamed(&[(2, false); 7]);
    let unsigned = |bits, shift, bias| Neuron { bias, shift, clamp: Range::of_bits(bits, false), ..Neuron::IDENTITY };
    let layer = |weights, neurons| Layer { weights, neurons, rounding: Rounding::Floor };
    // Each value, and then each value's upper bit.
    let slices = layer(
        (0..14 * 7).map(|index| (index / 7 % 7 == index % 7).into()).collect(),
        [[unsigned(2, 0, 0); 7], [unsigned(1, 1, 0); 7]].concat(),
    );
    // Whether some lower bit is set, and whether no upper bit is.
    let gates = layer([[1; 7], [-2; 7], [0; 7], [-1; 7]].concat(), vec![unsigned(1, 0, 0), unsigned(1, 0, 1)]);
    let network = Chain::new(vec![Range::of_bits(2, false); 7], vec![slices, gates]).unwrap();
    let case = Case::new(&features, network, Layout::new(5, 16, 1).unwrap(), &Options::default(), 10);
    assert!(case.core.pipeline.stages.iter().all(|stage| stage.name == "fingerprint" || stage.adders == 0));
    let one_each = (0..7 * 4).flat_map(|event| (0..7).map(move |input| if input == event / 4 { event % 4 } else { 0 }));
    let case = Case { events: Events::new(7, one_each.collect()), ..case };
    case.assert_agrees(&case.interpret());
}

#[test]
fn a_changed_constant_in_the_verilog_is_caught_at_its_stage() {
    let case = identity_case(Layout::new(5, 64, 2).unwrap(), &Options::default(), 50);
    let changed = case.core.sources().into_iter().map(|(name, text)| (name, text.replace("'b1001101;", "'b1001111;")));
    let seen = case.verilate(changed.collect()).unwrap();
    assert_eq!(seen.mismatches, 50);
    assert_eq!(seen.first_mismatch.map(|first| (first.event, first.stage)), Some((0, Stage::Code)));
}

#[test]
fn a_slot_is_padded_or_refused() {
    let (layout, slot) =
        (Layout::new(5, 16, 2).unwrap(), |cycles| Options { max_latency: Some(cycles), ..Options::default() });
    let case = identity_case(layout, &slot(40), 10);
    assert_eq!(case.core.latency, 40);
    case.assert_agrees(&case.interpret());
    let refusal =
        |options| compile(&unnamed(&[(8, false)]), &case.early_exit, layout, &options).unwrap_err().to_string();
    assert!(refusal(slot(1)).contains("but `max_latency` is 1"));
    assert!(refusal(Options { clock_mhz: 900.0, ..Options::default() }).contains("the clock is too fast"));
}

#[test]
fn comparing_nothing_is_an_error() {
    let case = identity_case(Layout::new(5, 16, 1).unwrap(), &Options::default(), 0);
    let golden = Golden::new(&case.early_exit, &case.table);
    let result = compare(&mut Interpreter::new(&case.core.pipeline.netlist), &golden, 12, &case.events, &|_| ());
    assert!(matches!(result, Err(Error::NoEvents)));
}

/// The hardware compares tags without correcting them first, so try keys next to a stored one too.
#[test]
fn flipped_bits_give_the_golden_answers() {
    for decision_bits in [5, 8] {
        let mut case = identity_case(Layout::new(decision_bits, 16, 1).unwrap(), &Options::default(), 12);
        let (layout, clean) = (case.table.layout(), case.table.words().to_vec());
        let (secded, bits) = (layout.secded(), layout.word_bits());
        let flips = (0..bits).map(|bit| 1 << bit | 1 << (bit * 5 % bits)).chain((0..bits).map(|bit| 1 << bit));
        let other_tag = (0..24).flat_map(|bit| [secded.encode(1 << bit), secded.encode(1 << bit) ^ 1 << bit]);
        for change in flips.chain(other_tag) {
            case.table = Table::from_words(layout, clean.iter().map(|word| word ^ change).collect()).unwrap();
            case.assert_agrees(&case.interpret());
        }
    }
}

#[test]
fn a_direct_map_corrects_every_flip_and_misses_on_every_two() {
    for decision_bits in [1, 5, 22] {
        let (features, options) = (unnamed(&[(4, true)]), Options::default());
        let pass = one_layer(&features, vec![1], vec![Neuron::IDENTITY]);
        let layout = Layout::new(decision_bits, 16, 1).unwrap().with(Scheme::Direct);
        let mut case = Case::new(&features, pass, layout, &options, 10);
        let clean = case.table.words().to_vec();
        for (a, b) in (0..layout.word_bits()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            case.table =
                Table::from_words(layout, clean.iter().map(|word| word ^ (1 << a | 1 << b)).collect()).unwrap();
            case.assert_agrees(&case.interpret());
        }
    }
}

#[test]
fn a_million_slots_fill_to_37_bits_an_entry_and_every_key_reads_back() {
    let (layout, features) = (Layout::new(8, 1 << 20, 1).unwrap(), unnamed(&[(16, false); 2]));
    let pass = Neuron { clamp: Range::of_bits(16, false), ..Neuron::IDENTITY };
    let early_exit = EarlyExit::exact(one_layer(&features, vec![1, 0, 0, 1], vec![pass; 2]), 0);
    let (count, fingerprinter) =
        ((layout.slots() * 975).div_ceil(1000), Fingerprinter::new(&early_exit, Scheme::Goldilocks));
    // An odd factor gives each index its own code.
    let code = |index: usize| [0, 16].map(|shift| ((index as u32).wrapping_mul(0x9e37_79b1) >> shift) as i32 & 0xffff);
    let key = |index: usize| fingerprinter.fingerprint(&code(index).map(i64::from));
    let entries: BTreeMap<_, _> = (0..count).map(|index| (key(index), Decision(index as u32 % 256))).collect();
    let table = Table::build(layout, &entries, None).unwrap();
    assert!(layout.words() * layout.word_bits() as usize <= 37 * entries.len());
    // At the bound of 1e-6, more than 35 of 20 million absent keys hit once in a thousand samples.
    let false_hits = (count..count + 20_000_000).filter(|&index| table.lookup(key(index)).decision.is_some()).count();
    println!("{count} entries, and {false_hits} false hits");
    assert!(false_hits <= 35);
    let core = compile(&features, &early_exit, layout, &Options { clock_mhz: 80.0, ..Options::default() }).unwrap();
    let case = Case { early_exit, table, events: Events::new(2, (0..count).flat_map(code).collect()), core };
    case.assert_agrees(&case.verilate(case.core.sources()).unwrap());
}
