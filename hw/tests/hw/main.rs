//! Boards' names, and descriptions that are refused.

use phaze_hw::{Board, Description};
use phaze_map::Layout;
use phaze_net::Digest;

#[test]
fn boards_are_found_by_name() {
    assert!(Board::ALL.iter().all(|board| board.to_string().to_uppercase().parse::<Board>().unwrap() == *board));
    assert!("ecp5".parse::<Board>().unwrap_err().to_string().contains("ecp5-5g-evn, vu9p, vu13p, vcu118"));
}

#[test]
fn a_description_that_makes_no_hardware_is_refused() {
    let good = || Description::new("jets", 256, Layout::new(5, 4096, 2).unwrap(), 5, Digest([7; 32]));
    let cases = [
        ("name", Description { name: "a; exec".into(), ..good() }),
        ("name", Description { name: "1a".into(), ..good() }),
        ("an event", Description { event_bits: 0, ..good() }),
        ("tag_bits", Description { tag_bits: 33, ..good() }),
        ("latency", Description { latency: 0, ..good() }),
        ("UART", Description { latency: 400, clock_mhz: 30.0, ..good() }),
        ("clock", Description { clock_mhz: f64::NAN, ..good() }),
        ("miss buffer", Description { miss_depth: 100, ..good() }),
    ];
    for (cause, description) in cases {
        assert!(Board::Ecp5Evn.project(&description).unwrap_err().to_string().contains(cause), "{cause}");
    }
}
