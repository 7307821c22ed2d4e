//! Updates, new working points and the stored format.

use std::{fs, path::Path};

use phaze_map::{Layout, Rule, TriggerBit};
use phaze_proof::{Certificate, Error, Job, Shard, set_map, verify};

use crate::{Case, assert_invalid, assert_refused, files};

#[test]
fn an_update_proves_only_its_own_events_and_extends_its_parent() {
    let case = Case::small();
    let segments = [case.events(1, 30), case.events(2, 7)];
    let old = case.certify(&case.job(&segments[0], 20), "old").unwrap().certificate;
    let work = case.folder("update");
    let job = Job { parent: Some(&old), ..Job::new(&segments[1], &work) };
    assert_eq!(case.prover().prove(&job, Shard::ALL, |_| ()).unwrap().parts, 1);
    case.certify(&job, "new").unwrap();

    let new = case.assert_golden("new", &segments, &case.rule()).certificate;
    assert!(new.extends(old.digest()) && new.extends(new.digest()) && !old.extends(new.digest()));
    assert_eq!(new.segments()[1].parent, Some(old.digest()));
    assert!(new.segments().iter().map(|s| (s.events, s.count)).eq(segments.iter().map(|e| (e.digest(), e.len()))));
    assert_eq!(Certificate::open(new.folder()).unwrap().events().unwrap(), segments);
    assert_refused(case.certify(&Job { parent: Some(&new), ..job }, "again"), "repeats the events");

    // In place, too; and a damaged parent is named.
    case.certify(&job, "old").unwrap();
    assert!(files(&case.folder("old")) == files(&case.folder("new")));
    fs::remove_file(case.folder("old/batch-0000-000001.bin")).unwrap();
    assert_invalid(case.certify(&job, "broken"), "old/batch-0000-000001.bin: it is missing");
}

#[test]
fn a_retrained_model_starts_a_new_chain_with_the_same_segments() {
    let mut case = Case::small();
    let segments = [case.events(1, 30), case.events(2, 7)];
    let old = case.certify(&Job { segments: &segments, ..case.job(&segments[0], 20) }, "old").unwrap().certificate;
    case.model.graph =
        phaze_net::random::chain(&mut phaze_net::random::seeded(5), &case.model.features, &[6, 2], 8, true).into();
    let (stored, more) = (old.events().unwrap(), case.events(3, 1));
    let job = Job::new(&more, &case.work);
    assert_refused(case.certify(&Job { parent: Some(&old), ..job }, "new"), "another model");
    case.certify(&Job { segments: &stored, ..job }, "new").unwrap();
    let new = case.assert_golden("new", &segments, &case.rule()).certificate;
    assert!(new.commitment() != old.commitment() && !new.extends(old.digest()));
}

#[test]
fn a_new_working_point_changes_only_the_map() {
    let case = Case::small();
    let (events, folder) = (case.events(1, 200), case.folder("out"));
    let before = case.certify(&case.job(&events, 200), "out").unwrap();
    let mut stored = files(&folder);
    let bit = TriggerBit {
        against: vec![0],
        threshold: 2.0,
        share: 0.3,
        grading: phaze_map::Grading::Ramp(vec![-498.0, 502.0]),
        ..TriggerBit::of_output("top", 1)
    };
    let (layout, rule) = (Layout::new(1, 1024, 1).unwrap(), Rule::Bits(vec![bit]));
    assert!(matches!(set_map(&folder, layout, &Rule::highest_logit(5)), Err(Error::Map(_))));
    assert!(files(&folder) == stored);

    set_map(&folder, layout, &rule).unwrap();
    let after = case.assert_golden("out", &[events], &rule);
    assert_eq!((after.certificate.digest(), after.table.layout()), (before.certificate.digest(), layout));
    assert_ne!(after.map_digest, before.map_digest);
    stored.retain(|name, bytes| fs::read(folder.join(name)).unwrap() != *bytes);
    assert!(stored.keys().eq(["map.bin"]));
}

#[test]
fn every_stored_certificate_verifies() {
    let stored = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")).unwrap();
    let folders: Vec<_> = stored.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let verified = verify(&folder).unwrap_or_else(|error| panic!("the format changed; raise its version: {error}"));
        let events = verified.certificate.events().unwrap();
        assert_eq!(verified.votes.events(), events.iter().map(|events| events.len() as u64).sum());
    }
}
