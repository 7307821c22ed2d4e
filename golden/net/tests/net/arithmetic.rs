//! The integer arithmetic against its definition.

use phaze_net::{Chain, Format, Layer, Neuron, Range, Rounding, packing, random, signed_digits};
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
        let network = random::chain(rng, &features, &[7, 1, 3], bits, logits).graph().clone();
        let events = random::events(rng, network.inputs(), 300);
        let expected: Vec<i64> = events.rows().flat_map(|event| network.evaluate(event)).collect();
        prop_assert!(expected.iter().zip(network.outputs().iter().cycle()).all(|(&value, range)| range.contains(value)));
        prop_assert_eq!(network.evaluator().evaluate(events.values()), expected);
    }

    #[test]
    fn batches_round_products_beyond_the_precision_of_a_float_exactly(
        shift in 0u32..=56, sixty_fours in -3i64..=3, edge in 50u32..=58, floor: bool
    ) {
        // The products straddle a power of two, so that a small error moves one across a step.
        let multiplier = if sixty_fours == 0 { 64 } else { 64 * sixty_fours + 1 };
        let neuron = Neuron { bias: (1i64 << edge) / multiplier, multiplier, shift, clamp: Range::of_bits(32, true) };
        let rounding = if floor { Rounding::Floor } else { Rounding::HalfEven };
        let layers = [neuron, Neuron::IDENTITY].map(|neuron| Layer { weights: vec![1], neurons: vec![neuron], rounding });
        let network = Chain::new(vec![Range::new(-8, 8)], layers.into()).unwrap().graph().clone();
        let events: Vec<i32> = (-8..=8).collect();
        let expected: Vec<i64> = events.iter().flat_map(|&event| network.evaluate(&[event])).collect();
        prop_assert_eq!(network.evaluator().evaluate(&events), expected);
    }

    #[test]
    fn ports_lay_bits_end_to_end_and_give_them_back(formats in prop::collection::vec((1..=32u32, any::<bool>()), 1..20)) {
        let ranges: Vec<Range> = formats.iter().map(|&(bits, signed)| Range::of_bits(bits, signed || bits == 32)).collect();
        let (packer, events) = (packing::Packer::new(&ranges), random::events(&mut random::seeded(2), &ranges, 20));
        let (mut port, bits) = (packer.port(), |value: i32, width: u32| (0..width).map(move |bit| (value >> bit) & 1));
        for event in events.rows() {
            packer.pack(event, &mut port);
            let fields = event.iter().zip(&ranges).flat_map(|(&value, range)| bits(value, range.bits()));
            let padded = fields.chain(std::iter::repeat(0)).take(64 * port.len());
            prop_assert!(port.as_flattened().iter().flat_map(|&byte| bits(byte.into(), 8)).eq(padded));
            prop_assert!(packing::unpack(&ranges, port.as_flattened()).eq(event.iter().map(|&value| i64::from(value))));
        }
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
        Chain::new(vec![Range::of_bits(32, true); inputs], vec![layer]).map(phaze_net::Graph::from)
    };
    assert_eq!(network(127).unwrap().evaluator().evaluate(&[i32::MIN; 127]), [(127 << 46) + 1]);
    assert!(network(128).unwrap_err().to_string().contains("2^53"));
}
