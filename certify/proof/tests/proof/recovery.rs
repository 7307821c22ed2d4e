//! Attacks that recover weights from a certificate's files. Each succeeds on a public certificate, and not on a hiding one.

use std::{collections::HashSet, fs, path::Path};

use phaze_net::{Chain, Events, Feature, Format, Layer, Model, Neuron, Rounding, random};
use phaze_proof::Key;
use rand::Rng;

use crate::{Case, files};

const FEATURES: usize = 12;
const LOGITS: usize = 3;
const EVENTS: usize = 60;

/// One layer with these weights, and no biases.
fn linear(weights: &[i16]) -> Case {
    let features = vec![Feature { name: None, format: Format::fixed(8, 0, true).unwrap() }; FEATURES];
    let layer = Layer { weights: weights.to_vec(), neurons: vec![Neuron::IDENTITY; LOGITS], rounding: Rounding::Floor };
    let chain = Chain::new(vec![features[0].format.range; FEATURES], vec![layer]).unwrap();
    Case::new(Model::of_logits(features, chain, 1.0))
}

fn secret() -> Vec<i16> {
    let rng = &mut random::seeded(1);
    (0..FEATURES * LOGITS).map(|_| rng.random_range(-127..=127)).collect()
}

fn certified(case: Case) -> (Case, Events) {
    let events = case.events(1, EVENTS);
    case.certify(&case.job(&events, EVENTS), "out").unwrap();
    (case, events)
}

/// The weights that give the first few `logits` exactly, by Gauss-Jordan elimination, if they give the others too.
fn solve(events: &Events, logits: &[i64]) -> Option<Vec<i16>> {
    let row = |(event, logits): (&[i32], &[i64])| {
        event.iter().map(|&x| f64::from(x)).chain(logits.iter().map(|&y| y as f64)).collect::<Vec<_>>()
    };
    let mut rows: Vec<_> = events.rows().zip(logits.chunks(LOGITS)).map(row).collect();
    for column in 0..FEATURES {
        let best = (column..rows.len()).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()))?;
        rows.swap(column, best);
        let pivot: Vec<f64> = rows[column].iter().map(|value| value / rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= factor * pivot);
        }
        rows[column] = pivot;
    }
    let fits = rows[FEATURES..].iter().flatten().all(|rest| rest.abs() < 1e-3);
    let weight = |index: usize| rows[index % FEATURES][FEATURES + index / FEATURES].round() as i16;
    fits.then(|| (0..FEATURES * LOGITS).map(weight).collect())
}

/// Tries every place in every file as the start of the events' logits, in the files' encoding of a list.
fn recover_from_logits(folder: &Path, events: &Events) -> Vec<Vec<i16>> {
    let length = postcard::to_stdvec(&(EVENTS * LOGITS)).unwrap();
    let in_file = |bytes: Vec<u8>| {
        let lists = (0..bytes.len()).map(|start| &bytes[start..]).filter(|rest| rest.starts_with(&length));
        lists.filter_map(|rest| solve(events, &postcard::from_bytes::<Vec<i64>>(rest).ok()?)).collect::<Vec<_>>()
    };
    files(folder).into_values().flat_map(in_file).collect()
}

#[test]
fn the_logits_give_every_weight_away_unless_they_are_sealed() {
    let (public, events) = certified(linear(&secret()));
    assert_eq!(recover_from_logits(&public.folder("out"), &events), [secret()]);
    let (hiding, events) = certified(linear(&secret()).hidden());
    assert!(recover_from_logits(&hiding.folder("out"), &events).is_empty());
}

/// The attacker knows every weight but the first, and proves each guess of it under a `key` of their own. The rows
/// that a proof opens depend on the weights, so a guess is kept if its registration shares far more 8-byte words with
/// the true one than another guess's does.
fn recover_from_openings(folder: &Path, key: Option<Key>, guesses: &[i16]) -> Vec<i16> {
    let words = |folder: &Path| {
        let bytes = fs::read(folder.join("registration.bin")).unwrap();
        bytes.windows(8).map(|word| u64::from_le_bytes(word.try_into().unwrap())).collect::<HashSet<_>>()
    };
    let (target, mut shared) = (words(folder), Vec::new());
    for &guess in guesses {
        let (case, _) = certified(Case { key: key.clone(), ..linear(&[&[guess], &secret()[1..]].concat()) });
        shared.push((guess, &words(&case.folder("out")) & &target));
    }
    let fewest = shared.iter().map(|(_, words)| words.len()).min().unwrap();
    shared.into_iter().filter(|(_, words)| words.len() > 2 * fewest + 100).map(|(guess, _)| guess).collect()
}

#[test]
fn a_guess_of_a_weight_can_be_tested_against_a_public_registration_alone() {
    let guesses = [secret()[0] ^ 1, secret()[0], secret()[0] ^ 2];
    let (public, _) = certified(linear(&secret()));
    assert_eq!(recover_from_openings(&public.folder("out"), None, &guesses), [secret()[0]]);
    let (hiding, _) = certified(linear(&secret()).hidden());
    assert_eq!(recover_from_openings(&hiding.folder("out"), Some(Key::from_bytes([8; 32])), &guesses), []);
    // That is why the key must stay secret.
    assert_eq!(recover_from_openings(&hiding.folder("out"), hiding.key.clone(), &guesses), [secret()[0]]);
}
