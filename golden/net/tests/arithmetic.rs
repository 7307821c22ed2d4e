//! The integer arithmetic against its definition.

use phaze_net::{Format, Layer, Network, Neuron, Range, Rounding, packing, random, signed_digits};
use proptest::{prelude::*, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn shifts_round_as_floats_do(value in -5000i64..5000, shift in 0u32..6) {
        let exact = value as f64 / f64::from(1 << shift);
        prop_assert_eq!(Rounding::Floor.shift_right(value, shift), exact.floor() as i64);
        prop_assert_eq!(Rounding::HalfEven.shift_right(value, shift), exact.round_ties_even() as i64);
    }

    #[test]
    fn batches_equal_the_reference_and_stay_in_their_bounds(seed: u64, bits in 2u32..=16, logits: bool) {
        let rng = &mut random::seeded(seed);
        let features = random::features(rng, 5);
        let network = random::network(rng, &features, &[7, 1, 3], bits, logits);
        let events = random::events(rng, network.inputs(), 300);
        let expected: Vec<i64> = events.rows().flat_map(|event| network.evaluate(event)).collect();
        prop_assert!(expected.iter().zip(network.outputs().iter().cycle()).all(|(&value, range)| range.contains(value)));
        prop_assert_eq!(network.evaluator().evaluate(events.values()), expected);
    }

    #[test]
    fn ports_give_back_what_was_packed(seed: u64) {
        let rng = &mut random::seeded(seed);
        let ranges: Vec<Range> = random::features(rng, 9).iter().map(|feature| feature.format.range).collect();
        let values: Vec<i64> = random::events(rng, &ranges, 1).values().iter().map(|&value| value.into()).collect();
        let mut port = [0xff; 24];
        packing::pack(&ranges, values.iter().copied(), &mut port);
        prop_assert_eq!(packing::unpack(&ranges, &port), values);
        prop_assert!(port[packing::width(&ranges).div_ceil(8)..].iter().all(|&byte| byte == 0));
    }

    #[test]
    fn signed_digits_add_up_and_are_never_neighbours(value: i64) {
        let digits: Vec<_> = signed_digits(value.into()).collect();
        let sum: i128 = digits.iter().map(|&(shift, negative)| if negative { -1 << shift } else { 1 << shift }).sum();
        prop_assert_eq!(sum, i128::from(value));
        prop_assert!(digits.windows(2).all(|pair| pair[1].0 > pair[0].0 + 1));
    }
}

#[test]
fn values_saturate_and_never_wrap() {
    let convert = |width, integer_bits, value| {
        let quantised = Format::fixed(width, integer_bits, true).unwrap().quantise(value);
        (quantised.raw, quantised.saturated)
    };
    assert_eq!(convert(8, 4, 8.99), (127, true));
    assert_eq!(convert(8, 4, -8.0), (-128, false));
    assert_eq!(convert(8, 4, f32::MIN), (-128, true));
    assert_eq!(convert(4, 0, -0.5), (-8, false));
    assert_eq!(convert(4, -2, 0.124), (7, false));
    assert_eq!(convert(4, -2, 0.125), (7, true));
}

#[test]
fn a_sum_that_could_overflow_is_refused_and_the_largest_allowed_one_is_exact() {
    let network = |inputs: usize| {
        let layer = Layer {
            weights: vec![i16::MIN; inputs],
            neurons: vec![Neuron { bias: 1, ..Neuron::IDENTITY }],
            rounding: Rounding::Floor,
        };
        Network::new(vec![Range::of_bits(32, true); inputs], vec![layer])
    };
    assert_eq!(network(127).unwrap().evaluator().evaluate(&[i32::MIN; 127]), [(127 << 46) + 1]);
    assert!(network(128).unwrap_err().to_string().contains("layer 0: neuron 0: the sum can reach"));
}
