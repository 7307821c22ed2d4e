//! Certificates that hide their model.

use std::fs;

use phaze_map::{Grading, Layout, Rule, TriggerBit};
use phaze_net::{
    Chain, EarlyExit, Model,
    graph::{Binary, Builder, Op, Value},
    random,
};
use phaze_proof::{Error, Job, Key, Prover, Scheme, Shard, check_provable, set_map, verify};

use crate::{Case, assert_invalid, assert_refused, files};

const VOTES: &str = "votes-0000-000000.bin";

/// Three layers, of which the last is added to the events, which no chain can do.
fn residual() -> (Case, Chain) {
    let mut case = Case::random(3, &[3, 6, 5, 3], 8, false).hidden();
    let chain = Chain::of(&case.model.graph).unwrap();
    let mut builder = Builder::from(case.model.graph);
    builder.push("skip", Op::Binary(Binary::Add, builder.last(), Value::INPUT)).unwrap();
    case.model = Model { graph: builder.finish().unwrap(), ..case.model };
    (case, chain)
}

#[test]
fn the_tallies_of_any_graph_are_the_golden_ones() {
    let (case, _) = residual();
    assert!(Prover::public(&case.model, &case.early_exit).is_err());
    check_provable(&case.model, &case.early_exit).unwrap();
    case.assert_provable(case.events(1, 300));
    assert_eq!(verify(&case.folder("proven")).unwrap().certificate.scheme(), Scheme::Hiding);
}

#[test]
fn the_trunk_must_be_the_models_own() {
    let (skipping, chain) = residual();
    let dense = Case::random(3, &[3, 6, 5, 3], 8, false).hidden();
    for (mut case, trunk) in [(dense, 1), (skipping, 2)] {
        let own = Chain::new(chain.graph().inputs().to_vec(), chain.layers()[..trunk].to_vec()).unwrap();
        case.early_exit = EarlyExit::exact(own, trunk);
        case.assert_provable(case.events(1, 50));
        let foreign = random::chain(&mut random::seeded(9), &case.model.features, &[6, 2], 8, false);
        let refused = check_provable(&case.model, &EarlyExit::exact(foreign, 1));
        assert!(matches!(refused, Err(Error::Unprovable(flaw)) if flaw.contains("trunk")));
    }
}

#[test]
fn shards_resume_and_give_the_digest_and_the_votes_of_one_run() {
    let case = Case::small().hidden();
    let (events, work) = (case.events(1, 100), case.folder("farm"));
    let alone = case.certify(&case.job(&events, 40), "alone").unwrap();
    let job = Job { work: &work, ..case.job(&events, 40) };
    let prove = |shard: &str| case.prover().prove(&job, shard.parse().unwrap(), |_| ()).unwrap();
    let finish = || case.prover().finish(&job, case.layout(), &case.rule(), &case.folder("merged"));
    assert_eq!((prove("1/2").reused, prove("1/2").reused), (0, 2));
    assert!(matches!(finish(), Err(Error::Incomplete { missing: 2, .. })));
    prove("2/2");
    let merged = finish().unwrap();
    assert_eq!((merged.certificate.digest(), merged.votes), (alone.certificate.digest(), alone.votes));
    // No two proofs share their masks.
    let (alone, merged) = (files(&case.folder("alone")), files(&case.folder("merged")));
    assert!(
        alone.iter().filter(|(name, bytes)| merged[*name] == **bytes).map(|it| it.0).eq(["map.bin", "statement.bin"])
    );
}

#[test]
fn a_long_segment_is_cut_into_runs_that_each_need_their_own_votes() {
    let case = Case::random(1, &[2, 2], 4, true).hidden();
    let (events, folder) = (case.events(1, 65), case.folder("out"));
    case.certify(&case.job(&events, 1), "out").unwrap();
    case.assert_golden("out", &[events], &case.rule());
    let (second, third) = (folder.join("votes-0000-000001.bin"), folder.join("votes-0000-000002.bin"));
    fs::rename(&second, &third).unwrap();
    assert_invalid(verify(&folder), "000002.bin: it is no part");
    fs::remove_file(&third).unwrap();
    assert_invalid(verify(&folder), "votes-0000-000001.bin: it is missing");
}

#[test]
fn a_chain_grows_only_under_its_key_and_keeps_its_proofs() {
    let mut case = Case::small().hidden();
    let segments = [case.events(1, 30), case.events(2, 30)];
    let old = case.certify(&case.job(&segments[0], 30), "old").unwrap().certificate;
    let work = case.folder("update");
    let job = Job { parent: Some(&old), ..Job::new(&segments[1], &work) };
    case.certify(&job, "new").unwrap();
    let new = case.assert_golden("new", &segments, &case.rule()).certificate;
    assert!(new.extends(old.digest()) && new.events().unwrap() == segments);
    assert_eq!(fs::read(new.folder().join(VOTES)).unwrap(), fs::read(old.folder().join(VOTES)).unwrap());

    for name in ["batch", "votes"] {
        let [first, second] = [0, 1].map(|segment| new.folder().join(format!("{name}-000{segment}-000000.bin")));
        let own = fs::read(&second).unwrap();
        fs::copy(first, &second).unwrap();
        assert_invalid(verify(new.folder()), &format!("{name}-0001-000000.bin: "));
        fs::write(second, own).unwrap();
    }

    let other = Key::from_bytes([8; 32]);
    assert!(old.is_under(case.key.as_ref().unwrap()) && !old.is_under(&other));
    for key in [Some(other), None] {
        case.key = key;
        assert_refused(case.prover().prove(&job, Shard::ALL, |_| ()), "another model");
    }
}

#[test]
fn a_new_threshold_needs_the_prover_and_new_votes_but_a_new_share_does_not() {
    let case = Case::small().hidden();
    let (events, folder) = ([case.events(1, 200)], case.folder("out"));
    let digest = case.certify(&case.job(&events[0], 200), "out").unwrap().certificate.digest();
    let bit = TriggerBit {
        against: vec![0],
        threshold: 2.0,
        grading: Grading::Ramp(vec![-498.0, 502.0]),
        ..TriggerBit::of_output("top", 1)
    };
    let layout = Layout::new(1, 1024, 1).unwrap();
    let changed_by = |set: &dyn Fn(&Rule), rule: Rule| {
        let mut stored = files(&folder);
        set(&rule);
        assert_eq!(case.assert_golden("out", &events, &rule).certificate.digest(), digest);
        stored.retain(|name, bytes| fs::read(folder.join(name)).unwrap() != *bytes);
        stored.into_keys().collect::<Vec<_>>()
    };
    let (graded, shared) = (Rule::Bits(vec![bit.clone()]), Rule::Bits(vec![TriggerBit { share: 0.3, ..bit }]));
    assert_invalid(set_map(&folder, layout, &graded), VOTES);
    let by_prover = |rule: &Rule| drop(case.prover().set_map(&folder, layout, rule).unwrap());
    assert_eq!(changed_by(&by_prover, graded), ["map.bin", VOTES]);
    assert_eq!(changed_by(&|rule| drop(set_map(&folder, layout, rule).unwrap()), shared), ["map.bin"]);
}
