//! What the driver does without a device. The rest is tested against the Verilated hardware.

mod watch;

use std::fs;

use phaze_host::{Address, Error, Records, Serial, Xdma};
use phaze_net::{Range, random};

#[test]
fn records_are_padded_with_zeros_to_whole_beats() {
    for (features, bytes) in [(1, 16), (8, 16), (9, 32)] {
        let ranges = vec![Range::of_bits(16, true); features];
        let (events, mut records) = (random::events(&mut random::seeded(2), &ranges, 70), vec![0xff; 70 * bytes]);
        Records::new(&ranges).pack(events.values(), &mut records).unwrap();
        for (event, record) in events.rows().zip(records.chunks(bytes)) {
            let mut expected: Vec<u8> = event.iter().flat_map(|&value| (value as i16).to_le_bytes()).collect();
            expected.resize(bytes, 0);
            assert_eq!(record, expected);
        }
    }
}

#[test]
fn a_value_outside_its_range_is_refused_not_wrapped() {
    let records = Records::new(&[Range::new(0, 1), Range::new(-3, 5)]);
    for (value, fits) in [(i32::MIN, false), (-4, false), (-3, true), (5, true), (6, false), (i32::MAX, false)] {
        assert_eq!(records.pack(&[0, value], &mut [0; 16]).is_ok(), fits, "{value}");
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
