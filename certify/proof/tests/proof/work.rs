//! Shards, resumed runs and the finished folder.

use std::fs;

use phaze_net::Events;
use phaze_proof::{Error, Job, Progress, Shard, verify};

use crate::{Case, assert_invalid, assert_refused, files};

#[test]
fn shards_and_threads_give_the_bytes_of_one_run() {
    let case = Case::small();
    let (events, prover, work) = (case.events(1, 1000), case.prover(), case.folder("farm"));
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool(1).install(|| case.certify(&case.job(&events, 300), "alone")).unwrap();

    let job = Job { work: &work, ..case.job(&events, 300) };
    let finish = || prover.finish(&job, case.layout(), &case.rule(), &case.folder("merged"));
    for (shard, expected) in [("3/3", 5), ("1/3", 4), ("2/3", 2)] {
        assert!(matches!(finish(), Err(Error::Incomplete { missing, parts: 5, .. }) if missing == expected));
        assert!(!case.folder("merged").exists());
        pool(3).install(|| prover.prove(&job, shard.parse().unwrap(), |_| ())).unwrap();
    }
    finish().unwrap();
    assert!(files(&case.folder("merged")) == files(&case.folder("alone")));
    for text in ["0/3", "4/3", "1/0", "3", "a/b"] {
        assert_refused(text.parse::<Shard>(), "expected I/N");
    }
}

#[test]
fn a_run_resumes_from_its_valid_parts() {
    let case = Case::small();
    let (events, prover) = (case.events(1, 25), case.prover());
    let job = case.job(&events, 10);
    case.certify(&job, "first").unwrap();
    let parts: Vec<_> = files(&case.work).into_iter().collect();
    fs::remove_file(case.work.join(&parts[0].0)).unwrap();
    fs::write(case.work.join(&parts[1].0), &parts[1].1[..1000]).unwrap();

    let mut seen = Vec::new();
    let progress = prover.prove(&job, Shard::ALL, |progress| seen.push(progress.done)).unwrap();
    assert_eq!((progress, seen), (Progress { parts: 4, done: 4, reused: 2, events: 25 }, vec![0, 1, 2, 3, 4]));
    assert!(files(&case.work).into_iter().eq(parts));

    prover.discard(&job).unwrap();
    assert_eq!(files(&case.work).len(), 1);
    assert_eq!(prover.prove(&case.job(&case.events(2, 5), 10), Shard::ALL, |_| ()).unwrap().reused, 1);
}

#[test]
fn a_missing_repeated_or_foreign_batch_fails() {
    let case = Case::small();
    let (events, others) = (case.events(1, 20), case.events(2, 20));
    case.certify(&case.job(&events, 10), "own").unwrap();
    case.certify(&case.job(&others, 10), "foreign").unwrap();
    let folder = case.folder("own");
    let [first, second, third] = [0, 1, 2].map(|index| folder.join(format!("batch-0000-00000{index}.bin")));

    fs::rename(&second, &third).unwrap();
    assert_invalid(verify(&folder), "000001.bin: it is missing");
    fs::copy(&third, &second).unwrap();
    assert_invalid(verify(&folder), "000002.bin: it is no part");
    fs::remove_file(&third).unwrap();
    fs::write(folder.join(".DS_Store"), "").unwrap();
    verify(&folder).unwrap();
    for source in [first, case.folder("foreign/batch-0000-000001.bin")] {
        fs::copy(source, &second).unwrap();
        assert_invalid(verify(&folder), "000001.bin: ");
    }
}

#[test]
fn only_a_certificate_is_read_or_replaced() {
    let case = Case::small();
    let (events, folder) = (case.events(1, 5), case.folder("out"));
    assert!(matches!(verify(&folder), Err(Error::Io { .. })));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("notes.txt"), "keep").unwrap();
    assert!(matches!(verify(&folder), Err(Error::Io { .. })));
    assert_refused(case.certify(&case.job(&events, 5), "out"), "notes.txt");

    fs::remove_file(folder.join("notes.txt")).unwrap();
    case.certify(&case.job(&events, 2), "out").unwrap();
    case.certify(&case.job(&events, 5), "out").unwrap();
    assert_eq!(verify(&folder).unwrap().certificate.segments()[0].batches(), 1);
}

#[test]
fn unusable_jobs_are_refused() {
    let case = Case::small();
    let prove = |events: &Events, size| case.prover().prove(&case.job(events, size), Shard::ALL, |_| ());
    assert_refused(prove(&case.events(1, 0), 5), "at least one event");
    assert_refused(prove(&case.events(1, 5), 0), "at least one event");
    assert_refused(prove(&Events::new(2, vec![0; 2]), 5), "2 features");
    assert_refused(prove(&Events::new(3, vec![i32::MAX; 3]), 5), "event 0, feature 0");
    assert_refused(prove(&Events::new(3, vec![0; 3 << 21]), usize::MAX), "one proof cannot hold");
}
