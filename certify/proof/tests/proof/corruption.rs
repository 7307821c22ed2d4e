//! No change to a certificate is accepted, panics or exhausts the memory.

use std::{env, fs, process::Command};

use phaze_net::random;
use phaze_proof::{Error, verify};
use rand::Rng;

use crate::{Case, files};

/// Set in the copy of this test that runs under the cap.
const CAPPED: &str = "PHAZE_TEST_MEMORY_IS_CAPPED";
const CAP_KIB: usize = 256 << 10;

fn corrupt(rng: &mut impl Rng, bytes: &mut Vec<u8>) {
    // Counts are densest at the ends of a file.
    let place = match rng.random_range(0..8) {
        0 | 1 => rng.random_range(0..bytes.len().min(400)),
        2 => bytes.len() - rng.random_range(1..=16),
        _ => rng.random_range(0..bytes.len()),
    };
    let end = bytes.len().min(place + rng.random_range(1..=10));
    match rng.random_range(0..12) {
        0 => bytes.truncate(place),
        1 => bytes.insert(place + 1, rng.random()),
        2 => drop(bytes.drain(place..end)),
        3 => bytes[place..end].fill(0xff),
        4 => bytes[place..end].fill(0),
        5 => bytes.copy_within(..end - place, place),
        6..9 => bytes[place] = rng.random(),
        _ => bytes[place] ^= 1 << rng.random_range(0..8),
    }
}

#[test]
fn ten_thousand_corruptions_of_a_public_certificate_are_rejected() {
    let shares =
        [("statement.bin", 2000), ("map.bin", 500), ("registration.bin", 2500), ("batch-0000-000000.bin", 5000)];
    assert_rejected("ten_thousand_corruptions_of_a_public", Case::random(1, &[2, 2, 2], 4, true), &shares);
}

#[test]
fn ten_thousand_corruptions_of_a_hiding_certificate_are_rejected() {
    // A later file is read only after the proofs before it have been checked, which takes far longer.
    let shares = [
        ("statement.bin", 8000),
        ("registration.bin", 1200),
        ("batch-0000-000000.bin", 400),
        ("votes-0000-000000.bin", 250),
        ("map.bin", 150),
    ];
    assert_rejected("ten_thousand_corruptions_of_a_hiding", Case::random(1, &[2, 2, 2], 4, true).hidden(), &shares);
}

/// Damages each file of a certificate so many times. The `test` that calls this runs again under a memory cap.
fn assert_rejected(test: &str, case: Case, shares: &[(&str, usize)]) {
    if env::var_os(CAPPED).is_none() {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -d {CAP_KIB} && exec \"$0\" --nocapture {test}")]);
        let output =
            shell.arg(env::current_exe().unwrap()).env(CAPPED, "").env("RAYON_NUM_THREADS", "1").output().unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        // A panic is printed even if it is caught.
        assert!(output.status.success() && report.contains("1 passed") && !report.contains("panicked"), "{report}");
        return;
    }
    case.certify(&case.job(&case.events(1, 6), 6), "out").unwrap();
    let (folder, rng) = (case.folder("out"), &mut random::seeded(1));
    let originals = files(&folder);
    assert_eq!(originals.len(), shares.len());
    for &(name, count) in shares {
        let (path, original) = (folder.join(name), &originals[std::ffi::OsStr::new(name)]);
        let changed = std::iter::repeat_with(|| {
            let mut bytes = original.clone();
            corrupt(rng, &mut bytes);
            bytes
        });
        for (index, bytes) in changed.filter(|bytes| bytes != original).take(count).enumerate() {
            // Some file systems flush a file that is overwritten, which is far slower than this.
            fs::remove_file(&path).and_then(|()| fs::write(&path, bytes)).unwrap();
            let outcome = verify(&folder).map(drop);
            assert!(matches!(outcome, Err(Error::Invalid { .. })), "{name}, corruption {index}: {outcome:?}");
        }
        fs::write(&path, original).unwrap();
    }
    verify(&folder).unwrap();
}
