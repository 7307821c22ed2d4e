//! What the driver does without a device. The rest is tested against the Verilated hardware.

use std::fs;

use phaze_host::{Address, Error, Packer, Serial, Xdma};
use phaze_net::{Range, random};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn packing_lays_bits_end_to_end() {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let range = (1..=32u32, any::<bool>()).prop_map(|(bits, signed)| Range::of_bits(bits, signed || bits == 32));
    proptest!(config, |(ranges in prop::collection::vec(range, 1..20), count in 0..100usize)| {
        check_packing(&ranges, count);
    });
}

fn check_packing(ranges: &[Range], count: usize) {
    let (packer, events) = (Packer::new(ranges), random::events(&mut random::seeded(2), ranges, count));
    let mut records = vec![0xff; count * packer.record_bytes()];
    packer.pack(events.values(), &mut records).unwrap();
    let bits = |value: i32, width: u32| (0..width).map(move |bit| (value >> bit) & 1);
    for (event, record) in events.rows().zip(records.chunks(packer.record_bytes())) {
        let fields = event.iter().zip(ranges).flat_map(|(&value, range)| bits(value, range.bits()));
        let padded = fields.chain(std::iter::repeat(0)).take(8 * record.len());
        assert!(record.iter().flat_map(|&byte| bits(byte.into(), 8)).eq(padded));
        let words: Vec<u32> = record.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        assert_eq!(packer.unpack(&words).collect::<Vec<_>>(), event);
    }
}

#[test]
fn a_value_outside_its_range_is_refused_not_wrapped() {
    let packer = Packer::new(&[Range::new(0, 1), Range::new(-3, 5)]);
    for (value, fits) in [(i32::MIN, false), (-4, false), (-3, true), (5, true), (6, false), (i32::MAX, false)] {
        assert_eq!(packer.pack(&[0, value], &mut [0; 16]).is_ok(), fits, "{value}");
    }
}

#[test]
fn addresses_name_a_transport_and_a_place() {
    assert_eq!("serial:a:b".parse::<Address>().unwrap(), Address::Serial("a:b".into()));
    assert_eq!("sim:jets".parse::<Address>().unwrap(), Address::Sim("jets".into()));
    for text in ["", "sim:", "jets", "usb:0"] {
        assert!(text.parse::<Address>().unwrap_err().to_string().contains("expected xdma:"));
    }
}

#[test]
fn ordinary_files_are_not_taken_for_a_device() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("card");
    assert!(matches!(Xdma::open(&prefix), Err(Error::Open { path, .. }) if path.ends_with("card_user")));
    let files = ["card_user", "card_h2c_0", "card_c2h_0"].map(|name| folder.path().join(name));
    files.iter().for_each(|file| fs::write(file, "kept").unwrap());
    assert!(matches!(Xdma::open(&prefix), Err(Error::Open { .. })));
    assert!(matches!(Serial::open(files[0].to_str().unwrap()), Err(Error::Open { .. })));
    assert!(files.iter().all(|file| fs::read(file).unwrap() == b"kept"));
}
