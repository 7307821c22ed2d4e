//! The description is sound, and what is made from it is current.

use std::{env, fs, process::Command};

use phaze_map::{Layout, Scheme};
use phaze_registers::{ADDRESS_BITS, MISS_DATA, REGISTERS, c_header, markdown, result, serial, shard::Shards};

#[test]
fn registers_are_aligned_and_fields_leave_no_gaps() {
    let mut next = 0;
    for register in REGISTERS {
        assert!(register.address >= next && register.address.is_multiple_of(register.words), "{}", register.name);
        assert!(register.words.is_power_of_two());
        next = register.address + register.words;
    }
    assert!(next <= 1 << ADDRESS_BITS);
    for fields in REGISTERS.iter().map(|register| register.fields).chain([result::FIELDS]) {
        fields.iter().fold(0, |next, field| {
            assert_eq!(field.shift, next, "{}", field.name);
            next + field.bits
        });
    }
}

#[test]
fn the_manual_is_current() {
    const HEADING: &str = "## Register map\n\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/registers.md");
    let page = fs::read_to_string(path).unwrap();
    let current = format!("{}{HEADING}{}", page.split_once(HEADING).unwrap().0, markdown());
    if env::var_os("PHAZE_BLESS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/registers.md is stale; run this test with PHAZE_BLESS=1");
}

#[test]
fn the_c_header_compiles_and_agrees() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("check.c");
    let check =
        format!("_Static_assert(PHAZE_MISS_DATA == {} && PHAZE_RESULT_HIT_SHIFT == 96, \"\");", MISS_DATA.offset());
    fs::write(&source, c_header() + &check).unwrap();
    let status = Command::new("cc").args(["-std=c11", "-Wall", "-Werror", "-fsyntax-only"]).arg(source).status();
    assert!(status.expect("a C compiler is installed").success());
}

#[test]
fn a_reply_with_any_flipped_bit_is_refused() {
    let frame = [0x85, 0x02, 0x21, 0x34, 0x01, 0x13];
    assert_eq!(serial::reply(frame), Some(0x5048_5a01));
    for bit in 0..48 {
        let mut damaged = frame;
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(serial::reply(damaged), None, "bit {bit}");
    }
}

#[test]
fn shards_split_the_keys_of_one_address_evenly() {
    assert!([0, 1, 3, 128].into_iter().all(|count| Shards::new(count).is_none()));
    for shards in [2, 4, 64].map(|count| Shards::new(count).unwrap()) {
        let mut owned = vec![0; shards.count()];
        (0..4096u64).for_each(|high| owned[shards.owner((high << 21) | 0x1234)] += 1);
        assert!(owned.iter().all(|&count| count == 4096 / shards.count()));
    }
}

#[test]
fn a_shard_has_its_share_of_the_slots_unless_the_code_is_the_address() {
    for (scheme, slots) in [(Scheme::Goldilocks, 1024), (Scheme::Rabin, 1024), (Scheme::Direct, 4096)] {
        let layout = |slots| Layout::new(5, slots, 2).unwrap().with(scheme);
        assert_eq!(Shards::new(4).unwrap().layout(layout(4096)), layout(slots));
    }
}
